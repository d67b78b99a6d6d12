"""Editing a section or a whole playbook as text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from django.conf import settings
from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.content.applying import Applied
from playbooks.content.revisions import playbook_lock, revision_write
from playbooks.content.selectors.content import content_at, sections_renamed
from playbooks.content.selectors.feedback import successors_of
from playbooks.content.selectors.withdrawals import banned_texts
from playbooks.domain import quality
from playbooks.domain.audit import Action, digest
from playbooks.domain.bullets import Content, fingerprint, new_bullet_id
from playbooks.domain.comparison import Comparison, changes_between, compare, interleaved, reordered
from playbooks.domain.errors import Conflict, Invalid, NotFound, TooLarge
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import counted
from playbooks.domain.versions import Version, require_version
from playbooks.formats import outline
from playbooks.models import Playbook, Proposal
from playbooks.review.proposals import proposal_of_edits


@dataclass(frozen=True)
class TextEdit:
    """`text` began as the outline of `revision`: of one `section`, or of all if that is empty."""

    revision: int
    section: str
    text: str
    override_reason: str = ""
    warned_at: int | None = None  # the revision whose clashing edits the editor has been shown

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

    others = dict.fromkeys(taken, "is no longer in the playbook.") | {
        bullet.id: f"is in section {bullet.section}, and was not in this text. To move it, "
        "edit the whole playbook as it is now."
        for bullet in head.bullets
    }
    edited, lines = outline.read(edit.text, shown, new_id, others)
    renamed = sections_renamed(playbook, edit.revision, playbook.revision)
    if edit.section:  # any other heading was typed, and means what it says today
        renamed = {old: new for old, new in renamed.items() if old == edit.section}
    shown, edited = shown.with_sections_renamed(renamed), edited.with_sections_renamed(renamed)
    known = shown if edit.warned_at is None else content_at(playbook, edit.warned_at)
    changed = {difference.bullet.id for difference in compare(shown, edited).bullets}
    touched = changed & shown.by_id().keys()
    _refuse_withdrawn(playbook, touched & lines.keys(), lines)
    _refuse_clashes(head, known, edited, touched, lines, _merged(playbook, touched, head))
    target = _onto(head, shown, edited, changed)
    comparison = compare(head, target)
    if len(comparison.bullets) > (limit := settings.LIMITS.proposal_ops):
        raise TooLarge(f"This would change over {limit:,} bullets. Import a file instead.")
    _check_gates(playbook, target, comparison, lines, overridden=bool(edit.override_reason.strip()))
    return TextPlan(head, target, comparison)


@transaction.atomic
def text_apply(
    *, actor: Actor, playbook: Playbook, edit: TextEdit, version: Version | None = None
) -> Proposal | None:
    """Store the edit as a revision, or return its proposal. `version` is that of the preview."""
    actor.require(Ability.EDIT, playbook.team_id)
    playbook = playbook_lock(playbook)
    plan = text_plan(playbook, edit)
    require_version(version, plan.comparison.version, "What this text does")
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


def _refuse_withdrawn(playbook: Playbook, ids: set[str], lines: dict[str, int]) -> None:
    stopped = playbook.bullets.filter(key__in=ids).exclude(withdrawn_at=None)
    if keys := sorted(stopped.values_list("key", flat=True), key=lines.__getitem__):
        raise Invalid(
            f"Line {lines[keys[0]]}: bullet {keys[0]} has since been withdrawn. Remove the line.",
            field="text",
        )


def _merged(playbook: Playbook, ids: set[str], head: Content) -> dict[str, str]:
    """What those of the bullets that have left the head were merged into."""
    gone = playbook.bullets.filter(key__in=ids - head.by_id().keys())
    successors = successors_of({row.key: row for row in gone})
    return {key: row.key for key, row in successors.items() if row.key != key}


def _refuse_clashes(
    head: Content,
    known: Content,
    edited: Content,
    changed: set[str],
    lines: dict[str, int],
    merged: Mapping[str, str],
) -> None:
    """Name every bullet that both the editor and someone else have changed, and not alike."""
    live, seen, mine = head.by_id(), known.by_id(), edited.by_id()
    clashes = []
    for key in sorted(changed & seen.keys(), key=lambda key: lines.get(key, 0)):
        if key in live and live[key].content not in (
            seen[key].content,
            mine.get(key, seen[key]).content,
        ):
            outcome = f"edited bullet {key}. It now reads “{live[key].content}”"
        elif (into := merged.get(key)) in live:
            outcome = f"merged bullet {key} into {into}, which reads “{live[merged[key]].content}”"
        elif key not in live and key in mine:
            outcome = f"deleted bullet {key}."
        else:
            continue
        place = f"Line {lines[key]}: someone" if key in lines else "Someone"
        clashes.append(f"{place} has since {outcome}")
    if clashes:
        then = "go ahead; a merged bullet stays" if merged else "put your text in its place"
        raise Conflict(f"{' '.join(clashes)} Preview again to {then}.")


def _onto(head: Content, shown: Content, edited: Content, changed: set[str]) -> Content:
    """The editor's changes on top of the head. What they left alone is as the head has it."""
    live, seen, mine = head.by_id(), shown.by_id(), edited.by_id()
    bullets = {key: bullet for key, bullet in live.items() if key in mine or key not in changed}
    for key in changed & mine.keys():
        fields = {
            name: getattr(mine[key], name)
            for name in ("content", "section")
            if key in seen and getattr(mine[key], name) != getattr(seen[key], name)
        }
        bullets[key] = replace(live.get(key, mine[key]), **fields)

    used = {bullet.section for bullet in bullets.values()}
    dropped = set(shown.sections) - (set(edited.sections) & set(head.sections))
    names = _merged_order(head.sections, shown.sections, edited.sections)
    sections = [name for name in names if name in used or name not in dropped]
    sides = [side.by_section() for side in (head, shown, edited)]
    ordered = [
        bullets[key]
        for name in sections
        for key in _merged_order(*([b.id for b in side.get(name, ())] for side in sides))
        if key in bullets and bullets[key].section == name
    ]
    return replace(head, sections=tuple(sections), bullets=tuple(ordered))


def _merged_order(head: Sequence[str], shown: Sequence[str], edited: Sequence[str]) -> list[str]:
    """The editor's order if they changed it, and otherwise the head's."""
    if reordered(shown, edited):
        return interleaved(head, edited)
    if not set(edited) & set(head):  # nothing to stand beside, so it goes last
        return [*head, *edited]
    return interleaved(edited, head)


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
    banned, faults = banned_texts(playbook), []
    for key, content in written.items():
        if len(content) > (limit := settings.LIMITS.bullet_chars):
            raise TooLarge(
                f"Line {lines[key]}: no bullet may pass {limit:,} characters.", field="text"
            )
        if stopped := banned.get(fingerprint(content)):
            raise Invalid(
                f"Line {lines[key]}: bullet {stopped} said this, and was withdrawn.", field="text"
            )
        findings = quality.inspect(
            content, playbook.lengths, duplicate_of=owners.get(fingerprint(content))
        )
        faults += [f"Line {lines[key]}: {finding}" for finding in findings]
        owners.setdefault(fingerprint(content), f"on line {lines[key]}")
    if faults and not overridden:
        raise quality.GateFailed(faults[:10], field="text")
