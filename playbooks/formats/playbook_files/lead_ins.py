"""Text that governs what follows it, such as “Never do any of these:” above a list."""

import re

from playbooks.domain.text import one_line
from playbooks.formats.playbook_files.markdown_blocks import Block

LONGEST = 200  # characters that are repeated with each item
_COLON = re.compile(r"[:：][*_]*\Z")
_EMPHASISED = re.compile(r"(\*\*|__)[^*_\n]+\1")
_POINTS_DOWN = re.compile(
    r"(?i)\b(?:the following|as follows|below|(?:of|do|are) these)\b|以下|下列"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])")
_DIRECTIVE = re.compile(
    r"(?i)\b(?:never|not|no|don['’]?ts?|avoid|forbidden|prohibited|banned|deprecated|anti-?patterns?"
    r"|mistakes|only|when|if|unless|before|after|nie|niemals|nicht|verboten|jamais|pas|interdits?"
    r"|nunca|não|prohibido|не|никогда|нельзя|запрещено)\b|禁止|不要|不得|严禁|いけない|금지|ห้าม"
)


def lead_in(block: Block) -> str:
    """Return the words of a paragraph that introduce the list below it, or "" if none do."""
    if block.kind != "paragraph_open" or "```" in block.text or block.text.startswith("|"):
        return ""
    text = one_line(block.text)
    last = _SENTENCE_END.split(text.removesuffix("。"))[-1]
    is_caption = "\n" not in block.text and text[-1].isalnum() and len(text) <= 60
    if not (is_label(text) or is_caption or _POINTS_DOWN.search(last)):
        return ""
    words = text if len(text) <= LONGEST else last
    return words if _COLON.search(words) or words[-1] in ".!?。" else f"{words}:"


def is_label(text: str) -> bool:
    """Whether the text ends in a colon, or is all in bold."""
    return bool(_COLON.search(text) or _EMPHASISED.fullmatch(text))


def as_heading(block: Block) -> str:
    """Return the last sentence of a paragraph that announces the headings below it, or ""."""
    if not (lead_in(block) and _COLON.search(block.text)):
        return ""
    return re.sub(r"[:：]([*_]*)\Z", r"\1", _SENTENCE_END.split(one_line(block.text))[-1])


def is_directive(title: str) -> bool:
    """Whether a file's title forbids or limits what is under it, and so is more than a name."""
    return bool(_COLON.search(title) or _DIRECTIVE.search(title))
