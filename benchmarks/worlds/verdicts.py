"""How often verified evolve is fooled, over many simulated jobs with a student that errs.

.venv/bin/python -m benchmarks.worlds.verdicts [--jobs N] [--first-seed N]
"""

import argparse
import json
import math
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from benchmarks.support.product import conclude
from benchmarks.worlds.jobs import simulate, tune_process
from benchmarks.worlds.teacher import ScriptedTeacher
from benchmarks.worlds.world import KNOWN_CUES, RULES_AT, Noise, Spec, TaskKind, World, rule
from playbooks.domain.evidence import Verdict
from playbooks.engine.contracts import Prompt, Reply

PLACES = 12


def spec_for(seed: int, rows: int, **more: object) -> Spec:
    """The jobs take turns through the three tasks and the two kinds of noise."""
    return Spec(list(TaskKind)[seed % 3], rows, list(Noise)[seed % 2], **more)  # type: ignore[arg-type]


def only_useless(rows: int, seed: int) -> Counter[str]:
    job = simulate(World(spec_for(seed, rows, teaches=False, useless=12, harmful=0), seed))
    output = job.output
    verdicts = [
        one.verdict for one in (output.evidence, *(t.evidence for t in output.trials)) if one
    ]
    return Counter(
        verified=Verdict.VERIFIED in verdicts, useless=len(job.teacher.useless), kept=len(job.kept)
    )


def mixed(rows: int, seed: int) -> Counter[str]:
    """Only the bullets that the job took up count as written, and not those of its folds."""
    job = simulate(World(spec_for(seed, rows), seed))
    counts: Counter[str] = Counter()
    tried = {trial.content for trial in job.output.trials}
    for name, planted in (("useless", job.teacher.useless), ("harmful", job.teacher.harmful)):
        counts[name], counts[f"{name} kept"] = len(planted & tried), len(planted & job.kept)
    return counts


def quarter(rows: int, seed: int) -> Counter[str]:
    job = simulate(World(spec_for(seed, rows, hidden_share=0.25, rules=4), seed))
    whole = job.output.evidence
    return Counter(verified=bool(whole and whole.verdict is Verdict.VERIFIED))


class OneTrueFix(ScriptedTeacher):
    """Writes twelve bullets, of which the one in a given place is true."""

    def __init__(self, place: int, world: World) -> None:
        super().__init__(world)
        cue = f"qcue{KNOWN_CUES}"
        self.fix = rule([cue], "queue", world.truth[cue])
        self._waiting = [f"Weigh each message against house standard {n}." for n in range(PLACES)]
        self._waiting[place - 1] = self.fix

    def answer(self, prompt: Prompt, run: int) -> Reply:
        data = json.loads(prompt.input)
        count = data.get("most_ops", 1)
        texts, self._waiting = self._waiting[:count], self._waiting[count:]
        quotes = [data["failures"][0]["input"]]
        return Reply(json.dumps({"ops": [{"content": text, "quotes": quotes} for text in texts]}))


def placed(rows: int, seed: int, **options: int) -> Counter[str]:
    """The fix is worth a few points: 40 examples in 2,000, and 4 in 60."""
    share = {60: 0.45, 300: 0.35, 2000: 0.2}[rows]
    world = World(
        Spec(TaskKind.LABELS, rows, list(Noise)[seed % 2], hidden_share=share, rules=40), seed
    )
    counts: Counter[str] = Counter()
    for place in (1, PLACES):
        job = simulate(world, partial(OneTrueFix, place), max_proposals=PLACES, **options)
        assert isinstance(job.teacher, OneTrueFix)
        counts[f"kept {place}"] = job.teacher.fix in job.kept
        counts[f"tried {place}"] = job.teacher.fix in {one.content for one in job.output.trials}
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--rows", type=int, nargs="+", default=list(RULES_AT))
    parser.add_argument("--placed", type=int, help="Fewer worlds for first against twelfth place.")
    arguments = parser.parse_args()
    jobs, targets = arguments.jobs, {}
    seeds = range(arguments.first_seed, arguments.first_seed + jobs)

    def over_seeds(
        job: Callable[[int, int], Counter[str]], rows: int, most: int | None = None
    ) -> Counter[str]:
        with ProcessPoolExecutor(initializer=tune_process) as pool:
            return sum(pool.map(partial(job, rows), seeds[:most], chunksize=10), Counter())

    def share(rows: int, what: str, part: int, whole: int) -> float:
        print(f"{rows:5} rows: {what}: {part:,} of {whole:,} ({part / whole:.2%})", flush=True)
        return part / whole

    for rows in arguments.rows:
        found = over_seeds(only_useless, rows)
        verified = share(rows, "only useless, jobs with anything verified", found["verified"], jobs)
        queued = share(rows, "only useless, bullets queued", found["kept"], found["useless"])
        found = over_seeds(mixed, rows)
        useless = share(
            rows, "among true ones, useless queued", found["useless kept"], found["useless"]
        )
        harmful = share(
            rows, "among true ones, harmful queued", found["harmful kept"], found["harmful"]
        )
        targets[f"{rows} rows: verified in at most 5% of useless jobs"] = verified <= 0.05
        targets[f"{rows} rows: at most 5% of useless queued"] = max(queued, useless) <= 0.05
        targets[f"{rows} rows: at most 1% of harmful queued"] = harmful <= 0.01
        if rows == 60:
            whole = share(
                rows, "25 points, whole verified", over_seeds(quarter, rows)["verified"], jobs
            )
            targets["60 rows: 25 points are verified 90% of the time"] = whole >= 0.9
        for way, options in (("in rounds", {}), ("one by one", {"proposals_per_round": 1})):
            found = over_seeds(partial(placed, **options), rows, arguments.placed)
            first, last = (
                share(
                    rows, f"{way}, a fix in place {n} kept", found[f"kept {n}"], found[f"tried {n}"]
                )
                for n in (1, PLACES)
            )
            error = math.sqrt((first * (1 - first) + last * (1 - last)) / found[f"tried {PLACES}"])
            targets[f"{rows} rows, {way}: twelfth is as good as first"] = first - last <= 2 * error
    conclude(targets)


if __name__ == "__main__":
    main()
