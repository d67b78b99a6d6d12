"""Asking the teacher for ops: as many as the examples teach, or one for a cluster."""

import copy
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any

from playbooks.domain.calls import Fault
from playbooks.domain.estimates import FAILURES_SHOWN
from playbooks.domain.job_options import Interaction
from playbooks.domain.text import clip
from playbooks.engine import plans, replies
from playbooks.engine.clusters import Cluster, cluster
from playbooks.engine.draws import Results
from playbooks.engine.excerpts import Excerpts
from playbooks.engine.measuring import Measurer
from playbooks.engine.reflection import bullets_that_fit
from playbooks.engine.replies import UnusableReply, ask_with_repair
from playbooks.engine.teacher import FIELD_CHARS, PLAYBOOK_CHARS, Teacher, as_shown, interaction_of
from playbooks.engine.verified_evolve import packing
from playbooks.engine.verified_evolve.prompts import (
    LIST_FORMAT,
    LIST_INSTRUCTIONS,
    ONE_FORMAT,
    ONE_INSTRUCTIONS,
)
from playbooks.engine.verified_evolve.proposal import DraftProposal
from playbooks.engine.verified_evolve.screening import (
    DroppedOp,
    Rows,
    Screen,
    Screened,
    TeacherReply,
)

INPUT_CHARS = 4000
CHARS_A_ROLLBACK = 5000  # of the window, for each rolled-back op that is shown


class CannotList(Exception):
    """The teacher cannot answer with a list of ops, so it must be asked for one at a time."""


class _WindowHalved(Exception):
    """A request proved too long for the teacher, so it must be packed again."""


class Drafter:
    """Asks the teacher for ops. It shows train examples only, and notes each as exposed."""

    def __init__(self, teacher: Teacher, measurer: Measurer, baseline: Results) -> None:
        self.teacher, self._measurer, self._baseline = teacher, measurer, baseline
        self.screen = Screen(measurer.examples)
        self._excerpts = Excerpts([measurer.examples[place] for place in sorted(measurer.train)])
        self._window: float = plans.WINDOW_CHARS
        self._halvings = 0
        self._place_of = {id(example): place for place, example in enumerate(measurer.examples)}

    def without_doubts(self) -> "Drafter":
        """Return a copy that keeps the teacher's window size and forgets its doubted labels."""
        other = copy.copy(self)
        other.screen = Screen(self._measurer.examples)
        return other

    def clusters(self, results: Results, places: Collection[int]) -> list[Cluster]:
        """Cluster the failures at these places, apart from those whose label is doubted."""
        failed = [results[p] for p in sorted(places) if results[p].failed]
        failed = [r for r in failed if self._place_of[id(r.example)] not in self.screen.doubts]
        prompter = self._measurer.rollouts.prompter
        return cluster(failed, prompter.answers.labels, prompter.embedder)

    @property
    def has_small_window(self) -> bool:
        """Whether a request has proved too long for the teacher."""
        return self._halvings > 0

    def one(self, proposal: DraftProposal, results: Results, group: Cluster) -> Screened:
        """Ask for one bullet, or none, from the first failures of a cluster."""
        places = self._distinct(group)[:FAILURES_SHOWN]
        rows = {place: self._row(place, results, FIELD_CHARS) for place in places}
        self._expose(places)
        prompter = self._measurer.rollouts.prompter
        (prompt,) = prompter.prompts(proposal.content, [group.failures[0].example])
        data = self._common(proposal, PLAYBOOK_CHARS) | {
            "playbook": clip(prompt.playbook, PLAYBOOK_CHARS),
            "failures": list(rows.values()),
        }

        def ask(**more: Any) -> Screened:
            try:
                reply = self.teacher.ask(ONE_INSTRUCTIONS, ONE_FORMAT, data | more, TeacherReply)
            except UnusableReply as error:
                return Screened(proposal, dropped=[_unusable(error)])
            return self.screen.read(reply, proposal, rows, most=1)

        def faults_in(screened: Screened) -> dict[str, Any] | None:
            op = next(iter(screened.dropped), None)
            if op and not screened.candidates and (op.is_repairable or not op.is_malformed):
                return {"your_last_try": {"bullet": op.text, "fault": op.reason}}
            return None

        first, repair = ask_with_repair(ask, faults_in)
        screened = repair or first
        self.teacher.record.note(ONE_FORMAT, _fault_of(screened))
        return screened

    def many(
        self,
        proposal: DraftProposal,
        results: Results,
        places: Collection[int],
        *,
        most_each: int,
        most: int,
        is_crowded: bool = False,
        rolled_back: Sequence[Mapping[str, Any]] = (),
    ) -> Screened:
        """Ask for ops from the examples at these places, in as many requests as they need."""
        is_unseen = self._measurer.is_unseen
        groups = self.clusters(results, places)
        waiting = [sorted(self._distinct(g), key=is_unseen, reverse=True) for g in groups]
        waiting = packing.most_informative_first(waiting, results)
        passed = self._measurer.shuffled([place for place in places if not results[place].failed])
        right = list({self._measurer.examples[p].input_key: p for p in passed}.values())
        screened, requests = Screened(proposal), plans.REQUESTS_A_ROUND
        shown = list(rolled_back[-max(int(self._window // CHARS_A_ROLLBACK), 1) :])
        more: dict[str, Any] = {"rolled_back": shown} if shown else {}
        if is_crowded:
            more["is_crowded"] = True

        @cache
        def sized_row(place: int, longest: int) -> tuple[dict[str, Any], int]:
            row = self._row(place, results, longest)
            return row, _size(row) + 20

        while waiting and requests and (room := most - len(screened.candidates)) > 0:
            data = self._list_data(screened.proposal, results, waiting, min(room, most_each)) | more
            rows, left = self._rows(data, results, sized_row, waiting, right, requests)
            try:
                screened.extend(self._ask_list(screened.proposal, data, rows))
            except _WindowHalved:  # it cannot group what it does not see, so leave room to widen
                most = min(most, most_each)
                continue
            self._expose(rows)
            waiting, requests = left, requests - 1
        return screened

    def _ask_list(self, proposal: DraftProposal, data: dict[str, Any], rows: Rows) -> Screened:
        """Ask for a list of ops, and once more if the reply or some of its ops need repair."""
        most = data["most_ops"]

        def ask(kept: Screened | None = None, **more: Any) -> Screened | UnusableReply:
            """With `kept`, repair its faulty ops, and show only the examples that they quote."""
            shown = {p: rows[p] for one in kept.repairable for p in one.quoted} if kept else rows
            try:
                reply = self._list_reply(data | more, shown)
            except UnusableReply as error:
                return error
            except (CannotList, _WindowHalved):
                if not kept:
                    raise
                return Screened(kept.proposal)
            if kept:
                return self.screen.read(reply, kept.proposal, rows, more["most_ops"])
            return self.screen.read(reply, proposal, rows, most)

        screened, repair = ask_with_repair(ask, lambda first: _list_faults(first, most))
        if isinstance(screened, UnusableReply):
            if isinstance(screened := repair or screened, UnusableReply):
                raise CannotList(_unusable(screened).reason) from screened
        elif isinstance(repair, Screened) and (repair.candidates or repair.dropped):
            screened.dropped = [one for one in screened.dropped if not one.is_repairable]
            screened.extend(repair)
        self.teacher.record.note(LIST_FORMAT, _fault_of(screened))
        return screened

    def _list_reply(self, data: dict[str, Any], rows: Rows) -> TeacherReply:
        data = data | {
            "failures": [row for row in rows.values() if "output" in row],
            "right": [row for row in rows.values() if "output" not in row],
        }
        reply = self.teacher.ask_whole(LIST_INSTRUCTIONS, LIST_FORMAT, data)
        if reply.fault is Fault.TOO_LONG:
            self._halvings += 1
            if len(rows) < 2 or self._halvings >= plans.HALVINGS:
                raise CannotList(reply.fault.described)
            self._window = _size(data) / 2
            raise _WindowHalved
        parsed = replies.parse(reply, TeacherReply)
        if not parsed.is_list:
            raise CannotList("It answered with one bullet.")
        return parsed

    def _list_data(
        self, proposal: DraftProposal, results: Results, waiting: Sequence[list[int]], most: int
    ) -> dict[str, Any]:
        about = " ".join(results[p].example.input_text for group in waiting for p in group[:3])
        bullets = bullets_that_fit(
            proposal.content.bullets, Interaction(input=about), int(self._window / 3)
        )
        answers = self._measurer.rollouts.prompter.answers
        told = {"labels": answers.labels} if answers.labels else {}
        told |= {"fields": answers.keys} if answers.keys else {}
        return (
            self._common(proposal, int(self._window / 5))
            | told
            | {
                "most_ops": most,
                "playbook": [
                    {"id": b.id, "section": b.section, "content": b.content} for b in bullets
                ],
            }
        )

    def _rows(
        self,
        data: dict[str, Any],
        results: Results,
        sized_row: Callable[[int, int], tuple[dict[str, Any], int]],
        waiting: Sequence[list[int]],
        right: Sequence[int],
        requests: int,
    ) -> tuple[Rows, list[list[int]]]:
        """Return the examples that the next request shows, and the clusters that are left."""
        room = self._window - _size(data)
        longest = int(min(INPUT_CHARS, max(room / 8, 200)))

        def size(place: int) -> int:
            return sized_row(place, longest)[1]

        failures, left = packing.next_failures(waiting, size, room, requests)
        right = sorted(right, key=self._measurer.is_unseen, reverse=True)
        beside = packing.right_answers(
            right, failures, results, size, room - sum(map(size, failures))
        )
        return {place: sized_row(place, longest)[0] for place in (*failures, *beside)}, left

    def _row(self, place: int, results: Results, longest: int) -> dict[str, Any]:
        result = results[place]
        named = {
            "id": f"e{result.example.line}",
            "input": self._excerpts.of(result.example, longest),
        }
        if not result.failed:
            return named | {"expected": clip(result.example.expected, FIELD_CHARS)}
        was_right = {} if self._baseline[place].failed else {"was_right_before": True}
        return named | as_shown(interaction_of(result)) | named | was_right

    def _common(self, proposal: DraftProposal, room: int) -> dict[str, Any]:
        shared = self._excerpts.shared_text(room)
        return proposal.start.snapshot.constraints | ({"shared_text": shared} if shared else {})

    def _distinct(self, group: Cluster) -> list[int]:
        by_input = {r.example.input_key: self._place_of[id(r.example)] for r in group.failures}
        return list(by_input.values())

    def _expose(self, places: Collection[int]) -> None:
        self._measurer.exposed.update(self._measurer.examples[p].input_key for p in places)


def _size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False, indent=1))


def _unusable(error: UnusableReply) -> DroppedOp:
    reason = f"The teacher's reply was unusable. {error}"
    return DroppedOp(reason, is_repairable=True, is_malformed=True)


def _list_faults(first: Screened | UnusableReply, most: int) -> dict[str, Any] | None:
    """Return what a second request for a list needs, or None if there is nothing to repair."""
    if isinstance(first, UnusableReply):
        faulty, kept = [_unusable(first)], None
        most = max(most // 4, 1) if first.fault is Fault.CUT_OFF else most
    else:
        faulty, kept = first.repairable, first
        most = min(2 * len(faulty), most - len(first.candidates))  # a long op may split in two
    faults = [{"content": one.text, "fault": one.reason} for one in faulty]
    return {"kept": kept, "most_ops": most, "your_last_try": faults} if most else None


def _fault_of(screened: Screened) -> str:
    """Return why the reply was malformed, or "" if it held a well-formed op or none."""
    is_unusable = screened.dropped and all(one.is_malformed for one in screened.dropped)
    return screened.dropped[0].reason if is_unusable and not screened.candidates else ""
