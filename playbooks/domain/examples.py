"""Labeled examples, and how they are split."""

import hashlib
import json
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from playbooks.domain.checks import Check, described
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.domain.text import clean_paragraph, fold, is_storable
from playbooks.domain.tool_calls import is_tool_list, split_calls

ROWS_PER_LABEL = 3
CONVERSATION = "conversation"  # the input that holds several chat turns, as JSON
TOOLS = "tools"  # the input beside it that lists the functions to call, as JSON


class Split(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


_quoted = json.JSONEncoder().encode  # much quicker for a text than `json.dumps` is for a list
_PERCENT = {Split.TRAIN: 60, Split.VALIDATION: 20, Split.TEST: 20}


@dataclass(frozen=True)
class Example:
    line: int  # where it starts in the uploaded file
    inputs: dict[str, str]
    expected: str
    split: Split = Split.TRAIN
    alternatives: tuple[str, ...] = ()  # further answers, any one of which is right too
    checks: tuple[Check, ...] = ()  # if there are any, all must pass, and `expected` describes them

    @cached_property
    def input_key(self) -> str:
        """Equal for examples that ask the same thing, whatever their case and spacing."""
        folded = [_quoted(fold(self.inputs[name])) for name in sorted(self.inputs)]
        return hashlib.sha256(f"[{', '.join(folded)}]".encode()).hexdigest()

    @cached_property
    def input_text(self) -> str:
        """The inputs as a student receives them: one as it is, several as a JSON object."""
        if self.tools:
            return self.inputs[CONVERSATION]
        if len(self.inputs) == 1:
            return next(iter(self.inputs.values()))
        return json.dumps(self.inputs, ensure_ascii=False)

    @property
    def tools(self) -> str:
        """The functions that the student is offered, if the inputs are a conversation and those."""
        has_tools = TOOLS in self.inputs and self.inputs.keys() == {CONVERSATION, TOOLS}
        return self.inputs[TOOLS] if has_tools and is_tool_list(self.inputs[TOOLS]) else ""

    @property
    def expects_calls(self) -> bool:
        return bool(split_calls(self.expected)[1])

    @property
    def turns(self) -> tuple[tuple[str, str], ...]:
        """The role and text of each turn, if the one input is a conversation."""
        if list(self.inputs) != [CONVERSATION] and not self.tools:
            return ()
        try:
            turns = tuple((turn["role"], turn["content"]) for turn in json.loads(self.input_text))
        except (ValueError, TypeError, KeyError, RecursionError):
            return ()
        roles = ("system", "user", "assistant", *(["tool"] if self.tools else []))
        return turns if all(role in roles and isinstance(text, str) for role, text in turns) else ()

    def in_split(self, split: Split) -> "Example":
        if split is self.split:
            return self
        moved = Example(
            self.line, self.inputs, self.expected, split, self.alternatives, self.checks
        )
        vars(moved)["input_key"] = self.input_key  # so that an upload hashes each input once
        return moved


def clean_value(text: str) -> str:
    """Normalise line ends and accents, for values from files, forms and the API alike."""
    return unicodedata.normalize("NFC", clean_paragraph(text))


def cleaned(example: Example, limits: Limits) -> Example:
    """An example that did not come from a file, held to the same rules as one that did."""

    def clean(text: str, name: str, field: str) -> str:
        if not is_storable(name + text):
            raise Invalid("Text cannot hold NUL or half a character.", field=field)
        if len(text) > limits.cell_chars:
            raise TooLarge(
                f"“{name}” has {len(text):,} characters; the limit is {limits.cell_chars:,}.",
                field=field,
            )
        return clean_value(text)

    inputs = {name: clean(text, name, "inputs") for name, text in example.inputs.items()}
    if not any(inputs.values()):
        raise Invalid("An example needs an input.", field="inputs")
    checks = tuple(Check.parse(clean(str(check), "checks", "checks")) for check in example.checks)
    expected = clean(described(checks) or example.expected, "expected", "expected")
    if not expected:
        raise Invalid("An example needs an expected answer.", field="expected")
    others = (clean(text, "alternatives", "alternatives") for text in example.alternatives)
    alternatives = tuple(text for text in dict.fromkeys(others) if text and text != expected)
    if checks and alternatives:
        raise Invalid("An example has either checks or other right answers.", field="alternatives")
    return Example(example.line, inputs, expected, example.split, alternatives, checks)


def looks_like_label_task(examples: Sequence[Example]) -> bool:
    if any(example.checks for example in examples) or (examples and examples[0].tools):
        return False
    return len(examples) >= ROWS_PER_LABEL * len({example.expected for example in examples})


def labels_of(examples: Sequence[Example]) -> list[str]:
    """Return the distinct answers, sorted, so that their order says nothing about any example."""
    return sorted({example.expected for example in examples if not example.checks})


def split_sizes(examples: Sequence[Example]) -> dict[str, int]:
    sizes = Counter(example.split for example in examples)
    return {split.value: sizes[split] for split in Split}


def assign_splits(
    examples: Sequence[Example], *, by_label: bool, settled: Sequence[Example] = ()
) -> list[Example]:
    """Split 60/20/20, keeping equal inputs together. The order of the rows plays no part.

    The `settled` examples have their splits already. They count towards the shares, and a new
    example joins one whose input equals its own.
    """
    split_of = {example.input_key: example.split for example in reversed(settled)}
    sizes = Counter(example.split for example in settled)
    times: Counter[str] = Counter()
    label_of: dict[str, str] = {}
    for example in examples:
        if (key := example.input_key) in split_of:
            sizes[split_of[key]] += 1
        else:
            times[key] += 1
            label = example.expected if by_label else ""
            label_of[key] = min(label, label_of.get(key, label))
    strata: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for key, label in label_of.items():
        strata[label].append((key, times[key]))

    trained = {e.expected if by_label else "" for e in settled if e.split is Split.TRAIN}
    splits = list(Split)
    shortfalls = [_PERCENT[split] * sizes.total() - 100 * sizes[split] for split in splits]
    shares = [_PERCENT[split] for split in splits]
    # Rare labels go last: each one's first example must train, which would skew those after it.
    for label in sorted(strata, key=lambda label: (-len(strata[label]), label)):
        for key, rows in sorted(strata[label]):
            for place, share in enumerate(shares):
                shortfalls[place] += share * rows
            place = shortfalls.index(max(shortfalls)) if label in trained else 0
            trained.add(label)
            split_of[key] = splits[place]
            shortfalls[place] -= 100 * rows
    return [example.in_split(split_of[example.input_key]) for example in examples]
