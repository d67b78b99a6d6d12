"""A playbook's program as a value: what a job freezes, and what evidence assumes."""

from typing import Any

from playbooks.domain.audit import canonical, digest
from playbooks.domain.evidence import Record
from playbooks.domain.ranking import Serving

BUILTIN = "builtin"


class ModelChoice(Record):
    """A connection at one version, or `builtin`."""

    slug: str = BUILTIN
    model: str = ""
    identity: str = BUILTIN

    @property
    def is_builtin(self) -> bool:
        return self.slug == BUILTIN

    def __str__(self) -> str:
        return f"{self.slug} ({self.model})" if self.model else self.slug


class Setup(Record):
    instruction: str
    student: ModelChoice
    teacher: ModelChoice
    metric: str
    serving: Serving

    @property
    def uses_builtin(self) -> bool:
        return self.student.is_builtin or self.teacher.is_builtin

    @property
    def scoring_digest(self) -> str:
        """Changes with anything that could change a score. The teacher cannot."""
        return digest(canonical(self.model_dump(mode="json", exclude={"teacher"})))

    def described(self) -> dict[str, Any]:
        """As the API and the audit show it, with the models by their slugs."""
        models = {"student": self.student.slug, "teacher": self.teacher.slug}
        return self.model_dump(mode="json") | models
