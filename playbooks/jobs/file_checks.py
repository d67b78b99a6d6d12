"""Starting a check of a playbook file against what is live."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from playbooks.content.imports import import_draft, import_preview
from playbooks.content.selectors import content
from playbooks.domain.errors import Invalid
from playbooks.domain.job_options import CheckedFile
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.statistics import FEWEST_FIXES
from playbooks.jobs.kinds.check import FileCheckKind
from playbooks.jobs.lifecycle import job_start
from playbooks.models import Dataset, Job, Playbook


def check_start(
    *,
    actor: Actor,
    playbook: Playbook,
    dataset: Dataset,
    name: str,
    data: bytes,
    encoding: str = "",
    label: str = "",
    options: Mapping[str, Any] | None = None,
) -> Job:
    """Queue a comparison of the file, read as a whole playbook, with the label or the head."""
    actor.require(Ability.EDIT, playbook.team_id)
    if dataset.count < FEWEST_FIXES:
        message = f"A check needs at least {FEWEST_FIXES} examples, or it could never fail."
        raise Invalid(message, field="dataset")
    revision = content.label(playbook, label).revision if label else playbook.revision
    live = content.content_at(playbook, revision)
    served = content.content_at(playbook, revision, hide_withdrawn=True) if label else live
    draft = import_draft(
        actor=actor, playbook=playbook, name=name, data=data, mirror=True, encoding=encoding
    )
    (part,) = import_preview(draft)
    plan, candidate = part.plan, part.plan.target
    if part.document.description is None:  # what the file leaves open is as it is live
        candidate = replace(candidate, description=live.description)
    if part.document.instruction is None:
        candidate = replace(candidate, instruction=live.instruction)
    file = CheckedFile(
        name=draft.name,
        content=candidate,
        label=label,
        withdrawn=tuple(sorted(live.by_id().keys() - served.by_id().keys())),
        warnings=tuple(one for one in plan.warnings if one not in plan.counting.warnings),
    )
    return job_start(
        actor=actor,
        playbook=playbook,
        dataset=dataset,
        kind=FileCheckKind.name,
        options={**(options or {}), "revision": revision},
        file=file,
    )
