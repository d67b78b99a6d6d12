"""What importing a document would do to a playbook."""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

from playbooks.domain import quality, rule_files
from playbooks.domain.bullets import Bullet, Content, Source, fingerprint, new_bullet_id
from playbooks.domain.comparison import Comparison, compare, interleaved
from playbooks.domain.counting import Counting, Counts, Disputed
from playbooks.domain.documents import Document, Entry, Format, mark_of
from playbooks.domain.ops import CountChange
from playbooks.domain.text import clean_paragraph, counted, listed


@dataclass(frozen=True)
class Known:
    """What the store remembers of a bullet id, live or not."""

    created_at: datetime
    last_import: Mapping[str, Any] = field(default_factory=dict)  # its `field_digests` then
    exported: Sequence[Bullet] = ()  # as each export since then showed it
    fingerprints: Sequence[str] = ()  # of its texts, oldest first, unless it is live
    withdrawn: bool = False
    merged: bool = False
    dropped: bool = False  # by an import, so it was not deleted here


@dataclass(frozen=True)
class ImportPlan:
    current: Content
    target: Content
    comparison: Comparison
    entries: dict[str, Entry]  # by the id of the bullet that each one became
    said: Counts  # the file's counts, also of bullets that stay out
    named: set[str]  # the bullets that were here before, and that the file knows by their ids
    warnings: list[str]
    counting: Counting = field(default_factory=Counting)

    @property
    def tallies(self) -> list[CountChange]:
        return self.counting.tallies

    @property
    def disputed(self) -> list[tuple[str, Disputed]]:
        """Each bullet whose counts depend on the choice, after its text: its id, if it is gone."""
        texts = {key: bullet.content for key, bullet in self.current.by_id().items()}
        return [(texts.get(row.id, row.id), row) for row in self.counting.disputed]

    @property
    def counts(self) -> dict[str, int]:
        """The bullets by what happens to them. One whose votes alone change counts as updated."""
        counts = self.comparison.counts
        rewritten = {difference.bullet.id for difference in self.comparison.bullets}
        voted = {tally.bullet_id for tally in self.tallies} - rewritten
        unchanged = len(self.entries.keys() - rewritten - voted)
        return counts | {"updated": counts["updated"] + len(voted), "unchanged": unchanged}


def field_digests(bullet: Entry | Bullet) -> dict[str, str]:
    """A digest of each field that is given, to tell later whether a file has changed it."""
    fields = {name: getattr(bullet, name) for name in ("content", "section", "tags", "pinned")}
    return {name: mark_of(value) for name, value in fields.items() if value is not None}


def remembered(entry: Entry) -> dict[str, Any]:
    """What the next import finds in `Known.last_import`."""
    return (
        field_digests(entry)
        | {"fingerprint": fingerprint(entry.content)}
        | rule_files.remembered(entry)
    )


def combined(documents: Sequence[Document]) -> Document:
    """Several files as one, for importing them into one playbook."""
    documents = rule_files.under_titles(documents)
    prose = (d.description for d in documents if d is documents[0] or d.format is Format.MARKDOWN)
    return replace(
        documents[0],
        description="\n\n".join(dict.fromkeys(filter(None, prose))) or documents[0].description,
        sections=tuple(dict.fromkeys(name for d in documents for name in d.sections)),
        entries=tuple(entry for d in documents for entry in d.entries),
        warnings=tuple(warning for d in documents for warning in d.warnings),
        # Several exports together are none that is known.
        export_mark="+".join(dict.fromkeys(d.export_mark for d in documents)),
    )


@dataclass
class Importer:
    """Plans an import. With `mirror`, the file overrides edits and removes what it lacks."""

    slug: str
    current: Content
    known: Mapping[str, Known]
    lengths: quality.Lengths
    mirror: bool = False
    old_descriptions: Collection[str] = ()  # the digests of those last imported or exported
    banned: Collection[str] = ()  # the fingerprints of withdrawn texts
    old_instructions: Collection[str] = ()  # as `old_descriptions`

    def __post_init__(self) -> None:
        self._live = self.current.by_id()
        self._noted: dict[str, list[str]] = defaultdict(list)

    def plan(self, document: Document) -> ImportPlan:
        last = {key: known.last_import for key, known in self.known.items()}
        found = rule_files.recognise(document, self.current, last)
        document = found.document
        self.known = {**self.known} | {
            key: replace(self.known[key], last_import=was)
            for key, was in found.last_imports.items()
        }
        identified = dict(self._identified(document))
        entries = {key: entry for key, entry in identified.items() if self._may_enter(key, entry)}
        bullets = {key: self._bullet(key, entry) for key, entry in entries.items()}
        absent = [key for key in self._live if key not in bullets and key not in found.absorbed]
        if absent and not self.mirror:
            self._noted["not in the file, and kept"] = absent
        target = rule_files.without_leftovers(
            self._arranged(document, bullets), self.current, found
        )
        target = replace(target, instruction=self._instruction(document))
        said = self._counts_in(
            {k: e for k, e in identified.items() if k in entries or k in self.known}
        )
        named = {key for key in said if key in self.known and identified[key].id == key}
        self._note_flags([bullet for key, bullet in bullets.items() if key not in self._live])
        warnings = [
            f"{counted(len(keys), 'bullet')} {what}: {listed(keys)}."
            for what, keys in self._noted.items()
        ]
        if document.title not in target.description:
            warnings.append(f"The title “{document.title}” is not in the description, which stays.")
        comparison = compare(self.current, target)
        return ImportPlan(
            self.current, target, comparison, entries, said, named, [*document.warnings, *warnings]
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
        by_digest: dict[str, deque[str]] = defaultdict(deque)
        for key, bullet in self._live.items():
            if key not in taken:
                was = self.known[key].last_import.get("fingerprint")
                for digest in {fingerprint(bullet.content), was or ""}:
                    by_digest[digest].append(key)
        for key, known in self.known.items():  # so that these stay out under any id
            if key not in self._live and not known.dropped:
                last_text = known.fingerprints[-1:] if known.withdrawn or known.merged else ()
                for digest in {*last_text, known.last_import.get("fingerprint", "")}:
                    by_digest[digest].append(key)

        def is_taken(key: str) -> bool:
            return key in taken or key in self.known

        turns: Counter[str] = Counter()
        for index, entry in enumerate(document.entries):
            if index in keys:
                continue
            digest = fingerprint(entry.content)
            equals = by_digest[digest]
            while equals and equals[0] in taken:
                equals.popleft()
            if equals:
                keys[index] = equals.popleft()
            else:
                keys[index] = new_bullet_id(self.slug, entry.content, is_taken, turns[digest])
                turns[digest] += 1
                if entry.id:
                    self._noted["got a new id, as another bullet has theirs"].append(entry.id)
            taken.add(keys[index])
        return [(keys[index], entry) for index, entry in enumerate(document.entries)]

    def _owns_id(self, entry: Entry, by_text: bool) -> bool:
        if entry.id is None or entry.id not in self.known:
            return entry.id is not None and not by_text
        known, live = self.known[entry.id], self._live.get(entry.id)
        digest = fingerprint(entry.content)
        if digest in (known.last_import.get("fingerprint"), live and fingerprint(live.content)):
            return True
        # Another text that was made at another time is another bullet, not an edit of this one.
        age_gap = abs((entry.created_at or known.created_at) - known.created_at)
        return not by_text and age_gap < timedelta(seconds=1)

    def _may_enter(self, key: str, entry: Entry) -> bool:
        known = self.known.get(key)
        if (known and known.withdrawn) or fingerprint(entry.content) in self.banned:
            self._noted["left out, as withdrawn here"].append(key)
        elif known is None or key in self._live or self.mirror:
            return True
        elif known.merged:
            self._noted["left out, as merged into another here"].append(key)
        elif known.dropped:
            return True
        elif fingerprint(entry.content) in (
            *known.fingerprints,
            known.last_import.get("fingerprint"),
        ):
            self._noted["left out, as deleted here"].append(key)
        else:
            self._noted["deleted here and changed in the file, so added again"].append(key)
            return True
        return False

    def _bullet(self, key: str, entry: Entry) -> Bullet:
        """Return the entry's bullet. A field that the file has not changed keeps any edit here."""
        live, said = self._live.get(key), field_digests(entry)
        from_file = {name: getattr(entry, name) for name in said}
        if live is None:
            source = entry.source or Source.SEED
            return Bullet(key, source=source, touched_at=entry.touched_at, **from_file)
        if clean_paragraph(entry.content) == clean_paragraph(live.content):
            from_file["content"] = live.content  # text formats cannot hold its outer white space
        differing = {k: v for k, v in from_file.items() if v != getattr(live, k)}
        if differing and not self.mirror:
            known = self.known[key]
            earlier = [known.last_import, *map(field_digests, known.exported)]
            if stale := {k for k in differing if any(was.get(k) == said[k] for was in earlier)}:
                self._noted["edited here and not in the file, so left as edited"].append(key)
                differing = {k: v for k, v in differing.items() if k not in stale}
        return replace(live, **differing)

    def _counts_in(self, entries: Mapping[str, Entry]) -> Counts:
        """Return the file's counts. A new bullet with an id gets zeros, as it may gain some."""
        return {
            key: (entry.helpful or 0, entry.harmful or 0)
            for key, entry in entries.items()
            if not (entry.helpful is entry.harmful is None) or (entry.id and key not in self.known)
        }

    def _instruction(self, document: Document) -> str | None:
        """Return the file's instruction if it is new, so that an old export undoes no edit."""
        text = document.instruction
        is_new = text and mark_of(text) not in self.old_instructions
        return text if text is not None and (self.mirror or is_new) else self.current.instruction

    def _arranged(self, document: Document, bullets: dict[str, Bullet]) -> Content:
        description = self.current.description
        is_new = document.description and mark_of(document.description) not in self.old_descriptions
        if document.description is not None and (self.mirror or is_new):
            description = document.description
        description = rule_files.titled(description, document)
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
            ordered += interleaved(staying, listed_in[name])
        every = self._live | bullets
        names = tuple(interleaved(self.current.sections, sections))
        return Content(description, names, tuple(every[key] for key in ordered))

    def _note_flags(self, added: list[Bullet]) -> None:
        seen = {fingerprint(bullet.content) for bullet in self._live.values()}
        for bullet in added:
            digest = fingerprint(bullet.content)
            twin = bullet.id if digest in seen else None
            for finding in quality.inspect(bullet.content, self.lengths, duplicate_of=twin):
                self._noted[f"kept, and flagged by the gate “{finding.gate}”"].append(bullet.id)
            seen.add(digest)
