"""Which side of an experiment a unit is on. The server reckons it the same way."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from playbook_desk_client._values import plain

Unit = str | int | None  # a user or a conversation
LONGEST_UNIT = 200


class TrafficSplit(NamedTuple):
    id: int
    share: float
    baseline: int  # the label's own revision

    def takes(self, unit: str) -> bool:
        """Whether the unit gets the new revision."""
        digest = hashlib.sha256(f"{self.id}:{unit}".encode()).digest()
        return bool(unit) and int.from_bytes(digest[:4]) < self.share * 2**32


def experiment_in(served: Mapping[str, Any]) -> TrafficSplit | None:
    said = served.get("experiment")
    return TrafficSplit(said["id"], said["share"], said["baseline"]) if said else None


def unit_name(unit: Unit) -> str:
    """The unit as the server takes it. One that is too long goes by its digest."""
    name = "" if unit is None else plain(str(unit))
    return name if len(name) <= LONGEST_UNIT else hashlib.sha256(name.encode()).hexdigest()
