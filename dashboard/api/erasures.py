from typing import Any

from ninja import Field, Router, Schema

from dashboard.api.common import ADMINISTER, ApiRequest
from playbooks.domain.erasing import Eraser, Excerpt
from playbooks.maintenance.erasing import text_erase
from playbooks.maintenance.occurrences import occurrences

router = Router(tags=["audit"])


class ErasureIn(Schema):
    text: str
    whole_words: bool = True
    preview: bool = False
    reason: str = Field("", max_length=2000)


class PlaceOut(Schema):
    name: str
    count: int
    excerpts: list[Excerpt] = Field(description="Only in a preview.")


class ErasureOut(Schema):
    erased: bool
    count: int
    places: list[PlaceOut]
    files: list[str] = Field(description="Waiting uploads and imports, which are deleted whole.")
    kept: list[PlaceOut] = Field(description="Names and ids that hold the text, and stay.")
    within_words: list[PlaceOut] = Field(description="Longer words that hold it, and stay.")


@router.post("/erasures", auth=ADMINISTER, response=ErasureOut)
def erase_text(request: ApiRequest, body: ErasureIn) -> dict[str, Any]:
    """Erase a text from all that the team stores. With `preview`, only say where it is."""
    eraser = Eraser(body.text, whole_words=body.whole_words)
    if body.preview:
        found = occurrences(request.auth, eraser)
    else:
        found = text_erase(actor=request.auth, eraser=eraser, reason=body.reason)
    hidden: dict[str, Any] = {} if body.preview else {"excerpts": []}
    return {
        "erased": not body.preview,
        "count": found.count,
        "places": [vars(place) | hidden for place in found.places.values()],
        "files": found.files if body.preview else [eraser.text(name) for name in found.files],
        "kept": [vars(place) | hidden for place in found.kept.values()],
        "within_words": [vars(place) | hidden for place in found.within_words.values()],
    }
