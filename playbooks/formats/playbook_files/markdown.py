"""Markdown rule files, such as CLAUDE.md and AGENTS.md."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from playbooks.domain.documents import (
    LONGEST_NAME,
    PATH_SEPARATOR,
    Document,
    Entry,
    Format,
    Original,
)
from playbooks.domain.text import clean_paragraph, one_line
from playbooks.formats.playbook_files import ace, lead_ins, markdown_blocks, markup
from playbooks.formats.playbook_files.builder import DEFAULT_SECTION, DocumentBuilder, at_line
from playbooks.formats.playbook_files.markdown_blocks import Block, MarkdownSection
from playbooks.formats.playbook_files.rows import rows_by_section

_TOP_ITEM = re.compile(rf"^{markup.LIST_MARKER}[ \t]+\S", re.MULTILINE)
_QUOTE_MARK = re.compile(r"^ {0,3}> ?", re.MULTILINE)


def read(text: str, builder: DocumentBuilder, *, scope: str = "") -> Document:
    """Make a bullet of each top-level list item, and with a warning of any other block.

    A bullet may be served alone, so it takes along all that governs it: the `scope` and the
    headings above it in its section's name, and its lead-in and step number in its text.
    """
    builder.check_room(len(_TOP_ITEM.findall(text)))  # before the parse, which is slow
    sections, comments = markdown_blocks.parse(text)
    markers = _markers(sections)
    is_export = _is_export(sections, markers)
    title, description, above = "", None, [scope] if scope else []
    if heading := _take_title(sections):
        description = _description(heading)
        if not is_export:
            is_directive = lead_ins.is_directive(heading.name)
            title = "" if is_directive else heading.name
            above += _parts(heading) if is_directive else _parts(heading)[1:]
    prose = []
    for section, path, is_group in _with_paths(sections, above):
        name, overflow = _fitted(path)
        if section.blocks or (section.line and not is_group):
            builder.add_section(name, at_line(section.line))
        for block, content, pieces in _bullets(section.blocks, markers):
            original = Original(section.name, tuple(pieces))
            bullet_id = None if block.id in markers else block.id
            entry = Entry(name, overflow + content, bullet_id, original=original)
            builder.add(entry, at_line(block.line))
            if not block.is_item:
                prose.append(block.line)
    builder.warn_of_lines(
        "Each paragraph, table or code block outside a list became a bullet", prose
    )
    builder.warn_of_lines("Comments were left out", comments)
    return replace(builder.finish(Format.MARKDOWN, description=description), title=title)


def write(document: Document) -> str:
    """Write Markdown. The description is quoted, so that a list in it starts no bullet."""
    parts = [f"# {one_line(document.name) or 'Playbook'}"]
    if description := clean_paragraph(document.description or ""):
        parts.append("\n".join(f"> {line}" if line else ">" for line in description.split("\n")))
    for name, rows in rows_by_section(document, Format.MARKDOWN).items():
        items = (f"- [{markup.write_id(row.id)}] {_indented(row.content)}" for row in rows)
        parts += [markup.write_heading(name), "\n".join(items) or markup.EMPTY_SECTION]
    text = "\n\n".join(parts) + "\n"
    return f"{markup.DECLARATION}\n{text}" if ace.recognises(text) else text


def _indented(content: str) -> str:
    return re.sub(r"\n(?!\n)", "\n  ", clean_paragraph(content))


def _markers(sections: Sequence[MarkdownSection]) -> set[str]:
    """Return the words in brackets that open several items, such as MUST. Those are no ids."""
    times = Counter(block.id for section in sections for block in section.blocks if block.id)
    return {word for word, n in times.items() if n > 1 and re.fullmatch(r"[^\d_-]{2,}", word)}


def _is_export(sections: Sequence[MarkdownSection], markers: set[str]) -> bool:
    """Whether most items have ids. Then the title is only the playbook's name."""
    ids = [block.id for section in sections for block in section.blocks if block.is_item]
    if not ids:
        blocks = (block for section in sections[2:] for block in section.blocks)
        return all(block.text == markup.EMPTY_SECTION for block in blocks)
    return 2 * sum(key is not None and key not in markers for key in ids) >= len(ids)


def _take_title(sections: list[MarkdownSection]) -> MarkdownSection | None:
    """Remove and return a first heading that stands above all the others, and has no list."""
    if len(sections) < 2:
        return None
    _, title, *rest = sections
    if any(block.is_item or block.text == markup.EMPTY_SECTION for block in title.blocks):
        return None
    heads_all = all(section.level > title.level for section in rest)
    is_bare = title.level == 1 and (_is_quoted(title) or not title.blocks)
    return sections.pop(1) if heads_all and (rest or is_bare) else None


def _is_quoted(title: MarkdownSection) -> bool:
    return [block.kind for block in title.blocks] == ["blockquote_open"]


def _description(title: MarkdownSection) -> str | None:
    text = "\n\n".join(block.text for block in title.blocks)
    return (_QUOTE_MARK.sub("", text) if _is_quoted(title) else text) or None


def _parts(section: MarkdownSection) -> list[str]:
    """Return what a section adds to the names of those under it: its heading and its lead-in."""
    lead_in = lead_ins.as_heading(section.blocks[-1]) if section.blocks else ""
    return [section.name, lead_in] if lead_in else [section.name]


def _with_paths(
    sections: Sequence[MarkdownSection], above: Sequence[str]
) -> Iterator[tuple[MarkdownSection, list[str], bool]]:
    """Yield each section, the headings down to its own, and whether others are under it."""
    parents: list[MarkdownSection] = []
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        if not section.line:
            yield section, list(above) or [section.name], False
            continue
        parents = [parent for parent in parents if parent.level < section.level]
        path = [*above, *(part for parent in parents for part in _parts(parent)), section.name]
        yield section, path, following is not None and following.level > section.level
        parents.append(section)


def _fitted(path: Sequence[str]) -> tuple[str, str]:
    """Return a section's name, and the headings too long for it, to open each of its bullets."""
    for start in range(len(path)):
        if len(name := PATH_SEPARATOR.join(path[start:])) <= LONGEST_NAME:
            return name, f"({PATH_SEPARATOR.join(path[:start])}) " if start else ""
    return DEFAULT_SECTION, f"({PATH_SEPARATOR.join(path)}) "


def _bullets(blocks: Sequence[Block], markers: set[str]) -> Iterator[tuple[Block, str, list[str]]]:
    """Yield each bullet's block, its text, and the texts of the blocks that it is made from."""
    lead_in, held = "", list[str]()  # `held` is a paragraph that joins the next block
    for before, block, after in zip([None, *blocks], blocks, [*blocks[1:], None], strict=False):
        if block.is_item:
            is_resumed = (block.step or 0) > 1 and not held  # after a step's code or remark
            if block.opens_list and not is_resumed:
                lead_in = lead_ins.lead_in(before) if before else ""
            step = "" if block.step is None else f"{block.step}."
            marker = f"[{block.id}]" if block.id in markers else ""
            content = " ".join(filter(None, (lead_in, step, marker, block.text)))
            yield block, content, [block.text, *held]
        elif after and not held and _joins(block, after):
            held = [block.text]
            continue
        elif block.text != markup.EMPTY_SECTION:
            yield block, "\n".join([*held, block.text]), [block.text, *held]
        held = []


def _joins(block: Block, after: Block) -> bool:
    """Whether the block is a lead-in that the next one takes in whole."""
    if not lead_ins.lead_in(block):
        return False
    if after.is_item:
        return len(one_line(block.text)) <= lead_ins.LONGEST
    return lead_ins.is_label(block.text) and not lead_ins.lead_in(after)
