"""What changed from one revision to another. Only the bullets on show are loaded whole."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from playbooks.content.selectors import content
from playbooks.domain.bullets import Content
from playbooks.domain.comparison import Comparison, Difference, compare
from playbooks.domain.text import counted
from playbooks.models import BulletVersion, Playbook
from playbooks.models.content import valid_at


class _Sketch(NamedTuple):
    reading: tuple[object, ...]  # equal where no edit separates two versions
    position: int


class RevisionDiff:
    def __init__(
        self, playbook: Playbook, first: int, second: int, *, hide_withdrawn: bool = False
    ) -> None:
        """With `hide_withdrawn`, the second side is as a restore would bring it back."""
        self._playbook = playbook
        self._ends = [content.revision_number(playbook, number) for number in (first, second)]
        self._names = [content.sections_at(playbook, number) for number in self._ends]
        was, now = (self._sketches(side) for side in (0, 1))
        hidden = self._withdrawn(now) if hide_withdrawn else set()
        now = {pk: sketch for pk, sketch in now.items() if pk not in hidden}
        self._hidden, self.left_out = hidden, len(hidden)
        same = {pk for pk in was.keys() & now.keys() if was[pk].reading == now[pk].reading}
        self._shifted = sum(was[pk].position != now[pk].position for pk in same)
        self.changed = [pk for pk in now | was if pk not in same]
        added, removed = len(now.keys() - was.keys()), len(was.keys() - now.keys())
        updated = len(self.changed) - added - removed
        self.counts = {"added": added, "updated": updated, "removed": removed}

    @cached_property
    def frame(self) -> Comparison:
        """The changes to the instruction, description, sections and order: all but the bullets'."""
        old, new = self._names
        renamed = {name: new[pk] for pk, name in old.items() if new.get(pk, name) != name}
        sections = tuple(renamed.get(name, name) for name in old.values()), tuple(new.values())
        before, after = (
            Content(
                content.description(self._playbook, number),
                names,
                instruction=content.instruction(self._playbook, number),
            )
            for number, names in zip(self._ends, sections, strict=True)
        )
        frame = compare(before, after)
        frame.layout.extend(f"Section {name} is renamed to {to}." for name, to in renamed.items())
        if self._shifted:
            frame.layout.append(f"{counted(self._shifted, 'bullet')} changed place in a section.")
        return frame

    def differences(self, some: Sequence[int]) -> list[Difference]:
        """Return the differences of these bullets, which are ids from `changed`."""
        keys = dict(self._playbook.bullets.filter(pk__in=some).values_list("pk", "key"))
        was, now = (
            {
                b.id: b
                for b in content.values_of(self._side(s).filter(bullet__in=some), self._names[s])
            }
            for s in (0, 1)
        )
        return [
            Difference(was.get(keys[pk]), None if pk in self._hidden else now.get(keys[pk]))
            for pk in some
        ]

    def _withdrawn(self, bullets: Iterable[int]) -> set[int]:
        """Those of the second side's bullets that may no longer be served as they read there."""
        served = content.content_at(self._playbook, self._ends[1], hide_withdrawn=True).by_id()
        keys = self._playbook.bullets.filter(pk__in=list(bullets)).values_list("pk", "key")
        return {pk for pk, key in keys if key not in served}

    def _side(self, side: int) -> QuerySet[BulletVersion]:
        between = (min(self._ends) + 1, max(self._ends))
        moved = Q(valid_from__range=between) | Q(valid_to__range=between)
        return BulletVersion.objects.filter(
            moved, valid_at(self._ends[side]), playbook=self._playbook
        )

    def _sketches(self, side: int) -> dict[int, _Sketch]:
        columns = (
            "bullet_id",
            "position",
            "section_id",
            "digest",
            "pinned",
            Cast("tags", TextField()),
        )
        rows = self._side(side).order_by("section_id", "position").values_list(*columns)
        names = self._names[side]
        return {
            pk: _Sketch((names[section], digest, pinned, tags), position)
            for pk, position, section, digest, pinned, tags in rows
        }
