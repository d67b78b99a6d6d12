"""How large a job and its calls would be, with this playbook, dataset and connections."""

from statistics import fmean

from playbooks.datasets.selectors import datasets
from playbooks.datasets.selectors.datasets import SAMPLED, answer_format
from playbooks.domain.calls import ModelRole
from playbooks.domain.estimates import CallPlan, CallSize, JobSize
from playbooks.domain.examples import Split
from playbooks.domain.instructions import variables
from playbooks.domain.programs import ModelChoice, Price, ProgramConfig
from playbooks.domain.ranking import ServingMode
from playbooks.domain.rendering import estimate_tokens
from playbooks.engine.teacher import FIELD_CHARS, PLAYBOOK_CHARS
from playbooks.models import Connection, Dataset, Playbook

INSTRUCTION_TOKENS = 600  # of the teacher's or the judge's instructions and constraints
TEACHER_REPLY_TOKENS = 400


def job_size(config: ProgramConfig, dataset: Dataset, bullets: int) -> JobSize:
    train, validation, test = (dataset.splits[split] for split in Split)
    return JobSize(
        train,
        validation,
        test,
        has_own_splits=dataset.has_own_splits,
        bullets=bullets,
        judged=bool(config.judge),
        teacher_is_builtin=config.teacher.is_builtin,
    )


def call_sizes(
    playbook: Playbook, config: ProgramConfig, dataset: Dataset, plan: CallPlan
) -> dict[ModelRole, CallSize]:
    """Return the tokens and price of one call in each role. A reply fills its limit, if any."""
    sample = datasets.example_slice(dataset, slice(SAMPLED))
    asked = round(fmean([estimate_tokens(e.input_text + e.tools) for e in sample] or [0]))
    answered = 20 + 2 * round(fmean([estimate_tokens(e.expected) for e in sample] or [0]))
    whole = playbook.tokens + plan.bullets_added * _largest(playbook)
    served = whole
    if config.serving.mode is ServingMode.TOP_K:
        served = min(
            whole, config.serving.max_tokens or whole, config.serving.k * _largest(playbook)
        )
    task = estimate_tokens(config.instruction or dataset.instruction)
    if variables(config.instruction):  # the inputs may then be in the prompt twice
        task += asked
    shown = plan.examples_shown * min(asked + 2 * answered, FIELD_CHARS)
    shown += min(whole, PLAYBOOK_CHARS // 4)
    known = {c.slug: c for c in Connection.objects.filter(team_id=playbook.team_id)}

    def size(choice: ModelChoice, prompt: int, reply: int) -> CallSize:
        if choice.is_builtin or not choice.model:
            return CallSize(0, 0, Price())
        connection = known[choice.slug]
        return CallSize(prompt, connection.max_tokens or reply, connection.price)

    preamble = task + estimate_tokens(answer_format(dataset).request)
    sizes = {
        ModelRole.STUDENT: size(config.student, preamble + served + asked, answered),
        ModelRole.TEACHER: size(
            config.teacher, INSTRUCTION_TOKENS + task + shown, TEACHER_REPLY_TOKENS
        ),
    }
    if config.judge:
        rubric = estimate_tokens(config.metric_options.rubric)
        sizes[ModelRole.JUDGE] = size(
            config.judge, INSTRUCTION_TOKENS // 2 + rubric + asked + 2 * answered, 60
        )
    return sizes


def _largest(playbook: Playbook) -> int:
    return estimate_tokens(" " * (playbook.longest_bullet + 16))
