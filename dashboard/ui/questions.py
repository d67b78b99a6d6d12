"""What is asked before each change that cannot be undone."""

from collections.abc import Sequence

from dashboard.ui.confirmations import Question
from playbooks.accounts import selectors as account_selectors
from playbooks.datasets.edits import example_version
from playbooks.datasets.selectors import datasets
from playbooks.domain.bullets import Bullet
from playbooks.domain.examples import Example
from playbooks.domain.text import counted, listed
from playbooks.domain.webhooks import DeliveryStatus
from playbooks.models import (
    Connection,
    Dataset,
    Experiment,
    Label,
    Membership,
    Playbook,
    Token,
    Webhook,
)
from playbooks.programs import selectors as program_selectors
from playbooks.releases import wording
from playbooks.releases.selectors import experiments
from playbooks.releases.selectors.experiments import running
from playbooks.review.selectors import operations
from playbooks.traffic.selectors.runs import RECENT_DAYS, recent_runs_by, recent_runs_under

_LATELY = f"in the last {RECENT_DAYS} days"


def remove_member(member: Membership) -> Question:
    name = member.user.username
    effects = [
        f"{name} loses access at once, and needs a new invitation to come back.",
        *_what_they_made(member),
    ]
    return Question(f"Remove {name} from the team?", "Remove member", effects, version=str(effects))


def reset_password(member: Membership) -> Question:
    name = member.user.username
    effects = [
        f"Their password stops working, and {name} is signed out everywhere. You get a link to "
        "send them, with which they choose a new one.",
        *_what_they_made(member),
    ]
    if member.user.identities.exists():
        effects.append("They can still use single sign-on. To stop that too, remove them.")
    title = f"Reset the password of {name}?"
    return Question(title, "Reset password", effects, version=member.user.password)


def _what_they_made(member: Membership) -> list[str]:
    effects = []
    if links := account_selectors.links_made_by(member):
        effects.append(f"{counted(links, 'open link')} that they made will stop working.")
    if tokens := [token.name for token in account_selectors.tokens_made_by(member)]:
        effects.append(
            f"They made {counted(len(tokens), 'API token')}, which will go on working until "
            f"revoked: {listed(tokens)}."
        )
    return effects


def revoke_token(token: Token) -> Question:
    effects = ["Every program that uses it is refused from now on. It cannot be brought back."]
    if runs := recent_runs_by(token):
        effects.append(f"It is in use: it reported {counted(runs, 'run')} {_LATELY}.")
    else:
        effects.append(f"It reported no run {_LATELY}. Reads are not logged, so it may be in use.")
    return Question(f"Revoke the token “{token.name}”?", "Revoke token", effects)


def delete_label(label: Label) -> Question:
    effects = [
        f"Apps that ask for {label} are served revision {label.revision} now. "
        "Without the release they get an error, and no prompt."
    ]
    if runs := recent_runs_under(label):
        effects.append(f"Apps reported {counted(runs, 'run')} of that revision {_LATELY}.")
    if experiment := running(label.playbook).filter(label=label.name).first():
        effects.append(f"Its experiment with revision {experiment.revision} stops.")
    title = f"Delete the release {label}?"
    return Question(title, "Delete release", effects, version=f"{label.revision} {experiment}")


def promote_unproven(experiment: Experiment) -> Question:
    effects = [
        f"{wording.headline(experiment)}. {wording.finding(experiment)}",
        f"Everyone on {experiment.label} will get it, and no rule will roll it back.",
    ]
    title = f"Promote revision {experiment.revision}, which was not shown to be better?"
    return Question(title, "Promote", effects, version=experiment.version)


def delete_bullets(playbook: Playbook, bullets: Sequence[Bullet]) -> Question:
    ids, count = [bullet.id for bullet in bullets], counted(len(bullets), "bullet")
    if playbook.edits_wait:
        effects = ["This is sent for review. What follows happens once it is accepted."]
    else:
        effects = ["It takes effect at once. To go back, a reviewer must restore a revision."]
    if pinned := sum(bullet.pinned for bullet in bullets):
        effects.append(f"This includes {counted(pinned, 'pinned bullet')}.")
    if waiting := operations.waiting_ops_about(playbook, ids):
        effects.append(f"{counted(waiting, 'waiting change')} will go stale.")
    if labels := experiments.labels_holding(playbook, ids):
        effects.append(f"Releases keep what they serve until they are moved: {listed(labels)}.")
    return Question(f"Delete {count}?", f"Delete {count}", effects, [b.content for b in bullets])


def delete_example(dataset: Dataset, example: Example) -> Question:
    effects = [f"It leaves the {example.split} split, which new jobs on {dataset} use."]
    if dataset.jobs.exists():
        effects.append(f"Version {dataset.version} keeps it, for the jobs that have used that.")
    else:
        effects.append("This cannot be undone.")
    return Question(
        f"Delete line {example.line} of {dataset}?",
        "Delete example",
        effects,
        [*example.inputs.values(), f"Expected: {example.expected}"],
        version=example_version(example),
    )


def delete_dataset(dataset: Dataset) -> Question:
    effects = ["This cannot be undone. To keep the examples, export them first."]
    if jobs := datasets.jobs_on(dataset):
        effects.append(
            f"{counted(jobs, 'job')} used it. The versions that jobs used are kept with them, "
            "read-only. To remove a text from those too, use Erase."
        )
    title = f"Delete the dataset {dataset}, with {counted(dataset.count, 'example')}?"
    return Question(title, "Delete dataset", effects, version=f"{dataset.pk} {jobs}")


def delete_connection(connection: Connection) -> Question:
    effects = ["This cannot be undone. Its jobs keep their results, but cannot be resumed."]
    if connection.encrypted_key:
        effects.append("Its stored API key is deleted too.")
    is_default = connection == program_selectors.default_connection(connection.team_id)
    if is_default and (playbooks := program_selectors.playbooks_on_the_default(connection.team_id)):
        effects.append(
            f"It is the default model of {listed(playbooks)}. The next language model takes its "
            "place, or else builtin."
        )
    title = f"Delete the connection {connection}?"
    return Question(title, "Delete connection", effects, version=f"{connection.pk} {effects}")


def delete_webhook(webhook: Webhook) -> Question:
    effects = [f"{webhook.origin} gets no more events. The secret and the log cannot be restored."]
    if queued := webhook.deliveries.filter(status=DeliveryStatus.PENDING).count():
        effects.append(f"{counted(queued, 'queued event')} will never be sent.")
    return Question(f"Delete the webhook “{webhook.name}”?", "Delete webhook", effects)


def replace_secret(webhook: Webhook) -> Question:
    return Question(
        f"Replace the secret of “{webhook.name}”?",
        "Replace secret",
        [f"The old one cannot be restored. Give the new one to {webhook.origin} at once."],
        version=webhook.encrypted_secret,  # so reloading the answer replaces nothing
    )
