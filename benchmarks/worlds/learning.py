"""How much of the hidden rules default options learn, beside one paste, one by one and gepa.

.venv/bin/python -m benchmarks.worlds.learning [--first-seed N] [--seeds N] [--gepa]

For --gepa, put the package on PYTHONPATH: pip install --target FOLDER gepa==0.1.4
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from statistics import fmean

from benchmarks.support.product import conclude
from benchmarks.worlds.against_gepa import gepa_score
from benchmarks.worlds.jobs import pasted_score, simulate, tune_process
from benchmarks.worlds.world import RULES_AT, Noise, Spec, TaskKind, World

MOST_PASSES = 8
WINDOWS = {300: 8_000, 2000: 12_000}  # characters: well under the train rows' own


def measure(spec: Spec, seed: int, *, peers: bool, gepa: bool) -> dict[str, float]:
    world = World(spec, seed)
    ours = simulate(world)
    found = {"none": world.true_score(""), "paste": pasted_score(world), "ours": ours.score}
    found["passes"] = ours.student_calls / spec.rows
    if peers:
        single = simulate(world, proposals_per_round=1)
        found |= {"single": single.score, "single passes": single.student_calls / spec.rows}
    if gepa and spec.rows >= 300:
        found["gepa"] = gepa_score(world, 2 * ours.student_calls, has_junk=True)
        found["clean gepa"] = gepa_score(world, 2 * ours.student_calls, has_junk=False)
    return found


def specs() -> list[tuple[str, Spec]]:
    plain = [Spec(*one) for one in itertools.product(TaskKind, RULES_AT, Noise)]
    harder = [spec for spec in plain if spec.noise is Noise.ANEW]
    return [
        *((f"noise {spec.noise}", spec) for spec in plain),
        *(("wrong labels", replace(spec, wrong_labels=0.05)) for spec in harder),
        *(("copied labels", replace(s, wrong_labels=0.05, copies_guesses=True)) for s in harder),
        *(
            ("small window", replace(s, window=WINDOWS[s.rows]))
            for s in harder
            if s.rows in WINDOWS
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--gepa", action="store_true")
    parser.add_argument("--alone", action="store_true", help="Leave out one by one.")
    parser.add_argument("--rows", type=int, nargs="+", default=list(RULES_AT))
    parser.add_argument("--world", default="", help="Only those whose name starts so.")
    parser.add_argument("--error-rate", type=float, default=Spec.error_rate, help="The student's.")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    targets = {}
    print(
        "task    rows world           none  paste   ours  of paste  passes (most)  one by one  gepa"
    )
    with ProcessPoolExecutor(initializer=tune_process) as pool:
        for name, spec in specs():
            if spec.rows not in arguments.rows or not name.startswith(arguments.world):
                continue
            is_plain = name.startswith("noise")
            peers = {"peers": is_plain and not arguments.alone, "gepa": is_plain and arguments.gepa}
            noisy = replace(spec, error_rate=arguments.error_rate)
            runs = list(pool.map(partial(measure, noisy, **peers), seeds))
            mean = {key: fmean(run[key] for run in runs) for key in runs[0]}
            share = (mean["ours"] - mean["none"]) / (mean["paste"] - mean["none"])
            most = max(run["passes"] for run in runs)
            line = f"{spec.task:6} {spec.rows:5} {name:13} {mean['none']:6.1%} {mean['paste']:6.1%}"
            line += f" {mean['ours']:6.1%} {share:9.1%} {mean['passes']:7.1f} ({most:4.1f})"
            if "single" in mean:
                line += f"  {mean['single']:6.1%} in {mean['single passes']:4.1f}"
            if "gepa" in mean:
                line += f"  {mean['gepa']:.1%} ({mean['clean gepa']:.1%} without junk)"
            print(line, flush=True)
            world = f"{spec.task}, {spec.rows} rows, {name}"
            least = 0.9 if spec.rows == 60 else 0.95
            targets[f"{world}: the paste's gain"] = share >= least if is_plain else share > 1
            if spec.rows >= 300:
                targets[f"{world}: {MOST_PASSES} passes"] = most <= MOST_PASSES
            if "gepa" in mean:
                targets[f"{world}: ahead of gepa at twice the calls"] = mean["gepa"] < mean["ours"]
    conclude(targets)


if __name__ == "__main__":
    main()
