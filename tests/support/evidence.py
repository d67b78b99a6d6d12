"""Evidence as a job would store it, for tests of what is done with it."""

from playbooks.domain.evidence import (
    Answer,
    Assumptions,
    Case,
    Evidence,
    ProposalEvidence,
    Score,
    Verdict,
)
from playbooks.domain.examples import Example
from playbooks.domain.ops import OpType
from playbooks.domain.statistics import paired_change, sign_test
from playbooks.programs import selectors as program_selectors
from playbooks.review.proposals import OpRequest, proposal_create
from playbooks.review.selectors import operations


def whole_evidence(*, right=60, fixed=55, broke=1, of=123, **fields) -> ProposalEvidence:
    measured = {
        "verdict": Verdict.VERIFIED,
        "fixed": fixed,
        "broke": broke,
        "p_value": sign_test(fixed, broke),
        "change": paired_change([1] * fixed + [-1] * broke + [0] * (of - fixed - broke)),
        "before": Score(points=right, count=of),
        "after": Score(points=right + fixed - broke, count=of),
    }
    return ProposalEvidence(**measured | fields)


def case(ticket, *, fixed=True, **fields) -> Case:
    right = (Answer(output="freight", score=1, failed=False),)
    wrong = (Answer(output="general", score=0, failed=True),)
    usual = {
        "line": 2,
        "split": "validation",
        "input": ticket,
        "expected": "freight",
        "before": wrong if fixed else right,
        "after": right if fixed else wrong,
        "shown_to_teacher": False,
        "key": Example(0, {"ticket": ticket}, "").input_key,
    }
    return Case(fixed=fixed, **usual | fields)


def measured_proposal(desk, texts, verdicts=None, *, whole=None, **fields):
    """An ADD for each text, each left out in turn. Returns the ops. `fields` are each one's."""
    playbook = desk.playbook
    requests = [OpRequest(OpType.ADD, "general", text) for text in texts]
    proposal = proposal_create(actor=desk.operator, playbook=playbook, ops=requests)
    config = program_selectors.program(playbook).config.scoring_digest
    assumed = Assumptions(revision=playbook.revision, setup=config, student="local")
    proposal.evidence_data = whole_evidence(assumed=assumed, **whole or {}).model_dump(mode="json")
    proposal.save()
    positions = range(1, len(texts) + 1)
    for position, verdict in zip(positions, verdicts or [Verdict.WEAK] * len(texts), strict=True):
        beside = tuple(other for other in positions if other != position)
        usual = {"fixed": 3, "shown_fixed": 9, "p_value": 0.125, "comparisons": len(texts)}
        evidence = Evidence(
            verdict=verdict,
            left_out=True,
            assumed=assumed.model_copy(update={"beside": beside}),
            **usual | fields,
        )
        proposal.operations.filter(position=position).update(
            verdict=verdict, evidence_data=evidence.model_dump(mode="json")
        )
    return list(operations.operations(desk.operator).filter(proposal=proposal))
