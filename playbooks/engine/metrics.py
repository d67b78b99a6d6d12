"""How an output is scored against the expected answer, from 0 to 1."""

from collections.abc import Callable
from fractions import Fraction

from playbooks.domain.text import fold

Metric = Callable[[str, str], Fraction]

FAILS_BELOW = Fraction(7, 10)
DEFAULT_METRIC = "exact_match"
_WRAPPERS = ('""', "''", "``", "“”")


def bare(answer: str) -> str:
    """An answer without its case, spacing, closing full stop or surrounding quotation marks."""
    text = fold(answer).removesuffix(".")
    if len(text) > 2 and text[0] + text[-1] in _WRAPPERS:
        text = text[1:-1].strip().removesuffix(".")
    return text or answer.strip()


def exact_match(output: str, expected: str) -> Fraction:
    return Fraction(bare(output) == bare(expected))


METRICS: dict[str, Metric] = {DEFAULT_METRIC: exact_match}
