"""Asking the teacher for ops: as many as the examples teach, or one for a cluster."""

import copy
import json
from collections.abc import Collection, Mapping, Sequence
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
from playbooks.engine.reflection import those_that_fit
from playbooks.engine.replies import UnusableReply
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


class _TooLong(Exception):
    pass


class Drafter:
    """Shows the teacher train examples only, and notes each as exposed."""

    def __init__(self, teacher: Teacher, measurer: Measurer, baseline: Results) -> None:
        self.teacher, self._measurer, self._baseline = teacher, measurer, baseline
        self.screen = Screen(measurer.examples)
        self._excerpts = Excerpts([measurer.examples[place] for place in sorted(measurer.train)])
        self._window: float = plans.WINDOW_CHARS
        self._halvings = 0
        self._place_of = {id(example): place for place, example in enumerate(measurer.examples)}

    def afresh(self) -> "Drafter":
        """A drafter that knows the teacher's window, and none of its doubts."""
        other = copy.copy(self)
        other.screen = Screen(self._measurer.examples)
        return other

    def clusters(self, results: Results, places: Collection[int]) -> list[Cluster]:
        """Those of the failures at these places whose label is not in doubt."""
        failed = [results[p] for p in sorted(places) if results[p].failed]
        failed = [r for r in failed if self._place_of[id(r.example)] not in self.screen.doubts]
        prompter = self._measurer.rollouts.prompter
        return cluster(failed, prompter.answers.labels, prompter.embedder)

    @property
    def has_small_window(self) -> bool:
        """Whether a request has proved too long for the teacher."""
        return self._halvings > 0

    def one(self, proposal: DraftProposal, results: Results, group: Cluster) -> Screened:
        """One bullet, or none, from the first failures of a cluster."""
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

        screened = ask()
        first = next(iter(screened.dropped), None)
        if first and not screened.candidates and (first.is_repairable or not first.is_malformed):
            bullet = first.written.text if first.written else ""
            screened = ask(your_last_try={"bullet": bullet, "fault": first.reason})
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
        """Ops from all the examples at these places, in as many requests as the window needs."""
        is_unseen = self._measurer.is_unseen
        groups = self.clusters(results, places)
        waiting = [sorted(self._distinct(g), key=is_unseen, reverse=True) for g in groups]
        waiting = packing.most_telling_first(waiting, results)
        passed = self._measurer.shuffled([place for place in places if not results[place].failed])
        right = list({self._measurer.examples[p].input_key: p for p in passed}.values())
        screened, requests = Screened(proposal), plans.REQUESTS_A_ROUND
        shown = list(rolled_back[-max(int(self._window // CHARS_A_ROLLBACK), 1) :])
        more: dict[str, Any] = {"rolled_back": shown} if shown else {}
        if is_crowded:
            more["is_crowded"] = True
        while waiting and requests and (room := most - len(screened.candidates)) > 0:
            data = self._list_data(screened.proposal, results, waiting, min(room, most_each)) | more
            rows, left = self._rows(data, results, waiting, right, requests)
            try:
                screened.extend(self._ask_list(screened.proposal, data, rows))
            except _TooLong:  # it cannot group what it does not see, so leave room to widen
                most = min(most, most_each)
                continue
            self._expose(rows)
            waiting, requests = left, requests - 1
        return screened

    def _ask_list(self, proposal: DraftProposal, data: dict[str, Any], rows: Rows) -> Screened:
        """One request, and one more to repair what was refused. A sound op waits on no other."""
        most = data["most_ops"]
        try:
            first = self.screen.read(self._list_reply(data, rows), proposal, rows, most)
        except UnusableReply as error:
            is_cut = Fault.CUT_OFF.described in str(error)
            again = {"most_ops": max(most // 4, 1) if is_cut else most}
            again["your_last_try"] = [{"content": "", "fault": _unusable(error).reason}]
            try:
                first = self.screen.read(self._list_reply(data | again, rows), proposal, rows, most)
            except UnusableReply as repeated:
                raise CannotList(_unusable(repeated).reason) from repeated
        else:
            self._repair(first, data, rows)
        self.teacher.record.note(LIST_FORMAT, _fault_of(first))
        return first

    def _repair(self, screened: Screened, data: dict[str, Any], rows: Rows) -> None:
        """Ask for the ops that failed a quality gate again, with only the examples they quote."""
        faulty = [one for one in screened.dropped if one.is_repairable and one.written]
        if not (room := min(len(faulty), data["most_ops"] - len(screened.candidates))):
            return
        faults = [
            {"content": one.written and one.written.text, "fault": one.reason} for one in faulty
        ]
        quoted = {place: rows[place] for one in faulty for place in one.quoted}
        most = min(2 * room, data["most_ops"] - len(screened.candidates))  # a long one may split
        try:
            reply = self._list_reply(data | {"your_last_try": faults, "most_ops": most}, quoted)
        except (UnusableReply, CannotList, _TooLong):
            return
        repaired = self.screen.read(reply, screened.proposal, rows, most)
        if repaired.candidates or repaired.dropped:
            screened.dropped = [one for one in screened.dropped if one not in faulty]
        screened.extend(repaired)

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
            raise _TooLong
        parsed = replies.parse(reply, TeacherReply)
        if not parsed.is_list:
            raise CannotList("It answered with one bullet.")
        return parsed

    def _list_data(
        self, proposal: DraftProposal, results: Results, waiting: Sequence[list[int]], most: int
    ) -> dict[str, Any]:
        about = " ".join(results[p].example.input_text for group in waiting for p in group[:3])
        bullets = those_that_fit(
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
        waiting: Sequence[list[int]],
        right: Sequence[int],
        requests: int,
    ) -> tuple[Rows, list[list[int]]]:
        """What the next request shows, and the clusters that are left."""
        room = self._window - _size(data)
        longest = int(min(INPUT_CHARS, max(room / 8, 200)))
        row = cache(lambda place: self._row(place, results, longest))
        size = cache(lambda place: _size(row(place)) + 20)
        failures, left = packing.next_failures(waiting, size, room, requests)
        right = sorted(right, key=self._measurer.is_unseen, reverse=True)
        beside = packing.right_answers(
            right, failures, results, size, room - sum(map(size, failures))
        )
        return {place: row(place) for place in (*failures, *beside)}, left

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


def _fault_of(screened: Screened) -> str:
    """Why the reply was no answer in form, if it was none."""
    is_wasted = screened.dropped and all(one.is_malformed for one in screened.dropped)
    return screened.dropped[0].reason if is_wasted and not screened.candidates else ""
