"""The label that a reply gives as its answer, among those that it mentions."""

import re
from dataclasses import dataclass
from functools import lru_cache

from playbooks.domain.answers import LETTER, bare, label_finder
from playbooks.domain.stated_answers import READ_CHARS, stated_answer
from playbooks.domain.text import fold, one_line

_OPTION = re.compile(r"[(\[]?([A-Za-z])[)\].]?")
_OPTIONS = "ABCDEFGHIJ"
_PAIRS = (("yes", "no"), ("true", "false"))
# These occur in prose that does not mean them, as do letters and digits.
_EVERYDAY = {
    *("yes", "no", "true", "false", "maybe", "none", "other", "unknown", "right", "wrong", "good"),
    *("bad", "ok", "correct", "all", "both", "neither", "non", "oui", "si", "ja", "nein", "нет"),
}
_DECORATION = "*_`\"'“”‘’「」()[]{}$ "
_CLAUSE_START = re.compile(r"(?s).*(?:[.,;:!?\n。，；—]|\b(?:but|so|because|therefore|thus)\b)")
_DENIED_BEFORE = re.compile(
    r"\b(?:not|never|neither|nor|cannot|unable|unlike|unsure|unclear|whether|if|than|except"
    r"|instead of|rules? out)\b|n['’]t\b|\b(?:non?|isnt)[ -]\Z|[不非没無无]"
)
_DENIED_AFTER = re.compile(
    r" ?(?:(?:is|are|was|seems|would be|does|do|would|can) ?(?:not|n['’]?t|wrong|incorrect|false)\b"
    r"|\?|では?(?:ない|ありません)|不[对對是正])"
)
_CHOICE_AFTER = re.compile(rf"\A(?:,? ?(?:or|and/or)(?!{LETTER})|/|或)")
_CHOICE_BEFORE = re.compile(r"(?:\bor|/|或)(?: maybe| perhaps| possibly)?\Z")
_LEADS_UP = re.compile(
    r"(?:\A|[.,;:!?。，—是选選は]"
    r"|\b(?:is|be|it['’]s|say|so|option|choice|choose|pick|with|as|evaluates to))\Z"
)
_RETRACTS = re.compile(r"(?i)\b(?:wait|actually|but|or|maybe|perhaps|second thought)\b|\b[A-J]\. ")
_ENDS = re.compile(r"\Z|[.,;:!。，、—–]|- |です|(?:because|since|is (?:correct|right|the))\b")


@dataclass(frozen=True)
class _Mention:
    label: str
    typed: str
    before: str  # folded, back to the last mention
    after: str

    @property
    def is_denied(self) -> bool:
        clause = _CLAUSE_START.sub("", self.before, count=1)
        return bool(_DENIED_BEFORE.search(clause) or _DENIED_AFTER.match(self._after))

    @property
    def is_one_of_several(self) -> bool:
        return bool(_CHOICE_AFTER.match(self._after) or _CHOICE_BEFORE.search(self._before))

    @property
    def is_meant(self) -> bool:
        """False for an everyday word or a letter that is just a part of its sentence."""
        word = self.typed.casefold()
        if len(word) > 1 and word not in _EVERYDAY and not word.isdigit():
            return True
        if re.search(r"\d[.,]\Z", self.before) or re.match(r"[.,]\d|['’-]\w|\.\w\.", self.after):
            return False
        if self.after[:1] in tuple(')]*`"”」}') or (self.typed.isupper() and word not in "ai"):
            return True
        return bool(_LEADS_UP.search(self._before) and _ENDS.match(self._after))

    @property
    def opens(self) -> bool:
        return self._before in ("", "option", "choice")

    @property
    def _before(self) -> str:
        return self.before.rstrip(_DECORATION)

    @property
    def _after(self) -> str:
        return self.after.lstrip(_DECORATION)


def label_in(text: str, labels: tuple[str, ...]) -> str | None:
    """Return the label that the text gives, or None if it gives none, hedges or is unclear.

    A stated answer comes first, then a line or an opening sentence that is only a label, and last
    a lone mention.
    """
    label_of = _spellings(labels)
    if exact := text.strip() if text.strip() in labels else _exactly(text, label_of):
        return exact
    if (stated := stated_answer(text, is_label=True)) is not None:
        return _stated(stated, labels)
    lines = [line for line in text.strip().split("\n") if line.strip()]
    alone = {label for line in lines if (label := _exactly(line, label_of))}
    if len(alone) == 1 and alone & {_exactly(lines[end], label_of) for end in (0, -1)}:
        return alone.pop()
    if len(text) > 10 * READ_CHARS:
        return None
    opening, _, rest = text.partition(". ")
    if (label := _exactly(opening, label_of)) and len(lines) == 1 and not _RETRACTS.search(rest):
        return label
    return _lone(_mentions(text, labels))


def is_option(label: str) -> bool:
    """Whether it is a letter such as B or (B), or one of yes and no, or of true and false."""
    return bool(_OPTION.fullmatch(label)) or any(fold(label) in pair for pair in _PAIRS)


def with_rivals(label: str) -> tuple[str, ...]:
    """Return the label and those that it implies, for a dataset that has no list of them."""
    if option := _OPTION.fullmatch(label):
        others = _OPTIONS.replace(option[1].upper(), "")
        return label, *(label.replace(option[1], letter) for letter in others)
    return label, *(w for pair in _PAIRS if fold(label) in pair for w in pair if w != fold(label))


def _stated(text: str, labels: tuple[str, ...]) -> str | None:
    """The label that the statement opens with, or the only one in its first sentence."""
    line = text.partition("\n")[0]
    if exact := _exactly(line, _spellings(labels)):
        return exact
    sentence = re.split(r"(?<=[.!])\s|。", line)[0]
    mentions = _mentions(sentence, labels, are_meant=False)
    if mentions and mentions[0].opens and (mentions[0].is_meant or mentions[0].typed.isupper()):
        first, *others = mentions
        is_list = (
            others and others[0].is_meant and others[0].before.strip(_DECORATION) in (",", "and")
        )
        return None if is_list else _lone([first])
    return _lone(_mentions(re.split(r"[,;]", sentence)[0], labels))


def _lone(mentions: list[_Mention]) -> str | None:
    held = [mention for mention in mentions if not mention.is_denied]
    if len({mention.label for mention in held}) != 1 or any(m.is_one_of_several for m in held):
        return None
    return held[0].label


def _mentions(text: str, labels: tuple[str, ...], *, are_meant: bool = True) -> list[_Mention]:
    label_of = _spellings(labels)
    typed = ". ".join(map(one_line, text.strip().split("\n")))
    folded = fold(typed)
    typed = typed if len(typed) == len(folded) else folded
    found, start = [], 0
    for match in label_finder(tuple(label_of))[1].finditer(folded):
        if label := label_of.get(match[0]):
            before, after = folded[start : match.start()][-200:], folded[match.end() :][:40]
            mention = _Mention(label, typed[match.start() : match.end()], before, after)
            if mention.is_meant or not are_meant:
                found.append(mention)
                start = match.end()
    return found


def _exactly(text: str, label_of: dict[str, str]) -> str | None:
    return label_of.get(bare(text)) or label_of.get(bare(text.strip(_DECORATION + ".。!")))


@lru_cache(maxsize=8)
def _spellings(labels: tuple[str, ...]) -> dict[str, str]:
    """Each way to write a label. An option such as (B) is found by its letter."""
    options = {label: found[1].lower() for label in labels if (found := _OPTION.fullmatch(label))}
    words = label_finder(tuple(label for label in labels if label not in options))[0]
    return {letter: label for label, letter in options.items()} | words
