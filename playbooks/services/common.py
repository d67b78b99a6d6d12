from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, transaction

from playbooks.domain.errors import Conflict


@contextmanager
def unless_taken(what: str) -> Iterator[None]:
    """Let the unique constraint decide, since a check beforehand would lose a race."""
    try:
        with transaction.atomic():
            yield
    except IntegrityError as error:
        raise Conflict(f"There is already a {what}.") from error
