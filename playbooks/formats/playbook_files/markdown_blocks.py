"""Markdown cut into its headings, and the top-level blocks under each."""

import re
from dataclasses import dataclass, field
from itertools import islice

from markdown_it import MarkdownIt

from playbooks.domain.errors import TooLarge
from playbooks.domain.text import one_line
from playbooks.formats.playbook_files import markup
from playbooks.formats.playbook_files.builder import DEFAULT_SECTION

_DEEPEST = 100
# Only blocks are parsed: the text is cut from the source, so inline Markdown stays as typed.
# A table is left as a paragraph, since the table rule would also claim some list items.
_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).disable(
    ["inline", "text_join", "reference"]
)
_MARKER = re.compile(rf"[ \t]*{markup.LIST_MARKER}(?: {{1,4}}(?! )|[ \t\xa0]|$)")
# Pasting from a page or a word processor leaves these, which CommonMark would take for prose.
_PASTED_MARKER = re.compile(
    rf"^(?: {{0,3}}•[ \t\xa0]|(?:{markup.LIST_MARKER}|#+)\xa0)", re.MULTILINE
)
_BRACKETED = re.compile(r"\[(?!\[)([^\]\n]*)\](?:[ \t\xa0]+|$)")
_CODE_OR_COMMENT = re.compile(r"(```.*?```|`[^`\n]*`)|[ \t]?<!--(?:(?!<!--).)*?-->", re.DOTALL)


@dataclass
class Block:
    kind: str  # the type of the parser's token
    line: int
    text: str
    id: str | None = None
    step: int | None = None  # its number, in a numbered list
    opens_list: bool = False

    @property
    def is_item(self) -> bool:
        return self.kind == "list_item_open"

    @property
    def is_code(self) -> bool:
        return self.kind in ("fence", "code_block")


@dataclass
class MarkdownSection:
    line: int
    level: int
    name: str
    blocks: list[Block] = field(default_factory=list)


def parse(text: str) -> tuple[list[MarkdownSection], list[int]]:
    """Return the sections, of which the first has no heading, and the lines that lost a comment."""
    lines, sections = text.split("\n"), [MarkdownSection(0, 0, DEFAULT_SECTION)]
    plain = _PASTED_MARKER.sub(lambda found: found[0][:-1].replace("•", "-") + " ", text)
    tokens = _PARSER.parse(plain)
    comments: list[int] = []
    step: int | None = None
    for index, token in enumerate(tokens):
        if token.map is None:
            continue
        first, end = token.map
        if token.level >= _DEEPEST - 1:  # the parser would swallow the rest of the file
            raise TooLarge(f"Line {first + 1}: lists or quotes nest too deeply.", field="file")
        blocks = sections[-1].blocks
        if token.type == "list_item_open" and token.level == 1:
            item = _item(first + 1, lines[first:end], comments)
            item.opens_list = tokens[index - 1].nesting == 1
            if token.info:  # a list that is numbered 1, 1, 1 is shown as 1, 2, 3
                typed = int(token.info)
                item.step = step = typed if item.opens_list else max(typed, (step or 0) + 1)
            if item.text or item.id:
                blocks.append(item)
        elif token.level or token.type in ("bullet_list_open", "ordered_list_open", "hr"):
            continue
        elif token.type == "heading_open":
            name = tokens[index + 1].content
            if not lines[first].endswith(" #"):
                name = _without_comments(name, first + 1, comments)
            if name := one_line(name):
                sections.append(MarkdownSection(first + 1, int(token.tag[1]), name))
        else:
            source = "\n".join(lines[first:end])
            block = Block(token.type, first + 1, source.strip())
            if block.is_code and blocks and blocks[-1].text.endswith(":"):
                blocks[-1].text += "\n" + source.rstrip()
                continue
            if not block.is_code and token.type != "blockquote_open":
                block.text = _without_comments(source, first + 1, comments)
            if block.text:
                blocks.append(block)
    return sections, comments


def _item(number: int, lines: list[str], comments: list[int]) -> Block:
    marker = _MARKER.match(lines[0])
    width = marker.end() if marker else 0
    further = (markup.dedent(line, max(width, 2)) for line in lines[1:])
    text = "\n".join([lines[0][width:], *further]).strip()
    if (found := _BRACKETED.match(text)) and markup.is_check_box(found[1]):
        text = text[found.end() :]
        found = _BRACKETED.match(text)
    if found and not markup.is_check_box(found[1]) and (rest := text[found.end() :].strip()):
        return Block("list_item_open", number, rest, markup.read_id(found[1]))
    return Block("list_item_open", number, _without_comments(text, number, comments))


def _without_comments(text: str, line: int, comments: list[int]) -> str:
    """Return the text without its comments, and add their lines to `comments`."""
    if "<!--" not in text:
        return text.strip()
    comments += (
        line + text.count("\n", 0, found.start())
        for found in islice(_CODE_OR_COMMENT.finditer(text), 100)
        if not found[1] and found[0] != markup.DECLARATION
    )
    return _CODE_OR_COMMENT.sub(lambda found: found[1] or "", text).strip()
