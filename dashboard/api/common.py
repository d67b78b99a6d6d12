"""What every route shares: tokens, bodies and lists."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja import Field, Schema
from ninja.parser import Parser
from ninja.renderers import JSONRenderer
from ninja.security import HttpBearer
from pydantic import BaseModel, ConfigDict

from dashboard.middleware import body_limits
from playbooks.accounts.selectors import token_for_secret
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import is_storable
from playbooks.formats.run_content import storable_json

M = TypeVar("M", bound=Model)
T = TypeVar("T")
# These quote what a tool or a model said. Nobody can correct that, so a refusal would lose it.
_REPORTS = {"report_score", "report_scores", "report_run", "report_runs"}


class ApiRequest(HttpRequest):
    auth: Actor


class Bearer(HttpBearer):
    """Admits a token whose role holds the ability, before the body is looked at."""

    def __init__(self, ability: Ability) -> None:
        super().__init__()
        self.ability = ability

    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        if (found := token_for_secret(token.strip())) is None:
            return None
        found.actor.require(self.ability)
        return found.actor


SERVE = Bearer(Ability.SERVE)
READ = Bearer(Ability.READ)
PROPOSE = Bearer(Ability.PROPOSE)
EDIT = Bearer(Ability.EDIT)
REVIEW = Bearer(Ability.REVIEW)
ADMINISTER = Bearer(Ability.ADMINISTER)


class BodyParser(Parser):
    def parse_body(self, request: HttpRequest) -> dict[str, Any]:
        if len(request.body) > body_limits(request.path, is_upload=False)[1]:
            raise RequestDataTooBig  # JSON that was let in as an upload
        try:
            body = json.loads(request.body)
            if request.resolver_match and request.resolver_match.url_name in _REPORTS:
                body = storable_json(body, settings.LIMITS.json_depth)
            _check(body, settings.LIMITS.json_depth)
        except RecursionError as error:
            raise TooLarge(f"The JSON nests deeper than {settings.LIMITS.json_depth}.") from error
        except ValueError as error:
            raise Invalid(f"The body is not valid JSON: {error}.") from error
        if not isinstance(body, dict):
            raise Invalid("The body must be a JSON object.")
        return body

    def parse_querydict(
        self, data: Any, list_fields: list[str], request: HttpRequest
    ) -> dict[str, Any]:
        fields = super().parse_querydict(data, list_fields, request)
        _check(fields, settings.LIMITS.json_depth)
        return fields


def _check(value: Any, depth_left: int, place: str = "The body") -> None:
    if isinstance(value, str) and not is_storable(value):
        raise Invalid(f"{place} holds NUL or half a character, which text cannot.")
    if isinstance(value, float) and not math.isfinite(value):
        raise Invalid(f"{place} holds {value}, which is no number in JSON.")
    if isinstance(value, dict | list):
        if not depth_left:
            raise RecursionError
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check(key, depth_left, "A field's name")
            _check(item, depth_left - 1, f"Field {key}" if isinstance(key, str) else place)


class Utf8Renderer(JSONRenderer):
    json_dumps_params = {"ensure_ascii": False}


class Report(BaseModel):
    """What an app reports. It is stored despite an unknown field, which the answer names."""

    model_config = ConfigDict(extra="allow")

    @property
    def ignored(self) -> list[str]:
        return list(self.model_extra or {})

    def given(self) -> dict[str, Any]:
        """The known fields that are not null."""
        values = {name: getattr(self, name) for name in type(self).model_fields}
        return {name: value for name, value in values.items() if value is not None}


class Versioned(Schema):
    version: str | None = Field(None, description="As it was read. 409 if it is another by now.")


class NewSlug(Schema):
    slug: str


class Paging(Schema):
    limit: int = Field(100, ge=0, le=1000)
    offset: int = Field(0, ge=0, le=2**31)

    def of(self, rows: QuerySet[M], show: Callable[[list[M]], Sequence[T]]) -> dict[str, Any]:
        """Return one page of the rows, and the count of all of them."""
        page = list(rows[self.offset : self.offset + self.limit])
        return {"items": show(page), "count": rows.count()}


class Listing(Schema, Generic[T]):
    items: list[T]
    count: int
