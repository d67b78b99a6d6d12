from collections.abc import Collection, Iterable
from typing import Any

from django import forms

from dashboard.forms.base import Form, text_area
from dashboard.forms.versions import VersionedForm
from playbooks.domain.examples import Example
from playbooks.domain.metrics import OWN_PREFIX, Metric, MetricOptions
from playbooks.domain.programs import BUILTIN, ConnectionKind, ProgramConfig, Target
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.domain.text import clean_paragraph
from playbooks.models import Connection, Dataset
from playbooks.programs.programs import STUDENT_KINDS, metric_names

_METRICS: dict[str, str] = {
    Metric.EXACT_MATCH: "Exact match: the same text, apart from case, spacing and quotes",
    Metric.LABEL: "Label: names the right label, and no other",
    Metric.NUMBER: "Number: within a tolerance",
    Metric.JSON_FIELDS: "JSON fields: the share that are right",
    Metric.TOKEN_F1: "Token F1: the overlap of words",
    Metric.REGEX: "Regular expression",
    Metric.JUDGE: "Judge: a model grades by a rubric",
    Metric.ENDPOINT: "Endpoint: your own server grades",
}


def metric_choices() -> list[tuple[str, str]]:
    return [
        (str(name), _METRICS.get(name, f"Your function {name.removeprefix(OWN_PREFIX)}"))
        for name in metric_names()
    ]


def model_choices(
    connections: Iterable[Connection], kinds: Collection[ConnectionKind]
) -> list[tuple[str, str]]:
    named = [(c.slug, str(c.choice)) for c in connections if c.kind in kinds]
    return [(BUILTIN, "builtin (no language model; label tasks only)"), *named]


class _StudentSelect(forms.Select):
    """Marks the agents, so that the stylesheet can show the field that only they have."""

    agents: Collection[str] = ()

    def create_option(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(*args, **kwargs)
        option["attrs"]["data-agent"] = option["value"] in self.agents
        return option


class ProgramForm(VersionedForm):
    instruction = forms.CharField(
        required=False,
        widget=text_area(4),
        help_text="What the student is told to do, before the bullets. A change makes a revision.",
    )
    student = forms.ChoiceField(help_text="Answers the examples. Use what your app uses.")
    teacher = forms.ChoiceField(help_text="Reads the student's failures and proposes bullets.")
    target = forms.ChoiceField(
        label="The agent's stage that reads the playbook",
        help_text="An agent is sent the playbook and the inputs, but not the instruction.",
        required=False,
        choices=[
            (Target.ACTOR.value, "Actor: the stage that calls tools"),
            (Target.RESPONDER.value, "Responder: the stage that writes the answer"),
        ],
    )
    metric = forms.ChoiceField(help_text="Scores each answer from 0 to 1.")
    threshold = forms.FloatField(
        label="An example fails below",
        required=False,
        help_text="The teacher learns from those that fail. Under JSON fields, any wrong field is "
        "a failure, whatever this says.",
    )
    tolerance = forms.FloatField(required=False, help_text="How far off a right number may be.")
    relative = forms.BooleanField(label="As a share of the expected number", required=False)
    compared = forms.CharField(
        label="Fields to compare",
        required=False,
        help_text="With commas between them, such as size, address.city. Left empty: all.",
    )
    pattern = forms.CharField(
        required=False,
        strip=False,
        help_text="Its first group must equal the expected answer; with no group, it need only "
        "match. Left empty, each expected answer is the pattern.",
    )
    judge = forms.ChoiceField(
        required=False,
        help_text="A language model; for Endpoint, a connection of kind metric. Each answer "
        "costs one more call.",
    )
    rubric = forms.CharField(
        required=False,
        widget=text_area(3),
        help_text="Left empty: right if it says what the expected answer says, in any words.",
    )
    mode = forms.ChoiceField(
        label="Serving",
        choices=[
            (ServingMode.FULL.value, "Full: every bullet, in every prompt"),
            (ServingMode.TOP_K.value, "Top k: the pinned bullets, and those nearest the input"),
        ],
    )
    k = forms.IntegerField(
        label="Bullets to serve (k)",
        required=False,
        min_value=1,
        max_value=1000,
        help_text=f"Left empty: {Serving.k}.",
    )
    max_tokens = forms.IntegerField(
        label="Token budget",
        required=False,
        min_value=1,
        max_value=10_000_000,
        help_text="Optional. Bullets that would pass it are left out whole.",
    )

    def __init__(
        self, *args: Any, config: ProgramConfig, connections: Iterable[Connection]
    ) -> None:
        options = config.metric_options
        initial = config.described() | vars(config.serving) | options.model_dump()
        initial["compared"] = ", ".join(options.fields)
        super().__init__(*args, initial=initial, version=config.version)
        known = list(connections)
        self.fields["student"].widget = select = _StudentSelect()
        select.agents = {c.slug for c in known if c.kind == ConnectionKind.AGENT}
        self.offer("student", model_choices(known, STUDENT_KINDS))
        self.offer("teacher", model_choices(known, [ConnectionKind.CHAT]))
        judges = model_choices(known, [ConnectionKind.CHAT, ConnectionKind.METRIC])[1:]
        self.offer("judge", [("", "The teacher"), *judges])
        self.offer("metric", metric_choices())

    def program(self) -> dict[str, Any]:
        data = dict(self.cleaned_data)
        k = data.pop("k") or Serving.k
        serving = Serving(ServingMode(data.pop("mode")), k, data.pop("max_tokens"))
        data["fields"] = [name.strip() for name in data.pop("compared").split(",") if name.strip()]
        data["rubric"] = clean_paragraph(data["rubric"])
        options = {name: data.pop(name) for name in MetricOptions.model_fields}
        return data | {"serving": serving, "metric_options": options}


class TryForm(Form):
    """One input to try, with a box for each of the chosen dataset's input columns."""

    dataset = forms.ChoiceField(
        label="As in dataset",
        required=False,
        help_text="Gives the input columns, and the labels or JSON keys that a job would tell.",
    )
    revision = forms.IntegerField(min_value=0)
    expected = forms.CharField(
        label="Expected answer",
        required=False,
        widget=text_area(1),
        help_text="Optional. With it, the answer is scored. The student never sees it.",
    )

    def __init__(
        self, *args: Any, datasets: Iterable[Dataset], dataset: Dataset | None, revision: int
    ) -> None:
        super().__init__(*args, initial={"dataset": dataset and dataset.slug, "revision": revision})
        self.offer("dataset", [("", "None"), *((one.slug, one.slug) for one in datasets)])
        self._columns: list[str] = dataset.input_columns if dataset else ["input"]
        for place, name in enumerate(self._columns):
            self.fields[f"input{place}"] = forms.CharField(
                label=name if dataset else "Input",
                required=len(self._columns) == 1,
                max_length=100_000,
                widget=text_area(2),
            )

    def inputs(self) -> list[forms.BoundField]:
        return [self[f"input{place}"] for place in range(len(self._columns))]

    def example(self) -> Example:
        typed = [clean_paragraph(self.cleaned_data[field.name]) for field in self.inputs()]
        inputs = dict(zip(self._columns, typed, strict=True))
        return Example(0, inputs, clean_paragraph(self.cleaned_data["expected"]))
