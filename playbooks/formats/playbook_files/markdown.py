"""Markdown rule files, such as CLAUDE.md and AGENTS.md."""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from playbooks.domain.documents import Document, Entry, Format
from playbooks.domain.errors import TooLarge
from playbooks.domain.text import clean_paragraph, one_line
from playbooks.formats.playbook_files import ace, markup
from playbooks.formats.playbook_files.draft import DEFAULT_SECTION, Draft, at_line
from playbooks.formats.playbook_files.rows import rows_by_section

# Opens an export whose bullets quote ACE lines, which would otherwise be read as an ACE playbook.
DECLARATION = "<!-- format: markdown -->"

_DEEPEST = 100
# Only blocks are parsed: the text is cut from the source, so inline Markdown stays as typed.
# A table is left as a paragraph, since the table rule would also claim some list items.
_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).disable(
    ["inline", "text_join", "reference"]
)
_MARKER = re.compile(rf"[ \t]*{markup.LIST_MARKER}(?: {{1,4}}(?! )|[ \t\xa0]|$)")
_TOP_ITEM = re.compile(rf"^{markup.LIST_MARKER}[ \t]+\S", re.MULTILINE)
# Pasting from a page or a word processor leaves these, which CommonMark would take for prose.
_PASTED_MARKER = re.compile(
    rf"^(?: {{0,3}}•[ \t\xa0]|(?:{markup.LIST_MARKER}|#+)\xa0)", re.MULTILINE
)
_BRACKETED = re.compile(r"\[(?!\[)([^\]\n]*)\](?:[ \t\xa0]+|$)")
_CODE_OR_COMMENT = re.compile(r"(```.*?```|`[^`\n]*`)|[ \t]?<!--(?:(?!<!--).)*?-->", re.DOTALL)
_QUOTE_MARK = re.compile(r"^ {0,3}> ?", re.MULTILINE)


@dataclass
class _Block:
    kind: str  # the type of the parser's token
    line: int
    text: str
    id: str | None = None

    @property
    def is_item(self) -> bool:
        return self.kind == "list_item_open"


@dataclass
class _Section:
    line: int
    level: int
    name: str
    blocks: list[_Block] = field(default_factory=list)


def read(text: str, draft: Draft) -> Document:
    """Each top-level list item is a bullet. So is any other block, with a warning."""
    draft.check_room(len(_TOP_ITEM.findall(text)))  # before the parse, which is slow
    sections = _sections(text)
    description = _take_title(sections)
    prose = []
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        groups = following is not None and following.level > section.level
        if section.blocks or (section.line and not groups):
            draft.add_section(section.name, at_line(section.line))
        for block in section.blocks:
            if block.text == markup.EMPTY_SECTION and not block.is_item:
                continue
            draft.add(Entry(section.name, block.text, block.id), at_line(block.line))
            if not block.is_item:
                prose.append(block.line)
    draft.warn_of_lines("Each paragraph, table or code block outside a list became a bullet", prose)
    return draft.finish(Format.MARKDOWN, description=description)


def write(document: Document) -> str:
    """The description is quoted, so that a list or a heading in it starts nothing."""
    parts = [f"# {one_line(document.name) or 'Playbook'}"]
    if description := clean_paragraph(document.description or ""):
        parts.append("\n".join(f"> {line}" if line else ">" for line in description.split("\n")))
    for name, rows in rows_by_section(document, Format.MARKDOWN).items():
        items = (f"- [{markup.write_id(row.id)}] {_indented(row.content)}" for row in rows)
        parts += [markup.write_heading(name), "\n".join(items) or markup.EMPTY_SECTION]
    text = "\n\n".join(parts) + "\n"
    return f"{DECLARATION}\n{text}" if ace.recognises(text) else text


def _indented(content: str) -> str:
    return re.sub(r"\n(?!\n)", "\n  ", clean_paragraph(content))


def _sections(text: str) -> list[_Section]:
    lines, sections = text.split("\n"), [_Section(0, 0, DEFAULT_SECTION)]
    plain = _PASTED_MARKER.sub(lambda found: found[0][:-1].replace("•", "-") + " ", text)
    tokens = _PARSER.parse(plain)
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        first, end = token.map
        if token.level >= _DEEPEST - 1:  # the parser would swallow the rest of the file
            raise TooLarge(f"Line {first + 1}: lists or quotes nest too deeply.", field="file")
        blocks = sections[-1].blocks
        if token.type == "list_item_open" and token.level == 1:
            item = _item(first + 1, lines[first:end])
            if item.text or item.id:
                blocks.append(item)
        elif token.level or token.type in ("bullet_list_open", "ordered_list_open", "hr"):
            continue
        elif token.type == "heading_open":
            name = tokens[index + 1].content
            if name := one_line(name if lines[first].endswith(" #") else _without_comments(name)):
                sections.append(_Section(first + 1, int(token.tag[1]), name))
        else:
            source = "\n".join(lines[first:end])
            is_code = token.type in ("fence", "code_block")
            if is_code and blocks and blocks[-1].text.endswith(":"):
                blocks[-1].text += "\n" + source.rstrip()
            elif is_code or token.type == "blockquote_open":
                blocks.append(_Block(token.type, first + 1, source.strip()))
            elif source := _without_comments(source):
                blocks.append(_Block(token.type, first + 1, source))
    return sections


def _item(number: int, lines: list[str]) -> _Block:
    marker = _MARKER.match(lines[0])
    width = marker.end() if marker else 0
    further = (markup.dedent(line, max(width, 2)) for line in lines[1:])
    text = "\n".join([lines[0][width:], *further]).strip()
    if (found := _BRACKETED.match(text)) and markup.is_check_box(found[1]):
        text = text[found.end() :]
        found = _BRACKETED.match(text)
    if found and not markup.is_check_box(found[1]) and (rest := text[found.end() :].strip()):
        return _Block("list_item_open", number, rest, markup.read_id(found[1]))
    return _Block("list_item_open", number, _without_comments(text))


def _without_comments(text: str) -> str:
    if "<!--" in text:
        text = _CODE_OR_COMMENT.sub(lambda found: found[1] or "", text)
    return text.strip()


def _take_title(sections: list[_Section]) -> str | None:
    """Removes a first heading that names the file, and returns the prose under it."""
    if len(sections) < 2:
        return None
    _, title, *rest = sections
    if any(block.is_item or block.text == markup.EMPTY_SECTION for block in title.blocks):
        return None
    quoted = [block.kind for block in title.blocks] == ["blockquote_open"]
    heads_all = all(section.level > title.level for section in rest)
    if not heads_all or not (rest or (title.level == 1 and (quoted or not title.blocks))):
        return None
    del sections[1]
    text = "\n\n".join(block.text for block in title.blocks)
    return (_QUOTE_MARK.sub("", text) if quoted else text) or None
