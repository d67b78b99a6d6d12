"""The scores of JSON answers by field, as a table with a column for each playbook."""

from collections.abc import Mapping
from dataclasses import dataclass

from playbooks.domain.evidence import Score


@dataclass(frozen=True)
class FieldRow:
    name: str
    scores: list[Score]


@dataclass(frozen=True)
class FieldTable:
    examples: str  # which were scored, in words
    columns: list[str]
    rows: list[FieldRow]
    wholly_right: list[Score]


def field_table(examples: str, columns: Mapping[str, list[Score]]) -> FieldTable | None:
    """Add up each column's scores, which are of separate examples. None if they have no fields."""

    def of_field(name: str, scores: list[Score]) -> Score:
        found = [field for score in scores for field in score.fields if field.name == name]
        return Score(points=sum(f.points for f in found), count=sum(f.count for f in found))

    def wholly_right(scores: list[Score]) -> Score:
        known = [score for score in scores if score.wholly_right is not None]
        points = sum(score.wholly_right or 0 for score in known)
        return Score(points=points, count=sum(score.count for score in known))

    sides = list(columns.values())
    names = dict.fromkeys(field.name for side in sides for score in side for field in score.fields)
    if not names:
        return None
    rows = [FieldRow(name, [of_field(name, side) for side in sides]) for name in names]
    return FieldTable(examples, list(columns), rows, [wholly_right(side) for side in sides])
