"""From a program's choices to the live models and the metric that the engine works with."""

from contextlib import ExitStack
from datetime import datetime

from django.conf import settings
from django.utils.module_loading import import_string

from playbooks.adapters.builtin_student import BuiltinStudent
from playbooks.adapters.builtin_teacher import BuiltinTeacher
from playbooks.adapters.embeddings import embedder
from playbooks.datasets.selectors.datasets import answer_format
from playbooks.domain.errors import Conflict, ModelUnavailable
from playbooks.domain.metrics import OWN_PREFIX, Metric
from playbooks.domain.programs import ModelChoice, ProgramConfig
from playbooks.engine import grading, metrics
from playbooks.engine.calls import Calls
from playbooks.engine.contracts import Model
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.serving import Prompter
from playbooks.engine.teacher import Teacher
from playbooks.engine.tool_grading import ToolCallsFirst
from playbooks.models import Connection, Dataset
from playbooks.programs.client_sessions import ClientMetric, ClientStudent, Dispatcher
from playbooks.programs.connections import connect


class ModelFactory(ExitStack):
    """Opens each connection when it is first needed, and closes them all on leaving."""

    def __init__(
        self,
        team_id: int,
        config: ProgramConfig,
        dataset: Dataset | None,
        *,
        scope: str,
        seed: int | None = None,
        for_a_page: bool = False,
    ) -> None:
        super().__init__()
        self.config = config
        self.connection_ids: dict[Model, int] = {}
        self._team_id, self._dataset = team_id, dataset
        self._scope, self._seed, self._for_a_page = scope, seed, for_a_page
        self._dataset_instruction = dataset.instruction if dataset else ""
        self._opened: dict[str, Model] = {}
        self._dispatcher: Dispatcher | None = None

    def rollouts(
        self, calls: Calls, now: datetime, *, runs: int = 1, student: ModelChoice | None = None
    ) -> Rollouts:
        config, student = self.config, student or self.config.student
        answers = answer_format(self._dataset)
        return Rollouts(
            student=BuiltinStudent(embedder()) if student.is_builtin else self._model(student),
            prompter=Prompter(
                config.instruction,
                answers,
                config.serving,
                embedder(),
                now,
                settings.RECENCY_FLOOR,
                self._dataset_instruction,
            ),
            grader=self.grader(calls),
            calls=calls,
            runs=runs,
            passes_at=config.passes_at,
        )

    def teacher(self, calls: Calls) -> Teacher:
        choice = self.config.teacher
        model = BuiltinTeacher(embedder()) if choice.is_builtin else self._model(choice)
        return Teacher(calls, model, self.config.instruction or self._dataset_instruction)

    def grader(self, calls: Calls) -> grading.Grader:
        name, options, judge = self.config.metric, self.config.metric_options, self.config.judge
        if name.startswith(OWN_PREFIX):
            return _own_function(name)
        if judge and name == Metric.JUDGE:
            return ToolCallsFirst(grading.Judge(calls, self._model(judge), options.rubric))
        if judge:
            return grading.EndpointGrader(calls, self._model(judge))
        labels = tuple(self._dataset.labels) if self._dataset else ()
        return ToolCallsFirst(grading.Comparing(metrics.comparison(Metric(name), options, labels)))

    def _model(self, choice: ModelChoice) -> Model:
        if choice.is_client:
            return self._client(choice)
        if choice.slug not in self._opened:
            connection = _unchanged_connection(self._team_id, choice)
            remote = connect(
                connection,
                scope=self._scope,
                seed=self._seed,
                target=self.config.target,
                for_a_page=self._for_a_page,
            )
            self._opened[choice.slug] = self.enter_context(remote)
            self.connection_ids[remote] = connection.pk
        return self._opened[choice.slug]

    def _client(self, choice: ModelChoice) -> Model:
        assert self._dataset is not None
        self._dispatcher = self._dispatcher or self.enter_context(
            Dispatcher(choice.identity, self._dataset)
        )
        client_class = ClientStudent if choice.is_agent else ClientMetric
        has_own_metric = bool(self.config.judge and self.config.judge.is_client)
        return client_class(self._dispatcher, f"{choice.kind}:{choice.identity}", has_own_metric)


def _unchanged_connection(team_id: int, choice: ModelChoice) -> Connection:
    connection = Connection.objects.filter(team_id=team_id, pk=choice.connection_id or 0).first()
    if connection is None:
        raise Conflict(f"Connection {choice.slug} has been deleted. Start a new job.")
    if connection.choice.identity != choice.identity:
        raise Conflict(
            f"Connection {choice.slug} was changed after this job was started. Resume the job "
            "to go on with it as it is now."
        )
    return connection


def _own_function(name: str) -> grading.OwnFunction:
    try:
        return grading.OwnFunction(
            name, import_string(settings.METRICS[name.removeprefix(OWN_PREFIX)])
        )
    except (KeyError, ImportError) as error:
        raise ModelUnavailable(
            f"The metric {name} could not be loaded ({error}). Check PLAYBOOK_DESK_METRICS."
        ) from error
