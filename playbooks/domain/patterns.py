"""Regular expressions that users wrote, run under a time limit."""

import regex

from playbooks.domain.errors import Invalid
from playbooks.domain.text import clip

SECONDS = 0.5
LONGEST = 2000


def compiled(pattern: str) -> regex.Pattern[str]:
    if len(pattern) > LONGEST:
        raise Invalid(f"This pattern has {len(pattern):,} characters; the limit is {LONGEST:,}.")
    # The library unrolls counted repeats as it compiles, which no time limit covers.
    unrolled = 1
    for count in regex.findall(r"\{(\d+)", pattern):
        unrolled *= max(int(count), 1)
        if unrolled > 100_000 and regex.search(r"\)\{\d|\{\d{6}", pattern):
            raise Invalid(f"The pattern “{clip(pattern, 80)}” repeats too much.")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError, OverflowError) as error:
        raise Invalid(f"“{clip(pattern, 80)}” is not a regular expression: {error}.") from error


def search(pattern: str, text: str) -> regex.Match[str] | None:
    """Search under the time limit. Raises Invalid on a timeout, as no score would be true."""
    try:
        return compiled(pattern).search(text, timeout=SECONDS)
    except TimeoutError as error:
        raise Invalid(
            f"The pattern “{clip(pattern, 80)}” ran for over {SECONDS:g} seconds on one answer. "
            "Write it without nested repeats."
        ) from error
