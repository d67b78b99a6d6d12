from django.db import transaction

from playbooks.domain.audit import Action
from playbooks.domain.errors import Invalid
from playbooks.domain.programs import BUILTIN
from playbooks.domain.ranking import Serving
from playbooks.domain.roles import Ability, Actor
from playbooks.engine.metrics import DEFAULT_METRIC, METRICS
from playbooks.models import Connection, Playbook, Program
from playbooks.selectors import connections, playbooks
from playbooks.services.audit import audit_record
from playbooks.services.quality import prompt_text
from playbooks.services.revisions import playbook_lock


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
    program.instruction = prompt_text(instruction, "instruction")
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
