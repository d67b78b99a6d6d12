"""The versions of a playbook's parts, and what has changed in its text since one was seen."""

from typing import Any

from playbooks.content.selectors import content
from playbooks.content.selectors.revision_diff import RevisionDiff
from playbooks.domain.bullets import Bullet
from playbooks.domain.comparison import Difference
from playbooks.domain.versions import Change, version_of
from playbooks.models import Playbook, TidySchedule
from playbooks.models.experiments import RUNNING

POLICY = ("edits_wait", "second_reviewer", "rule", "shortest_bullet", "longest_bullet")


def details(playbook: Playbook) -> dict[str, Any]:
    return {
        "name": playbook.name,
        "description": content.description(playbook, playbook.revision),
        "token_budget": playbook.token_budget,
    }


def policy(playbook: Playbook) -> dict[str, Any]:
    return {name: getattr(playbook, name) for name in POLICY}


def tidy_schedule(schedule: TidySchedule | None) -> dict[str, Any]:
    return {name: getattr(schedule, name, None) for name in ("every_days", "dataset", "max_calls")}


def head_version(playbook: Playbook) -> str:
    """Return a version that changes with the head's text, and with each withdrawal."""
    return f"{playbook.revision}.{playbook.withdrawals}"


def labels_version(playbook: Playbook) -> str:
    """Return a version of the labels and their running experiments, which a move would end."""
    experiments = playbook.experiments.filter(RUNNING).values_list("label", "pk")
    return version_of([dict(playbook.labels.values_list("name", "revision")), dict(experiments)])


def changes_since(playbook: Playbook, revision: int) -> list[Change]:
    """How the head differs from that revision."""
    diff = RevisionDiff(playbook, min(revision, playbook.revision), playbook.revision)
    changes = [bullet_change(d.before, d.after) for d in diff.differences(diff.changed)]
    texts = {"The instruction": diff.frame.instruction, "The description": diff.frame.description}
    for name, spans in texts.items():
        if spans:
            sides = ("".join(s.text for s in spans if s.kind != other) for other in ("ins", "del"))
            changes.append(Change(name, *sides))
    return changes + [Change("The sections", note, note) for note in diff.frame.layout]


def bullet_change(before: Bullet | None, after: Bullet | None) -> Change:
    difference = Difference(before, after)
    outcome = "added" if before is None else "edited" if after else "removed"
    return Change(
        f"Bullet {difference.bullet.id} was {outcome}",
        before.content if before else "",
        after.content if after else "",
        " · ".join(difference.notes),
    )
