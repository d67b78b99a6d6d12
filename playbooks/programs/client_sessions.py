"""The worker's end of a client-run job: the client, as a student and as a metric."""

import json
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import timedelta
from queue import Empty, SimpleQueue
from typing import Any, Self

from django.db import connection, transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from playbooks.adapters.completions import storable
from playbooks.datasets.selectors import datasets
from playbooks.domain.calls import Fault
from playbooks.domain.client_tasks import ClientTaskAnswer, ClientTaskKind
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.jobs import ACTIVE
from playbooks.domain.text import clip, one_line
from playbooks.engine.contracts import Model, Prompt, Reply
from playbooks.models import ClientSession, ClientTask, Dataset

PATIENCE = timedelta(seconds=30)  # a client reports in every second, even during a long call
QUICKEST_POLL, SLOWEST_POLL = 0.01, 0.25


@dataclass(eq=False)
class _Asked:
    request: dict[str, Any]
    answer: Future[ClientTaskAnswer] = field(default_factory=Future)


class Dispatcher:
    """Carries the calls of all the engine's threads, on one thread and one database connection."""

    def __init__(self, session_id: str, dataset: Dataset) -> None:
        self._session = ClientSession.objects.get(pk=session_id)
        self._columns = dataset.input_columns
        self._positions: dict[tuple[str | None, ...], int] = {}
        for position, example in datasets.example_values(dataset).items():
            for expected in (None, example.expected):
                self._positions.setdefault(self._example_key(example.inputs, expected), position)
        self._new: SimpleQueue[_Asked | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._ended: Exception | None = None
        self._thread = threading.Thread(target=self._serve, name="dispatcher", daemon=True)

    def __enter__(self) -> Self:
        _discard(self._session.tasks.all())  # an earlier attempt's
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._new.put(None)
        self._thread.join()

    def ask(self, kind: ClientTaskKind, **request: Any) -> ClientTaskAnswer:
        """Send the client a task and wait for its answer. It names its example by position."""
        position = self._positions[self._example_key(request["inputs"], request.get("expected"))]
        asked = _Asked({"kind": kind, "example": position, **request})
        with self._lock:
            if self._ended:
                raise self._ended
            self._new.put(asked)
        answer = asked.answer.result()
        if answer.stop:
            raise ModelUnavailable(
                f"The client stopped: {clip(answer.stop, 500)} {self.how_to_resume}"
            )
        return answer

    def _example_key(self, inputs: dict[str, str], expected: str | None) -> tuple[str | None, ...]:
        return *(inputs.get(name) for name in self._columns), expected

    def _serve(self) -> None:
        waiting: list[_Asked] = []
        ended: Exception = ModelUnavailable("The job has ended.")
        try:
            self._carry(waiting)
        except Exception as error:  # raised again in the threads that wait
            ended = error
        finally:
            connection.close()
            with self._lock:
                self._ended = ended
            for asked in filter(None, [*waiting, *self._receive(0)]):
                asked.answer.set_exception(ended)

    def _carry(self, waiting: list[_Asked]) -> None:
        tasks, posted = self._session.tasks, dict[int, _Asked]()
        pause, began = QUICKEST_POLL, time.monotonic()
        while True:
            received = self._receive(pause)
            waiting += filter(None, received)
            if None in received:
                tasks.filter(pk__in=posted).delete()
                return
            answers = dict(tasks.filter(pk__in=posted).values_list("pk", "answer"))
            answered = {pk: answer for pk, answer in answers.items() if answer is not None}
            for pk, answer in answered.items():
                posted[pk].answer.set_result(ClientTaskAnswer.model_validate(answer))
                waiting.remove(posted.pop(pk))
            # A row that has gone, as when a replaced worker tidies up late, is posted again.
            posted = {pk: asked for pk, asked in posted.items() if pk in answers}
            unposted = [asked for asked in waiting if asked not in posted.values()]
            rows = [ClientTask(session=self._session, request=asked.request) for asked in unposted]
            for row, asked in zip(tasks.bulk_create(rows), unposted, strict=True):
                posted[row.pk] = asked
            if answered:
                tasks.filter(pk__in=answered).delete()
            pause = QUICKEST_POLL if answered or unposted else min(pause * 1.2, SLOWEST_POLL)
            is_overdue = time.monotonic() - began > PATIENCE.total_seconds()
            if waiting and pause == SLOWEST_POLL and is_overdue:
                self._require_client()

    def _receive(self, seconds: float) -> list[_Asked | None]:
        received = []
        try:
            received.append(self._new.get(timeout=seconds))
            while True:
                received.append(self._new.get_nowait())
        except Empty:
            return received

    def _require_client(self) -> None:
        if ClientSession.objects.filter(pk=self._session.pk, seen_at__lt=Now() - PATIENCE).exists():
            silence = f"{PATIENCE.total_seconds():g} seconds"
            said = f"The client that runs this job went away: it has been silent for {silence}."
            raise ModelUnavailable(f"{said} {self.how_to_resume}")

    @property
    def how_to_resume(self) -> str:
        return f"To go on, call evolve again with resume={self._session.job_id}."


@dataclass(frozen=True)
class ClientStudent(Model):
    dispatcher: Dispatcher
    name: str
    has_own_metric: bool = False  # which may take an empty text for the right answer

    @property
    def identity(self) -> str:
        return self.name

    @property
    def outage_advice(self) -> str:
        return (
            f"{self.dispatcher.how_to_resume} If an exception is a mistake for the playbook to "
            "fix, name its class in mistakes=."
        )

    def answer(self, prompt: Prompt, run: int) -> Reply:
        answer = self.dispatcher.ask(
            ClientTaskKind.RUN,
            inputs=dict(prompt.inputs),
            playbook=prompt.playbook,
            bullet_ids=prompt.bullet_ids,
        )
        output, fault, cause = storable(answer.output), None, ""
        if answer.raised:
            error = one_line(storable(answer.signals[-1].message)) if answer.signals else ""
            fault = Fault.RAISED
            cause = f"The function raised {clip(error, 300).rstrip('.') or 'an exception'}."
        elif not output:
            fault = None if self.has_own_metric else Fault.BLANK
            cause = "The function gave a blank answer."
        return Reply(
            output,
            fault=fault,
            signals=answer.signals,
            trace=storable(answer.trace),
            transient="" if answer.final else cause,
        )


class ClientMetric(ClientStudent):
    """The client's metric, for `grading.EndpointGrader`, whose prompt is a submission as JSON."""

    def answer(self, prompt: Prompt, run: int) -> Reply:
        answer = self.dispatcher.ask(ClientTaskKind.SCORE, **json.loads(prompt.input))
        return Reply(answer.model_dump_json(include={"score", "reason"}))


def tasks_prune() -> None:
    """Delete the tasks of jobs that have ended, which a killed worker leaves behind."""
    _discard(ClientTask.objects.exclude(session__job__status__in=ACTIVE))


@transaction.atomic
def _discard(tasks: QuerySet[ClientTask]) -> None:
    """Delete the tasks that are not locked. It never waits, so it cannot deadlock."""
    free = tasks.select_for_update(skip_locked=True, of=["self"]).values_list("pk", flat=True)
    ClientTask.objects.filter(pk__in=list(free)).delete()
