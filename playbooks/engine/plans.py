"""The most that verified evolve and Verify allow themselves, in examples run."""

from collections.abc import Mapping

from playbooks.domain.examples import Split
from playbooks.domain.job_options import JobOptions

FOLDS = 5
FOLDS_BELOW = 150  # examples
REQUESTS_A_ROUND = 6  # to the teacher, where train does not fit its window
WINDOW_CHARS = 200_000  # of a request, until one proves too long
HALVINGS = 7  # of that window
_PASSES_BESIDE_ROUNDS = 5
_PASSES_FOR_FOLDS = 14
_SMALL = 300  # below so many examples, telling a move from noise outweighs a pass


def is_one_by_one(options: JobOptions, *, teacher_is_builtin: bool) -> bool:
    return teacher_is_builtin or options.proposals_per_round == 1


def uses_folds(options: JobOptions, splits: Mapping[str, int], *, has_own_splits: bool) -> bool:
    """Whether a job in rounds pools train and validation."""
    pooled = splits[Split.TRAIN] + splits[Split.VALIDATION]
    is_small = pooled >= FOLDS and sum(splits.values()) < FOLDS_BELOW
    return options.verify and is_small and not has_own_splits


def rounds_answers(options: JobOptions, splits: Mapping[str, int], *, folds: bool) -> int:
    size = sum(splits.values())
    if not options.verify:
        return 2 * size
    padded = max(size, min(_SMALL, 5 * size))
    for_folds = _PASSES_FOR_FOLDS * size if folds else 0
    return (_PASSES_BESIDE_ROUNDS + options.max_rounds) * padded + for_folds


def rounds_requests(options: JobOptions, *, folds: bool) -> int:
    """The teacher's calls, if every reply needs a repair."""
    return 2 * REQUESTS_A_ROUND * drafts(options, folds=folds) + HALVINGS


def drafts(options: JobOptions, *, folds: bool) -> int:
    """How often the teacher reads the train examples."""
    return (options.max_rounds if options.verify else 1) + (FOLDS if folds else 0)


def one_by_one_answers(options: JobOptions, splits: Mapping[str, int]) -> int:
    size, gated = sum(splits.values()), splits[Split.TRAIN] + splits[Split.VALIDATION]
    if not options.verify:
        return 2 * size
    return 3 * size + verify_answers(gated) + (options.max_proposals - 1) * 2 * max(gated, 20)


def verify_answers(gated: int) -> int:
    """Allow both sides once, and then up to three new draws of both for every example."""
    return 8 * max(gated, 20)
