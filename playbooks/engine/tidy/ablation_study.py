"""The effect of each bullet, from leaving it out of the playbook as it stands."""

from collections.abc import Sequence
from dataclasses import replace

from playbooks.domain.bullets import Bullet
from playbooks.domain.effects import BulletEffect, EffectFinding, is_voted_down
from playbooks.domain.text import counted
from playbooks.engine.attribution import answers_differ, attribute
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.comparison import Moves
from playbooks.engine.results import Result, change
from playbooks.engine.tidy.ablation import Ablation
from playbooks.engine.tidy.candidates import suspects_first
from playbooks.engine.tidy.coverage import Coverage

TRACED_AT_ONCE = 32  # examples
TRACINGS = 3


class AblationStudy:
    """Measures each bullet's effect. It stops at `call_limit`, to leave calls for the checks."""

    def __init__(self, ablation: Ablation, coverage: Coverage, call_limit: float) -> None:
        self._ablation, self._coverage, self._call_limit = ablation, coverage, call_limit
        self._content, self._progress = ablation.content, ablation.sampler.rollouts.progress
        bullets = self._content.bullets
        self.samples = {b.id: coverage.sample(b, ablation.results) for b in bullets}
        self.effects = dict.fromkeys(self.samples, BulletEffect(finding=EffectFinding.UNMEASURED))
        self.moves: dict[str, Moves] = {}  # by leaving each out

    def run(self) -> None:
        """Leave out each bullet, suspects first. Those that no example is about go together."""
        bullets = suspects_first(self._content.bullets)
        near = [b for b in bullets if self.samples[b.id].is_exercised or is_voted_down(b)]
        far = [b for b in bullets if not (self.samples[b.id].is_exercised or is_voted_down(b))]
        if not self._together(far):
            self.effects |= {
                bullet.id: BulletEffect(finding=EffectFinding.UNEXERCISED) for bullet in far
            }
            far = []
        for number, bullet in enumerate((*near, *far)):
            self._progress.enter(number, 2 * (len(near) + len(far)))
            self._probe(bullet)
        for _ in range(TRACINGS):
            far = [
                bullet
                for bullet in far
                if self.effects[bullet.id].finding is EffectFinding.UNEXERCISED
            ]
            if not self._trace(far):
                break

    def _together(self, group: Sequence[Bullet]) -> dict[int, Result]:
        """The examples that change without them: in score, or from one wrong answer to another.

        That is all that shows if a harmful bullet goes along with the sound one that it overrules.
        """
        if not group:
            return {}
        self._spend(len(self._coverage.pool))
        step = f"Leaving out {counted(len(group), 'bullet')} that no example seems to be about"
        without, before = self._content.without(group), self._ablation.results
        after = self._ablation.run(without, self._coverage.pool, step)
        moves = self._ablation.repeated(without, after)
        reworded = [p for p, now in after.items() if now.failed and answers_differ(before[p], now)]
        return {place: after[place] for place in (*moves.fixed, *reworded, *moves.broken)}

    def _trace(self, group: Sequence[Bullet]) -> bool:
        """Find the bullets that act on examples far from them, as "Reply in French" would."""
        traced = dict(list(self._together(group).items())[:TRACED_AT_ONCE])
        step = "Tracing a change to its bullet"
        pairs = {place: (self._ablation.results[place], now) for place, now in traced.items()}
        acting = attribute(
            self._ablation.sampler,
            lambda count: self._content.without(group[:count]),
            len(group),
            pairs,
            step=step,
        )
        for index, found in acting.items():
            key = group[index].id
            sample = self.samples[key]
            self.samples[key] = replace(sample, failing=(*sample.failing, *found))
            self._probe(group[index])
        return any(self.moves[group[index].id].by_place for index in acting)

    def _probe(self, bullet: Bullet) -> None:
        sample, without = self.samples[bullet.id], self._content.without([bullet])
        self._spend(len(sample.places))
        step = f"Leaving out bullet {bullet.id}"
        after = self._ablation.run(without, sample.places, step)
        moves = self.moves[bullet.id] = self._ablation.repeated(without, after)
        if not (moves.by_place or sample.is_exercised):
            self.effects[bullet.id] = BulletEffect(finding=EffectFinding.UNEXERCISED)
            return
        finding = EffectFinding.HARMFUL if moves.net > 0 else EffectFinding.HELPFUL
        effect = change(
            [after[place] for place in sample.nearest],
            [self._ablation.results[place] for place in sample.nearest],
        )
        self.effects[bullet.id] = BulletEffect(
            finding=finding if moves.net else EffectFinding.NO_EFFECT, effect=effect
        )

    def _spend(self, examples: int) -> None:
        """Charge the limit, or raise BudgetSpent. Cached calls count, so a replay stops alike."""
        self._call_limit -= self._ablation.sampler.rollouts.most_calls(examples)
        if self._call_limit < 0:
            raise BudgetSpent
