"""The examples that a reviewer had in view, which cannot then prove that reviewer's edit."""

from playbooks.domain.evidence import Evidence, ProposalEvidence
from playbooks.models import Example, Operation


def inputs_on_screen(op: Operation) -> set[str]:
    """The keys of the inputs in the cases that the op's screen and its proposal's list."""
    records = [evidence for evidence in (op.evidence, op.proposal.evidence) if evidence]
    return {key for evidence in records for key in _input_keys(evidence, op.proposal.job_id)}


def _input_keys(evidence: Evidence | ProposalEvidence, proposed_by: int | None) -> set[str]:
    """A case that was stored without its key is found by its line in the measured dataset."""
    keys = {case.key for case in evidence.cases if case.key}
    lines = {case.line for case in evidence.cases if not case.key}
    if lines and (job_id := evidence.assumed.job or proposed_by):
        rows = Example.objects.filter(dataset__jobs=job_id, line__in=lines)
        keys.update(row.as_value().input_key for row in rows.select_related("dataset"))
    return keys
