"""Which of a file's votes are new here.

A file's counts are totals. They hold what the file started with, and what it has gained elsewhere,
of which an earlier import may have taken some. So each copy of a file is remembered with the counts
that it last had, and an import adds the difference. Where a file may be one of several copies that
give different results, a person chooses.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto

from playbooks.domain.documents import Format, mark_of
from playbooks.domain.errors import Conflict
from playbooks.domain.ops import CountChange
from playbooks.domain.text import counted

Counts = Mapping[str, Sequence[int]]  # helpful and harmful, by bullet id; no entry means no votes

KEEP, REPLACE = "keep", "replace"  # the choices that name no copy
COPIES_OFFERED = 6
EXPORTS_REMEMBERED = 50  # of each format
FILES_REMEMBERED = 50  # of each copy
_NO_VOTES = (0, 0)
MARKED_FORMATS = (Format.NATIVE, Format.AX, Format.DELIA, Format.SKILLBOOK)
_KEEP_MARKS = (Format.NATIVE, Format.AX)  # Delia and ace-framework drop the mark when they save


class Marked(Enum):
    """What a file's mark says of its origin."""

    NO = auto()  # it has none, or another playbook's
    KNOWN = auto()
    FORGOTTEN = auto()  # this playbook's, of an export that is no longer remembered


@dataclass(frozen=True)
class ExportedCounts:
    id: int
    at: datetime
    format: str  # empty for one that the first release wrote
    counts: Counts


@dataclass(frozen=True)
class Copy:
    """A file that gains votes elsewhere. Without an `export`, it did not start here."""

    export: ExportedCounts | None
    number: int  # among those of its export
    counts: Counts  # when it was last imported, or else when it started
    imported_at: datetime | None = None
    digests: Sequence[str] = ()  # of the counts of the files that were imported as this copy

    @property
    def name(self) -> str:
        if self.export is None:
            return f"file-{self.number}"
        return f"export-{self.export.id}" + (f"-{self.number}" if self.number > 1 else "")

    @property
    def seen_at(self) -> float:
        at = self.imported_at or (self.export.at if self.export else None)
        return at.timestamp() if at else 0

    @property
    def description(self) -> str:
        origin = f"the export of {_time(self.export.at)}" if self.export else ""
        if self.imported_at:
            earlier = f"It continues the file imported on {_time(self.imported_at)}"
            return f"{earlier}, which came from {origin}" if origin else earlier
        if not origin:
            return "It is another file, and all its votes are new"
        return f"It is a further copy of {origin}" if self.number > 1 else f"It continues {origin}"


@dataclass(frozen=True)
class Choice:
    """One way to read the file's counts."""

    name: str
    description: str
    tallies: list[CountChange]
    copy: Copy  # as it is to be remembered

    @property
    def sums(self) -> str:
        sides = {
            "helpful": [tally.helpful for tally in self.tallies],
            "harmful": [tally.harmful for tally in self.tallies],
        }
        parts = [
            f"{total:+,} {side}"
            for side, changes in sides.items()
            for total in (sum(n for n in changes if n > 0), sum(n for n in changes if n < 0))
            if total
        ]
        return ", ".join(parts) or "no change"


@dataclass(frozen=True)
class Disputed:
    """A bullet's counts here, in the file, and after each of the choices."""

    id: str
    here: Sequence[int]
    in_file: Sequence[int]
    results: list[Sequence[int]]

    @property
    def columns(self) -> list[CountChange]:
        return [
            CountChange(self.id, *counts) for counts in (self.here, self.in_file, *self.results)
        ]


@dataclass(frozen=True)
class Counting:
    """`choices` is empty where the counts are certain. `chosen` is None until someone answers."""

    chosen: Choice | None = None
    choices: list[Choice] = field(default_factory=list)
    disputed: list[Disputed] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def tallies(self) -> list[CountChange]:
        return self.chosen.tallies if self.chosen else []

    @property
    def is_open(self) -> bool:
        return bool(self.choices) and self.chosen is None

    @property
    def version(self) -> str:
        """Covers what each choice adds. Replacing gives the file's counts in any case."""
        shown = self.choices or filter(None, [self.chosen])
        return mark_of([(c.name, c.tallies) for c in shown if c.name != REPLACE])

    def require_answer(self) -> None:
        if self.is_open:
            numbers = "; ".join(
                f"{row.id} has {_votes(row.here)} here, and {_votes(row.in_file)} in the file"
                for row in self.disputed[:3]
            )
            choices = " ".join(f"“{c.name}”: {c.description} ({c.sums})." for c in self.choices)
            raise CountsUnclear(
                f"It is unclear which of the file's votes are new, for "
                f"{counted(len(self.disputed), 'bullet')}: {numbers}. "
                f"Import it again with one of these as counts_from. {choices}"
            )


class CountsUnclear(Conflict):
    code = "counts_unclear"


@dataclass(frozen=True)
class FileCounts:
    format: Format
    marked: Marked
    said: Counts  # by the file
    here: Counts  # of those among its bullets that this playbook has, or has had
    named: Collection[str]  # those of them that the file knows by their ids

    @property
    def digest(self) -> str:
        return mark_of(sorted((key, *counts) for key, counts in self.said.items() if any(counts)))

    def has_reached(self, counts: Counts) -> bool:
        """Votes only add up, so a file stems from nothing that had higher counts."""
        return all(
            said[side] >= counts.get(key, _NO_VOTES)[side]
            for key, said in self.said.items()
            for side in (0, 1)
        )


def count(
    file: FileCounts, exports: Sequence[ExportedCounts], imported: Sequence[Copy], answer: str = ""
) -> Counting:
    """Work out what the file adds. `answer` names a choice, and overrules what is worked out.

    For a file with a known mark, `exports` and `imported` hold only that export and its copies.
    """
    if not file.said:
        return Counting()
    copies = _with_new_copies(
        exports if file.marked is Marked.KNOWN else [*exports, None], imported
    )
    likely = _likely(file, copies)
    by_name = {copy.name: _continuing(file, copy) for copy in copies}
    nearest = next(iter(likely), next((c for c in copies if c.export is None), copies[0]))
    by_name[KEEP], by_name[REPLACE] = _keeping(file, nearest), _replacing(file, nearest)

    readings = [by_name[copy.name] for copy in likely]
    if not readings:  # nothing explains the file, so it is certain only if nothing could matter
        readings = [by_name[copy.name] for copy in copies] + [by_name[REPLACE]]
    elif _may_be_forgotten(file, exports):
        readings.append(by_name[REPLACE])
    repeat = _repeat(file, likely, copies, by_name)
    found = repeat or readings[0]
    rivals = [reading for reading in readings if reading.tallies != found.tallies]
    if repeat:
        rivals = [reading for reading in rivals if not _lowers(reading)]
    is_certain = not rivals and not _lowers(found)
    if is_certain and not answer:
        return Counting(found, warnings=_older(readings) if repeat else [])

    chosen = by_name.get(answer) if answer else repeat
    offered = _offered(file, likely, copies, by_name, chosen)
    warnings = []
    if repeat and not answer:
        warnings.append(
            "The file's counts were all seen here before, so they add nothing. If it reached them "
            f"by votes of its own, choose another origin, such as “{rivals[0].name}”."
        )
    return Counting(chosen, offered, _disputed(file, offered), warnings)


def _with_new_copies(
    origins: Sequence[ExportedCounts | None], imported: Sequence[Copy]
) -> list[Copy]:
    """The imported copies, and for each origin one that has not come back yet. Latest first."""
    copies = list(imported)
    for export in origins:
        numbers = [copy.number for copy in imported if copy.export is export]
        copies.append(Copy(export, max(numbers, default=0) + 1, export.counts if export else {}))
    return sorted(copies, key=lambda copy: -copy.seen_at)


def _likely(file: FileCounts, copies: list[Copy]) -> list[Copy]:
    """The copies that the file can be, unless a second one was made from the same origin."""
    outside = [copy for copy in copies if copy.export is None]
    # A file that did not start here cannot know the id of a bullet that did.
    knows_ours = any(all(key not in copy.counts for copy in outside) for key in file.named)

    def can_be(copy: Copy) -> bool:
        if copy.number > 1 and not copy.imported_at:
            return False
        if (export := copy.export) is None:
            return file.marked is Marked.NO and not knows_ours
        unmarked = export.format in ("", file.format) and export.format not in _KEEP_MARKS
        is_its_kind = file.marked is Marked.KNOWN or (file.marked is Marked.NO and unmarked)
        return is_its_kind and file.has_reached(export.counts)

    return list(filter(can_be, copies))


def _may_be_forgotten(file: FileCounts, exports: Sequence[ExportedCounts]) -> bool:
    """Whether the file could stem, without a mark, from an export that is no longer remembered."""
    if file.marked is not Marked.NO or file.format in _KEEP_MARKS:
        return False
    return sum(export.format == file.format for export in exports) >= EXPORTS_REMEMBERED


def _repeat(
    file: FileCounts, likely: list[Copy], copies: list[Copy], by_name: Mapping[str, Choice]
) -> Choice | None:
    """The reading of a file whose counts are just those that were imported or exported before."""

    def adds_nothing(choice: Choice) -> bool:
        return not any(tally.bullet_id in file.here for tally in choice.tallies)

    for copy in likely:
        # Where we marked the export, a file without the mark has been through another tool.
        export = copy.export
        if export and export.format in MARKED_FORMATS and file.marked is Marked.NO:
            export = None
        if (copy.imported_at or export) and adds_nothing(by_name[copy.name]):
            return by_name[copy.name]
        if export and not _gains(file, export.counts):
            return _keeping(file, copy)
    digest = file.digest
    if earlier := next((copy for copy in copies if digest in copy.digests), None):
        return _keeping(file, earlier)
    return by_name[REPLACE] if not likely and adds_nothing(by_name[REPLACE]) else None


def _offered(
    file: FileCounts,
    likely: list[Copy],
    copies: list[Copy],
    by_name: Mapping[str, Choice],
    chosen: Choice | None,
) -> list[Choice]:
    """The likely copies, then others that could be, each with a result of its own."""
    origins = [copy.export for copy in likely]
    others = [
        copy
        for copy in copies
        if not likely or (copy.export in origins and not copy.imported_at)
        if copy.export is None
        or file.marked is Marked.KNOWN
        or file.has_reached(copy.export.counts)
    ]
    distinct: dict[tuple[CountChange, ...], Choice] = {}
    for copy in (*likely, *others):
        distinct.setdefault(tuple(by_name[copy.name].tallies), by_name[copy.name])
    offered = [*list(distinct.values())[:COPIES_OFFERED], by_name[REPLACE], by_name[KEEP]]
    if chosen and all(choice.name != chosen.name for choice in offered):
        offered.insert(0, chosen)
    return offered


def _continuing(file: FileCounts, copy: Copy) -> Choice:
    after = replace(copy, counts={**copy.counts, **file.said})
    return _choice(file, copy.name, copy.description, copy.counts, after)


def _replacing(file: FileCounts, copy: Copy) -> Choice:
    after = replace(copy, counts={**copy.counts, **file.said})
    return _choice(file, REPLACE, "Replace the counts here with the file's", file.here, after)


def _keeping(file: FileCounts, copy: Copy) -> Choice:
    """The copy keeps the counts that it had, so an older file does not set it back."""
    fresh = {key: said for key, said in file.said.items() if key not in file.here}
    counts = {**copy.counts, **fresh} if copy.imported_at or copy.export else file.said
    after = replace(copy, counts=counts)
    return _choice(file, KEEP, "Keep the counts here as they are", file.said, after)


def _choice(file: FileCounts, name: str, description: str, had: Counts, after: Copy) -> Choice:
    digests = list(dict.fromkeys([*after.digests, file.digest]))[-FILES_REMEMBERED:]
    return Choice(name, description, _gains(file, had), replace(after, digests=digests))


def _gains(file: FileCounts, had: Counts) -> list[CountChange]:
    """What the file has beyond `had`. A bullet that is new here brings all its votes."""
    tallies = []
    for key, said in file.said.items():
        was = had.get(key, _NO_VOTES) if key in file.here else _NO_VOTES
        now = file.here.get(key, _NO_VOTES)
        change = [max(said[side] - was[side], -now[side]) for side in (0, 1)]
        if any(change):
            tallies.append(CountChange(key, *change))
    return tallies


def _lowers(choice: Choice) -> bool:
    return any(min(tally.helpful, tally.harmful) < 0 for tally in choice.tallies)


def _older(readings: list[Choice]) -> list[str]:
    if all(map(_lowers, readings)):
        return ["A file with higher counts has been imported since this one, and its votes stay."]
    return []


def _disputed(file: FileCounts, choices: list[Choice]) -> list[Disputed]:
    changes = [{t.bullet_id: (t.helpful, t.harmful) for t in c.tallies} for c in choices]
    rows = []
    for key, now in file.here.items():
        added = [change.get(key, _NO_VOTES) for change in changes]
        if len(set(added)) > 1:
            results: list[Sequence[int]] = [(now[0] + up, now[1] + down) for up, down in added]
            rows.append(Disputed(key, now, file.said[key], results))
    return rows


def _votes(counts: Sequence[int]) -> str:
    return f"{counts[0]:,} helpful and {counts[1]:,} harmful"


def _time(at: datetime) -> str:
    return f"{at.day} {at:%b %Y, %H:%M} UTC"
