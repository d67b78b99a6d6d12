"""Telling an outage from a real mistake, when a reply is blank, rejected or an exception.

Such a reply is held back and asked for again. It stands only if it fails again between two
successful probes. A probe repeats a call that has succeeded before, so one that fails shows an
outage: the job waits a little, and then fails with none of the held replies stored.
"""

import random
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from playbooks.domain.calls import Fault
from playbooks.domain.errors import ModelUnavailable
from playbooks.domain.text import counted
from playbooks.engine.contracts import Call, Model, Prompt, Reply, Request

BURST = 8  # failures in a row, after which a probe goes before any further call
PROBE_WAITS = (0, 0.25, 0.5, 1, 2, 4)  # seconds before each probe, until one succeeds
FIRST_BACKOFF, LONGEST_BACKOFF = 0.05, 1.0
RETRIES = 2
RETRIES_IF_KNOWN = 1  # for inputs whose failure has stood before
RETRIES_IF_FLAKY = 4  # once a retry has succeeded, or a probe has failed
MOST_PASSES = 12
FEWEST_MATCHES = 3
REMEMBERED = 5000
FEW_REJECTED, REJECTED_SHARE = 3, 0.2  # more inputs than both are no longer the examples' fault
_REPEAT_RUNS = range(2**20, 2**24)  # so that no seed or rollout id brings back a cached reply


class Sender(Protocol):
    """Makes one model's calls, for one batch."""

    def send(
        self,
        requests: Mapping[str, Request],
        receive: Callable[[Sequence[Call]], None],
        until: Callable[[], bool],
    ) -> None:
        """Make the calls. Once `until` holds, start no more, and finish those in flight."""

    def keep(self, calls: Sequence[Call]) -> None:
        """Store these as the answers."""

    def wait(self, seconds: float, cause: str) -> None:
        """Wait, and report from now on that calls are being retried for this cause."""

    def recovered(self) -> None: ...


@dataclass
class CallHistory:
    """What one model has answered in this job, and the inputs on which its failure stood."""

    answered: deque[Prompt] = field(default_factory=lambda: deque(maxlen=REMEMBERED))
    failed_inputs: set[str] = field(default_factory=set)

    def note(self, prompt: Prompt, reply: Reply) -> None:
        if reply.output and reply.fault is not Fault.RAISED:
            self.answered.append(prompt)
        else:
            self.failed_inputs.add(prompt.input)

    def probes_for(self, failed: Collection[Prompt]) -> list[Prompt]:
        """Return the answered prompts most like the failed ones, as an outage may be partial."""
        sides = {prompt.bullet_ids for prompt in failed}
        inputs = {prompt.input for prompt in failed}
        same_input = [prompt for prompt in self.answered if prompt.input in inputs]
        same_side = [prompt for prompt in self.answered if prompt.bullet_ids in sides]
        same_both = [prompt for prompt in same_side if prompt.input in inputs]
        for matches in (same_both, same_input):
            if len({prompt.input for prompt in matches}) >= max(FEWEST_MATCHES, len(inputs) / 2):
                return matches
        return same_side or list(self.answered)

    def unexplained(self, failed: Collection[Prompt]) -> list[Prompt]:
        """Return those whose input has never failed, under bullets that have had no answer."""
        sides = {prompt.bullet_ids for prompt in self.answered}
        return [
            prompt
            for prompt in failed
            if prompt.input not in self.failed_inputs and prompt.bullet_ids not in sides
        ]


class RetriedBatch:
    """Gets every request a reply that may be scored, or raises ModelUnavailable."""

    def __init__(
        self, model: Model, requests: Mapping[str, Request], history: CallHistory, sender: Sender
    ) -> None:
        self._model, self._requests, self._history, self._sender = model, requests, history, sender
        self._due = dict.fromkeys(requests)  # still to be asked in this pass
        self._held: dict[str, list[Call]] = {}  # the failed tries of each unsettled request
        self._probes: list[Call] = []  # paid for, and not yet put down to a stored call
        self._failures = self._streak = 0
        self._is_flaky = False
        self._cause = ""

    def run(self) -> None:
        self._ask_due()
        if self._held:
            self._retry()
            self._refuse_blank_side()
            self._refuse_many_rejected()
            self._keep([tries.pop() for tries in self._held.values()])

    @property
    def _failed(self) -> list[Prompt]:
        return [self._requests[key][0] for key in self._held]

    def _ask_due(self) -> None:
        """Ask for all that is due. Each burst that a probe clears doubles the next one's length."""
        burst, self._streak = BURST, 0
        while self._due:
            self._ask(list(self._due), burst)
            if self._due:
                self._await_recovery()
                burst, self._streak = burst * 2, 0

    def _ask(self, keys: Sequence[str], burst: int | None = None) -> None:
        requests = {key: self._requests[key] for key in keys}
        requests |= {key: _repeat(requests[key][0]) for key in keys if key in self._held}
        self._sender.send(
            requests, self._receive, lambda: burst is not None and self._streak >= burst
        )

    def _receive(self, calls: Sequence[Call]) -> None:
        answered = []
        for call in calls:
            self._due.pop(call.key, None)
            if call.reply.transient:
                self._held.setdefault(call.key, []).append(call)
                self._note_failure(call)
            else:
                self._is_flaky |= call.key in self._held
                self._streak = 0
                answered.append(call)
        self._keep(answered)

    def _note_failure(self, call: Call) -> None:
        self._cause = call.reply.transient
        self._failures += 1
        self._streak += 1

    def _retry(self) -> None:
        """Ask for the held replies again, until they have come or enough retries have failed."""
        is_known = all(prompt.input in self._history.failed_inputs for prompt in self._failed)
        retries = RETRIES_IF_KNOWN if is_known else RETRIES
        failed_retries, is_up = 0, False
        for number in range(MOST_PASSES):
            # Most blanks pass by themselves, so the first retry of a new one needs no probe.
            if not is_up and (number or is_known):
                self._await_recovery()
            backoff = min(FIRST_BACKOFF * 2**number, LONGEST_BACKOFF)
            self._sender.wait(0 if is_known and not self._is_flaky else backoff, self._cause)
            self._due = dict.fromkeys(self._held)
            held_before = len(self._held)
            self._ask_due()
            if not self._held:
                return
            is_up = self._probe()
            failed_retries += is_up
            has_settled = is_up and len(self._held) == held_before
            if has_settled and failed_retries >= (RETRIES_IF_FLAKY if self._is_flaky else retries):
                return
        if not is_up or failed_retries < RETRIES_IF_FLAKY:
            raise self._outage("and it kept coming back")

    def _await_recovery(self) -> None:
        for seconds in PROBE_WAITS:
            self._sender.wait(seconds, self._cause)
            if self._probe():
                self._sender.recovered()
                return
        if self._history.answered:
            raise self._outage("even for a call that had succeeded before")
        raise self._outage("and no call has succeeded")

    def _probe(self) -> bool:
        """Whether the model is up. If it has answered nothing yet, other examples must show it."""
        if not self._held:
            return True
        if not (prompts := self._history.probes_for(self._failed)):
            keys = [key for key in self._due if key not in self._held] or list(self._held)
            sample = keys[:: max(len(keys) // BURST, 1)][:BURST]
            self._ask(sample)
            return any(key not in self._held for key in sample)
        probe = _repeat(random.choice(prompts))
        self._sender.send({"probe": probe}, self._probes.extend, lambda: False)
        if self._probes[-1].reply.transient:
            self._note_failure(self._probes[-1])
            self._is_flaky = True
            return False
        return True

    def _refuse_blank_side(self) -> None:
        """Raise ModelUnavailable if one playbook got only blanks, since it was not measured."""
        blanks = [
            tries[-1].prompt
            for tries in self._held.values()
            if tries[-1].reply.fault is Fault.BLANK
        ]
        if len({prompt.input for prompt in self._history.unexplained(blanks)}) >= BURST:
            raise self._outage("for every example under one playbook")

    def _refuse_many_rejected(self) -> None:
        last = [tries[-1] for tries in self._held.values()]
        rejected = {call.prompt.input for call in last if call.reply.fault is Fault.REJECTED}
        rejected -= self._history.failed_inputs
        seen = rejected | {prompt.input for prompt in self._history.answered}
        if len(rejected) > max(FEW_REJECTED, REJECTED_SHARE * len(seen)):
            raise ModelUnavailable(
                f"{self._cause} That happened for {len(rejected):,} of {len(seen):,} inputs, which "
                "is too many to set aside. None of those calls was scored."
            )

    def _keep(self, calls: Sequence[Call]) -> None:
        for call in calls:
            self._history.note(call.prompt, call.reply)
        self._sender.keep([self._with_earlier_tries(call) for call in calls])

    def _with_earlier_tries(self, call: Call) -> Call:
        """Return the call with a note of its failed tries, and what they and any probes cost."""
        if not (tries := self._held.pop(call.key, None)):
            return call
        reply = call.reply.plus_usage(*(one.reply for one in (*tries, *self._probes)))
        self._probes.clear()
        note = f"It took {len(tries) + 1} tries. {tries[-1].reply.transient}"
        if call.reply.transient:
            note = f"It failed in each of {len(tries) + 1} tries, while another call succeeded."
        return replace(call, reply=replace(reply, note=f"{note} {reply.note}".strip()))

    def _outage(self, sign: str) -> ModelUnavailable:
        return ModelUnavailable(
            f"{self._cause} That happened {counted(self._failures, 'time')}, {sign}. It is taken "
            f"for an outage, and none of those calls was scored. {self._model.outage_advice}"
        )


def _repeat(prompt: Prompt) -> Request:
    return prompt, random.choice(_REPEAT_RUNS)
