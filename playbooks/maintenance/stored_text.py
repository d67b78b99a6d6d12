"""Every column that can hold text, and what an erasure does with it.

A test fails for a text, JSON or binary column that is not listed here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Model, QuerySet

from playbooks import models
from playbooks.domain import jobs
from playbooks.domain.erasing import Eraser, Rule, record
from playbooks.domain.evidence import Answer, Evidence, ProposalEvidence
from playbooks.domain.job_options import JobInput, JobOptions
from playbooks.domain.metrics import MetricOptions
from playbooks.domain.programs import ProgramConfig
from playbooks.domain.signals import Signal

TEXT, TEXTS, NAME, NAMES = Eraser.text, Eraser.texts, Eraser.name, Eraser.names
THEIRS, OURS = Eraser.their_json, Eraser.our_json


@dataclass(frozen=True)
class TextTable:
    model: type[Model]
    place: str  # as the preview calls it; tables may share one
    team: str  # the path from a row to its team
    erased: Mapping[str, Rule] = field(default_factory=dict)
    file: str = ""  # a column that holds a whole file: the row is deleted if the text is in it
    kept: str = ""  # names that things are found by: searched and reported, but never changed
    plain: str = ""  # no user's text: choices, digests, ciphertext and the keys of actors

    def rows(self, team_id: int) -> QuerySet[Any]:
        return self.model._default_manager.filter(**{self.team: team_id}).order_by()


_PLAYBOOK, _JOB = "playbook__team", "job__playbook__team"
_OP = "proposal__playbook__team"

# The audit comes last, as its lock does.
TABLES = (
    TextTable(models.Team, "Team", "pk", {"name": TEXT}, kept="slug"),
    TextTable(
        models.User,
        "Members",
        "memberships__team",
        kept="username first_name last_name email",
        plain="password",
    ),
    TextTable(models.Identity, "Members", "user__memberships__team", kept="issuer subject"),
    TextTable(models.Membership, "Members", "team", plain="role"),
    TextTable(
        models.Invitation, "Members", "team", kept="created_by", plain="role digest created_by_key"
    ),
    TextTable(
        models.PasswordLink,
        "Members",
        "member__team",
        kept="created_by",
        plain="digest replaces created_by_key",
    ),
    TextTable(
        models.Token,
        "Tokens",
        "team",
        {"name": TEXT},
        kept="created_by",
        plain="role digest prefix",
    ),
    TextTable(
        models.Playbook,
        "Playbooks",
        "team",
        {"name": TEXT, "extras": Eraser.extras},
        kept="slug labeling_dataset",
        plain="rule imported_description imported_instruction",
    ),
    TextTable(models.DescriptionVersion, "Playbooks", _PLAYBOOK, {"text": TEXT}),
    TextTable(models.InstructionVersion, "Instructions", _PLAYBOOK, {"text": TEXT}),
    TextTable(
        models.InstructionEdit,
        "Instructions",
        _PLAYBOOK,
        {"text": TEXT},
        kept="author",
        plain="author_key",
    ),
    TextTable(models.Section, "Sections", _PLAYBOOK, {"name": NAME}),
    TextTable(models.SectionVersion, "Sections", _PLAYBOOK, {"name": NAME}),
    TextTable(
        models.BulletRow,
        "Bullets",
        _PLAYBOOK,
        {"withdrawn_reason": TEXT},
        kept="key",
        plain="source",
    ),
    TextTable(
        models.BulletVersion,
        "Bullets",
        _PLAYBOOK,
        {"content": TEXT, "tags": TEXTS},
        plain="fingerprint digest flags",
    ),
    TextTable(
        models.ImportRecord,
        "Bullets",
        "bullet__playbook__team",
        {"extras": Eraser.extras},
        plain="marks",
    ),
    TextTable(models.Export, "Bullets", _PLAYBOOK, plain="format digest counts"),
    TextTable(models.ImportedCopy, "Bullets", _PLAYBOOK, plain="counts digests"),
    TextTable(models.Revision, "Revisions", _PLAYBOOK, {"summary": TEXT}, kept="author"),
    TextTable(models.Label, "Labels", _PLAYBOOK, kept="name moved_by"),
    TextTable(
        models.Program,
        "Programs",
        _PLAYBOOK,
        {"metric_options": record(MetricOptions)},
        plain="target metric mode",
    ),
    # With part of its URL erased, a connection would send its key to another address.
    TextTable(
        models.Connection,
        "Connections",
        "team",
        kept="slug base_url model auth_header",
        plain="kind encrypted_key",
    ),
    TextTable(
        models.Dataset,
        "Datasets",
        "team",
        {
            **dict.fromkeys(("note", "instruction"), TEXT),
            **dict.fromkeys(("labels", "warnings"), TEXTS),
            "input_columns": NAMES,
            "expected_columns": NAMES,
            "findings": OURS,
        },
        kept="slug created_by",
        plain="splits",
    ),
    TextTable(
        models.ExampleRow,
        "Examples",
        "dataset__team",
        {"inputs": THEIRS, "expected": TEXT, "alternatives": TEXTS, "checks": OURS},
        plain="split",
    ),
    TextTable(
        models.LabelDoubt,
        "Doubted labels",
        _JOB,
        dict.fromkeys(("reason", "suggested", "corrected_to"), TEXT),
        kept="decided_by",
        plain="decision",
    ),
    TextTable(
        models.Upload, "Waiting files", "team", {"name": TEXT}, file="data", plain="joins progress"
    ),
    TextTable(
        models.StagedImport,
        "Waiting files",
        "team",
        {"name": TEXT},
        file="data",
        kept="author",
        plain="author_key encoding counts_from",
    ),
    TextTable(
        models.Run,
        "Runs",
        _PLAYBOOK,
        {
            **dict.fromkeys(("input", "output", "bullet_ids", "metadata"), THEIRS),
            **dict.fromkeys(("target", "model"), TEXT),
            **dict.fromkeys(("key", "unit"), NAME),
            "signals": Eraser.signals,
            "trace_url": Eraser.link,
        },
        kept="label origin example_in",
        plain="learning",
    ),
    TextTable(
        models.RunScore,
        "Runs",
        _PLAYBOOK,
        {"run_key": NAME, "comment": TEXT, "expected": THEIRS},
        kept="origin",
        plain="source",
    ),
    TextTable(
        models.Experiment,
        "Experiments",
        _PLAYBOOK,
        kept="label started_by ended_by",
        plain="status tally_data",
    ),
    TextTable(models.UncountedRun, "Experiments", f"experiment__{_PLAYBOOK}", {"unit": NAME}),
    TextTable(models.ExperimentUnit, "Experiments", f"experiment__{_PLAYBOOK}", {"unit": NAME}),
    TextTable(
        models.QueueItem,
        "Examples",
        _PLAYBOOK,
        {"answer": TEXT},
        kept="decided_by example_in",
        plain="fingerprint held_by skipped_by decision decided_by_key",
    ),
    TextTable(models.Signature, "Runs", _PLAYBOOK, {"text": Eraser.signature}),
    TextTable(models.LearningPolicy, "Playbooks", _PLAYBOOK, plain="data"),
    TextTable(models.TidySchedule, "Playbooks", _PLAYBOOK, {"skipped": TEXT}, kept="dataset"),
    TextTable(
        models.Feedback,
        "Feedback",
        _PLAYBOOK,
        {"key": NAME, "run_key": NAME, "comment": TEXT, "unknown": TEXTS},
        kept="origin",
    ),
    TextTable(models.Vote, "Feedback", _PLAYBOOK, {"key": NAME}, kept="origin", plain="kind"),
    TextTable(
        models.Job,
        "Jobs",
        _PLAYBOOK,
        {
            "config_data": record(ProgramConfig),
            "options_data": record(JobOptions),
            "input_data": record(JobInput),
            "progress_data": record(jobs.Progress),
            "result_data": record(jobs.JobResult),
            "error": TEXT,
        },
        kept="started_by",
        plain="kind status usage_data",
    ),
    TextTable(
        models.Update, "Jobs", _PLAYBOOK, {"key": NAME}, kept="example_in", plain="prompted_by"
    ),
    TextTable(models.BulletEffectRow, "Jobs", _JOB, plain="finding"),
    TextTable(models.ClientSession, "Jobs", _JOB, plain="holder"),
    TextTable(models.ClientTask, "Jobs", f"session__{_JOB}", {"request": OURS, "answer": OURS}),
    TextTable(models.TrialRow, "Jobs", _JOB, {"data": record(jobs.Trial)}),
    TextTable(models.JobSnapshot, "Jobs", _JOB, {"data": OURS}),
    TextTable(
        models.ExampleResult,
        "Jobs",
        _JOB,
        {
            **dict.fromkeys(("a_data", "b_data"), record(list[Answer])),
            **dict.fromkeys(("a_label", "b_label"), TEXT),
        },
    ),
    TextTable(
        models.ModelCall,
        "Model calls",
        _JOB,
        {
            **dict.fromkeys(("input", "output", "trace", "note"), TEXT),
            "signals_data": record(list[Signal]),
        },
        plain="key part preamble playbook fault",
    ),
    TextTable(models.PromptPart, "Model calls", _JOB, {"text": TEXT}, plain="digest"),
    TextTable(
        models.Proposal,
        "Ops and evidence",
        _PLAYBOOK,
        {"reason": TEXT, "evidence_data": record(ProposalEvidence)},
        kept="author",
    ),
    TextTable(
        models.Operation,
        "Ops and evidence",
        _OP,
        {
            **dict.fromkeys(("content", "edited_content", "measured_edit", "undone_edit"), TEXT),
            **dict.fromkeys(("reason", "caution", "decision_reason"), TEXT),
            "section": NAME,
            "tags": TEXTS,
            "evidence_data": record(Evidence),
        },
        kept="decided_by",
        plain="type source verdict status exposed author_key decided_by_key",
    ),
    TextTable(models.Endorsement, "Ops and evidence", f"operation__{_OP}", kept="origin"),
    TextTable(models.Comment, "Comments", f"operation__{_OP}", {"text": TEXT}, kept="author"),
    TextTable(
        models.Webhook,
        "Webhooks",
        "team",
        {"name": TEXT},
        kept="origin",
        plain="events preset encrypted_url encrypted_secret",
    ),
    TextTable(
        models.Delivery,
        "Webhook deliveries",
        "webhook__team",
        {"payload": OURS, "error": TEXT},
        plain="message_id event status",
    ),
    TextTable(
        models.AuditEvent,
        "Audit",
        "team",
        kept="actor subject playbook",
        plain="actor_key action payload_digest previous_hash hash",
    ),
    TextTable(models.AuditHead, "Audit", "team", plain="hash"),
    TextTable(models.AuditPayload, "Audit", "event__team", {"body": Eraser.audit_payload}),
)

# Tables that belong to no team, and hold no team's text.
SHARED = {
    "playbooks.Embedding": "model digest vector",  # deleted with the text that it was made from
    "playbooks.RateLimitBucket": "key",
    "auth.Group": "name",
    "auth.Permission": "name codename",
    "contenttypes.ContentType": "app_label model",
    "sessions.Session": "session_key session_data",
}
