"""What is odd about a set of examples, and would mislead a job if nobody looked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from playbooks.domain.examples import Example, Split
from playbooks.domain.text import clip, counted, fold, listed

LINES_KEPT = 1000


class FindingKind(StrEnum):
    CONFLICTS = "conflicts"
    LEAKS = "leaks"
    DUPLICATES = "duplicates"
    SPELLINGS = "spellings"
    RARE_LABELS = "rare_labels"


@dataclass(frozen=True)
class DatasetFinding:
    kind: FindingKind
    message: str
    lines: list[int]  # the first of them, with those that belong together side by side


def at_lines(lines: Sequence[int]) -> str:
    return f"line{'s' if len(lines) > 1 else ''} {listed(lines)}"


def findings_in(examples: Sequence[Example], *, is_label_task: bool) -> list[DatasetFinding]:
    findings = []

    def report(kind: FindingKind, what: str, groups: Iterable[list[Example]]) -> None:
        if lines := [example.line for group in groups for example in group]:
            findings.append(DatasetFinding(kind, f"{what}: {at_lines(lines)}.", lines[:LINES_KEPT]))

    times = Counter(example.input_key for example in examples)
    repeated = (example for example in examples if times[example.input_key] > 1)
    repeats = _grouped(repeated, lambda e: e.input_key).values()
    by_answer = [list(_grouped(group, lambda e: fold(e.expected)).values()) for group in repeats]
    conflicts = (group for answers in by_answer if len(answers) > 1 for group in answers)
    report(FindingKind.CONFLICTS, "Equal inputs have different answers", conflicts)
    leaks = (group for group in repeats if len({example.split for example in group}) > 1)
    report(
        FindingKind.LEAKS, "Equal inputs are in different splits, which flatters the scores", leaks
    )
    duplicates = (group for answers in by_answer for group in answers if len(group) > 1)
    report(FindingKind.DUPLICATES, "Duplicates, with the same input and answer", duplicates)

    answers = _grouped((e for e in examples if not e.checks), lambda e: e.expected)
    spellings: dict[str, list[str]] = defaultdict(list)
    for answer in sorted(answers, key=lambda answer: -len(answers[answer])):
        spellings[fold(answer)].append(answer)
    alike = [group for group in spellings.values() if len(group) > 1]
    pairs = listed([" and ".join(map(_quoted, group[:3])) for group in alike], 5)
    report(
        FindingKind.SPELLINGS,
        f"Some answers differ only in case or spacing ({pairs}). The rarer spellings",
        (answers[answer] for group in alike for answer in group[1:]),
    )
    if is_label_task:
        rare = sorted(answer for answer, group in answers.items() if len(group) < len(Split))
        report(
            FindingKind.RARE_LABELS,
            f"{counted(len(rare), 'rare label')}, with too few examples to be in every split "
            f"({listed([_quoted(answer) for answer in rare], 5)})",
            (answers[answer] for answer in rare),
        )
    return findings


def _grouped(
    examples: Iterable[Example], key: Callable[[Example], str]
) -> dict[str, list[Example]]:
    groups: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        groups[key(example)].append(example)
    return groups


def _quoted(answer: str) -> str:
    return f"“{clip(answer, 40)}”"
