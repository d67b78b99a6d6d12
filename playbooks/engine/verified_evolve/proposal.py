"""The ops that a job has drafted so far, as changes to the real playbook."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from playbooks.domain.bullets import Content
from playbooks.domain.evidence import Evidence
from playbooks.domain.jobs import Outcome, Trial
from playbooks.domain.ops import Op, OpType
from playbooks.engine.draft import Draft, Proposed
from playbooks.engine.learner import trial_of


@dataclass(frozen=True)
class Candidate:
    """An op whose quotes are real and whose words pass the quality gates."""

    number: int
    op: Op
    weakness: str
    quotes: tuple[str, ...]
    quoted: tuple[int, ...]  # the places of the examples that it quotes
    revises: tuple[int, ...] = ()  # the numbers of the candidates whose place it took

    def trial(self, outcome: Outcome, reason: str, evidence: Evidence) -> Trial:
        evidence = evidence.model_copy(update={"quotes": self.quotes})
        return trial_of(self.number, Proposed(self.op, self.weakness), outcome, reason, evidence)


@dataclass(frozen=True)
class DraftProposal:
    """The candidates so far, applied to the playbook. Immutable. No two share a bullet."""

    start: Draft
    draft: Draft
    candidates: tuple[Candidate, ...] = ()

    @classmethod
    def of(cls, start: Draft, candidates: Iterable[Candidate] = ()) -> "DraftProposal":
        held = tuple(candidates)
        return cls(start, start.after_ops(candidate.op for candidate in held), held)

    @property
    def content(self) -> Content:
        return self.draft.content

    def only(self, numbers: Collection[int]) -> "DraftProposal":
        return self.of(self.start, (one for one in self.candidates if one.number in numbers))

    def without(self, number: int) -> "DraftProposal":
        return self.of(self.start, (one for one in self.candidates if one.number != number))

    def after(self, new: Candidate) -> "DraftProposal":
        """Return it with one more op. An op on a drafted bullet revises the op behind that."""
        key = new.op.seen[0].id if new.op.seen else None
        if key and key not in self.draft.bullets:  # the op that wrote it was rolled back
            return self
        if not key or key not in self.draft.last_change:
            if key:
                new = replace(new, op=replace(new.op, seen=(self.draft.bullets[key],)))
            return DraftProposal(
                self.start, self.draft.after_ops([new.op]), (*self.candidates, new)
            )
        old = next(one for one in self.candidates if one.op is self.draft.last_change[key].op)
        op = replace(old.op, content=new.op.content, section=new.op.section or old.op.section)
        if new.op.type is OpType.REMOVE:
            if old.op.type is OpType.ADD:
                return self.without(old.number)
            op = replace(new.op, seen=old.op.seen)
        elif op.seen and op.content == op.seen[0].content:  # back to the real bullet's words
            return self.without(old.number)
        revised = replace(new, op=op, revises=(*old.revises, old.number))
        return self.of(self.start, (revised if one is old else one for one in self.candidates))
