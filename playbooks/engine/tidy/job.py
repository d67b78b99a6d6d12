"""Tidy on a dataset: measure each bullet, remove the harmful and the useless, merge twins."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from playbooks.domain.bullets import Bullet
from playbooks.domain.effects import BulletEffect, EffectFinding
from playbooks.domain.examples import Example, Split
from playbooks.domain.jobs import JobOutput, JobResult, Stop
from playbooks.domain.text import counted
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.comparison import Moves
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.measuring import Measurer
from playbooks.engine.results import change, of_split, scores, total
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.tidy.ablation_study import AblationStudy
from playbooks.engine.tidy.candidates import (
    TidyInput,
    best_voted_first,
    merge_of,
    removal,
    twin_groups,
)
from playbooks.engine.tidy.coverage import Coverage
from playbooks.engine.tidy.ending import summary
from playbooks.engine.tidy.shrinking import EnoughOps, Shrinking
from playbooks.engine.tidy.twins import TwinCheck

GROUP = 40  # ops that share one check
UNEXERCISED = "These examples do not exercise it, so their check says nothing of its worth."


class Tidy:
    def __init__(
        self,
        tidy_input: TidyInput,
        examples: Sequence[Example],
        rollouts: Rollouts,
        twins: TwinCheck,
    ) -> None:
        self._input, self._rollouts, self._twins = tidy_input, rollouts, twins
        self._budget, self._progress = rollouts.budget, rollouts.progress
        self._measurer = Measurer(rollouts, examples)
        self._open = {bullet.id: bullet for bullet in tidy_input.open_bullets}
        self.effects: dict[str, BulletEffect] = {}

    def run(self) -> JobOutput:
        start, rollouts = Draft.of(self._input.snapshot), self._rollouts
        self._progress.enter(0, 50)
        measurer, step = self._measurer, "Scoring the playbook as it is"
        gated = measurer.baseline(start.content, step)
        test = list(measurer.sampler.baseline(start.content, measurer.test, step).values())
        opening = JobResult(before=scores([*gated.values(), *test]))
        self._progress.observer.measured(opening)
        self._shrinking = shrinking = Shrinking(start, gated, measurer, self._input.options)

        self._budget.reserved_calls = rollouts.most_calls(len(test))
        stop = self._shrink(spent=rollouts.most_calls(len(gated) + 2 * len(test)))
        self._budget.reserved_calls = 0
        final, step = list(shrinking.results.values()), "Scoring the result"
        try:
            final += rollouts.rerun(shrinking.draft.content, test, step=step)
        except BudgetSpent:  # tokens and money are only foreseen, and can run out early
            stop = Stop.BUDGET
        self._progress.begin("Done")
        tested, tokens = of_split(final, Split.TEST), (start.tokens, shrinking.draft.tokens)
        after = scores(final)
        result = opening.model_copy(
            update={
                "after": after,
                "change": change(test, tested) if tested else None,
                "tokens": tokens,
                "best_score": after.validation.mean,
                "proposals_tried": len(shrinking.trials),
                "kept": len(shrinking.kept),
                "stop": stop,
                "summary": summary(list(shrinking.kept.values()), tokens, stop)
                + self._twins.remark,
                "alike": self._twins.listed,
            }
        )
        return JobOutput(result, shrinking.trials)

    def _shrink(self, spent: int) -> Stop:
        ablation, embedder = self._shrinking.ablation, self._rollouts.prompter.embedder
        self._progress.begin("Finding the examples that each bullet is about")
        call_limit = (self._budget.affordable_calls - spent) / 2
        answers = call_limit / self._rollouts.most_calls(1)
        self._coverage = Coverage(ablation.content.bullets, ablation.results, embedder, answers)
        self._study = AblationStudy(ablation, self._coverage, call_limit)
        with suppress(BudgetSpent):  # the other half is for acting on what it found
            self._study.run()
        self.effects = dict(self._study.effects)
        unmeasured = [
            key for key, one in self.effects.items() if one.finding is EffectFinding.UNMEASURED
        ]
        for key in unmeasured:
            self._open.pop(key, None)
        try:
            self._remove_harmful()
            units = self._units()
            is_whole = self._remove_useless(units)
            self._merge(units)
        except BudgetSpent:
            return Stop.BUDGET
        except EnoughOps:
            return Stop.MAX_PROPOSALS
        return Stop.FINISHED if is_whole and not unmeasured else Stop.BUDGET

    def _remove_harmful(self) -> None:
        """Remove the harmful bullets, worst first. Each is tested again, after those before it."""
        suspects = [
            b for b in self._open.values() if self.effects[b.id].finding is EffectFinding.HARMFUL
        ]
        suspects.sort(key=lambda bullet: -self._study.moves[bullet.id].net)
        for number, bullet in enumerate(suspects):
            self._progress.enter(2 * len(suspects) + number, 4 * len(suspects))
            if not self._remove_if_harmful([bullet]):
                self.effects[bullet.id] = BulletEffect(finding=EffectFinding.NO_EFFECT)

    def _remove_if_harmful(self, bullets: Sequence[Bullet]) -> bool:
        """Gate the removal of a bullet or a set of twins if it does harm, and say if it does."""
        if (moves := self._left_out(bullets)).net <= 0:
            return False
        what = _it(bullets)
        fixed = counted(len(moves.fixed), "nearby example")
        reason = f"Harmful: leaving {what} out fixes {fixed} and breaks {len(moves.broken)}."
        before, removals = self._shrinking.results, [removal(bullet, reason) for bullet in bullets]
        is_kept = self._shrinking.check_as_one(removals, self._places(bullets))
        effect = change([*self._shrinking.results.values()], [*before.values()])
        for bullet in bullets:
            del self._open[bullet.id]
            if is_kept and effect and effect.mean < 0:
                self.effects[bullet.id] = BulletEffect(finding=EffectFinding.HARMFUL, effect=effect)
        return True

    def _units(self) -> list[list[Bullet]]:
        """Group the open bullets so that twins are tested together, the one to keep first."""
        bullets = best_voted_first(list(self._open.values()))
        bullets.sort(key=lambda bullet: not self._is_helpful(bullet))
        prompter = self._rollouts.prompter
        groups = [
            [first, *(bullet for bullet in rest if not self._is_helpful(bullet))]
            for first, *rest in twin_groups(bullets, prompter.embedder, prompter.answers.labels)
        ]
        grouped = {bullet.id for group in groups for bullet in group}
        return [*([b] for key, b in self._open.items() if key not in grouped), *groups]

    def _remove_useless(self, units: Sequence[list[Bullet]]) -> bool:
        """Remove the useless, keeping calls for two checks. False if the budget cut it short."""
        batch, is_whole = list[Proposed](), False
        kept_back = self._rollouts.most_calls(2 * len(self._measurer.gated))
        self._budget.reserved_calls += kept_back
        with suppress(BudgetSpent):
            self._screen(units, batch)
            is_whole = True
        self._budget.reserved_calls -= kept_back
        self._remove(batch)
        return is_whole

    def _screen(self, units: Sequence[list[Bullet]], batch: list[Proposed]) -> None:
        """Test each unit on top of the removals before it, and add the useless to `batch`."""
        vote_reasons = self._input.vote_reasons()
        for number, unit in enumerate(sorted(units, key=lambda unit: self._removal_order(unit[0]))):
            self._progress.enter(3 * len(units) + number, 4 * len(units))
            reason = ""
            if not any(map(self._is_exercised, unit)):
                if self._input.options.remove_unexercised or all(
                    b.id in vote_reasons for b in unit
                ):
                    reason = "No example is about it."
            elif (moves := self._left_out(unit, batch)).net > 0:
                self._remove(batch)
                self._remove_if_harmful(unit)
            elif not moves.broken and not _are_upvoted_twins(unit):
                nearest = counted(len(self._places(unit)), "example")
                reason = f"Useless: leaving {_it(unit)} out loses none of the {nearest} closest."
            if reason:
                for bullet in unit:
                    why = f"{vote_reasons.get(bullet.id, '')} {reason}".strip()
                    batch.append(removal(bullet, why, self._caution([bullet])))
            if len(batch) >= GROUP:
                self._remove(batch)

    def _remove(self, batch: list[Proposed]) -> None:
        """Check these removals, and empty the list."""
        live = self._shrinking.draft.bullets  # a budget may have cut their last check short
        self._shrinking.check_group([one for one in batch if one.op.seen[0].id in live])
        for bullet in (one.op.seen[0] for one in batch):
            # It may have helped only against a harmful bullet that has gone since.
            if self._is_helpful(bullet) and bullet.id not in self._shrinking.draft.bullets:
                self.effects[bullet.id] = BulletEffect(finding=EffectFinding.NO_EFFECT)
        for bullet_id in self._open.keys() - self._shrinking.draft.bullets.keys():
            del self._open[bullet_id]
        batch.clear()

    def _merge(self, units: Sequence[list[Bullet]]) -> None:
        """Test each group of duplicates for harm again, then merge the rest.

        Without a teacher the check alone decides, but only where examples exercise every twin.
        """
        groups, to_confirm = [], []
        for unit in units:
            twins = [bullet for bullet in unit if bullet.id in self._open]
            if len(twins) > 1 and not self._remove_if_harmful(twins):
                if self._twins.has_teacher or not all(map(self._is_exercised, twins)):
                    to_confirm.append(twins)
                else:
                    groups.append(twins)
        merges = [
            merge_of(twins, self._caution(twins))
            for twins in (*groups, *self._twins.confirmed(to_confirm))
        ]
        for start in range(0, len(merges), GROUP):
            self._shrinking.check_group(merges[start : start + GROUP])

    def _removal_order(self, bullet: Bullet) -> tuple[bool, Fraction]:
        """Return a sort key: whether it helped, and what it alone does for the failures near it.

        A sound bullet that others overrule seems useless until they have gone, so it goes last.
        """
        if self._is_helpful(bullet) or not self._is_exercised(bullet):
            return self._is_helpful(bullet), Fraction()
        ablation = self._shrinking.ablation
        failing = self._coverage.sample(bullet, ablation.results).failing
        alone = replace(ablation.content, sections=(bullet.section,), bullets=(bullet,))
        after = ablation.run(alone, failing, f"Trying bullet {bullet.id} alone")
        return False, total(result.mean for result in after.values())

    def _is_helpful(self, bullet: Bullet) -> bool:
        return self.effects[bullet.id].finding is EffectFinding.HELPFUL

    def _is_exercised(self, bullet: Bullet) -> bool:
        return self.effects[bullet.id].finding is not EffectFinding.UNEXERCISED

    def _caution(self, bullets: Sequence[Bullet]) -> str:
        return "" if all(map(self._is_exercised, bullets)) else UNEXERCISED

    def _places(self, bullets: Sequence[Bullet]) -> list[int]:
        """The first one's sample as things stand, and every example that one of them has moved."""
        now = self._coverage.sample(bullets[0], self._shrinking.results).places
        moves = [self._study.moves.get(bullet.id, Moves({})) for bullet in bullets]
        return list(dict.fromkeys((*now, *(place for one in moves for place in one.by_place))))

    def _left_out(self, bullets: Sequence[Bullet], unchecked: Sequence[Proposed] = ()) -> Moves:
        """What leaving them out moves, beyond what the unchecked removals move by themselves."""
        ablation, step = self._shrinking.ablation, f"Weighing bullet {bullets[0].id}"
        base = ablation.content.without(proposed.op.seen[0] for proposed in unchecked)
        moves = ablation.moves(base.without(bullets), self._places(bullets), step).by_place
        theirs = ablation.moves(base, list(moves), step).by_place
        return Moves({place: by for place, by in moves.items() if theirs.get(place) != by})


def _it(unit: Sequence[Bullet]) -> str:
    return "it" if len(unit) == 1 else f"it and {counted(len(unit) - 1, 'twin')}"


def _are_upvoted_twins(unit: Sequence[Bullet]) -> bool:
    """Whether these are twins that were voted up, which are merged and not dropped."""
    return len(unit) > 1 and sum(bullet.helpful - bullet.harmful for bullet in unit) > 0
