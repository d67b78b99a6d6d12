"""Connections to models, and each playbook's program."""

from django.db import models

from playbooks.domain.metrics import Metric, MetricOptions
from playbooks.domain.programs import ConnectionKind, ModelChoice, Price, ProgramConfig, Target
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.models.common import choices
from playbooks.models.content import Playbook
from playbooks.models.teams import Team


class Connection(models.Model):
    """A model on an OpenAI-compatible server, or the team's own agent or metric."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="connections")
    slug = models.SlugField(max_length=64)
    kind = models.CharField(
        max_length=16, choices=choices(ConnectionKind), default=ConnectionKind.CHAT
    )
    base_url = models.TextField()
    model = models.CharField(max_length=200, blank=True)
    encrypted_key = models.TextField(blank=True)
    auth_header = models.CharField(max_length=100, default="Authorization")
    temperature = models.FloatField(null=True)
    max_tokens = models.PositiveIntegerField(null=True)
    timeout = models.FloatField(default=60)
    retry = models.BooleanField(default=False)  # of an agent, which acts; the others always may
    concurrency = models.PositiveIntegerField(default=16)  # over all jobs and workers
    prompt_price = models.FloatField(null=True)  # for a million tokens
    completion_price = models.FloatField(null=True)
    cached_price = models.FloatField(null=True)
    version = models.PositiveIntegerField(default=1)  # rises with whatever can change an answer
    slowed_to = models.PositiveIntegerField(null=True)  # calls at a time, after the last 429
    slowed_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "slug"], name="connection_slug")]

    def __str__(self) -> str:
        return self.slug

    @property
    def choice(self) -> ModelChoice:
        identity = f"connection:{self.pk}:{self.version}"
        kind = ConnectionKind(self.kind)
        return ModelChoice(slug=self.slug, model=self.model, identity=identity, kind=kind)

    @property
    def price(self) -> Price | None:
        if self.prompt_price is None and self.completion_price is None:
            return None
        return Price(self.prompt_price or 0, self.completion_price or 0, self.cached_price)


class Program(models.Model):
    """How a playbook is used. A student or teacher of None is `builtin`."""

    playbook = models.OneToOneField(Playbook, models.CASCADE, related_name="program")
    # Until someone has chosen, the team's default connection is both student and teacher.
    has_chosen_models = models.BooleanField(default=False)
    student = models.ForeignKey(Connection, models.PROTECT, null=True, related_name="+")
    teacher = models.ForeignKey(Connection, models.PROTECT, null=True, related_name="+")
    judge = models.ForeignKey(Connection, models.PROTECT, null=True, related_name="+")
    target = models.CharField(max_length=16, choices=choices(Target), default=Target.ACTOR)
    metric = models.CharField(max_length=64, default=Metric.EXACT_MATCH.value)
    metric_options = models.JSONField(default=dict)
    mode = models.CharField(max_length=16, choices=choices(ServingMode), default=ServingMode.FULL)
    k = models.PositiveIntegerField(default=Serving.k)
    max_tokens = models.PositiveIntegerField(null=True)

    instruction = ""  # a revision holds it, and `programs.selectors.program` fills it in

    def __str__(self) -> str:
        return f"program of {self.playbook}"

    @property
    def config(self) -> ProgramConfig:
        return ProgramConfig(
            instruction=self.instruction,
            student=self.student.choice if self.student else ModelChoice(),
            teacher=self.teacher.choice if self.teacher else ModelChoice(),
            judge=self.judge.choice if self.judge else None,
            target=Target(self.target),
            metric=self.metric,
            metric_options=MetricOptions.model_validate(self.metric_options),
            serving=Serving(ServingMode(self.mode), self.k, self.max_tokens),
        )
