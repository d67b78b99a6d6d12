"""Running examples through the student, never paying twice for the same prompt."""

import hashlib
import itertools
import json
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import lru_cache

from playbooks.domain.bullets import Content
from playbooks.domain.examples import Example
from playbooks.engine.contracts import Prompt, Reply, RolloutStore, Student
from playbooks.engine.meter import Meter
from playbooks.engine.metrics import Metric
from playbooks.engine.results import Result
from playbooks.engine.serving import Prompter

CHECKPOINT_SECONDS = 0.4


def rollout_key(student: str, prompt: Prompt, run: int) -> str:
    parts = json.dumps([student, _digest(prompt.system), prompt.input, run])
    return hashlib.sha256(parts.encode()).hexdigest()


@lru_cache(maxsize=64)
def _digest(system: str) -> str:
    """Thousands of examples share one long system message, which is hashed once."""
    return hashlib.sha256(system.encode()).hexdigest()


@dataclass(frozen=True)
class Rollouts:
    student: Student
    prompter: Prompter
    metric: Metric
    store: RolloutStore
    meter: Meter
    runs: int = 1
    concurrency: int = 1

    def run(self, content: Content, examples: Sequence[Example], *, step: str) -> list[Result]:
        """Score the examples under this content, in their order whatever the replies' order."""
        self.meter.report(step, 0, len(examples))
        prompt_for = self.prompter.for_content(content)
        wanted: dict[str, tuple[Prompt, int]] = {}
        keys_by_example = []
        for example in examples:
            prompt = prompt_for(example.input_text)
            keys = [rollout_key(self.student.identity, prompt, run) for run in range(self.runs)]
            wanted.update({key: (prompt, run) for run, key in enumerate(keys)})
            keys_by_example.append(keys)

        outputs = dict(self.store.load(wanted))
        missing = {key: call for key, call in wanted.items() if key not in outputs}
        self.meter.ensure(len(missing))
        self.meter.reused += len(examples) * self.runs - len(missing)

        def checkpoint(replies: Mapping[str, Reply]) -> None:
            self.store.save(replies)
            self.meter.student_calls += len(replies)
            outputs.update({key: reply.output for key, reply in replies.items()})
            self.meter.report(step, len(examples) * len(outputs) // len(wanted), len(examples))

        if missing:
            self._call_student(missing, checkpoint)
        return [
            self._scored(example, tuple(outputs[key] for key in keys))
            for example, keys in zip(examples, keys_by_example, strict=True)
        ]

    def _scored(self, example: Example, outputs: tuple[str, ...]) -> Result:
        return Result(example, outputs, tuple(self.metric(o, example.expected) for o in outputs))

    def _call_student(
        self,
        calls: Mapping[str, tuple[Prompt, int]],
        checkpoint: Callable[[Mapping[str, Reply]], None],
    ) -> None:
        """Only the model is called from the pool: storing stays on this thread's connection."""
        waiting = iter(calls.items())
        in_flight: dict[Future[Reply], str] = {}
        unsaved: dict[str, Reply] = {}
        saved_at = time.monotonic()
        pool = ThreadPoolExecutor(self.concurrency, thread_name_prefix="student")
        try:
            while True:
                for key, call in itertools.islice(waiting, self.concurrency - len(in_flight)):
                    in_flight[pool.submit(self.student.answer, *call)] = key
                done, _ = wait(in_flight, CHECKPOINT_SECONDS, FIRST_COMPLETED)
                errors = [error for future in done if (error := future.exception())]
                unsaved |= {in_flight.pop(f): f.result() for f in done if not f.exception()}
                if errors or not done or time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                    checkpoint(unsaved)  # even on the way out: these were paid for
                    unsaved, saved_at = {}, time.monotonic()
                    if errors:
                        raise errors[0]
                    if not done and not in_flight:
                        return
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
