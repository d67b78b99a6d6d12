from typing import TypeVar

from django.db.models import Model, QuerySet

from playbooks.domain.errors import NotFound

M = TypeVar("M", bound=Model)


def one(rows: QuerySet[M], what: str) -> M:
    if (row := rows.first()) is None:
        raise NotFound(f"There is no {what}.")
    return row
