"""Editing a section or a whole playbook as text."""

from dataclasses import dataclass, replace

from django.conf import settings
from django.db import transaction

from playbooks.domain import quality
from playbooks.domain.audit import Action, digest
from playbooks.domain.bullets import Content, fingerprint, new_bullet_id
from playbooks.domain.comparison import Comparison, changes_between, compare
from playbooks.domain.errors import Conflict, Invalid, NotFound, TooLarge
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import counted
from playbooks.formats import outline
from playbooks.models import Playbook, Proposal
from playbooks.selectors.content import content_at
from playbooks.services.applying import Applied
from playbooks.services.audit import audit_record
from playbooks.services.proposals import proposal_of_edits
from playbooks.services.revisions import playbook_lock, revision_write


@dataclass(frozen=True)
class TextEdit:
    """`text` began as the outline of `revision`: of one `section`, or of all if that is empty."""

    revision: int
    section: str
    text: str
    override_reason: str = ""

    @property
    def digest(self) -> str:
        return digest(self.text)


@dataclass(frozen=True)
class TextPlan:
    head: Content
    target: Content
    comparison: Comparison


def text_shown(playbook: Playbook, revision: int, section: str) -> Content:
    content = content_at(playbook, revision, section=section)
    if section and not content.sections:
        raise NotFound(f"There is no section “{section}”.")
    return content


def text_plan(playbook: Playbook, edit: TextEdit) -> TextPlan:
    """What the edit would do to the playbook as it is now. Others' edits since then are kept."""
    shown, head = text_shown(playbook, edit.revision, edit.section), content_at(playbook)
    taken = set(playbook.bullets.values_list("key", flat=True))

    def new_id(content: str) -> str:
        taken.add(key := new_bullet_id(playbook.slug, content, taken.__contains__))
        return key

    edited, lines = outline.read(edit.text, shown, new_id)
    target = _onto(head, shown, edited, lines)
    comparison = compare(head, target)
    if len(comparison.bullets) > (limit := settings.LIMITS.proposal_ops):
        raise TooLarge(f"This would change over {limit:,} bullets. Import a file instead.")
    _check_gates(playbook, target, comparison, lines, overridden=bool(edit.override_reason.strip()))
    return TextPlan(head, target, comparison)


@transaction.atomic
def text_apply(*, actor: Actor, playbook: Playbook, edit: TextEdit) -> Proposal | None:
    actor.require(Ability.EDIT, playbook.team_id)
    playbook = playbook_lock(playbook)
    plan = text_plan(playbook, edit)
    differences, reason = plan.comparison.bullets, edit.override_reason.strip()
    if playbook.edits_wait:
        if not differences:
            raise Invalid("Edits wait for review here, and only changes to bullets can.")
        return proposal_of_edits(actor, playbook, [d.as_op() for d in differences], reason)
    if not plan.comparison:
        return None
    summary = (
        f"Edited {counted(len(differences), 'bullet') if differences else 'the layout'} as text"
    )
    revision = revision_write(actor, playbook, changes_between(plan.head, plan.target), summary)
    sides = [d.before for d in differences if d.before], [d.after for d in differences if d.after]
    before, after = Applied(revision, *sides).audit_sides()
    after |= {"layout": " ".join(plan.comparison.layout), "override_reason": reason}
    audit_record(
        actor,
        Action.PLAYBOOK_EDITED,
        f"playbook {playbook.slug}",
        before=before,
        after=after,
        playbook=playbook,
        revision=revision,
    )
    return None


def _onto(head: Content, shown: Content, edited: Content, lines: dict[str, int]) -> Content:
    """The editor's changes on top of the head, or Conflict where both changed one bullet."""
    live, seen, mine = head.by_id(), shown.by_id(), edited.by_id()
    changed = {d.bullet.id for d in compare(shown, edited).bullets}
    for key in changed & seen.keys():
        if key in live and not live[key].reads_like(seen[key]):
            fate = f"edited bullet {key}. It now reads “{live[key].content}”"
        elif key not in live and key in mine:
            fate = f"deleted bullet {key}."
        else:
            continue
        place = f"Line {lines[key]}: someone" if key in lines else "Someone"
        raise Conflict(f"{place} has since {fate} Your text is still here.")

    own = [
        mine[key] if key in changed else live[key] for key in mine if key in changed or key in live
    ]
    others = [bullet for key, bullet in live.items() if key not in seen]
    # What the editor did not see keeps its place, ahead of anything moved in beside it.
    unseen_first = [b for b in others if b.section not in shown.sections]
    bullets = [*unseen_first, *own, *(b for b in others if b.section in shown.sections)]
    gone = set(shown.sections) - set(head.sections)
    names = [
        name for name in edited.sections if name in shown.sections or name not in head.sections
    ]
    sections = _in_place_of(head.sections, shown.sections, [n for n in names if n not in gone])
    sections += [bullet.section for bullet in bullets]
    return replace(head, sections=tuple(dict.fromkeys(sections)), bullets=tuple(bullets))


def _in_place_of(names: tuple[str, ...], old: tuple[str, ...], new: list[str]) -> list[str]:
    kept = [name for name in names if name not in old]
    at = next((index for index, name in enumerate(names) if name in old), len(kept))
    return [*kept[:at], *new, *kept[at:]]


def _check_gates(
    playbook: Playbook,
    target: Content,
    comparison: Comparison,
    lines: dict[str, int],
    *,
    overridden: bool,
) -> None:
    written = {
        d.after.id: d.after.content
        for d in comparison.bullets
        if d.after and (d.before is None or d.before.content != d.after.content)
    }
    owners = {fingerprint(b.content): b.id for b in target.bullets if b.id not in written}
    faults = []
    for key, content in written.items():
        if len(content) > (limit := settings.LIMITS.bullet_chars):
            raise TooLarge(
                f"Line {lines[key]}: no bullet may pass {limit:,} characters.", field="text"
            )
        findings = quality.inspect(
            content, playbook.lengths, duplicate_of=owners.get(fingerprint(content))
        )
        faults += [f"Line {lines[key]}: {finding}" for finding in findings]
        owners.setdefault(fingerprint(content), f"on line {lines[key]}")
    if faults and not overridden:
        raise quality.GateFailed(faults[:10], field="text")
