"""What importing a document would do to a playbook."""

import hashlib
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from playbooks.domain import quality
from playbooks.domain.bullets import Bullet, Content, Source, fingerprint, new_bullet_id
from playbooks.domain.comparison import Comparison, compare
from playbooks.domain.documents import Document, Entry
from playbooks.domain.ops import Tally
from playbooks.domain.text import clean_paragraph, counted, listed

Counts = tuple[int, int]


@dataclass(frozen=True)
class Known:
    """What the store remembers of a bullet id, live or not."""

    created_at: datetime
    counts: Counts = (0, 0)
    last_import: Mapping[str, str] = field(default_factory=dict)  # `marks` of the entry, then
    last_counts: Counts = (0, 0)  # what the file said, then
    counts_since: Collection[Counts] = ()  # the totals that it has passed through since
    withdrawn: bool = False
    merged: bool = False


@dataclass(frozen=True)
class Plan:
    current: Content
    target: Content
    comparison: Comparison
    entries: dict[str, Entry]  # by the id of the bullet that each one became
    tallies: list[Tally]
    warnings: list[str]

    @property
    def counts(self) -> dict[str, int]:
        """A bullet counts as updated if only its votes change."""
        counts = self.comparison.counts
        rewritten = {difference.bullet.id for difference in self.comparison.bullets}
        counts["updated"] += sum(tally.bullet_id not in rewritten for tally in self.tallies)
        return counts | {"unchanged": len(self.entries) - counts["added"] - counts["updated"]}


def marks(entry: Entry) -> dict[str, str]:
    """A digest of each field that the file carries, to tell later whether the file changed it."""
    fields = {name: getattr(entry, name) for name in ("content", "section", "tags", "pinned")}
    digests = {
        name: hashlib.sha256(repr(value).encode()).hexdigest()[:16]
        for name, value in fields.items()
        if value is not None
    }
    return digests | {"fingerprint": fingerprint(entry.content)}


def combined(documents: Sequence[Document]) -> Document:
    """Several files as one, for importing them into one playbook."""
    return replace(
        documents[0],
        sections=tuple(dict.fromkeys(name for d in documents for name in d.sections)),
        entries=tuple(entry for d in documents for entry in d.entries),
        warnings=tuple(warning for d in documents for warning in d.warnings),
    )


@dataclass
class Importer:
    """`mirror` makes the playbook match the file: it overrides edits and removes what is absent."""

    slug: str
    current: Content
    known: Mapping[str, Known]
    lengths: quality.Lengths
    mirror: bool = False

    def __post_init__(self) -> None:
        self._live = self.current.by_id()
        self._noted: dict[str, list[str]] = defaultdict(list)

    def plan(self, document: Document) -> Plan:
        entries = {key: entry for key, entry in self._identified(document) if self._may_enter(key)}
        bullets = {key: self._bullet(key, entry) for key, entry in entries.items()}
        absent = [key for key in self._live if key not in bullets]
        if absent and not self.mirror:
            self._noted["not in the file, and kept"] = absent
        target = self._arranged(document, bullets)
        tallies = [t for key, entry in entries.items() if (t := self._tally(key, entry))]
        self._note_flags([bullet for key, bullet in bullets.items() if key not in self._live])
        warnings = [
            f"{counted(len(keys), 'bullet')} {what}: {listed(keys)}."
            for what, keys in self._noted.items()
        ]
        comparison = compare(self.current, target)
        return Plan(
            self.current, target, comparison, entries, tallies, [*document.warnings, *warnings]
        )

    def _identified(self, document: Document) -> list[tuple[str, Entry]]:
        """Each entry with its bullet's id: its own, else that of an equal text, else a new one."""
        keys: dict[int, str] = {}
        taken: set[str] = set()
        # Of entries that share an id, the one whose text the bullet already has gets it.
        for by_text in (True, False):
            for index, entry in enumerate(document.entries):
                if index not in keys and entry.id not in taken and self._owns_id(entry, by_text):
                    keys[index] = str(entry.id)
                    taken.add(keys[index])
        by_mark: dict[str, deque[str]] = defaultdict(deque)
        for key, bullet in self._live.items():
            if key not in taken:
                was = self.known[key].last_import.get("fingerprint")
                for mark in {fingerprint(bullet.content), was or ""}:
                    by_mark[mark].append(key)
        for key, known in self.known.items():  # so that these stay out under any id
            if (known.withdrawn or known.merged) and key not in self._live:
                by_mark[known.last_import.get("fingerprint", "")].append(key)

        def is_taken(key: str) -> bool:
            return key in taken or key in self.known

        turns: Counter[str] = Counter()
        for index, entry in enumerate(document.entries):
            if index in keys:
                continue
            mark = fingerprint(entry.content)
            equals = by_mark[mark]
            while equals and equals[0] in taken:
                equals.popleft()
            if equals:
                keys[index] = equals.popleft()
            else:
                keys[index] = new_bullet_id(self.slug, entry.content, is_taken, turns[mark])
                turns[mark] += 1
                if entry.id:
                    self._noted["got a new id, as another bullet has theirs"].append(entry.id)
            taken.add(keys[index])
        return [(keys[index], entry) for index, entry in enumerate(document.entries)]

    def _owns_id(self, entry: Entry, by_text: bool) -> bool:
        if entry.id is None or entry.id not in self.known:
            return entry.id is not None and not by_text
        known, live = self.known[entry.id], self._live.get(entry.id)
        mark = fingerprint(entry.content)
        if mark in (known.last_import.get("fingerprint"), live and fingerprint(live.content)):
            return True
        # Another text that was made at another time is another bullet, not an edit of this one.
        age_gap = abs((entry.created_at or known.created_at) - known.created_at)
        return not by_text and age_gap < timedelta(seconds=1)

    def _may_enter(self, key: str) -> bool:
        known = self.known.get(key)
        if known and known.withdrawn:
            self._noted["left out, as withdrawn here"].append(key)
        elif known and known.merged and key not in self._live and not self.mirror:
            self._noted["left out, as merged into another here"].append(key)
        else:
            return True
        return False

    def _bullet(self, key: str, entry: Entry) -> Bullet:
        """A field that the file has not changed since its last import keeps any edit made here."""
        live = self._live.get(key)
        said = {name: mark for name, mark in marks(entry).items() if name != "fingerprint"}
        from_file = {name: getattr(entry, name) for name in said}
        if live is None:
            source = entry.source or Source.SEED
            return Bullet(key, source=source, touched_at=entry.touched_at, **from_file)
        last = {} if self.mirror else self.known[key].last_import
        if clean_paragraph(entry.content) == clean_paragraph(live.content):
            from_file["content"] = live.content  # text formats cannot hold its outer white space
        bullet = replace(live, **{k: v for k, v in from_file.items() if said[k] != last.get(k)})
        if any(getattr(bullet, name) != value for name, value in from_file.items()):
            self._noted["edited here and not in the file, so left as they are"].append(key)
        return bullet

    def _tally(self, key: str, entry: Entry) -> Tally | None:
        """Only what the file's counts have gained or lost, so that votes cast here are kept."""
        if entry.helpful is None or entry.harmful is None:
            return None
        counts, known = (entry.helpful, entry.harmful), self.known.get(key)
        if known is None:
            return Tally(key, *counts) if any(counts) else None
        if counts in (known.counts, known.last_counts) or counts in known.counts_since:
            return None  # nothing new, or our own export coming back
        change = (
            max(said - last, -now)
            for said, last, now in zip(counts, known.last_counts, known.counts, strict=True)
        )
        return Tally(key, *change)

    def _arranged(self, document: Document, bullets: dict[str, Bullet]) -> Content:
        description = self.current.description
        if document.description is not None and (self.mirror or document.description):
            description = document.description
        if self.mirror:
            return Content(description, document.sections, tuple(bullets.values()))
        # A section that was renamed or emptied here does not come back empty.
        used = {bullet.section for bullet in bullets.values()}
        filled = {entry.section for entry in document.entries}
        sections = [name for name in document.sections if name in used or name not in filled]
        listed_in: dict[str, list[str]] = defaultdict(list)
        for key, bullet in bullets.items():
            listed_in[bullet.section].append(key)
        ordered = []
        held = self.current.by_section()
        for name in held | listed_in:
            staying = [b.id for b in held.get(name, ()) if bullets.get(b.id, b).section == name]
            ordered += _interleaved(staying, listed_in[name])
        every = self._live | bullets
        names = tuple(_interleaved(self.current.sections, sections))
        return Content(description, names, tuple(every[key] for key in ordered))

    def _note_flags(self, added: list[Bullet]) -> None:
        seen = {fingerprint(bullet.content) for bullet in self._live.values()}
        for bullet in added:
            mark = fingerprint(bullet.content)
            twin = bullet.id if mark in seen else None
            for finding in quality.inspect(bullet.content, self.lengths, duplicate_of=twin):
                self._noted[f"kept, and flagged by the gate “{finding.gate}”"].append(bullet.id)
            seen.add(mark)


def _interleaved(held: Sequence[str], listed: Sequence[str]) -> list[str]:
    """`listed` in its own order, with each item that only `held` has still behind its neighbour."""
    in_file = set(listed)
    followers: dict[str | None, list[str]] = defaultdict(list)
    leader = None
    for item in held:
        if item in in_file:
            leader = item
        else:
            followers[leader].append(item)
    return followers[None] + [each for item in listed for each in (item, *followers[item])]
