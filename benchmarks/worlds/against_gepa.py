"""The real `gepa` package on a world, with the same student and teacher."""

import re
from typing import Any

from benchmarks.worlds.jobs import INSTRUCTION
from benchmarks.worlds.teacher import ScriptedTeacher, lessons
from benchmarks.worlds.world import ScriptedStudent, World
from playbooks.domain.examples import Split

_SHOWN = re.compile(r"## Inputs\n(.*)\n\n## Generated Outputs\n(.*)\n\n## Feedback\nExpected: (.*)")


class _Silent:
    def log(self, message: str) -> None: ...


def gepa_score(world: World, calls: int, *, has_junk: bool) -> float:
    """The true score of the best prompt that it finds with so many student calls."""
    import gepa
    from gepa.adapters.default_adapter.default_adapter import EvaluationResult

    student, teacher = ScriptedStudent(world), ScriptedTeacher(world)

    def rows(split: Split) -> list[dict[str, Any]]:
        own = (example for example in world.examples if example.split is split)
        return [
            {"input": e.input_text, "answer": e.expected, "additional_context": {}} for e in own
        ]

    def evaluate(row: dict[str, Any], output: str) -> Any:
        given, expected = world.read(output), world.read(row["answer"])
        right = sum(given[field] == value for field, value in expected.items())
        return EvaluationResult(right / len(expected), f"Expected: {row['answer']}")

    def reflect(prompt: str) -> str:
        current = prompt.split("```")[1].strip()
        names = ("input", "output", "expected")
        shown = [dict(zip(names, found, strict=True)) for found in _SHOWN.findall(prompt)]
        found = lessons(world, shown, current)
        bullets = found.bullets + found.exceptions
        if has_junk:
            bullets = teacher.with_junk(bullets, teacher.junk(shown, shown))
        return "\n".join(["```", current, *(text for text, _ in bullets), "```"])

    result = gepa.optimize(
        {"system_prompt": INSTRUCTION},
        rows(Split.TRAIN),
        rows(Split.VALIDATION),
        task_lm=lambda messages: student.reply(messages[0]["content"], messages[1]["content"]),
        evaluator=evaluate,
        reflection_lm=reflect,
        max_metric_calls=calls,
        logger=_Silent(),
        seed=world.seed,
    )
    return world.true_score(result.best_candidate["system_prompt"])
