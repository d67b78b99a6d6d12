"""ace-framework's skillbook. Every version since 0.6 is read; the current one is written."""

import re
from collections.abc import Iterable
from typing import Any

from playbooks.domain.documents import EXPORT_MARK, Document, Entry, Format
from playbooks.domain.text import clip, counted, listed
from playbooks.formats.playbook_files import json_text
from playbooks.formats.playbook_files.builder import DEFAULT_SECTION, DocumentBuilder, extras_of
from playbooks.formats.playbook_files.json_node import Node
from playbooks.formats.playbook_files.rows import BulletLine, export_mark, rows_of, with_kept

_CONTEXT, _HARNESS = "context", "harness"
# A skillbook has only those two sections, and lower-cases its keywords. What that would lose goes
# in these fields, which ace-framework ignores.
_SECTIONS, _SECTION, _TAGS = "desk_sections", "desk_section", "desk_tags"
_FILE_FIELDS = {
    *("schema_version", "skills", "bullets", "sections", "next_id", "similarity_decisions"),
    *(_SECTIONS, EXPORT_MARK),
}
_SKILL_FIELDS = {
    *("id", "section", "keywords", "issue", "insight", "content", "active", "status", "embedding"),
    *("helpful_count", "helpful", "harmful_count", "harmful", "neutral_count", "neutral"),
    *("used_count", "occurrences", "created_at", "updated_at", _SECTION, _TAGS),
}
_NUMBERED = re.compile(r"(?:context|harness)-([0-9]{1,15})|.*-([0-9]{5})")


def recognises(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return isinstance(value.get("skills"), dict) or isinstance(value.get("bullets"), dict)


def count(value: dict[str, Any]) -> int:
    skills = value.get("skills") or value.get("bullets")
    every = skills.values() if isinstance(skills, dict) else ()
    return sum(isinstance(skill, dict) and not _is_removed(skill) for skill in every)


def _is_removed(skill: dict[str, Any]) -> bool:
    return skill.get("active") is False or skill.get("status") == "invalid"


def read(root: Node, builder: DocumentBuilder) -> Document:
    skills = dict(root.get("skills", "bullets").members())
    own_sections = root.get(_SECTIONS)
    for section in own_sections.items():
        builder.add_section(section.text(), section.where)
    section_of: dict[str, str] = {}
    for name, ids in root.get("sections").members():
        if own_sections.value is None:
            builder.add_section(name, ids.where)
        section_of.update((key, name) for key in ids.texts() or () if key not in section_of)
    removed = 0
    for key in dict.fromkeys([*section_of, *skills]):
        if (skill := skills.get(key)) is None:
            continue
        skill.get("active").flag()  # refuses what is neither true nor false
        if _is_removed(skill.fields()):
            removed += 1
        else:
            builder.add(_entry(key, skill, section_of.get(key, DEFAULT_SECTION)), skill.where)
    if removed:
        builder.warnings.append(f"Left out {counted(removed, 'removed skill')}.")
    if missing := [clip(key, 80) for key in section_of if key not in skills]:
        builder.warnings.append(f"Listed in a section but not in the file: {listed(missing)}.")
    if own_sections.value is not None:
        order = {name: index for index, name in enumerate(builder.sections)}
        builder.entries.sort(key=lambda entry: order[entry.section])
    return builder.finish(
        Format.SKILLBOOK,
        extras=extras_of(Format.SKILLBOOK, _kept(root, builder)),
        export_mark=root.get(EXPORT_MARK).optional_text(),
    )


def write(document: Document) -> str:
    rows, kept = rows_of(document, Format.SKILLBOOK), document.extras.get(Format.SKILLBOOK, {})
    sections: dict[str, list[str]] = {}
    for row in rows:
        sections.setdefault(_peer_section(row.section), []).append(row.id)
    last_used = kept.get("next_id")
    fields: dict[str, Any] = {
        "schema_version": "2",
        "skills": {row.id: _skill(row) for row in rows},
        "sections": sections,
        "next_id": max(
            _last_number(row.id for row in rows), last_used if isinstance(last_used, int) else 0
        ),
        "similarity_decisions": kept.get("similarity_decisions", {}),
        **export_mark(document),
    }
    if tuple(sections) != document.sections:
        fields[_SECTIONS] = document.sections
    return json_text.dump(with_kept(fields, kept))


def _kept(root: Node, builder: DocumentBuilder) -> dict[str, Any]:
    kept = root.without(_FILE_FIELDS)
    if decisions := root.get("similarity_decisions").fields():
        kept["similarity_decisions"] = decisions
    # Removed skills used numbers too, and those must not be given out again.
    last_used = root.get("next_id").tally() or 0
    if last_used > _last_number(entry.id or "" for entry in builder.entries):
        kept["next_id"] = last_used
    return kept


def _entry(key: str, skill: Node, listed_under: str) -> Entry:
    issue, insight = skill.get("issue").optional_text(), skill.get("insight").optional_text()
    # Values that an export fills in anyway are not kept, so that importing it changes nothing.
    logged = {
        "occurrences": [item.value for item in skill.get("occurrences").items()],
        "used_count": skill.get("used_count").tally(),
        "neutral_count": skill.get("neutral_count", "neutral").tally(),
    }
    kept = skill.without(_SKILL_FIELDS) | {name: value for name, value in logged.items() if value}
    if insight and insight.strip():
        content = insight
        if issue and issue.strip() and issue != insight:
            kept["issue"] = issue
    elif issue is not None:
        content, kept["insight"] = issue, None
    else:
        content = skill.get("issue" if "insight" in skill.fields() else "content").text()
    section = skill.get(_SECTION).optional_text() or _section(skill, listed_under)
    keywords, tags = skill.get("keywords").texts(), skill.get(_TAGS).texts()
    if tags is None or keywords != _keywords(section, tags):  # someone has edited the keywords
        tags = keywords
    return Entry(
        section=section,
        content=content,
        id=skill.get("id").optional_text() or key,
        helpful=skill.get("helpful_count", "helpful").tally(),
        harmful=skill.get("harmful_count", "harmful").tally(),
        tags=tags,
        created_at=skill.get("created_at").time(),
        touched_at=skill.get("updated_at").time(),
        extras=extras_of(Format.SKILLBOOK, kept),
    )


def _section(skill: Node, listed_under: str) -> str:
    """Return a skill's section, spelled as its list has it if they differ only in case."""
    name = skill.get("section").optional_text()
    return name if name and name.strip().lower() != listed_under.lower() else listed_under


def _skill(row: BulletLine) -> dict[str, Any]:
    section, keywords = _peer_section(row.section), _keywords(row.section, row.tags)
    issue_only = section == _HARNESS and "insight" in row.kept and "issue" not in row.kept
    fields: dict[str, Any] = {
        "id": row.id,
        "section": section,
        "keywords": keywords,
        "issue": row.kept.get("issue") or row.content,
        "insight": None if issue_only else row.content,
        "occurrences": row.kept.get("occurrences", []),
        "active": True,
        "used_count": row.kept.get("used_count", 0),
        "helpful_count": row.helpful,
        "harmful_count": row.harmful,
        "neutral_count": row.kept.get("neutral_count", 0),
        "created_at": row.created_at.isoformat(timespec="microseconds"),
        "updated_at": row.touched_at.isoformat(timespec="microseconds"),
    }
    if section != row.section:
        fields[_SECTION] = row.section
    if keywords != row.tags:
        fields[_TAGS] = row.tags
    return with_kept(fields, row.kept)


def _peer_section(section: str) -> str:
    """Return `harness` or `context`, the only sections that ace-framework puts in a prompt."""
    return _HARNESS if section.lower() == _HARNESS else _CONTEXT


def _keywords(section: str, tags: tuple[str, ...]) -> tuple[str, ...]:
    words = tags if section.lower() in (_CONTEXT, _HARNESS) else (section, *tags)
    return tuple(dict.fromkeys("_".join(word.lower().split()) for word in words if word.strip()))


def _last_number(ids: Iterable[str]) -> int:
    matches = filter(None, map(_NUMBERED.fullmatch, ids))
    return max((int(match[1] or match[2]) for match in matches), default=0)
