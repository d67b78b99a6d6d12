"""What every tool shares: who calls, for which playbooks, and how arguments are read."""

import json
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from playbooks.domain.errors import Invalid, NotFound
from playbooks.domain.roles import Actor
from playbooks.domain.text import clip, is_storable, listed
from playbooks.models import Playbook
from playbooks.serving.selectors import serving
from playbooks.serving.selectors.serving import ResolvedRevision

Answer = dict[str, Any]


@dataclass(frozen=True)
class Caller:
    actor: Actor
    slugs: tuple[str, ...] = ()  # those that the address names; none means all unarchived
    label: str | None = None

    def resolve(self, task_type: str | None = None) -> list[ResolvedRevision]:
        """Return the revisions that the caller reads."""
        slugs = [self.playbook(task_type).slug] if task_type else self.slugs or None
        return serving.resolve_all(self.actor, slugs, label=self.label)

    def playbooks(self, task_type: str | None = None) -> list[Playbook]:
        """Return the playbooks that the caller reports to."""
        every = [
            resolved.playbook for resolved in serving.resolve_all(self.actor, self.slugs or None)
        ]
        named = [playbook for playbook in every if playbook.slug == task_type]
        if task_type and not named:
            raise NotFound(f"There is no playbook “{clip(task_type, 80)}”. {_choices(every)}")
        return named or every

    def playbook(self, task_type: str | None) -> Playbook:
        if len(found := self.playbooks(task_type)) != 1:
            raise Invalid(f"Name a playbook as task_type. {_choices(found)}")
        return found[0]


def _choices(playbooks: list[Playbook]) -> str:
    slugs = [playbook.slug for playbook in playbooks]
    return f"Choose from: {listed(slugs, 50)}." if slugs else "This team has none."


def _as_list(value: Any) -> Any:
    """Read a string as a JSON array, or as items between commas."""
    if not isinstance(value, str):
        return value
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(value), list):
            if not is_storable("".join(item for item in parsed if isinstance(item, str))):
                raise Invalid("A list holds NUL or half a character, which text cannot.")
            return parsed
    return [item.strip() for item in value.split(",") if item.strip()]


Texts = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)]
TaskType = Annotated[str, Field(description="A playbook's slug. Not needed if there is only one.")]
Path = Annotated[str, Field(description="Ignored: the token and the address choose the playbooks.")]


class McpTool(BaseModel):
    """A tool's arguments. A subclass's docstring is the description that the agent reads."""

    tool: ClassVar[str]
    only_reads: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in arguments.items() if value is not None}

    @abstractmethod
    def answer(self, caller: Caller) -> Answer: ...
