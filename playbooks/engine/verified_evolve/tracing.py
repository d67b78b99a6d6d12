"""Putting a round's moves down to its ops, with as few runs as will do."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction

from playbooks.engine.attribution import attribute
from playbooks.engine.comparison import Pair
from playbooks.engine.gate import changes_in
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
        self,
        measurer: Measurer,
        base: DraftProposal,
        candidates: Sequence[Candidate],
        traced: Traced,
    ) -> None:
        self._measurer, self._sampler = measurer, measurer.sampler
        self.candidates, self._traced = candidates, traced
        self._states = list(itertools.accumulate(candidates, DraftProposal.after, initial=base))

    @property
    def proposal(self) -> DraftProposal:
        return self._states[-1]

    def trace(self, pairs: Mapping[int, Pair], allowance: float) -> dict[int, dict[int, Pair]]:
        """Bisect each of these, and return by an op's number the examples that it changes."""
        found = attribute(
            self._sampler,
            lambda count: self._states[count].content,
            len(self.candidates),
            pairs,
            step=STEP,
            allowance=allowance,
        )
        by_number = {self.candidates[index].number: own for index, own in found.items()}
        for number, own in by_number.items():
            self._traced[number] |= changes_in(own)
        return by_number

    def trace_gains(self, gains: Mapping[int, Pair], allowance: float) -> None:
        """Bisect the quoted examples and a few of each kind of fix, and take the rest as read.

        Each of the rest goes to the op behind the most similar of its kind. Confirming an op tests
        that guess.
        """
        until = self._sampler.asked + allowance
        kinds = {place: _kinds_of(*gains[place]) for place in self._measurer.shuffled(gains)}
        led_to: dict[Kind, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        done: set[int] = set()

        def tally(found: Mapping[int, Mapping[int, Pair]]) -> None:
            for number, own in found.items():
                for place, pair in own.items():
                    fields = {field for field, _ in _kinds_of(*pair)}
                    for kind in (kind for kind in kinds[place] if kind[0] in fields):
                        led_to[kind][number].add(place)

        def trace(first: Sequence[int], wanted: Mapping[Kind, int]) -> None:
            chosen = _covering(
                [place for place in kinds if place not in done], first, kinds, wanted
            )
            found = self.trace({p: gains[p] for p in chosen}, until - self._sampler.asked)
            done.update(place for own in found.values() for place in own)
            tally(found)

        quoted = {
            c.number: [p for p in c.quoted if p in gains][:QUOTES_TRACED] for c in self.candidates
        }
        first = [places[0] for places in quoted.values() if places]
        trace(first, {kind: AGREEING for own in kinds.values() for kind in own})
        tally(self._try_quoted(quoted))
        mixed = {kind: ops for kind, ops in led_to.items() if len(ops) > 1}
        trace([], {kind: DISAGREEING - sum(map(len, ops.values())) for kind, ops in mixed.items()})
        for kind, ops in led_to.items():
            places = [place for place, own in kinds.items() if kind in own]
            for place, number in zip(places, self._likeliest(places, ops), strict=True):
                change = gains[place][1].mean - gains[place][0].mean
                self._traced[number].setdefault(place, change / len(kinds[place]))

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

    def _try_quoted(self, quoted: Mapping[int, list[int]]) -> dict[int, dict[int, Pair]]:
        """Noise can lead a bisection astray, so an op with no gain is tried on what it quotes."""
        idle = [
            (index, one.number, quoted[one.number])
            for index, one in enumerate(self.candidates)
            if quoted[one.number] and not gains_in(self._traced[one.number])
        ]
        if self._sampler.is_steady or len(self.candidates) < 2:
            return {}
        batches = [(self._states[i + side].content, own) for i, _, own in idle for side in (0, 1)]
        drawn, found = self._sampler.draw(batches, STEP, self._sampler.new_replicate()), {}
        for (_, number, places), was, now in zip(idle, drawn[::2], drawn[1::2], strict=True):
            found[number] = {p: (was[p], now[p]) for p in places if now[p].mean > was[p].mean}
            self._traced[number] |= changes_in(found[number])
        return found


def gains_in(moves: Mapping[int, Fraction]) -> list[int]:
    return [place for place, change in moves.items() if change > 0]


def _covering(
    places: Sequence[int],
    first: Sequence[int],
    kinds: Mapping[int, list[Kind]],
    wanted: Mapping[Kind, int],
) -> list[int]:
    """The first ones, and enough others to have the wanted number of each kind, one by one."""
    chosen = dict.fromkeys(first)
    have = Counter(kind for place in chosen for kind in kinds[place])
    for turn in range(1, max(wanted.values(), default=0) + 1):
        for place in places:
            if place not in chosen and any(
                have[k] < min(turn, wanted.get(k, 0)) for k in kinds[place]
            ):
                chosen[place] = None
                have.update(kinds[place])
    return list(chosen)


def _kinds_of(was: Result, now: Result) -> list[Kind]:
    """What was put right: each field with its fault, or else the answer with the one it gave."""
    before, after = was.worst.grade, dict(now.worst.grade.fields)
    if mended := [
        (name, fault) for name, fault in before.fields if fault and after.get(name) == ""
    ]:
        return mended
    if now.mean <= was.mean:
        return []
    given = was.worst.reply.output  # prose is worded anew each time, and tells no kinds apart
    return [
        ("", f"{was.example.expected}\n{before.label or (given if given.isidentifier() else '')}")
    ]
