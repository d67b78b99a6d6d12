"""What the first start shows: a playbook, a dataset and a real job that is queued on them."""

from pathlib import Path

from django.conf import settings
from django.db import transaction

from playbooks.domain.bullets import Source
from playbooks.domain.programs import BUILTIN
from playbooks.domain.roles import Actor
from playbooks.formats import examples
from playbooks.formats.columns import Columns
from playbooks.models import Job
from playbooks.services.bullets import bullet_add
from playbooks.services.datasets import dataset_create
from playbooks.services.jobs import job_start
from playbooks.services.playbooks import playbook_create, program_set

TICKETS = Path(__file__).with_name("tickets.csv")
NOTE = (
    "Demo data: messages to an invented bike-share service. "
    "A language model wrote them, and they are model-labelled."
)
SEEDS = (
    ("routing", "Route by what the rider needs done next, not by the first topic they mention."),
    ("routing", "When a message raises two problems, choose the queue for the more urgent one."),
    ("format", "Reply with the name of one queue, with no greeting and no explanation."),
)


@transaction.atomic
def demo_install(actor: Actor) -> Job:
    playbook = playbook_create(
        actor=actor,
        slug="bike-support",
        name="Bike-share support (demo)",
        description="Lessons for routing riders' messages to a support queue.",
    )
    instruction = "Route the rider's message to the right support queue."
    program_set(actor=actor, playbook=playbook, instruction=instruction, student=BUILTIN)
    for section, content in SEEDS:
        bullet_add(
            actor=actor, playbook=playbook, section=section, content=content, source=Source.SEED
        )
    table = examples.read_table(TICKETS.read_bytes(), settings.LIMITS)
    draft = examples.draft(table, Columns(inputs=("message",), expected="queue"))
    dataset = dataset_create(actor=actor, slug="bike-tickets", draft=draft, note=NOTE)
    return job_start(actor=actor, playbook=playbook, dataset=dataset, options={"max_proposals": 8})
