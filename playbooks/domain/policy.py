"""Which changes wait for a reviewer, and which a rule accepts."""

from enum import StrEnum

from playbooks.domain.evidence import Verdict
from playbooks.domain.ops import Op, OpType


class Rule(StrEnum):
    NOTHING = "nothing"
    VERIFIED = "verified"
    VOTES = "votes"
    EVERYTHING = "everything"

    def accepts(self, op: Op, verdict: Verdict) -> bool:
        removes = op.type in (OpType.REMOVE, OpType.MERGE)
        if verdict is Verdict.REJECTED or (removes and any(seen.pinned for seen in op.seen)):
            return False
        return {
            Rule.NOTHING: False,
            Rule.VERIFIED: verdict is Verdict.VERIFIED,
            Rule.VOTES: op.type in (OpType.BOOST, OpType.DEMOTE),
            Rule.EVERYTHING: True,
        }[self]
