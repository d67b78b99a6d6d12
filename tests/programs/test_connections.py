import pytest

from playbooks.domain.errors import Invalid, ModelUnavailable
from playbooks.programs.connections import ConnectionDetails, connection_create, connection_test
from tests.support.model_server import Raw, completion


def connect(desk, url, **options):
    details = ConnectionDetails(url, "scripted")
    return connection_create(actor=desk.operator, slug="a", details=details, **options)


@pytest.mark.parametrize(("kind", "kept"), [("chat", ""), ("agent", "/chat/completions")])
def test_a_calls_whole_address_is_taken_for_its_base_url(desk, model_server, kind, kept):
    made = connect(desk, f"{model_server.url}/chat/completions", kind=kind)
    assert made.base_url == model_server.url + kept


def test_an_azure_deployments_address_is_refused_with_the_one_to_use(desk):
    url = "https://acme.example/openai/deployments/mini/chat/completions?api-version=2024-10-21"
    with pytest.raises(Invalid, match=r"is https://acme\.example/openai/v1, .* name, mini\."):
        connect(desk, url)


def test_a_model_that_rambles_past_its_limit_still_passes_the_test(desk, model_server):
    model_server.script = lambda request: completion("Sure! The word", "length")
    said = connection_test(actor=desk.operator, connection=connect(desk, model_server.url))
    assert "answered “Sure! The word”" in said


def test_a_metric_that_answers_without_a_score_fails_the_test(desk, model_server):
    model_server.script = lambda request: Raw(body='{"grade": "A"}')
    metric = connect(desk, model_server.url, kind="metric")
    with pytest.raises(ModelUnavailable, match="not a score from 0 to 1"):
        connection_test(actor=desk.operator, connection=metric)
