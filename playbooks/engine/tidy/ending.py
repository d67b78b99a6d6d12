from collections import Counter
from collections.abc import Sequence

from playbooks.domain.jobs import Stop
from playbooks.domain.ops import OpType
from playbooks.domain.text import counted
from playbooks.engine.draft import Proposed

_WHY = {
    Stop.BUDGET: " The budget stopped it; once these are reviewed, another tidy may find more.",
    Stop.MAX_PROPOSALS: " That is as many changes as it may propose.",
}


def summary(proposal: Sequence[Proposed], tokens: tuple[int, int], stop: Stop) -> str:
    if not proposal and stop is Stop.BUDGET:
        return "The budget ran out before any change had passed its check."
    if not proposal:
        return "It found nothing to remove or merge."
    kinds = Counter(proposed.op.type for proposed in proposal)
    nouns = {OpType.REMOVE: "removal", OpType.MERGE: "merge"}
    ops = " and ".join(counted(kinds[kind], noun) for kind, noun in nouns.items() if kinds[kind])
    saved = 1 - tokens[1] / tokens[0]
    return f"Proposed {ops}, which would cut {saved:.0%} of the tokens.{_WHY.get(stop, '')}"
