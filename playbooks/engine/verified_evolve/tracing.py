"""Attributing a round's score changes to its ops, with as few runs as will do."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction

from playbooks.engine.attribution import attribute
from playbooks.engine.comparison import Pair, changes_in
from playbooks.engine.draws import Results
from playbooks.engine.measuring import Measurer
from playbooks.engine.results import Result
from playbooks.engine.verified_evolve.proposal import Candidate, DraftProposal

QUOTES_TRACED = 2  # of each op
AGREEING, DISAGREEING = 2, 5  # examples traced of one kind of fix, if they lead to one op or more
STEP = "Finding the change behind each example that moved"

Traced = dict[int, dict[int, Fraction]]  # by a candidate's number: how it moves each place
Kind = tuple[str, str]  # a field, if the answer has fields, and what was wrong


class Tracer:
    """Traces moves between a proposal, and that proposal with all these candidates applied."""

    def __init__(
        self, measurer: Measurer, base: DraftProposal, candidates: Sequence[Candidate]
    ) -> None:
        self._measurer, self._sampler, self._base = measurer, measurer.sampler, base
        self.traced: Traced = defaultdict(dict)
        self._led_to: dict[Kind, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        self._bisected: set[int] = set()
        self._hold(candidates)

    @property
    def proposal(self) -> DraftProposal:
        return self._states[-1]

    def leave_out(self, some: Collection[Candidate]) -> None:
        self._hold([one for one in self.candidates if one not in some])
        for ops, candidate in itertools.product(self._led_to.values(), some):
            ops.pop(candidate.number, None)

    def without(self, left_out: Candidate) -> DraftProposal:
        others = (one for one in self.candidates if one is not left_out)
        return functools.reduce(DraftProposal.after, others, self._base)

    def _hold(self, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        states = itertools.accumulate(candidates, DraftProposal.after, initial=self._base)
        self._states = list(states)

    def trace(self, pairs: Mapping[int, Pair], call_limit: float) -> dict[int, dict[int, Pair]]:
        """Bisect each of these, and return by an op's number the examples that it changes."""
        found = attribute(
            self._sampler,
            lambda count: self._states[count].content,
            len(self.candidates),
            pairs,
            step=STEP,
            call_limit=call_limit,
        )
        by_number = {self.candidates[index].number: own for index, own in found.items()}
        for number, own in by_number.items():
            self.traced[number] |= changes_in(own)
        return by_number

    def try_quoted(self, before: Results) -> None:
        """Run the failures that each op quotes, with the ops before it, without it and with it.

        This finds a true op even where a later one overrules it.
        """
        quoted = [
            [place for place in one.quoted if place in before and before[place].mean < 1]
            for one in self.candidates
        ]
        batches = [
            (self._states[index + side].content, places[:QUOTES_TRACED])
            for index, places in enumerate(quoted)
            for side in (0, 1)
        ]
        drawn = self._sampler.draw(batches, STEP)
        for candidate, was, now in zip(self.candidates, drawn[::2], drawn[1::2], strict=True):
            pairs = {p: (was[p], now[p]) for p in was if _fixes(before[p], was[p], now[p])}
            self.traced[candidate.number] |= changes_in(pairs)
            self._tally(candidate.number, pairs, before)

    def trace_gains(self, gains: Mapping[int, Pair], call_limit: float) -> None:
        """Bisect a few of each kind of fix, and guess the op behind the rest.

        The guess is the op behind the most similar fix of its kind. Confirming an op tests it.
        """
        until = self._sampler.asked + call_limit
        kinds = {place: _kinds_of(*gains[place]) for place in self._measurer.shuffled(gains)}
        before = {place: was for place, (was, _) in gains.items()}
        for if_agreeing in (1, AGREEING, AGREEING):
            wanted = {
                kind: (DISAGREEING if len(ops := self._led_to[kind]) > 1 else if_agreeing)
                - sum(map(len, ops.values()))
                for own in kinds.values()
                for kind in own
            }
            chosen = _covering([p for p in kinds if p not in self._bisected], kinds, wanted)
            found = self.trace({p: gains[p] for p in chosen}, until - self._sampler.asked)
            for number, own in found.items():
                self._bisected.update(own)
                self._tally(number, own, before)
        for kind, ops in self._led_to.items():
            if ops and (places := [place for place, own in kinds.items() if kind in own]):
                for place, number in zip(places, self._likeliest(places, ops), strict=True):
                    change = gains[place][1].mean - gains[place][0].mean
                    self.traced[number].setdefault(place, change / len(kinds[place]))

    def trace_losses(self, suspects: Mapping[int, Pair], call_limit: float) -> dict[int, list[int]]:
        """By an op's number, the suspects that it may be behind, those that led to it first.

        It bisects one of each kind of new mistake, and then a second.
        """
        kinds = {place: _new_mistakes(*pair) for place, pair in suspects.items()}
        wanted = {kind: AGREEING for own in kinds.values() for kind in own}
        commonest = Counter(kind for own in kinds.values() for kind in own)
        places = sorted(kinds, key=lambda p: -max((commonest[k] for k in kinds[p]), default=0))
        chosen = {place: suspects[place] for place in _covering(places, kinds, wanted)}
        blamed = {}
        for number, own in self.trace(chosen, call_limit).items():
            if losses := {p: pair for p, pair in own.items() if pair[1].mean <= pair[0].mean}:
                made = {kind for pair in losses.values() for kind in _new_mistakes(*pair)}
                alike = [place for place in places if made.intersection(kinds[place])]
                blamed[number] = list(dict.fromkeys([*losses, *alike]))
        return blamed

    def _tally(self, number: int, pairs: Mapping[int, Pair], before: Results) -> None:
        """Note which kinds of fix led to this op."""
        for place, (was, now) in pairs.items():
            fields = {field for field, _ in _kinds_of(was, now)}
            for kind in _kinds_of(before[place], now):
                if kind[0] in fields:
                    self._led_to[kind][number].add(place)

    def _likeliest(self, places: list[int], ops: Mapping[int, set[int]]) -> list[int]:
        """For each place, the op of the nearest input that was traced, or the commonest op."""
        by_size = sorted(ops, key=lambda number: -len(ops[number]))
        known = [(number, place) for number in by_size for place in sorted(ops[number])]
        if len(ops) == 1:
            return by_size * len(places)
        examples = [self._measurer.examples[p] for p in (*(p for _, p in known), *places)]
        vectors = self._measurer.rollouts.prompter.embedder.embed([e.input_text for e in examples])
        nearest = (vectors[len(known) :] @ vectors[: len(known)].T).argmax(axis=1)
        return [known[index][0] for index in nearest]


def _fixes(first: Result, was: Result, now: Result) -> bool:
    """Whether the score rises from `was` to `now`, and by a field that was wrong at first."""
    wrong = {name for name, fault in first.worst.grade.fields if fault}
    return now.mean > was.mean and (not wrong or any(f in wrong for f, _ in _kinds_of(was, now)))


def _covering(
    places: Sequence[int], kinds: Mapping[int, list[Kind]], wanted: Mapping[Kind, int]
) -> list[int]:
    """Return enough places to have the wanted number of each kind, one of each first."""
    chosen: dict[int, None] = {}
    have: Counter[Kind] = Counter()
    for turn in range(1, max(wanted.values(), default=0) + 1):
        for place in places:
            if place not in chosen and any(
                have[k] < min(turn, wanted.get(k, 0)) for k in kinds[place]
            ):
                chosen[place] = None
                have.update(kinds[place])
    return list(chosen)


def _kinds_of(was: Result, now: Result) -> list[Kind]:
    """Return what was fixed: each field with its fault, or else the mistaken answer."""
    before, after = was.worst.grade, dict(now.worst.grade.fields)
    repaired = [(name, fault) for name, fault in before.fields if fault and after.get(name) == ""]
    if repaired:
        return repaired
    if now.mean <= was.mean:
        return []
    return [_mistake(was)]


def _new_mistakes(was: Result, now: Result) -> list[Kind]:
    before = was.worst.grade.fields
    new = [field for field in now.worst.grade.fields if field[1] and field not in before]
    return new or [_mistake(now)]


def _mistake(result: Result) -> Kind:
    """Return the expected answer with the one given, unless that is prose, which varies."""
    given = result.worst.reply.output
    answer = result.worst.grade.label or (given if given.isidentifier() else "")
    return "", f"{result.example.expected}\n{answer}"
