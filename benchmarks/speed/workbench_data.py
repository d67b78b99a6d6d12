"""Made-up playbooks of any size, for `workbench`."""

import json
import random

from django.db import connection

from playbooks.domain.ops import OpType
from playbooks.domain.roles import Actor
from playbooks.models import Playbook
from playbooks.review.proposals import OpRequest, proposal_create

SECTIONS = 40
DAYS = 90
_VERBS = ("Check", "Quote", "Confirm", "Record", "Escalate", "Refuse", "Repeat", "Translate")
_THINGS = ("order number", "refund amount", "delivery date", "card limit", "invoice", "address")
_WHENS = ("before you answer", "when the customer is abroad", "if a parcel is late", "twice")


def lesson(number: int) -> str:
    pick = random.Random(number).choice
    return (
        f"{pick(_VERBS)} the {pick(_THINGS)} of case {number} {pick(_WHENS)}, "
        f"and {pick(_VERBS).lower()} the {pick(_THINGS)} {pick(_WHENS)}."
    )


def ax_snapshot(size: int) -> bytes:
    sections = {
        f"section {section}": [
            {"id": f"s-{n}", "content": lesson(n), "helpfulCount": n % 7, "harmfulCount": n % 3}
            | {"tags": [f"tag {n % 20}"]}
            for n in range(section, size, SECTIONS)
        ]
        for section in range(SECTIONS)
    }
    return json.dumps({"playbook": {"version": 1, "sections": sections}}, indent=2).encode()


def cast_votes(playbook: Playbook, each: int) -> None:
    """In SQL, since a million calls of the service would take most of an hour."""
    votes = f"""
        INSERT INTO playbooks_vote (playbook_id, bullet_id, kind, helpful, harmful, origin, key, at)
        SELECT %(playbook)s, id, 'vote', good, 1 - good, 'benchmark', '', at FROM (
            SELECT id, (random() > id %% 10 / 14.0)::int AS good,
                now() - (n - random()) / %(each)s * interval '{DAYS} days' AS at
            FROM playbooks_bullet, generate_series(1, %(each)s) AS n
            WHERE playbook_id = %(playbook)s
        ) AS votes ORDER BY at"""
    bullet_days = """
        INSERT INTO playbooks_voteday (playbook_id, bullet_id, day, helpful, harmful)
        SELECT playbook_id, bullet_id, at::date, sum(helpful), sum(harmful) FROM playbooks_vote
        WHERE playbook_id = %(playbook)s AND kind = 'vote' GROUP BY 1, 2, 3 ORDER BY 3"""
    section_days = """
        INSERT INTO playbooks_sectionday (playbook_id, section_id, day, helpful, harmful)
        SELECT playbook_id, section_id, day, sum(helpful), sum(harmful) FROM playbooks_voteday
        JOIN playbooks_bulletversion USING (playbook_id, bullet_id)
        WHERE playbook_id = %(playbook)s AND valid_to IS NULL GROUP BY 1, 2, 3"""
    counts = """
        UPDATE playbooks_bullet AS b SET (helpful, harmful) =
            (SELECT sum(helpful), sum(harmful) FROM playbooks_vote WHERE bullet_id = b.id)
        WHERE playbook_id = %(playbook)s"""
    with connection.cursor() as cursor:
        cursor.execute("SELECT setseed(0)")
        for statement in (votes, bullet_days, section_days, counts):
            cursor.execute("ANALYZE")
            cursor.execute(statement, {"playbook": playbook.pk, "each": each})


def propose(actor: Actor, playbook: Playbook, count: int) -> int:
    """Half ADDs and half DEMOTEs. Returns the id of the first op."""
    adds = [OpRequest(OpType.ADD, "section 0", lesson(10**6 + n)) for n in range(count // 2)]
    demotes = [OpRequest(OpType.DEMOTE, bullet_ids=[f"s-{n}"]) for n in range(count // 2)]
    proposal = proposal_create(actor=actor, playbook=playbook, ops=[*adds, *demotes])
    return proposal.operations.earliest("position").pk
