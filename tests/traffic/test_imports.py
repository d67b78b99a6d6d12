from django.core.files.uploadedfile import SimpleUploadedFile

from playbooks.models import Job, Run, RunScore

P = "/playbooks/support"
ROWS = "input,output,at,score,comment\nFrom Zoe,a,2020-05-02,0,Wrong\n007,b,2020-05-01,,\n"


def upload(desk, text, **fields):
    file = SimpleUploadedFile("runs", text.encode())
    return desk.api("editor").upload(f"{P}/runs/import", file=file, **fields)


def test_a_file_is_imported_once_and_undoes_no_later_score(desk):
    first = upload(desk, ROWS).json()
    assert first == {"format": "CSV", "added": 2, "repeated": 0, "scores": 1, "warnings": []}
    runs = Run.objects.order_by("pk")
    assert [(run.input, run.outcome) for run in runs] == [("007", None), ("From Zoe", 0)]
    desk.api("app").post(f"{P}/scores", {"run_key": runs[1].key, "score": 1})
    again = upload(desk, ROWS + "New,c,,,\n").json()
    assert (again["added"], again["repeated"], runs.all()[1].outcome) == (1, 2, 1)
    assert len(desk.events("runs.imported")) == 2


def test_an_earlier_score_finds_an_imported_run_and_a_past_failure_starts_no_update(
    desk, model_server
):
    desk.connect(model_server)
    desk.api("app").post(f"{P}/scores", {"run_key": "a", "score": 0.5})
    failed = '"signals": [{"kind": "dead_end", "message": "Lost"}]'
    upload(desk, f'{{"key": "a", "input": [1]}}\n{{"key": "b", "input": 2, {failed}}}')
    assert dict(Run.objects.values_list("key", "outcome")) == {"a": 0.5, "b": 0}
    assert not Job.objects.exists()


def test_a_bad_line_stores_nothing_and_columns_can_be_named(desk):
    refused = upload(desk, '{"input": "a"}\n{"input": "b", "trace_url": "javascript:1"}')
    assert (refused.status_code, "Line 2" in refused.text, Run.objects.count()) == (422, True, 0)
    upload(desk, "a,b,c\n1,2,3\n", input=["a", "b"], output="c")
    assert Run.objects.values_list("input", "output").get() == ({"a": "1", "b": "2"}, "3")


def test_an_erasure_leaves_no_digest_of_a_row(desk):
    upload(desk, ROWS)
    before = Run.objects.get(outcome=0).key
    desk.erase("Zoe")
    assert Run.objects.get(outcome=0).key == RunScore.objects.get().run_key != before
