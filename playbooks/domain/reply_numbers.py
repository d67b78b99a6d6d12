"""The number that a reply gives as its answer, among those that it mentions."""

import re
from fractions import Fraction

from playbooks.domain.answers import GROUPING, NUMBER, value_of
from playbooks.domain.stated_answers import READ_CHARS, stated_answer

_PLAIN = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\{,\}|(?<=\d),\\!\s?", ","),
        (r"\\[,!;$%()\[\]]|\\left|\\right|\^\{?\\circ\}?|\$\$?(?!\d)|(?<=\d)\$", ""),
        (r"\\(?:text\w*|math\w+|boxed)\s*\{([^{}]*)\}", r" \1 "),
        (r"(?<=\d) ?(?=\\[dt]?frac)", " "),
        (r"\\[dt]?frac\s*(?:\{(-?\d+)\}|(\d))\s*(?:\{(\d+)\}|(\d))", r"\1\2/\3\4"),
        (r"(?<=\d) ?(?:\\times|\\cdot|[×x*]) ?10\^\{?(-?\d{1,3})\}?", r"e\1"),
        (r"\\approx|≈|＝", "="),
        ("−", "-"),
    )
]
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。]")
_FAREWELL = re.compile(r"(?i)\W*(?:let me know|feel free|would you like|(?:i )?hope|if you)\b")
_ASIDE = re.compile(r"(?<=[\w%*] )\([^()]*\)(?! ?[-+*/×=])")
_REASON = re.compile(r"(?i)[,;]? \b(?:since|because|given that|assuming|rather than)\b.*|, not\b.*")
_CLAUSE_END = re.compile(r"[,;] |[，；]")
_LAST_CLAUSE = re.compile(
    r"(?i)\A.*\b(?:so|therefore|thus|hence|leaving|giving|gives|making|to get)\b(?=.*\d)"
)
_DOUBT = re.compile(
    r"(?i)\b(?:cannot|can['’]t|unable|not sure|unsure|don['’]t know|not enough|whether|either)\b"
    r"|(?:\bnot|n['’]t(?: be)?) \W?\d|不是|无法"
)
_WORKING = re.compile(r"\\[a-z]|[√π²³]|\d ?\^|\d!\S|\d:\d")  # not yet a number, or a time
_JOINED = re.compile(r"(?i)[\s%$*]*(?:[-–+×÷/x*]|or|to|and|,|或)[\s$*]*|.* or \W?")
_CIRCUMSTANCE = re.compile(
    r"(?i)\b(?:in|for|after|per|over|(?<!total )(?<!sum )of|from|on|at|across|within|with|than|all)"
    r"(?: the| all)? \Z|\A\W*\Z"
)
_BOLD = re.compile(r"\*\*([^*\n]*\d[^*\n]*)\*\*")
_MIXED = re.compile(r"(?<![\d.,/])(\d{1,20}) (\d{1,20})/([1-9]\d{0,20})\b")


def number_in(text: str) -> Fraction | None:
    """Return the stated answer, or else the number that the reply opens or concludes with.

    None where there is none, or no telling which of several is meant.
    """
    if (stated := stated_answer(text)) is not None:
        return _stated(_plain(stated))
    first = _plain(text.strip()[:READ_CHARS].partition("\n")[0])
    if found := NUMBER.fullmatch(first.strip("*`% ").removesuffix(".")):
        return value_of(found)
    sentences = _SENTENCE_END.split(_plain(text[-READ_CHARS:]))
    said = (s for s in reversed(sentences) if NUMBER.search(s) and not _FAREWELL.match(s))
    return _concluded(next(said, ""))


def _plain(text: str) -> str:
    """Rewrite LaTeX, grouped thousands and mixed numbers as NUMBER reads them."""
    for pattern, plain in _PLAIN:
        text = pattern.sub(plain, text)
    text = _MIXED.sub(lambda m: f"{int(m[1]) * int(m[3]) + int(m[2])}/{m[3]}", text)
    return GROUPING.sub("", text)


def _stated(text: str) -> Fraction | None:
    """The first number, unless a sum leads on from it."""
    sentence = _main_clause(_SENTENCE_END.split(text.strip())[0])
    clause = next((part for part in _CLAUSE_END.split(sentence) if NUMBER.search(part)), "")
    if "=" in clause:
        return _result(clause)
    numbers = [] if _DOUBT.search(sentence) or _WORKING.search(clause) else _numbers(sentence)
    return value_of(numbers[0]) if numbers and not _are_joined(numbers[:2]) else None


def _concluded(sentence: str) -> Fraction | None:
    """The one number that is stressed, or that a sum gives, or that is no mere circumstance."""
    sentence = _main_clause(_LAST_CLAUSE.sub("", sentence, count=1))
    if _DOUBT.search(sentence):
        return None
    if len(bold := _BOLD.findall(sentence)) == 1:
        return _stated(bold[0])
    if "=" in sentence:
        return _result(sentence)
    numbers = _numbers(sentence)
    if _WORKING.search(sentence) or _are_joined(numbers[-2:]):
        return None
    if len(numbers) > 1:
        main = [n for n in numbers if not _CIRCUMSTANCE.search(sentence[: n.start()][-20:])]
        numbers = main or [n for n in numbers if not sentence[: n.start()].strip()]
    values = set(map(value_of, numbers))
    return values.pop() if len(values) == 1 else None


def _main_clause(sentence: str) -> str:
    """The sentence without its reasons and asides, if a number is left."""
    for extra in (_REASON, _ASIDE):
        if NUMBER.search(shorter := extra.sub("", sentence)):
            sentence = shorter
    return sentence


def _result(equation: str) -> Fraction | None:
    """The last side that starts with a number, and is no sum itself."""
    for side in reversed(equation.split("=")):
        if (numbers := _numbers(side)) and not (_are_joined(numbers[:2]) or _WORKING.search(side)):
            return None if re.search(r"[+×÷]|\d[a-z]\b", side) else value_of(numbers[0])
    return None


def _numbers(text: str) -> list[re.Match[str]]:
    return list(NUMBER.finditer(text))


def _are_joined(pair: list[re.Match[str]]) -> bool:
    """Whether the two numbers are a sum, a range or a choice."""
    return len(pair) == 2 and bool(
        _JOINED.fullmatch(pair[0].string[pair[0].end() : pair[1].start()])
    )
