from django.conf import settings
from django.db import transaction

from playbooks.domain.audit import Action
from playbooks.domain.errors import Invalid
from playbooks.domain.programs import BUILTIN
from playbooks.domain.ranking import Serving
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug, clean_name, clean_paragraph
from playbooks.engine.metrics import DEFAULT_METRIC, METRICS
from playbooks.models import Connection, DescriptionVersion, Playbook, Program, Revision
from playbooks.selectors import connections, playbooks
from playbooks.services.audit import audit_record
from playbooks.services.common import unless_taken
from playbooks.services.revisions import playbook_lock


@transaction.atomic
def playbook_create(*, actor: Actor, slug: str, name: str, description: str = "") -> Playbook:
    actor.require(Ability.EDIT)
    check_slug(slug)
    name, description = clean_name(name, field="name"), _prompt_text(description, "description")
    with unless_taken(f"playbook “{slug}”"):
        playbook = Playbook.objects.create(team_id=actor.team_id, slug=slug, name=name)
    Revision.objects.create(playbook=playbook, number=0, author=actor.name, summary="Created")
    DescriptionVersion.objects.create(playbook=playbook, text=description, valid_from=0)
    Program.objects.create(playbook=playbook)
    audit_record(
        actor,
        Action.PLAYBOOK_CREATED,
        f"playbook {slug}",
        after={"name": name, "description": description},
        playbook=playbook,
        revision=0,
    )
    return playbook


@transaction.atomic
def program_set(
    *,
    actor: Actor,
    playbook: Playbook,
    instruction: str,
    student: str,
    teacher: str | None = None,
    metric: str | None = None,
    serving: Serving | None = None,
) -> Program:
    """`student` and `teacher` are connection slugs. Without a teacher, the student teaches."""
    actor.require(Ability.EDIT, playbook.team_id)
    program = playbooks.program(playbook_lock(playbook))
    before = program.setup
    serving = serving or Serving()
    program.instruction = _prompt_text(instruction, "instruction")
    program.student = _connection(actor, student, "student")
    program.teacher = _connection(actor, teacher or student, "teacher")
    program.metric = metric or DEFAULT_METRIC
    if program.metric not in METRICS:
        known = ", ".join(METRICS)
        raise Invalid(f"There is no metric “{metric}”. Choose from: {known}.", field="metric")
    program.mode, program.k, program.max_tokens = serving.mode, serving.k, serving.max_tokens
    if program.setup != before:
        program.save()
        audit_record(
            actor,
            Action.PROGRAM_CHANGED,
            f"program of {playbook.slug}",
            before=before.described(),
            after=program.setup.described(),
            playbook=playbook,
        )
    return program


def _connection(actor: Actor, slug: str, field: str) -> Connection | None:
    known = {connection.slug: connection for connection in connections.connections(actor)}
    if slug != BUILTIN and slug not in known:
        names = ", ".join([BUILTIN, *known])
        raise Invalid(f"There is no connection “{slug}”. Choose from: {names}.", field=field)
    return known.get(slug)


def _prompt_text(text: str, field: str) -> str:
    text = clean_paragraph(text)
    if len(text) > (limit := settings.LIMITS.cell_chars):
        raise Invalid(
            f"The {field} has {len(text):,} characters; the limit is {limit:,}.", field=field
        )
    return text
