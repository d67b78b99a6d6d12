"""What a job would spend, from the sizes of this playbook, this dataset and these connections."""

from statistics import fmean

from playbooks.domain.calls import ModelRole
from playbooks.domain.estimates import FAILURES_SHOWN, CallSize, Estimate, estimate
from playbooks.domain.job_options import JobKind, JobOptions
from playbooks.domain.programs import ModelChoice, Price, ProgramConfig
from playbooks.domain.ranking import ServingMode
from playbooks.domain.rendering import estimate_tokens
from playbooks.engine.teacher import FIELD_CHARS, PLAYBOOK_CHARS
from playbooks.models import Connection, Dataset, Playbook
from playbooks.selectors import datasets
from playbooks.selectors.jobs import SAMPLED, answer_form

INSTRUCTION_TOKENS = 600  # of the teacher's or the judge's instructions and house rules
TEACHER_REPLY_TOKENS = 400


def job_estimate(
    playbook: Playbook, setup: ProgramConfig, dataset: Dataset, kind: JobKind, options: JobOptions
) -> Estimate:
    """A reply is taken to fill its connection's limit, or without one to be of a usual length."""
    sample = [row.as_value() for row in datasets.examples(dataset)[:SAMPLED]]
    asked = round(fmean([estimate_tokens(example.input_text) for example in sample] or [0]))
    answered = 20 + 2 * round(fmean([estimate_tokens(e.expected) for e in sample] or [0]))
    whole = playbook.tokens + _bullets_added(playbook, dataset, kind, options) * _largest(playbook)
    served = whole
    if setup.serving.mode is ServingMode.TOP_K:
        served = min(whole, setup.serving.max_tokens or whole, setup.serving.k * _largest(playbook))
    task = estimate_tokens(setup.instruction or dataset.instruction)
    runs_shown = FAILURES_SHOWN if kind is JobKind.VERIFIED_EVOLVE else 1
    shown = runs_shown * min(asked + 2 * answered, FIELD_CHARS) + min(whole, PLAYBOOK_CHARS // 4)
    known = {c.slug: c for c in Connection.objects.filter(team_id=playbook.team_id)}

    def size(choice: ModelChoice, prompt: int, reply: int) -> CallSize:
        if choice.is_builtin or not choice.model:
            return CallSize(0, 0, Price())
        connection = known[choice.slug]
        return CallSize(prompt, connection.max_tokens or reply, connection.price)

    preamble = task + estimate_tokens(answer_form(dataset).request)
    sizes = {
        ModelRole.STUDENT: size(setup.student, preamble + served + asked, answered),
        ModelRole.TEACHER: size(
            setup.teacher, INSTRUCTION_TOKENS + task + shown, TEACHER_REPLY_TOKENS
        ),
    }
    if setup.judge:
        rubric = estimate_tokens(setup.metric_options.rubric)
        sizes[ModelRole.JUDGE] = size(
            setup.judge, INSTRUCTION_TOKENS // 2 + rubric + asked + 2 * answered, 60
        )
    return estimate(kind, options, dataset.splits, sizes, playbook.bullet_count)


def _largest(playbook: Playbook) -> int:
    return estimate_tokens(" " * (playbook.longest_bullet + 16))


def _bullets_added(playbook: Playbook, dataset: Dataset, kind: JobKind, options: JobOptions) -> int:
    if kind is JobKind.EVOLVE:
        return min(int(dataset.splits["train"]) * options.max_epochs, 2 * options.max_section_size)
    return options.max_proposals if kind is JobKind.VERIFIED_EVOLVE else 0
