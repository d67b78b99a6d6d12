"""Refusing by name a field that a route does not know, so that a misspelt one is never dropped.

A body whose schema has `extra="allow"` is let through: see `common.Report`.
"""

from collections.abc import Iterator
from types import UnionType
from typing import Any, Union, get_args, get_origin

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest
from ninja import NinjaAPI, Router
from ninja.params.models import BodyModel, FileModel, FormModel, ParamModel
from pydantic import BaseModel

from playbooks.domain.errors import DeskError, Invalid
from playbooks.domain.text import clip, make_storable

_NAMED = 10


class _NoFields(BaseModel):
    pass


def refuse_unknown_fields(router: Router) -> None:
    """Put the check on each of the router's routes that is not a GET."""
    for view in router.path_operations.values():
        for operation in view.operations:
            models: list[Any] = operation.models
            forms = [model for model in models if issubclass(model, FormModel | FileModel)]
            bodies = [model for model in models if issubclass(model, BodyModel)]
            body = next((f.annotation for m in bodies for f in m.model_fields.values()), _NoFields)
            form_fields = [name for model in forms for name in _form_names(model)]
            if operation.methods != ["GET"] and not _is_open(body):
                models.insert(0, _check(body, form_fields))


def _form_names(model: Any) -> list[str]:
    """Return the names that a form's schema or a file parameter takes."""
    # Ninja has no public way to list them.
    return list(getattr(model, "__ninja_flatten_map__", model.model_fields))


def _check(body: Any, form_fields: list[str]) -> type[ParamModel]:
    """Return the check as a parameter, which Ninja reads after the token and before the body."""

    class UnknownFieldCheck(ParamModel):
        @classmethod
        def get_request_data(cls, request: HttpRequest, api: NinjaAPI, path_params: Any) -> None:
            if form_fields:
                _refuse([n for n in (*request.POST, *request.FILES) if n not in form_fields])
                return
            try:
                sent = api.parser.parse_body(request)
            except (DeskError, RequestDataTooBig):
                return  # a route that needs a body refuses this one itself
            _refuse(list(_unknown(body, sent)))

    return UnknownFieldCheck


def _refuse(unknown: list[str]) -> None:
    if names := [clip(make_storable(name), 100) for name in unknown[:_NAMED]]:
        raise Invalid(" ".join(f"{name}: This route has no such field." for name in names))


def _is_open(kind: Any) -> bool:
    return bool(getattr(kind, "model_config", {}).get("extra") == "allow")


def _unknown(kind: Any, value: Any, place: str = "") -> Iterator[str]:
    """Yield the path of each key in a JSON value that its type has no field for."""
    if get_origin(kind) in (Union, UnionType):
        for member in get_args(kind):
            yield from _unknown(member, value, place)
    elif get_origin(kind) is list and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _unknown(get_args(kind)[0], item, f"{place}{index}.")
    elif hasattr(kind, "model_fields") and isinstance(value, dict) and not _is_open(kind):
        fields = {field.alias or name: field for name, field in kind.model_fields.items()}
        for name, item in value.items():
            if name in fields:
                yield from _unknown(fields[name].annotation, item, f"{place}{name}.")
            else:
                yield place + name
