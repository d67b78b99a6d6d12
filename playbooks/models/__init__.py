"""What is stored. Rules live in the domain, and only services write."""

from playbooks.models.audit import AuditEvent, AuditHead, AuditPayload
from playbooks.models.calls import ConnectionShare, ModelCall, PromptPart
from playbooks.models.client_sessions import ClientSession, ClientTask
from playbooks.models.connections import Connection, Program
from playbooks.models.content import (
    Ban,
    BulletRow,
    BulletVersion,
    DescriptionVersion,
    Embedding,
    ImportRecord,
    InstructionEdit,
    InstructionVersion,
    Label,
    Merge,
    Playbook,
    Revision,
    Section,
    SectionVersion,
)
from playbooks.models.datasets import Dataset, ExampleRow, Upload
from playbooks.models.doubts import LabelDoubt
from playbooks.models.experiments import Experiment, ExperimentUnit, UncountedRun
from playbooks.models.imports import Export, ImportedCopy, StagedImport
from playbooks.models.jobs import ExampleResult, Job, JobSnapshot, TrialRow
from playbooks.models.labeling import QueueItem
from playbooks.models.learning import Endorsement, LearningPolicy, Signature, Update
from playbooks.models.proposals import Comment, Operation, OperationTarget, OpStatus, Proposal
from playbooks.models.runs import Run, RunScore
from playbooks.models.teams import (
    Identity,
    Invitation,
    Membership,
    PasswordLink,
    RateLimitBucket,
    Team,
    Token,
    User,
)
from playbooks.models.tidying import BulletEffectRow, TidySchedule
from playbooks.models.votes import Feedback, SectionDay, Vote, VoteDay, VoteKind
from playbooks.models.webhooks import Delivery, Webhook
