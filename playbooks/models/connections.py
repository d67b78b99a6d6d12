from django.db import models

from playbooks.domain.programs import ModelChoice, Setup
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.engine.metrics import DEFAULT_METRIC
from playbooks.models.common import choices
from playbooks.models.content import Playbook
from playbooks.models.teams import Team


class Connection(models.Model):
    """An OpenAI-compatible server and model."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="connections")
    slug = models.SlugField(max_length=64)
    base_url = models.TextField()
    model = models.CharField(max_length=200)
    encrypted_key = models.TextField(blank=True)
    temperature = models.FloatField(null=True)
    timeout = models.FloatField(default=60)
    version = models.PositiveIntegerField(default=1)  # rises with whatever can change an answer
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "slug"], name="connection_slug")]

    def __str__(self) -> str:
        return self.slug

    @property
    def choice(self) -> ModelChoice:
        identity = f"connection:{self.pk}:{self.version}"
        return ModelChoice(slug=self.slug, model=self.model, identity=identity)


class Program(models.Model):
    """How a playbook is used. A student or teacher of None is `builtin`."""

    playbook = models.OneToOneField(Playbook, models.CASCADE, related_name="program")
    instruction = models.TextField(blank=True)
    student = models.ForeignKey(Connection, models.PROTECT, null=True, related_name="+")
    teacher = models.ForeignKey(Connection, models.PROTECT, null=True, related_name="+")
    metric = models.CharField(max_length=64, default=DEFAULT_METRIC)
    mode = models.CharField(max_length=16, choices=choices(ServingMode), default=ServingMode.FULL)
    k = models.PositiveIntegerField(default=Serving.k)
    max_tokens = models.PositiveIntegerField(null=True)

    def __str__(self) -> str:
        return f"program of {self.playbook}"

    @property
    def setup(self) -> Setup:
        return Setup(
            instruction=self.instruction,
            student=self.student.choice if self.student else ModelChoice(),
            teacher=self.teacher.choice if self.teacher else ModelChoice(),
            metric=self.metric,
            serving=Serving(ServingMode(self.mode), self.k, self.max_tokens),
        )
