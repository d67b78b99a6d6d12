"""Many reports in one request. One that is refused keeps no other from being stored."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from ninja import Field, Schema
from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from dashboard.api.common import Report
from dashboard.errors import invalid_fields
from playbooks.domain.errors import Invalid

MOST_REPORTS = 1000

R = TypeVar("R", bound=Report)
T = TypeVar("T")


def _or_refusal(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError as error:
        return invalid_fields(error, "The report")


Reports = Annotated[list[Annotated[R, WrapValidator(_or_refusal)]], Field(max_length=MOST_REPORTS)]


class RefusalOut(Schema):
    code: str
    message: str


class RefusedOut(Schema):
    error: RefusalOut


def answer(
    body: Report,
    sent: Sequence[R | Invalid],
    check: Callable[[R], T],
    store: Callable[[list[T]], list[dict[str, Any]]],
) -> dict[str, Any]:
    """Store the reports that `check` lets through, and answer with an item for each one sent."""
    items: dict[int, dict[str, Any]] = {}
    sound: list[tuple[int, R, T]] = []
    for place, report in enumerate(sent):
        try:
            if isinstance(report, Invalid):
                raise report
            sound.append((place, report, check(report)))
        except Invalid as error:
            items[place] = {"error": {"code": error.code, "message": str(error)}}
    stored = store([checked for _, _, checked in sound])
    for (place, report, _), item in zip(sound, stored, strict=True):
        items[place] = item | {"ignored": report.ignored}
    return {"items": [items[place] for place in range(len(sent))], "ignored": body.ignored}
