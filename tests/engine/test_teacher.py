"""What a teacher is asked for, and what becomes of one that cannot give it."""

import pytest

from playbooks.domain.bullets import Bullet, Content
from playbooks.engine.evolve import Evolve
from tests.support.engine import Memory, Run, examples_of, lesson_of

CONFUSIONS = examples_of(train=[(f"box {n}", f"team{n}") for n in range(12)])


@pytest.mark.parametrize(
    ("proposals", "stop", "tried", "said"),
    [
        (4, "max_proposals", 4, "no usable lesson in 4 of 4 turns"),
        (12, "teacher", 5, "no usable reply 5 times running"),
    ],
)
def test_verified_evolve_names_a_teacher_that_makes_up_its_quotes(proposals, stop, tried, said):
    lesson = lesson_of("Send every box to freight.", "...")
    run = Run(CONFUSIONS, teacher=lambda data: lesson, max_proposals=proposals)
    assert (run.result.stop, run.result.proposals_tried) == (stop, tried)
    assert said in run.result.summary
    assert "The quote “...” is not in the failing runs." in run.result.summary


def test_a_teacher_whose_bullets_fail_a_gate_has_still_answered_in_form():
    def teacher(data):
        return lesson_of("Be careful with boxes.", data["failures"][0]["input"])

    run = Run(CONFUSIONS, teacher=teacher, max_proposals=6, proposals_per_round=1)
    assert run.result.summary == "Kept none of 6 proposals."


class Formats(Memory):
    def __init__(self):
        super().__init__()
        self.schemas = []

    def save(self, calls):
        self.schemas += [
            str(call.prompt.reply_format.schema) for call in calls if call.prompt.reply_format
        ]


@pytest.mark.parametrize("has_bullets", [False, True])
def test_no_id_is_asked_for_while_there_is_no_bullet(has_bullets):
    bullets = (Bullet("t-1", "tone", "Answer in one word."),) * has_bullets
    memory, content = Formats(), Content("", ("tone",), bullets)
    examples = examples_of(train=[("wet box", "freight")])
    Run(examples, engine=Evolve, content=content, memory=memory, max_reflector_rounds=1)
    reflection, curation = memory.schemas
    assert ("bullet_tags" in reflection, "bullet_ids" in curation) == (has_bullets, has_bullets)
