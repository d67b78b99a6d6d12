"""What the first start shows: a playbook with made-up traffic, a dataset, and a real job."""

import random
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from playbooks.content.playbooks import playbook_create
from playbooks.content.votes import ledger_write
from playbooks.datasets.datasets import dataset_create
from playbooks.demo.traffic import ORIGIN, traffic_install
from playbooks.domain.bullets import Source
from playbooks.domain.ops import CountChange
from playbooks.domain.programs import BUILTIN
from playbooks.domain.roles import Actor
from playbooks.formats import example_files
from playbooks.jobs.lifecycle import job_start
from playbooks.models import Job, Playbook, VoteKind
from playbooks.programs.programs import program_set
from playbooks.review.bullet_edits import bullet_add

DATASET = "bike-tickets"
TICKETS = Path(__file__).with_name("tickets.csv")
NOTE = (
    "Demo data: messages to an invented bike-share service. "
    "A language model wrote them, and they are model-labelled."
)
INSTRUCTION = "Route the rider's message to the right support queue."
SEEDS = (
    ("routing", "Route by what the rider needs done next, not by the first topic they mention."),
    ("routing", "When a message raises two problems, choose the queue for the more urgent one."),
    ("routing", "Treat any message that mentions a price as a question about a payment."),
    ("format", "Reply with the name of one queue, with no greeting and no explanation."),
)
SAMPLE_DAYS = 30
TURNS_ON_DAY = 19  # from here on, the third seed's sample votes are mostly harmful


@transaction.atomic
def demo_install(actor: Actor) -> Job:
    playbook = playbook_create(
        actor=actor,
        slug="bike-support",
        name="Bike-share support (demo)",
        description="Lessons for routing riders' messages to a support queue.",
        instruction=INSTRUCTION,
    )
    program_set(actor=actor, playbook=playbook, instruction=INSTRUCTION, student=BUILTIN)
    for section, content in SEEDS:
        bullet_add(
            actor=actor, playbook=playbook, section=section, content=content, source=Source.SEED
        )
    playbook.refresh_from_db()
    _cast_sample_votes(playbook)
    traffic_install(actor, playbook)
    table = example_files.read_table(TICKETS.read_bytes(), settings.LIMITS)
    draft = example_files.draft(table, example_files.Columns(("message",), ("queue",)))
    dataset = dataset_create(actor=actor, slug=DATASET, draft=draft, note=NOTE)
    return job_start(actor=actor, playbook=playbook, dataset=dataset, options={"max_proposals": 8})


def _cast_sample_votes(playbook: Playbook) -> None:
    """Store a month of made-up votes for the trends to show. Each page with them says so."""
    playbook.has_sample_votes = True
    playbook.save(update_fields=["has_sample_votes"])
    chance = random.Random(0)
    keys = list(playbook.bullets.order_by("pk").values_list("key", flat=True))
    for day in range(SAMPLE_DAYS):
        tallies = []
        for place, key in enumerate(keys):
            harmful_share = 0.8 if place == 2 and day >= TURNS_ON_DAY else 0.1
            votes = [chance.random() < harmful_share for _ in range(chance.randint(1, 7 - place))]
            tallies.append(CountChange(key, votes.count(False), votes.count(True)))
        at = timezone.now() - timedelta(days=SAMPLE_DAYS - 1 - day)
        ledger_write(playbook, tallies, kind=VoteKind.VOTE, origin=ORIGIN, at=at)
