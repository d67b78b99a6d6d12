import io
import json
import re

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction

from playbooks import models
from playbooks.accounts import teams
from playbooks.audit.selectors import first_break
from playbooks.datasets import datasets
from playbooks.datasets.doubts import doubt_keep
from playbooks.datasets.selectors import datasets as dataset_selectors
from playbooks.datasets.selectors import doubts
from playbooks.domain.audit import canonical, digest
from playbooks.domain.bullets import fingerprint
from playbooks.domain.documents import mark_of
from playbooks.domain.erasing import MARK, Eraser
from playbooks.domain.errors import Forbidden
from playbooks.domain.evidence import (
    Answer,
    Case,
    Evidence,
    FieldScore,
    ProposalEvidence,
    Score,
    ScoreChange,
)
from playbooks.domain.examples import Example
from playbooks.domain.jobs import CheckResult, DoubtedLabel
from playbooks.jobs.call_log import CallLog
from playbooks.jobs.runner import job_run
from playbooks.maintenance import erasing
from playbooks.maintenance.erasing import text_erase
from playbooks.maintenance.occurrences import occurrences
from playbooks.maintenance.stored_text import SHARED, TABLES
from playbooks.review import decisions
from playbooks.review.selectors.operations import inputs_on_screen
from playbooks.webhooks import endpoints
from tests.support import parcels
from tests.support.databases import all_rows, tables_with
from tests.support.desk import Desk
from tests.support.example_files import workbook
from tests.support.model_server import ModelServer
from tests.support.playbook_files import zipped

NAME = 'Zoë "Quillfeather"'
LESSON = f"Offer {NAME} a refund at once."
IMPORTED = f"Call {NAME} before noon."
ROWS = [(f"{ticket} of {NAME}", team) for ticket, team in parcels.ROWS[::4]]
EXAMPLES = "\n".join(json.dumps({f"ticket {NAME}": t, "label": team}) for t, team in ROWS)
NO_TEXT = re.compile(
    r"(Big|Small|Positive\w*)?(Auto|Integer)Field|(Float|Boolean|Date\w*|UUID)Field"
)

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("no_model_sockets")]


@pytest.fixture(scope="module")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def desk(module_desk, model_server):
    """A team that has the name wherever it can be put."""
    desk, api = module_desk, module_desk.api()
    hook = endpoints.WebhookDetails("hook", model_server.url)
    endpoints.webhook_create(actor=desk.operator, details=hook)
    desk.connect(model_server, instruction=f"Route the tickets of {NAME}.")
    bullet = desk.add(LESSON, section=NAME, tags=[NAME])
    desk.edit(
        desk.add(f"Greet {NAME.upper()} by name.", NAME.upper()), content="Greet by name always."
    )
    entry = {"content": IMPORTED, NAME: [NAME]}
    file = {"playbook_desk": 1, "description": NAME, "bullets": [entry], "by": NAME}
    desk.load(json.dumps(file), name=f"{NAME}.json")
    dataset = desk.dataset(EXAMPLES)
    desk.run(dataset, max_proposals=2)
    first, second = desk.ops()
    decisions.op_comment(actor=desk.operator, op=first, text=f"Ask {NAME}.")
    decisions.op_accept(actor=desk.operator, op=first)
    decisions.op_reject(actor=desk.operator, op=second, reason=f"{NAME} said no.")
    update = desk.propose("UPDATE", bullet, content=f"Offer {NAME} a voucher at once.")
    desk.run(dataset, "evaluate", ops=[update.pk], split="test")
    signal = {"kind": "tool_error", "message": json.dumps(NAME), NAME: 1}
    for key in (NAME, NAME.upper()):
        run = {"key": key, "input": {NAME: json.dumps([NAME])}, "signals": [signal]}
        run |= {"output": NAME, "trace_url": "https://traces.test/Zo%C3%AB%20%22Quillfeather%22"}
        vote = {"key": key, "run_key": key, "helpful": [bullet.id, NAME], "comment": NAME}
        run |= {"unit": NAME, "metadata": {"customer": NAME}}
        score = {"run_key": key, "score": 0, "comment": NAME, "expected": {"name": NAME}}
        assert api.post("/playbooks/support/runs", run).status_code == 200
        assert api.post("/playbooks/support/scores", score).status_code == 200
        assert api.post("/playbooks/support/feedback", vote).status_code == 200
    return desk


def assert_everything_opens(desk):
    api, browser = desk.api(), desk.browser()
    jobs, ops = models.Job.objects.all(), models.Operation.objects.all()
    routes = ["/audit", "/datasets/parcels/examples", "/datasets/parcels/export"]
    routes += [f"/playbooks/support/{part}" for part in ("operations", "runs", "program", "render")]
    routes += [f"/playbooks/support/export?format={name}" for name in ("native", "ax", "skillbook")]
    routes += [f"/jobs/{job.pk}/{part}" for job in jobs for part in ("report", "calls", "examples")]
    pages = ["audit", "datasets/parcels", "playbooks/support", "playbooks/support/revisions"]
    pages += [f"jobs/{job.pk}" for job in jobs] + [f"ops/{op.pk}" for op in ops]
    pages += [f"playbooks/support/runs/{models.Run.objects.first().pk}"]
    pages += [f"webhooks/{models.Webhook.objects.get().pk}"]
    for route in routes:
        assert api.get(route).status_code == 200, route
    for page in pages:
        assert browser.get(f"/t/acme/{page}/").status_code == 200, page
    assert first_break(desk.team) is None


def test_every_column_that_can_hold_text_is_accounted_for():
    listed = {(label, name) for label, names in SHARED.items() for name in names.split()}
    for table in TABLES:
        names = [*table.erased, *f"{table.file} {table.kept} {table.plain}".split()]
        assert len(set(names)) == len(names), table.model
        listed |= {(table.model._meta.label, name) for name in names}
    stored = {
        (model._meta.label, field.name)
        for model in apps.get_models()
        for field in model._meta.concrete_fields
        if not field.is_relation and not NO_TEXT.fullmatch(field.get_internal_type())
    }
    assert stored == listed, "List each in playbooks/maintenance/stored_text.py."


def test_the_text_is_gone_from_every_table_and_everything_still_opens(desk):
    expected = "auditpayload bulletversion comment dataset delivery descriptionversion example"
    expected += (
        " feedback importrecord job operation promptpart playbook instructionversion revision"
    )
    expected += " modelcall run runscore section sectionversion trial"
    assert tables_with("quillfeather") >= {f"playbooks_{name}" for name in expected.split()}
    before = all_rows()
    preview = occurrences(desk.operator, Eraser(NAME))
    assert all_rows() == before

    found = desk.erase(NAME, reason=f"{NAME} asked, in ticket 7.")

    assert tables_with("quillfeather") == set()
    assert found.places == preview.places
    assert f"Offer {MARK} a refund at once." in desk.rendered()
    [event] = desk.events("text.erased")
    assert event.payload.data["after"]["reason"] == f"{MARK} asked, in ticket 7."
    assert event.payload.data["after"]["records"]["Examples"] == len(ROWS)
    assert_everything_opens(desk)
    assert decisions.op_accept(actor=desk.operator, op=desk.ops()[-1]).status == "accepted"
    assert desk.erase(NAME).count == 0


def test_words_that_records_are_built_of_can_be_erased_without_breaking_them(desk):
    words = "verified weak ADD kept train tool_error content exact_match revision.made ticket"
    for word in words.split():
        desk.erase(word)
    assert_everything_opens(desk)
    assert desk.ops()[0].evidence.verdict in ("verified", "weak")
    assert desk.run(dataset_selectors.dataset(desk.operator, "parcels"), "evaluate").error == ""


def test_no_digest_is_left_that_would_confirm_a_guess(desk):
    job = models.Job.objects.earliest("pk")
    shown = job.trials.first().record.shown
    call = job.model_calls.filter(part="student").first()
    digests = [digest(LESSON), fingerprint(LESSON), mark_of(IMPORTED), fingerprint(IMPORTED)]
    digests += [mark_of(NAME), job.config.scoring_digest, shown[0], call.key, call.preamble]
    payload = models.AuditPayload.objects.filter(body__contains="Quillfeather").first()
    digests.append(payload.data["salt"])
    models.Embedding.objects.get_or_create(model="any", digest=digest(LESSON), vector=b"")
    assert all(map(tables_with, digests))

    desk.erase(NAME)

    left = "\n".join(all_rows().values())
    assert [found for found in digests if found in left] == []
    examples = dataset_selectors.example_values(models.Dataset.objects.get()).values()
    assert set(job.trials.first().record.shown) <= {example.input_key for example in examples}
    assert shown[0] in {Example(0, {"ticket": ticket}, "").input_key for ticket, _ in ROWS}
    live = models.BulletVersion.objects.filter(valid_to=None)
    assert desk.playbook.tokens == sum(version.tokens for version in live)


def test_a_proposals_evidence_exposure_and_doubted_labels_are_reached(desk):
    job = models.Job.objects.earliest("pk")
    row = job.dataset.examples.first()
    example, answers = row.as_value(), (Answer(output=NAME, score=0, note=NAME, failed=True),)
    case = Case(
        **dict.fromkeys(("input", "expected"), example.input_text),
        **dict.fromkeys(("before", "after"), answers),
        **dict.fromkeys(("fixed", "shown_to_teacher"), False),
        line=row.line,
        split=row.split,
        key=example.input_key,
    )
    score = Score(points=1, count=2, fields=(FieldScore(name=NAME, points=1, count=2),))
    whole = ProposalEvidence(
        verdict="weak",
        fixed=1,
        broke=0,
        p_value=0.5,
        cases=(case,),
        **dict.fromkeys(("before", "after"), score),
        change=ScoreChange(mean=0, low=0, high=0, count=2),
    )
    models.Proposal.objects.filter(job=job).update(evidence_data=whole.model_dump(mode="json"))
    own = Evidence(verdict="weak", cases=(case,)).model_dump(mode="json")
    job.proposal.operations.update(evidence_data=own, exposed=[example.input_key])
    doubted = DoubtedLabel(line=row.line, input=NAME, expected=NAME, reason=NAME, suggested=NAME)
    counts = {"fixed": 0, "broke": 1, "p_value": 0.5, "before": score, "after": score}
    check = CheckResult(passed=True, cases=(case,), **counts)
    result = job.result.model_copy(update={"doubted_labels": (doubted,), "check": check})
    models.Job.objects.filter(pk=job.pk).update(result_data=result.model_dump(mode="json"))
    doubt = job.doubts.create(example=row, reason=f"{NAME} means freight.", suggested=NAME)
    doubt_keep(actor=desk.operator, doubt=doubts.doubt(desk.operator, doubt.pk))

    desk.erase(NAME)

    assert tables_with("quillfeather") == tables_with(example.input_key) == set()
    key = models.ExampleRow.objects.get(pk=row.pk).as_value().input_key
    op = models.Operation.objects.filter(proposal__job=job).first()
    assert op.exposed == [key]  # so what its editor saw still cannot prove the edit
    assert inputs_on_screen(op) == {key}
    assert doubts.doubt(desk.operator, doubt.pk).status == "kept"
    assert_everything_opens(desk)


def test_another_team_keeps_the_text_and_its_vector(desk):
    other = Desk(teams.team_create(slug="other"))
    other.add(LESSON)
    vector = models.Embedding.objects.create(model="other", digest=digest(LESSON), vector=b"")
    desk.erase(NAME)
    assert LESSON in other.rendered()
    assert other.playbook.erasures == 0
    assert occurrences(other.operator, Eraser(NAME)).places["Audit"].count == 1
    assert models.Embedding.objects.filter(pk=vector.pk).exists()
    assert first_break(other.team) is None


def test_no_process_serves_its_old_copy(desk, word_model):
    api, task = desk.api(), {"query": "Offer a refund at once"}
    old = api.get("/playbooks/support/render")
    assert "Quillfeather" in api.post("/playbooks/support/context", task).text
    desk.erase(NAME)
    new = api.get("/playbooks/support/render", headers={"If-None-Match": old["ETag"]})
    context = api.post("/playbooks/support/context", task)
    for served in (new.text, context.text):
        assert f"Offer {MARK} a refund" in served
        assert "quillfeather" not in served.lower()
    assert f"Offer {MARK} a refund at once." in word_model.texts


def test_a_waiting_file_that_holds_the_text_is_deleted_whatever_its_format(desk):
    csv = 'text,label\n"' + NAME.replace('"', '""') + '",a\n'
    files = {
        "utf-16": csv.encode("utf-16"),
        "windows": csv.encode("cp1252"),
        "xlsx": workbook(Sheet=[["text", "label"], [NAME, "a"]]),
        "clean": parcels.CSV.encode(),
    }
    for name, data in files.items():
        datasets.upload_stage(actor=desk.operator, name=name, data=data)
    desk.stage(zipped({"a.json": [LESSON]}), name="zip")
    assert sorted(desk.erase(NAME).files) == ["utf-16", "windows", "xlsx", "zip"]
    assert models.Upload.objects.get().name == "clean"
    assert not models.StagedImport.objects.exists()


def test_names_that_things_are_found_by_are_reported_and_stay(desk):
    found = desk.erase("support")
    assert set(found.kept) == {"Playbooks", "Audit", "Webhook deliveries"}
    assert (desk.playbook.slug, desk.playbook.name) == ("support", MARK)


def test_the_chain_still_shows_tampering_and_the_triggers_still_hold(desk):
    payload = models.AuditPayload.objects.filter(body__contains="Quillfeather").first()
    desk.erase(NAME, reason="Refund case.")
    desk.erase("refund")  # rewrites payloads again, and the first erasure's own
    assert first_break(desk.team) is None
    for model, change in ((models.AuditPayload, "body"), (models.Revision, "summary")):
        with pytest.raises(DatabaseError, match="Cannot update"), transaction.atomic():
            model.objects.update(**{change: ""})

    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # no trigger fires
    payload.save()  # as it was before the erasure
    assert f"payload of event {payload.event.sequence} " in first_break(desk.team)
    last = desk.events("text.erased")[-1].payload
    last.data["rewritten"][str(payload.event.sequence)] = digest(payload.body)
    last.body = canonical(last.data)
    last.save()  # to vouch for that
    assert "was altered" in first_break(desk.team)


def test_an_erasure_that_fails_changes_nothing(desk, monkeypatch):
    before = all_rows()
    monkeypatch.setattr(erasing, "audit_record", lambda *args, **kwargs: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        desk.erase(NAME)
    assert all_rows() == before
    with pytest.raises(Forbidden):
        text_erase(actor=desk.member("reviewer").actor, eraser=Eraser(NAME))


def test_a_running_job_cannot_write_the_text_back(desk, monkeypatch):
    job = desk.start(models.Dataset.objects.get(), "evaluate", split="test")
    save = CallLog.save

    def erase_while_calls_are_in_flight(log, calls):
        if calls and not desk.events("text.erased"):
            desk.erase(NAME)
        save(log, calls)

    monkeypatch.setattr(CallLog, "save", erase_while_calls_are_in_flight)
    job_run(job.pk)
    job.refresh_from_db()
    assert job.status == "queued"
    job_run(job.pk)
    job.refresh_from_db()
    assert job.status == "succeeded"
    assert tables_with("quillfeather") == set()


def test_the_page_the_route_and_the_command_look_first_and_erase_when_told(
    desk, monkeypatch, capsys
):
    browser, api = desk.browser(), desk.api()
    page = browser.post("/t/acme/erase/", {"text": NAME}).text
    assert "Offer <del>Zoë &quot;Quillfeather&quot;</del> a refund at once." in page
    looked = api.post("/erasures", {"text": NAME, "preview": True}).json()
    assert f"Found in {looked['count']} records" in page
    assert api.post("/erasures", {"text": NAME, "dry_run": True}).status_code == 422
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{NAME}\n"))
    call_command("erase", "acme")
    assert f"Found in {looked['count']} records. Add --yes" in capsys.readouterr().out
    assert desk.events("text.erased") == []

    browser.post("/t/acme/erase/", {"text": "Quillfeather", "erase": ""})
    answer = api.post("/erasures", {"text": "before noon"})
    monkeypatch.setattr("sys.stdin", io.StringIO("zoë\n"))
    call_command("erase", "acme", "--yes")
    assert answer.json()["erased"]
    assert "noon" not in answer.text
    assert f'Call {MARK} "{MARK}" {MARK}.' in desk.rendered()
