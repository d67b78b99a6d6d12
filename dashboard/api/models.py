"""Connections, and the program that puts them to work."""

from typing import Any

from ninja import Field, Query, Router, Schema, Status

from dashboard.api.common import (
    ADMINISTER,
    EDIT,
    READ,
    SERVE,
    ApiRequest,
    Listing,
    NewSlug,
    Paging,
    Versioned,
)
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.examples import Example
from playbooks.domain.programs import ConnectionKind, Target
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.programs import selectors as program_selectors
from playbooks.programs.connections import (
    ConnectionDetails,
    connection_create,
    connection_delete,
    connection_rename,
    described,
)
from playbooks.programs.dry_runs import input_try
from playbooks.programs.programs import program_set

router = Router(tags=["models"])


class ConnectionFields(Schema):
    slug: str
    kind: ConnectionKind = ConnectionKind.CHAT
    base_url: str = Field(max_length=2000)
    model: str = ""
    auth_header: str = ConnectionDetails.auth_header
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1, le=10_000_000)
    timeout: float = Field(ConnectionDetails.timeout, ge=1, le=600)
    retry: bool = False
    concurrency: int = Field(ConnectionDetails.concurrency, ge=1, le=1000)
    prompt_price: float | None = Field(None, ge=0, le=1e9)
    completion_price: float | None = Field(None, ge=0, le=1e9)
    cached_price: float | None = Field(None, ge=0, le=1e9)


class ConnectionIn(ConnectionFields):
    api_key: str | None = None


class ConnectionOut(ConnectionFields):
    has_key: bool


class ServingFields(Schema):
    mode: ServingMode = ServingMode.FULL
    k: int | None = Field(None, ge=1, le=1000)
    max_tokens: int | None = Field(None, ge=1, le=10_000_000)


class ProgramFields(Schema):
    instruction: str
    student: str
    teacher: str | None = None
    metric: str | None = None
    metric_options: dict[str, Any] | None = None
    judge: str | None = None
    target: Target | None = None
    serving: ServingFields | None = None


class ProgramIn(ProgramFields, Versioned):
    pass


class TryIn(Schema):
    inputs: dict[str, str] = Field(min_length=1)
    expected: str = ""
    dataset: str | None = None
    revision: int | None = None


class DryRunOut(Schema):
    messages: list[dict[str, str]]
    bullet_ids: list[str]
    output: str
    score: float | None
    note: str


@router.get("/connections", auth=READ, response=Listing[ConnectionOut])
def list_connections(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(
        program_selectors.connections(request.auth), lambda rows: [*map(described, rows)]
    )


@router.post("/connections", auth=ADMINISTER, response={201: ConnectionOut})
def create_connection(request: ApiRequest, body: ConnectionIn) -> Status[dict[str, Any]]:
    details = ConnectionDetails(**body.model_dump(exclude={"slug", "kind"}))
    connection = connection_create(
        actor=request.auth, slug=body.slug, details=details, kind=body.kind
    )
    return Status(201, described(connection))


@router.patch("/connections/{slug}", auth=ADMINISTER, response=ConnectionOut)
def rename_connection(request: ApiRequest, slug: str, body: NewSlug) -> dict[str, Any]:
    connection = program_selectors.connection(request.auth, slug)
    return described(connection_rename(actor=request.auth, connection=connection, slug=body.slug))


@router.delete("/connections/{slug}", auth=ADMINISTER, response={204: None})
def delete_connection(request: ApiRequest, slug: str) -> Status[None]:
    connection_delete(
        actor=request.auth, connection=program_selectors.connection(request.auth, slug)
    )
    return Status(204, None)


@router.get("/playbooks/{slug}/program", auth=SERVE, response=ProgramFields)
def get_program(request: ApiRequest, slug: str) -> dict[str, Any]:
    return program_selectors.program(playbooks.playbook(request.auth, slug)).config.described()


@router.put("/playbooks/{slug}/program", auth=EDIT, response=ProgramFields)
def set_program(request: ApiRequest, slug: str, body: ProgramIn) -> dict[str, Any]:
    program = program_set(
        actor=request.auth,
        playbook=playbooks.playbook(request.auth, slug),
        serving=Serving(**body.serving.model_dump(exclude_none=True)) if body.serving else None,
        **body.model_dump(exclude={"serving"}),
    )
    return program.config.described()


@router.post("/playbooks/{slug}/try", auth=EDIT, response=DryRunOut)
def try_program(request: ApiRequest, slug: str, body: TryIn) -> dict[str, Any]:
    dry_run = input_try(
        actor=request.auth,
        playbook=playbooks.playbook(request.auth, slug),
        example=Example(0, body.inputs, body.expected),
        dataset=datasets.dataset(request.auth, body.dataset) if body.dataset else None,
        revision=body.revision,
    )
    return {
        "messages": [{"role": role, "content": text} for role, text in dry_run.prompt.messages],
        "bullet_ids": [bullet.id for bullet in dry_run.bullets],
        "output": dry_run.reply.output,
        "score": dry_run.answer and dry_run.answer.score,
        "note": dry_run.note,
    }
