from collections.abc import Iterable
from typing import Any

from django import forms

from dashboard.forms.base import Form
from dashboard.forms.programs import metric_choices, model_choices
from dashboard.forms.versions import VersionedForm
from playbooks.content.selectors import versions
from playbooks.domain.examples import Split
from playbooks.domain.job_options import JobOptions
from playbooks.domain.text import counted
from playbooks.domain.versions import version_of
from playbooks.jobs.kinds.base import FormLayout
from playbooks.models import Connection, Dataset, TidySchedule
from playbooks.programs.programs import STUDENT_KINDS


class JobForm(Form):
    """A job's options. The service checks their ranges, and an empty field takes its default."""

    dataset = forms.ChoiceField()
    metric = forms.ChoiceField(required=False)
    save_metric = forms.BooleanField(label="Also make it the program's metric", required=False)
    max_proposals = forms.IntegerField(
        label="Most changes to propose", help_text="Each adds, rewords or removes a bullet."
    )
    max_rounds = forms.IntegerField(
        label="Most rounds", help_text="Each further round repairs what still fails."
    )
    proposals_per_round = forms.IntegerField(
        label="Changes in a round",
        help_text="Left empty: as many as the teacher finds. With 1, each is tried on its own.",
    )
    max_epochs = forms.IntegerField(label="Epochs", help_text="Passes over the train examples.")
    max_reflector_rounds = forms.IntegerField(
        label="Reflector rounds", help_text="Each further round sharpens the last reflection."
    )
    max_section_size = forms.IntegerField(
        label="Most bullets in a section", help_text="A full section must merge or remove to add."
    )
    keep_sections = forms.BooleanField(label="Keep to the sections that exist")
    verify = forms.BooleanField(label="Verify each change on the examples")
    runs_per_task = forms.IntegerField(
        label="Runs per example",
        help_text="More runs average out a model that answers differently each time.",
    )
    min_held_in_gain = forms.FloatField(
        label="Least gain on train",
        help_text="From 0 to 1. Left empty: any gain beyond the student's noise.",
    )
    epsilon = forms.FloatField(
        label="Most loss on validation",
        help_text="From 0 to 1. Left empty: 0.01. A larger gain can then excuse one example.",
    )
    idle_days = forms.IntegerField(
        label="Idle after, in days", help_text="Without a helpful vote or an edit."
    )
    remove_unexercised = forms.BooleanField(
        label="Also propose removing bullets that no example is about, unverified"
    )
    revision = forms.IntegerField(help_text="Left empty: the latest.")
    split = forms.ChoiceField(
        label="Examples", choices=[("", "All"), *((s.value, f"Only {s}") for s in Split)]
    )
    compare_revision = forms.IntegerField(
        label="Compare with revision", help_text="Optional. It becomes side B."
    )
    compare_student = forms.ChoiceField(label="Compare with student")
    with_waiting = forms.BooleanField(label="Compare with the waiting changes applied")
    max_calls = forms.IntegerField(
        label="Budget of model calls", help_text="At a budget it stops, and proposes what it has."
    )
    max_tokens = forms.IntegerField(label="Budget of tokens")
    max_cost = forms.FloatField(label="Budget of money", help_text="By the connections' prices.")
    concurrency = forms.IntegerField(label="Calls at a time")
    fresh = forms.BooleanField(label="Fresh: reuse no answers from earlier jobs")

    def __init__(
        self,
        *args: Any,
        layout: FormLayout,
        datasets: Iterable[Dataset],
        connections: Iterable[Connection],
        initial: dict[str, Any],
    ) -> None:
        super().__init__(*args, initial=JobOptions().model_dump() | initial)
        self.offer("dataset", _dataset_choices(datasets))
        self.offer("metric", metric_choices())
        self.offer(
            "compare_student", [("", "The same"), *model_choices(connections, STUDENT_KINDS)]
        )
        self._plain, self._advanced = layout.plain, layout.advanced
        for name in self._plain + self._advanced:
            self.fields[name].required = False
        kept = ("dataset", "metric", "save_metric", *self._plain, *self._advanced)
        self.fields = {name: self.fields[name] for name in kept}

    def plain(self) -> list[forms.BoundField]:
        return [self[name] for name in self._plain]

    def advanced(self) -> list[forms.BoundField]:
        return [self[name] for name in self._advanced]

    def options(self) -> dict[str, Any]:
        is_free = not self.cleaned_data.get("keep_sections")
        given = (self.cleaned_data | {"allow_dynamic_sections": is_free}).items()
        return {
            name: value for name, value in given if name in JobOptions.model_fields and value != ""
        }


class TidyScheduleForm(VersionedForm):
    every_days = forms.IntegerField(
        label="Every so many days", required=False, help_text="Left empty: no schedule."
    )
    dataset = forms.ChoiceField(required=False, help_text="Each run takes its latest version.")
    max_calls = forms.IntegerField(
        label="Budget of model calls",
        required=False,
        help_text="For each run. Left empty: a third of leaving out each bullet in turn.",
    )

    def __init__(
        self, *args: Any, datasets: Iterable[Dataset], schedule: TidySchedule | None
    ) -> None:
        now = versions.tidy_schedule(schedule)
        super().__init__(*args, initial=now, version=version_of(now))
        self.offer("dataset", [("", "None: votes and similarity"), *_dataset_choices(datasets)])


def _dataset_choices(datasets: Iterable[Dataset]) -> list[tuple[str, str]]:
    return [(one.slug, f"{one} ({counted(one.count, 'example')})") for one in datasets]
