"""The labels that teachers doubted, and the decision on each."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema

from dashboard.api.common import EDIT, READ, ApiRequest, Listing, Paging
from playbooks.datasets.doubts import doubt_correct, doubt_keep
from playbooks.datasets.selectors import datasets, doubts
from playbooks.datasets.selectors.doubts import Doubt
from playbooks.domain.doubts import DoubtStatus

router = Router(tags=["datasets"])


class DoubtQuery(Paging):
    status: DoubtStatus = DoubtStatus.OPEN


class CorrectionIn(Schema):
    expected: str | None = Field(None, description="Without it, `suggested` is taken.")


class DoubtOut(Schema):
    id: int
    job: int
    example: int = Field(description="The example's id, in every version of the dataset.")
    line: int
    inputs: dict[str, str]
    expected: str = Field(description="The answer that was doubted.")
    reason: str
    suggested: str | None
    status: DoubtStatus
    corrected_to: str | None
    decided_by: str | None
    decided_at: datetime | None


@router.get("/datasets/{slug}/doubted-labels", auth=READ, response=Listing[DoubtOut])
def list_doubted_labels(request: ApiRequest, slug: str, query: Query[DoubtQuery]) -> dict[str, Any]:
    every = doubts.of_dataset(datasets.dataset(request.auth, slug))
    found = [doubt for doubt in every if doubt.status is query.status]
    page = found[query.offset : query.offset + query.limit]
    return {"items": [_shown(doubt) for doubt in page], "count": len(found)}


@router.post("/doubted-labels/{int:doubt_id}/correct", auth=EDIT, response=DoubtOut)
def correct_doubted_label(
    request: ApiRequest, doubt_id: int, body: CorrectionIn | None = None
) -> dict[str, Any]:
    """Correct the label. 409 if it has been decided, or its example edited or deleted."""
    doubt, expected = doubts.doubt(request.auth, doubt_id), body.expected if body else None
    return _shown(doubt_correct(actor=request.auth, doubt=doubt, expected=expected))


@router.post("/doubted-labels/{int:doubt_id}/keep", auth=EDIT, response=DoubtOut)
def keep_doubted_label(request: ApiRequest, doubt_id: int) -> dict[str, Any]:
    """Keep the label. 409 if it has been decided, or its example edited or deleted."""
    return _shown(doubt_keep(actor=request.auth, doubt=doubts.doubt(request.auth, doubt_id)))


def _shown(doubt: Doubt) -> dict[str, Any]:
    row, example, decided = doubt.row, doubt.example, doubt.decided
    return {
        "id": row.pk,
        "job": row.job_id,
        "example": row.example.position,
        "line": example.line,
        "inputs": example.inputs,
        "expected": example.expected,
        "reason": row.reason,
        "suggested": doubt.suggested or None,
        "status": doubt.status,
        "corrected_to": row.corrected_to or None,
        "decided_by": decided and decided.decided_by,
        "decided_at": decided and decided.decided_at,
    }
