"""One team, and short ways to set things up in it through the real services."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from django.conf import settings
from django.db import connection
from django.test import Client

from dashboard.downloads import playbook_download
from playbooks.accounts import members, teams
from playbooks.content import imports
from playbooks.content.playbooks import playbook_create, policy_set
from playbooks.content.selectors import content
from playbooks.content.votes import ledger_write
from playbooks.content.withdrawals import bullet_withdraw
from playbooks.datasets import datasets
from playbooks.domain.erasing import Eraser
from playbooks.domain.errors import DeskError
from playbooks.domain.ops import CountChange, OpType
from playbooks.domain.policy import Rule
from playbooks.domain.rendering import render
from playbooks.domain.roles import Actor, Role
from playbooks.formats import example_files
from playbooks.jobs.lifecycle import job_start
from playbooks.jobs.runner import job_run
from playbooks.jobs.selectors import jobs
from playbooks.maintenance.erasing import text_erase
from playbooks.models import AuditEvent, Membership, Playbook, VoteKind
from playbooks.programs.connections import ConnectionDetails, connection_create
from playbooks.programs.programs import program_set
from playbooks.releases.labels import label_set
from playbooks.review import bullet_edits
from playbooks.review.proposals import OpRequest, proposal_create
from playbooks.review.selectors import operations
from tests.support import parcels

PASSWORD = "a long enough password"


class Desk:
    def __init__(self, team):
        self.team = team
        self.operator = Actor.operator(team.pk)
        self.new_playbook("support")

    def new_playbook(self, slug):
        """It becomes the one that the other methods work on."""
        self._playbook = playbook_create(actor=self.operator, slug=slug, name=slug)

    @property
    def playbook(self):
        return Playbook.objects.get(pk=self._playbook.pk)

    @cached_property
    def reviewer(self):
        return self.member("reviewer").actor

    def member(self, role, name=None):
        name = name or f"{self.team.slug}-{role}"
        return Membership.objects.filter(user__username=name).first() or members.member_create(
            actor=self.operator, username=name, role=Role(role), password=PASSWORD
        )

    def browser(self, role="admin", **headers):
        client = Client(headers=headers)
        client.force_login(self.member(role).user)
        return client

    def api(self, role="admin"):
        return Api(teams.token_create(actor=self.operator, role=Role(role))[1])

    def add(self, text, section="general", **options):
        return bullet_edits.bullet_add(
            actor=self.operator, playbook=self.playbook, section=section, content=text, **options
        )

    def edit(self, bullet, **changes):
        return bullet_edits.bullet_edit(
            actor=self.operator,
            playbook=self.playbook,
            bullet_id=bullet.id,
            version=self.bullet(bullet.id).version,
            **changes,
        )

    def release(self, name="production", revision=None):
        revision = self.playbook.revision if revision is None else revision
        label_set(actor=self.operator, playbook=self.playbook, name=name, revision=revision)

    def withdraw(self, bullet, reason=""):
        bullet_withdraw(
            actor=self.operator, playbook=self.playbook, bullet_id=bullet.id, reason=reason
        )

    def erase(self, text, **options):
        return text_erase(actor=self.operator, eraser=Eraser(text), **options)

    def bullet(self, bullet_id):
        return content.live_bullet(self.playbook, bullet_id)

    def vote(self, bullet, helpful=0, harmful=0, key=""):
        tallies = [CountChange(bullet.id, helpful, harmful)]
        return ledger_write(self.playbook, tallies, kind=VoteKind.VOTE, origin="test", key=key)

    def propose(self, kind, *targets, content="", section=""):
        section = section or ("general" if kind == "ADD" else "")
        request = OpRequest(OpType(kind), section, content, [bullet.id for bullet in targets])
        proposal = proposal_create(actor=self.operator, playbook=self.playbook, ops=[request])
        return operations.operations(self.operator).get(proposal=proposal)

    def ops(self):
        return list(operations.operations(self.operator))

    def statuses(self):
        return [op.status for op in self.ops()]

    def rendered(self, revision=None):
        playbook = self.playbook
        served = content.rendered(playbook, content.revision_number(playbook, revision))
        assert served == render(content.content_at(playbook, revision))  # which is what jobs use
        return served

    def events(self, action):
        return list(AuditEvent.objects.filter(team=self.team, action=action).order_by("sequence"))

    def stage(self, data, name="file", **options):
        data = data if isinstance(data, bytes) else data.encode()
        options = {"actor": self.operator, "playbook": self.playbook, **options}
        draft = imports.import_draft(name=name, data=data, **options)
        return imports.import_stage(actor=options["actor"], draft=draft)

    def load(self, data, **options):
        """Import a file, and give the plan that was carried out."""
        return imports.import_submit(actor=self.operator, staged=self.stage(data, **options))[
            0
        ].plan

    def exported(self, name):
        return playbook_download(self.operator, self.playbook, name).content

    def bullets(self):
        return list(content.content_at(self.playbook).bullets)

    def set_policy(self, rule="nothing", **policy):
        usual = {
            "edits_wait": False,
            "second_reviewer": False,
            "shortest_bullet": 15,
            "longest_bullet": 300,
        }
        policy_set(actor=self.operator, playbook=self.playbook, rule=Rule(rule), **usual | policy)

    def dataset(self, data=None, slug="parcels", **options):
        table = example_files.read_table((data or parcels.CSV).encode(), settings.LIMITS)
        columns = example_files.suggest(table, example_files.Columns())
        draft = example_files.draft(table, columns, **options)
        return datasets.dataset_create(actor=self.operator, slug=slug, draft=draft)

    def connect(self, server, api_key="sk-test", **program):
        """Make the server both student and teacher."""
        details = ConnectionDetails(server.url, "scripted", api_key)
        made = connection_create(actor=self.operator, slug="local", details=details)
        self.set_program(**program)
        return made

    def set_program(self, **program):
        program = {"instruction": "Route the ticket.", "student": "local", **program}
        return program_set(actor=self.operator, playbook=self.playbook, **program)

    def job_page(self, job, role="admin"):
        return self.browser(role).get(f"/t/acme/jobs/{job.pk}/").text

    def start(self, dataset, kind="verified_evolve", **options):
        return job_start(
            actor=self.operator, playbook=self.playbook, dataset=dataset, kind=kind, options=options
        )

    def run(self, dataset, kind="verified_evolve", **options):
        """Start a job and do the worker's part here."""
        job = self.start(dataset, kind, **options)
        job_run(job.pk)
        return jobs.job(self.operator, job.pk)


class Api:
    def __init__(self, token):
        self.client = Client(headers={"Authorization": f"Bearer {token}"})

    def get(self, path, **options):
        return self.client.get(f"/api/v1{path}", **options)

    def send(self, method, path, body=""):
        request = getattr(self.client, method.lower())
        return request(f"/api/v1{path}", body, content_type="application/json")

    def post(self, path, body=""):
        return self.send("POST", path, body)

    def upload(self, path, **fields):
        return self.client.post(f"/api/v1{path}", fields)


def at_once(*calls):
    """Run each on a thread and connection of its own; give its result or its refusal."""
    barrier = threading.Barrier(len(calls))

    def run(call):
        try:
            connection.ensure_connection()
            barrier.wait(30)
            return call()
        except DeskError as error:
            return error
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))
