"""The ACE paper's text: `## HEADING` lines, and `[id] helpful=N harmful=N :: text` under them."""

import re
from dataclasses import dataclass, field

from playbooks.domain.documents import Document, Entry, Format
from playbooks.domain.errors import Invalid
from playbooks.domain.text import clean_paragraph, clip
from playbooks.formats.playbook_files import markup
from playbooks.formats.playbook_files.builder import (
    COUNT_RULE,
    DEFAULT_SECTION,
    LARGEST_COUNT,
    DocumentBuilder,
    at_line,
)
from playbooks.formats.playbook_files.rows import BulletLine, rows_by_section

_START = re.compile(
    rf"(?P<lead>\s*+(?P<marker>{markup.LIST_MARKER}\s++)?)\[(?P<id>[^\]]*)\]"
    r"(?:\s*+(?P<counted>(?=(?i:helpful|harmful)\s*=))|\s++|$)(?P<rest>.*)"
)
_PAPER_ID = re.compile(r"\S+-[0-9]{5}")
_COUNTER = re.compile(r"(helpful|harmful)\s*=\s*(\S*?)[,;]?(?:\s+|$)", re.IGNORECASE)
_ITEM = re.compile(rf"{markup.LIST_MARKER}\s+(?=\S)")
_HEADING = re.compile(r" {0,3}(?:(#)\s|(#{2,6})(?!#))(.*)")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})(.*)")
_DECORATION = re.compile(r"\s*(?:<!--|(?:[-*_=] *){3,}$)")
# The paper's loader trims lines, so indenting would not stop it taking one for a heading or a
# bullet. We put this mark before such a line, and take it off only such a line.
_MARK = "↳"
_MARKED = re.compile(rf"{_MARK}+(?:\s*(?:#|(?:{markup.LIST_MARKER}\s+)?\[)|{_DECORATION.pattern})")


@dataclass
class _Bullet:
    line: int
    id: str | None
    lines: list[str]
    indent: int = 0  # of its further lines, where it is a list item
    counts: dict[str, int] = field(default_factory=dict)


@dataclass
class _Section:
    line: int
    level: int
    name: str
    bullets: list[_Bullet] = field(default_factory=list)


def recognises(text: str) -> bool:
    """Whether it has a sure ACE bullet, or at least as many `[id]` lines as list items."""
    lines = text.split("\n")
    code, bracketed, items = _fenced(lines), 0, 0
    for index, line in enumerate(lines):
        if index not in code:
            start = _START.match(line)
            if start and (start["counted"] is not None or (_is_sure(start) and not start["lead"])):
                return True
            bracketed += bool(start and _is_possible(start))
            items += bool(_ITEM.match(line))
    return bracketed >= max(items, 1)


def read(text: str, builder: DocumentBuilder) -> Document:
    sections = _Reader(text.split("\n"), builder).sections()
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        # A title, or a heading that only groups others, is no section.
        groups = following is not None and following.level > section.level
        if section.line and not groups:
            builder.add_section(section.name, at_line(section.line))
        for bullet in section.bullets:
            builder.add_section(section.name, at_line(section.line))
            entry = Entry(
                section=section.name,
                content="\n".join(bullet.lines).strip(),
                id=bullet.id,
                helpful=bullet.counts.get("helpful"),
                harmful=bullet.counts.get("harmful"),
            )
            builder.add(entry, at_line(bullet.line))
    return builder.finish(Format.ACE)


def write(document: Document) -> str:
    """Write the bullets with counters and without a title, as the paper's code needs."""
    sections = (
        "\n".join([markup.write_heading(name), *map(_write_bullet, rows)])
        for name, rows in rows_by_section(document, Format.ACE).items()
    )
    return "\n\n".join(sections) + "\n"


class _Reader:
    """Sorts lines into headings, bullets, their further lines and the prose around them."""

    def __init__(self, lines: list[str], builder: DocumentBuilder) -> None:
        self.lines, self.builder, self.code = lines, builder, _fenced(lines)
        self.has_subheadings = any(line.startswith("##") for line in lines)
        self.found = [_Section(0, 0, DEFAULT_SECTION)]
        self.bullet: _Bullet | None = None
        self.in_comment = False
        self.last_comment_end = max(
            (i for i, line in enumerate(lines) if "-->" in line), default=-1
        )
        self.bullets = 0
        self.left_out: list[int] = []
        self.joined: list[int] = []

    def sections(self) -> list[_Section]:
        for index, line in enumerate(self.lines):
            if index in self.code or not line.strip():
                self._take_text(index, line)
            elif self.in_comment or (_DECORATION.match(line) and self._stands_apart(index)):
                self._skip_decoration(index, line)
            elif section := self._heading(index, line):
                self.found.append(section)
                self.bullet = None
            elif bullet := self._bullet(index + 1, line):
                self.bullets += 1
                self.builder.check_room(self.bullets)
                self.found[-1].bullets.append(bullet)
                self.bullet = bullet
            else:
                self._take_text(index, line)
        self.builder.warn_of_lines(markup.LEFT_OUT, self.left_out)
        self.builder.warn_of_lines(markup.JOINED, self.joined)
        return self.found

    def _stands_apart(self, index: int) -> bool:
        return self.bullet is None or not self.lines[index - 1].strip()

    def _skip_decoration(self, index: int, line: str) -> None:
        """Skip a rule or a comment. One that is never closed hides no bullet below it."""
        if self.in_comment or "<!--" in line:
            _, closed, after = line.partition("-->")
            self.in_comment = not closed and index < self.last_comment_end
            if after.strip() or not (closed or self.in_comment):
                self.left_out.append(index + 1)

    def _heading(self, index: int, line: str) -> _Section | None:
        found = _HEADING.match(line)
        if not found or not (name := markup.read_heading(found[3])):
            return None
        if found[1] and self.bullet:  # a single # may also open a comment in a bullet's code
            after = next((text for text in self.lines[index + 1 : index + 4] if text.strip()), "")
            leads_on = bool(_START.match(after) or after.startswith("##"))
            if sum([self._stands_apart(index), leads_on, not self.has_subheadings]) < 2:
                return None
        return _Section(index + 1, len(found[1] or found[2]), name)

    def _bullet(self, number: int, line: str) -> _Bullet | None:
        above, start = self.bullet, _START.match(line)
        item = _ITEM.match(line) if above is None or above.indent else None
        if start and (_is_sure(start) or not markup.is_check_box(start["id"])):
            # Under a bullet with counters, `[1] See…` is more likely its text than a new bullet.
            possible = _is_possible(start) and ("-" in start["id"] or not (above and above.counts))
            if _is_sure(start) or possible or item:
                counts, text = _counters(start, number)
                indent = len(start["lead"]) if start["marker"] else 0
                return _Bullet(number, markup.read_id(start["id"]), [text], indent, counts)
        return _Bullet(number, None, [line[item.end() :]], item.end()) if item else None

    def _take_text(self, index: int, line: str) -> None:
        if line.strip() and self.bullet and index not in self.code:
            apart = self._stands_apart(index) and not line[0].isspace()
            if apart and self.bullet.indent:
                self.bullet = None
            elif apart or line.startswith("["):
                self.joined.append(index + 1)
        if self.bullet:
            line = markup.dedent(line, self.bullet.indent)
            self.bullet.lines.append(line[1:] if _MARKED.match(line) else line)
        elif line.strip() not in ("", markup.EMPTY_SECTION):
            self.left_out.append(index + 1)


def _is_sure(start: re.Match[str]) -> bool:
    return start["counted"] is not None or bool(_PAPER_ID.fullmatch(start["id"]))


def _is_possible(start: re.Match[str]) -> bool:
    one_word = re.fullmatch(r"[^\s,\[\"']+", start["id"]) and not markup.is_check_box(start["id"])
    return bool(one_word and start["rest"] and not start["lead"])


def _fenced(lines: list[str]) -> set[int]:
    """The indexes of fenced code. A fence that a bullet leaves open ends with that bullet."""
    code: set[int] = set()
    fence, opened, in_bullets = "", 0, False
    for index, line in enumerate(lines):
        if found := _FENCE.match(line):
            if not fence:
                fence, opened = found[1], index
            elif found[1].startswith(fence) and not found[2].strip():
                code.update(range(opened, index + 1))
                fence = ""
        elif (in_bullets or not fence) and (start := _START.match(line)) and _is_sure(start):
            fence, in_bullets = "", True
    return code


def _counters(start: re.Match[str], number: int) -> tuple[dict[str, int], str]:
    if start["counted"] is None:
        return {}, start["rest"]
    head, separator, text = start["rest"].partition("::")
    pairs = _COUNTER.findall(head[:200])
    counts = {name.lower(): value for name, value in pairs}
    if not separator or len(counts) < len(pairs) or len(head) > 200 or _COUNTER.sub("", head):
        raise Invalid(
            f"Line {number}: a bullet with counters must read “[id] helpful=N harmful=N :: text”.",
            field="file",
        )
    for name, value in counts.items():
        if not value.isdecimal() or int(value) > LARGEST_COUNT:
            raise Invalid(
                f"Line {number}: {name} {COUNT_RULE}, not “{clip(value, 40)}”.", field="file"
            )
    return {name: int(value) for name, value in counts.items()}, text


def _write_bullet(row: BulletLine) -> str:
    first, *further = clean_paragraph(row.content).split("\n")
    lines = [f"[{markup.write_id(row.id)}] helpful={row.helpful} harmful={row.harmful} :: {first}"]
    for line in further:
        lines.append(_MARK + line if _needs_mark(line, not lines[-1].strip()) else line)
    return "\n".join(lines)


def _needs_mark(line: str, after_blank: bool) -> bool:
    if line.lstrip().startswith(("##", "[")) or _MARKED.match(line):
        return True
    if start := _START.match(line):
        return _is_sure(start)
    return after_blank and bool(_HEADING.match(line) or _DECORATION.match(line))
