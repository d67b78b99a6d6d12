"""A playbook's program as a value: what a job freezes, and what evidence assumes."""

from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import Any, Self

from playbooks.domain.audit import canonical, digest
from playbooks.domain.evidence import Record
from playbooks.domain.metrics import Metric, MetricOptions
from playbooks.domain.ranking import Serving
from playbooks.domain.versions import version_of

BUILTIN = "builtin"
CLIENT = "own process"  # with a space, which no connection's slug has
CLIENT_METRIC = "own_metric"


class ConnectionKind(StrEnum):
    CHAT = "chat"
    AGENT = "agent"
    METRIC = "metric"


class Target(StrEnum):
    """Which stage of an agent reads the playbook."""

    ACTOR = "actor"
    RESPONDER = "responder"


@dataclass(frozen=True)
class Price:
    """For a million tokens, in whichever currency the team is billed in."""

    prompt: float = 0
    completion: float = 0
    cached: float | None = None  # for prompt tokens from the provider's cache. None: as the others

    def of(self, prompt_tokens: float, completion_tokens: float, cached_tokens: float = 0) -> float:
        """The cached tokens are among the prompt's."""
        cached = self.prompt if self.cached is None else self.cached
        read = (prompt_tokens - cached_tokens) * self.prompt + cached_tokens * cached
        return (read + completion_tokens * self.completion) / 1e6


class ModelChoice(Record):
    """A connection at one version, `builtin`, or a function in the process of a job's client."""

    slug: str = BUILTIN
    model: str = ""
    identity: str = BUILTIN
    kind: ConnectionKind = ConnectionKind.CHAT

    @property
    def is_builtin(self) -> bool:
        return self.slug == BUILTIN

    @property
    def is_client(self) -> bool:
        """Whether a client runs it. Then `identity` is its session, and `model` the function."""
        return self.slug == CLIENT

    @property
    def connection_id(self) -> int | None:
        """What the connection is found by, since its slug can change."""
        kind, *numbers = self.identity.split(":")
        return int(numbers[0]) if kind == "connection" else None

    @property
    def is_agent(self) -> bool:
        return self.kind is ConnectionKind.AGENT

    def __str__(self) -> str:
        detail = self.model if self.kind is ConnectionKind.CHAT or self.is_client else self.kind
        return f"{self.slug} ({detail})" if detail else self.slug


class ProgramConfig(Record):
    instruction: str
    student: ModelChoice
    teacher: ModelChoice
    metric: str
    serving: Serving
    metric_options: MetricOptions = MetricOptions()
    judge: ModelChoice | None = None  # whoever scores, for the metrics that ask someone
    target: Target = Target.ACTOR

    @property
    def passes_at(self) -> Fraction:
        """The score below which an example fails. A JSON answer fails by any wrong field."""
        if self.metric == Metric.JSON_FIELDS:
            return Fraction(1)
        return Fraction(str(self.metric_options.threshold))

    @property
    def uses_builtin(self) -> bool:
        return self.student.is_builtin or self.teacher.is_builtin

    @property
    def scoring_digest(self) -> str:
        """Digest everything that could change a score, which the teacher cannot.

        Evidence stores it, so a new field here needs a migration of the stored digests.
        """
        return digest(canonical(self.model_dump(mode="json", exclude={"teacher"})))

    @property
    def version(self) -> str:
        return version_of(self.described())

    def run_by_client(self, session_id: str, *, function: str, metric: str) -> Self:
        """With a client's function as the student, and its metric if it names one."""

        def choice(name: str, kind: ConnectionKind) -> ModelChoice:
            return ModelChoice(slug=CLIENT, model=name, identity=session_id, kind=kind)

        changes: dict[str, Any] = {"student": choice(function, ConnectionKind.AGENT)}
        if metric:
            changes |= {"metric": CLIENT_METRIC, "judge": choice(metric, ConnectionKind.METRIC)}
        return self.model_copy(update=changes)

    def described(self) -> dict[str, Any]:
        """As the API and the audit show it, with the models by their slugs."""
        models = {name: getattr(self, name) for name in ("student", "teacher", "judge")}
        return self.model_dump(mode="json") | {name: m and m.slug for name, m in models.items()}
