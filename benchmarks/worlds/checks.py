"""How often a check fails a file that is as good as what is live, and one that is worse.

.venv/bin/python -m benchmarks.worlds.checks [--checks N] [--first-seed N]
"""

import argparse
import random
import zlib
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

from benchmarks.support.product import conclude
from benchmarks.worlds.jobs import rollouts_of, tune_process
from benchmarks.worlds.verdicts import spec_for
from benchmarks.worlds.world import ScriptedStudent, World, rule, rules_in, spoilt
from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.rendering import render
from playbooks.engine.regression import check_regression

ROWS = 300
LOSS, TOLERANCE = 0.10, 0.005


class OrderSensitive(ScriptedStudent):
    """Also gets 5% of the messages wrong for as long as the rules stand in one order."""

    def reply(self, instructions: str, message: str) -> str:
        said = super().reply(instructions, message)
        number = random.Random(zlib.crc32(f"{[*rules_in(instructions)]}{message}".encode()))
        if number.random() >= 0.05:
            return said
        return self._world.written(spoilt(self._world.read(said), number.getrandbits(32)))


def live_playbook(world: World) -> Content:
    """A bullet for each hidden rule."""
    fields = {field[0]: field for field in world.fields}
    hidden = [cue for cue, value in world.truth.items() if world.guess[cue] != value]
    bullets = [Bullet(c, "rules", rule([c], fields[c[0]], world.truth[c])) for c in hidden]
    return Content("", ("rules",), tuple(bullets))


def unchanged(world: World, live: Content) -> Content:
    return live


def reordered(world: World, live: Content) -> Content:
    bullets = random.Random(world.seed).sample(live.bullets, len(live.bullets))
    return replace(live, bullets=tuple(bullets))


def worse(world: World, live: Content) -> Content:
    """Without a choice of bullets that is worth 10 points on all possible messages."""
    chance, best = random.Random(world.seed), world.true_score(render(live))
    while True:
        file = live.without(chance.sample(live.bullets, chance.randint(1, len(live.bullets))))
        if abs(best - world.true_score(render(file)) - LOSS) <= TOLERANCE:
            return file


def simulate(
    edit: Callable[[World, Content], Content],
    student_of: type[ScriptedStudent],
    error_rate: float,
    seed: int,
) -> Counter[str]:
    world = World(spec_for(seed, ROWS, error_rate=error_rate), seed)
    student, live = student_of(world), live_playbook(world)
    result = check_regression(rollouts_of(world, student), world.examples, live, edit(world, live))
    return Counter(failed=not result.passed, calls=student.calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    count, targets = arguments.checks, {}
    seeds = range(arguments.first_seed, arguments.first_seed + count)
    students = {
        "errs 5%": (ScriptedStudent, 0.05),
        "errs 20%": (ScriptedStudent, 0.2),
        "errs 5%, and 5% by the order": (OrderSensitive, 0.05),
    }
    with ProcessPoolExecutor(initializer=tune_process) as pool:
        for name, (student_of, error_rate) in students.items():
            for edit in (unchanged, reordered, worse):
                checks = pool.map(partial(simulate, edit, student_of, error_rate), seeds)
                found = sum(checks, Counter[str]())
                share, passes = found["failed"] / count, found["calls"] / count / ROWS
                case = f"{name}, {edit.__name__}"
                print(f"{case}: {share:.1%} of {count:,} fail, in {passes:.2f} passes", flush=True)
                if edit is worse:
                    targets[f"{case}: at least 90% fail"] = share >= 0.9
                else:
                    targets[f"{case}: at most 5% fail"] = share <= 0.05
    conclude(targets)


if __name__ == "__main__":
    main()
