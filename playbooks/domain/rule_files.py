"""What is particular to importing Markdown rule files, whose bullets have no ids.

A bullet's text and section hold what stands around it in the file. That can change while the rule
stays the same: a step is renumbered, a parent heading is renamed, or the file was first imported
by a release that read less of it.
"""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from playbooks.domain.bullets import Bullet, Content, fingerprint
from playbooks.domain.documents import LONGEST_NAME, PATH_SEPARATOR, Document, Entry, mark_of
from playbooks.domain.text import clip

LastImport = Mapping[str, Any]  # what was remembered of a bullet's last import


@dataclass(frozen=True)
class Recognised:
    document: Document  # with the id of each bullet that was imported before
    last_imports: dict[
        str, LastImport
    ]  # as if those had been read as they are now, where edited here
    absorbed: set[str]  # the ids of lead-ins that were bullets, and are now part of their items


def remembered(entry: Entry) -> dict[str, str]:
    """Return what the next import needs to recognise the entry."""
    if entry.original is None:
        return {}
    return {"original": _key(fingerprint(entry.original.texts[0]), entry.original.heading)}


def recognise(document: Document, current: Content, last: Mapping[str, LastImport]) -> Recognised:
    """Match entries to earlier imports by their own words and nearest heading."""
    if not any(entry.original for entry in document.entries):
        return Recognised(document, {}, set())
    live, entries = current.by_id(), list(document.entries)
    exact: dict[str, deque[str]] = defaultdict(deque)
    loose: dict[str, deque[str]] = defaultdict(deque)
    taken = {entry.id for entry in entries}
    for key in dict.fromkeys([*live, *last]):
        if "fingerprint" in (was := last.get(key, {})):
            exact[whole := was["fingerprint"] + was.get("section", "")].append(key)
            loose[was.get("original", whole)].append(key)

    def take(queue: deque[str]) -> str | None:
        while queue and queue[0] in taken:
            queue.popleft()
        taken.add(key := queue.popleft() if queue else None)
        return key

    for n, entry in enumerate(entries):
        if entry.original and not entry.id:
            entries[n] = replace(
                entry, id=take(exact[_key(fingerprint(entry.content), entry.section)])
            )
    updated = {}
    for n, entry in enumerate(entries):
        if entry.original and not entry.id:
            own = _key(fingerprint(entry.original.texts[0]), entry.original.heading)
            if found := take(loose[own]):
                entries[n] = replace(entry, id=found)
                updated[found] = _as_read_now(entry, last[found], live.get(found))
    lead_ins = [
        take(loose[_key(fingerprint(text), entry.original.heading)])
        for entry in entries
        if entry.original
        for text in entry.original.texts[1:]
    ]
    absorbed = {
        key
        for key in lead_ins
        if key and key in live and mark_of(live[key].content) == last[key].get("content")
    }
    return Recognised(replace(document, entries=tuple(entries)), updated, absorbed)


def _key(text_digest: str, heading: str) -> str:
    return text_digest + mark_of(heading)


def _as_read_now(entry: Entry, was: LastImport, bullet: Bullet | None) -> LastImport:
    """Mark each field that was edited here as unchanged in the file, so that the edit stays."""
    edited = {
        name: mark_of(getattr(entry, name))
        for name in ("content", "section")
        if mark_of(getattr(bullet, name, None)) != was.get(name)
    }
    return {**was, **edited, "fingerprint": fingerprint(entry.content)}


def without_leftovers(target: Content, current: Content, found: Recognised) -> Content:
    """Drop the absorbed lead-ins, and the sections whose bullets all moved to a fuller name."""
    bullets = tuple(bullet for bullet in target.bullets if bullet.id not in found.absorbed)
    moved = {*found.absorbed, *(entry.id for entry in found.document.entries if entry.original)}
    emptied = {bullet.section for bullet in current.bullets if bullet.id in moved}
    emptied -= {*found.document.sections, *(bullet.section for bullet in bullets)}
    sections = tuple(name for name in target.sections if name not in emptied)
    return replace(target, sections=sections, bullets=bullets)


def titled(description: str, document: Document) -> str:
    """Open the description with the file's title, unless it was written here."""
    if document.title and description == (document.description or ""):
        return f"{document.title}\n\n{description}".strip()
    return description


def under_titles(documents: Sequence[Document]) -> list[Document]:
    """Put each file's title before its sections, so that several files can share a playbook."""

    def moved(document: Document) -> Document:
        names = {
            name: clip(document.title, room) + PATH_SEPARATOR + name
            for name in document.sections
            if (room := LONGEST_NAME - len(PATH_SEPARATOR + name)) > 0
        }
        return replace(
            document,
            title="",
            sections=tuple(names.get(name, name) for name in document.sections),
            entries=tuple(
                replace(e, section=names.get(e.section, e.section)) for e in document.entries
            ),
        )

    return [moved(d) if d.title and len(documents) > 1 else d for d in documents]
