"""Requests that were once answered with a 500."""

import pytest
from django.core.handlers.wsgi import WSGIRequest

from dashboard.middleware import without_odd_charsets


@pytest.mark.parametrize(
    ("parameter", "encoding"),
    [
        ("charset=rot13", None),
        ("Charset=idna", None),
        ("a*=nope''%41", None),
        ('charset="ISO-8859-1"', "ISO-8859-1"),
    ],
)
def test_a_content_type_cannot_name_a_codec_that_breaks_the_request(rf, parameter, encoding):
    environ = rf.get("/?a=%ff").environ | {"CONTENT_TYPE": f"text/plain; {parameter}; boundary=b"}
    request = without_odd_charsets(lambda environ, _: WSGIRequest(environ))(environ, None)
    assert (request.encoding, request.content_params["boundary"]) == (encoding, "b")


def test_a_revision_without_bullets_is_served_after_one_with_them(desk, word_model):
    api, task = desk.api(), {"query": "Weigh each parcel"}
    bullet = desk.add("Weigh each parcel first.")
    assert api.post("/playbooks/support/context", task).json()["bullets"]
    assert api.post("/playbooks/support/context", task | {"revision": 0}).json()["bullets"] == []
    api.send("DELETE", f"/playbooks/support/bullets/{bullet.id}")
    for route in ("/playbooks/support/context", "/context"):
        assert api.post(route, task).json()["bullets"] == []
