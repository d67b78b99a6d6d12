"""Client-run jobs, with the worker on a thread. Its rows must be committed to be seen."""

import asyncio
import json
import threading
from collections import Counter
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from playbook_desk_client import JobFailed, Playbook, Refused, _jobs, _tasks

from playbooks.adapters.completions import storable
from playbooks.domain.client_tasks import ClientTaskAnswer
from playbooks.jobs import client_jobs, lifecycle
from playbooks.jobs.runner import job_run
from playbooks.models import ClientTask, Dataset, Job, ModelCall, Run
from playbooks.programs import client_sessions
from tests.support import parcels
from tests.support.desk import at_once

with_a_worker = pytest.mark.django_db(transaction=True)
EXAMPLES = [{"ticket": ticket, "expected": team} for ticket, team in parcels.ROWS[::6]]
RUN = {"kind": "run", "example": 0, "playbook": "", "bullet_ids": []}
OPTIONS = {"max_proposals": 1, "progress": False}


def join(threads):
    for thread in threads:
        thread.join(120)  # only a worker that hangs takes so long
        assert not thread.is_alive()


@pytest.fixture
def workers(monkeypatch):
    threads = []

    def work(job_id):
        try:
            job_run(job_id)
        finally:
            connection.close()

    def wake(task, arguments):
        if task == lifecycle.background.RUN_JOB:
            threads.append(threading.Thread(target=work, args=arguments))
            threads[-1].start()

    monkeypatch.setattr(lifecycle.background, "_send", wake)
    yield threads
    join(threads)
    assert not ClientTask.objects.exists()


@pytest.fixture
def playbook(desk, connect, model_server, workers, word_model):
    desk.connect(model_server, student="builtin", teacher="local")
    return connect()


def route(inputs, playbook):
    return parcels.answer(playbook.render(), inputs["ticket"])


def is_right(output, example):
    return output == example["expected"]


@with_a_worker
def test_an_exception_is_a_signal_and_the_metric_gets_the_users_own_values(
    desk, playbook, model_server
):
    desk.set_policy(rule="verified")
    examples = [{"ticket": t, "size": 2, "expected": team} for t, team in parcels.ROWS[:80:4]]
    threads, outputs = set(), []

    def function(inputs, playbook):
        threads.add(threading.current_thread())
        assert inputs["size"] == 2
        with playbook.run() as run:
            if "wet" in inputs["ticket"] and "freight" not in run.apply_to(""):
                run.signal("The depot is unknown", tool="depot")
                raise LookupError(f"No queue for {inputs['ticket']}")
            return {"team": route(inputs, playbook)}

    def metric(output, example):
        outputs.append(output)
        assert any(example is one for one in examples)
        return {"score": output["team"] == example["expected"], "reason": "By team."}

    lesson = {"weakness": "No queue.", "quotes": ["No queue for wet"], "section": "routing"}
    lesson["bullet"] = parcels.rule("wet", "freight")
    model_server.script = lambda request: json.dumps(lesson)
    result = playbook.evolve(examples, run=function, metric=metric, **OPTIONS)

    shown = model_server.teacher_requests[0].user
    assert "depot: The depot is unknown" in shown
    assert "LookupError: No queue for wet" in shown
    assert (result.before["train"], result.after["train"], result.kept) == (0, 0.5, 1)
    assert {output["team"] for output in outputs} == {"general", "freight"}
    assert threads == {threading.current_thread()}
    assert not Run.objects.exists()
    assert desk.rendered() == ""


@with_a_worker
def test_a_job_that_is_stopped_in_each_way_resumes_to_the_same_end(
    desk, playbook, served, workers, monkeypatch
):
    monkeypatch.setattr(_jobs, "SLOWEST_POLL", 0.05)
    runs = Counter()

    def evolve(function=route, metric=is_right, examples=EXAMPLES, **more):
        def counted(inputs, playbook):
            runs[playbook.render()] += 1
            return function(inputs, playbook)

        return playbook.evolve(examples, run=counted, metric=metric, **OPTIONS | more)

    def raising(error):
        def function(inputs, playbook):
            if playbook.render():
                raise error
            return route(inputs, playbook)

        return function

    with pytest.raises(JobFailed, match=r"metric failed on example \d+.*gave 2, not a") as failed:
        evolve(metric=lambda output, example: 2)
    job = Job.objects.get(pk=failed.value.job_id)
    with pytest.raises(JobFailed, match=f"TimeoutError: Slow.*resume={job.pk}") as failed:
        evolve(raising(TimeoutError("Slow")), stop_on=(TimeoutError,), resume=job.pk)
    assert isinstance(failed.value.__cause__, TimeoutError)
    with pytest.raises(KeyboardInterrupt):
        evolve(raising(KeyboardInterrupt()), resume=job.pk)
    assert Job.objects.get().status == "cancelled"

    join(workers)
    with monkeypatch.context() as impatient:  # only while no client is there to be slow
        impatient.setattr(client_sessions, "PATIENCE", timedelta(0))
        impatient.setattr(client_sessions, "SLOWEST_POLL", client_sessions.QUICKEST_POLL)
        lifecycle.job_resume(actor=desk.operator, job=job)  # as from its page
        join(workers)
    job = Job.objects.get()
    assert (job.status, desk.ops()) == ("failed", [])
    assert "went away" in job.error

    with pytest.raises(Refused, match="other examples"):
        evolve(examples=EXAMPLES[1:], resume=job.pk)
    outages = [(503, "text/plain", "")] * 3
    served.instead = lambda path: outages.pop() if outages and "errands" in path else None
    result = evolve(resume=job.pk)
    assert runs[""] == len(EXAMPLES)  # the baseline was run once, in all these attempts
    fresh = evolve()
    assert (result.before, result.after, result.kept) == (fresh.before, fresh.after, 1)
    assert runs[""] == 2 * len(EXAMPLES)  # a function changes behind its name
    assert Dataset.objects.count() == 1


@with_a_worker
def test_an_outage_at_any_stage_verifies_nothing_and_its_runs_are_asked_again(
    playbook, model_server, short_waits
):
    useless = {"weakness": "W.", "section": "routing", "bullet": "Always be polite to people."}
    model_server.script = lambda request: json.dumps(useless | {"quotes": ["parcel"]})
    runs, down = [], ()

    def function(inputs, playbook):
        runs.append(inputs)
        if len(runs) in down:
            raise ConnectionError("The model is down")
        return "freight"

    def evolve(**more):
        runs.clear()
        return playbook.evolve(EXAMPLES, run=function, **OPTIONS | more)

    calm, total = evolve(), len(runs)
    assert total > len(EXAMPLES)
    for start in (4, total):
        down = range(start, 10_000)
        with pytest.raises(JobFailed, match=r"ConnectionError: The model is down.*resume=") as got:
            evolve()
        assert isinstance(got.value.__cause__, ConnectionError)
        down = range(1, 4)  # which is short enough to be waited out
        result = evolve(resume=got.value.job_id)
        assert (result.before, result.after, result.kept) == (calm.before, calm.after, 0)
    assert not ModelCall.objects.filter(fault="raised").exists()


@with_a_worker
def test_with_retries_off_no_run_is_repeated_and_only_named_mistakes_are_scored(playbook):
    runs = Counter()

    def function(inputs, playbook):
        runs[inputs["ticket"], playbook.render()] += 1
        if not playbook.render():
            raise LookupError("No queue")
        return route(inputs, playbook)

    with pytest.raises(JobFailed, match="LookupError: No queue") as failed:
        playbook.evolve(EXAMPLES, run=function, retry=False, **OPTIONS)
    assert runs.total() == 1

    runs.clear()
    options = OPTIONS | {"retry": False, "mistakes": (LookupError,), "resume": failed.value.job_id}
    result = playbook.evolve(EXAMPLES, run=function, **options)
    assert (result.before["train"], result.kept) == (0, 1)
    assert runs.total() == Job.objects.get().usage.student_calls


def test_the_bar_names_the_cause_while_a_run_is_retried():
    progress = {"step": "Scoring", "share": 0.5, "retrying": "The function raised OSError."}
    job = {"id": 1, "status": "running", "progress": progress, "usage": {"student_calls": 3}}
    with _jobs._bar(True) as bar:
        _jobs._show(bar, job)
        assert bar.postfix == "3 runs, retrying: The function raised OSError."
        _jobs._show(bar, job | {"progress": progress | {"retrying": ""}})
        assert bar.postfix == "3 runs"


@with_a_worker
def test_async_functions_run_on_the_callers_loop_and_cancelling_cancels(desk, playbook):
    dataset = desk.dataset("ticket,label\n" + "".join(f"{t},{n}\n" for t, n in parcels.ROWS[::12]))
    loops = set()

    async def function(inputs, playbook):
        loops.add(asyncio.get_running_loop())
        return route(inputs, playbook)

    async def app():
        options = {"kind": "evolve", "concurrency": 4, "progress": False}
        result = await playbook.aevolve(dataset.slug, run=function, **options)
        assert loops == {asyncio.get_running_loop()}

        async def stuck(inputs, playbook):
            evolving.cancel()
            await asyncio.Event().wait()

        evolving = asyncio.create_task(playbook.aevolve(dataset.slug, run=stuck, progress=False))
        with pytest.raises(asyncio.CancelledError):
            await evolving
        return result

    result = asyncio.run(app())
    assert result.after["train"] == 1 > result.before["train"]
    assert parcels.rule("wet", "freight") in result.playbook.render()
    assert [job.status for job in Job.objects.order_by("pk")] == ["succeeded", "cancelled"]

    loops.clear()
    unlabeled = [{"ticket": f"hello {number}"} for number in range(3)]
    plain = playbook.evolve(unlabeled, run=function, metric=lambda *_: 1, expected=None, **OPTIONS)
    assert (plain.before["train"], plain.kept, len(loops)) == (1, 0, 1)


@pytest.mark.parametrize("output", ["freight", "7", 7, " padded\n", '"a"', "", None, {"a": [1.5]}])
def test_the_metric_gets_the_output_as_the_function_gave_it(output):
    got = []
    program = _tasks.UserProgram(
        EXAMPLES, "expected", lambda *_: output, lambda *given: got.append(given) or 1, (), id
    )
    stored = storable(program.answer(RUN, None)["output"])
    assert program.answer({"kind": "score", "example": 0, "output": stored}, None)["score"] == 1
    assert got == [(output, EXAMPLES[0])]


@pytest.mark.parametrize(("function", "warnings"), [(route, 0), (lambda *_: "general", 1)])
def test_a_function_that_ignores_its_playbook_is_pointed_out(function, warnings, caplog):
    program = Playbook("support", token="t")._program(EXAMPLES, function, None, "expected", ())
    for _ in range(30):
        program.answer(RUN, None)
    assert caplog.text.count("has not read the playbook") == warnings


@pytest.mark.parametrize(
    ("change", "error", "said"),
    [
        ({"run": lambda inputs: ""}, TypeError, r"run\(inputs, playbook\)"),
        ({"mistakes": [KeyError]}, TypeError, "mistakes must be a tuple of exception classes"),
        ({"examples": ["wet"]}, TypeError, "Example 1 is a str"),
        ({"expected": "team"}, ValueError, "No example has the field 'team'"),
        ({"examples": []}, Refused, "at least one example"),
        ({"examples": [*EXAMPLES, {"expected": "a"}]}, Refused, "Example 20: .* needs an input"),
        ({"examples": [EXAMPLES[0] | {"split": "train"}, EXAMPLES[1]]}, Refused, "2 has no split"),
        ({"examples": EXAMPLES[::18]}, Refused, "builtin works only on label tasks"),
        ({"examples": [{"a": "b"}], "expected": None}, Refused, "needs an expected answer"),
        ({"max_propsals": 1}, Refused, "no option “max_propsals”"),
        ({"kind": "evaluate"}, Refused, "not “evaluate”"),
    ],
)
def test_a_job_that_could_not_work_is_refused_and_leaves_nothing(connect, change, error, said):
    with pytest.raises(error, match=said):
        connect().evolve(**{"examples": EXAMPLES, "run": route, **change})
    assert not Job.objects.exists()
    assert not Dataset.objects.exists()


@with_a_worker
def test_answers_never_wait_for_a_worker_that_is_deleting_their_tasks(desk, monkeypatch):
    monkeypatch.setattr(lifecycle, "wake_worker", lambda *job: None)
    job = client_jobs.client_job_start(
        actor=desk.operator, playbook=desk.playbook, examples=desk.dataset(), function="route"
    )
    going, staying = (job.session.tasks.create(request={}) for _ in "ab")

    def hand_in():
        connection.cursor().execute("SET lock_timeout = '2s'")
        answers = dict.fromkeys([going.pk, staying.pk], ClientTaskAnswer(output="freight"))
        client_jobs.tasks_exchange(
            actor=desk.operator, job=job, answers=answers, holding=[], most=0
        )

    with transaction.atomic():
        ClientTask.objects.filter(pk=going.pk).delete()
        at_once(hand_in)
    assert ClientTask.objects.get().answer["output"] == "freight"


def test_tasks_go_to_one_token_and_the_first_answer_stands(desk):
    ours, theirs = desk.api("editor"), desk.api("editor")
    rows = [{"inputs": {"ticket": f"wet {n}"}, "expected": "freight"} for n in range(5)]
    file = SimpleUploadedFile("examples.json", json.dumps(rows).encode())
    started = ours.upload("/playbooks/support/client-jobs", examples=file, function="route").json()
    Job.objects.update(status="running")
    job, path = Job.objects.get(), f"/jobs/{started['id']}/errands"
    request = {"kind": "run", "example": 0, "inputs": {}}
    first, second = (job.session.tasks.create(request=request) for _ in "ab")

    assert theirs.post(path, {"answers": [{"id": first.pk}]}).status_code == 409
    taken = ours.post(path, {"holding": [first.pk]}).json()["errands"]
    assert [task["id"] for task in taken] == [second.pk]
    for output in ("one", "two"):
        ours.post(path, {"answers": [{"id": first.pk, "output": output}]})
    assert ClientTask.objects.get(pk=first.pk).answer["output"] == "one"
    assert "student own process (route)" in desk.job_page(job)

    client_sessions.tasks_prune()
    assert ClientTask.objects.count() == 2
    ours.post(f"/jobs/{job.pk}/cancel")
    client_sessions.tasks_prune()
    assert not ClientTask.objects.exists()
