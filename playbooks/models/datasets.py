"""Datasets, their examples, and the uploads that wait to become one."""

import uuid
from collections.abc import Sequence
from typing import Any

from django.db import models

from playbooks.domain.checks import Check, CheckKind
from playbooks.domain.examples import Example, Split
from playbooks.models.common import choices
from playbooks.models.teams import Team


class Dataset(models.Model):
    """One version of a set of examples. Jobs point at a version, which never changes under them."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="datasets")
    slug = models.SlugField(max_length=64)
    version = models.PositiveIntegerField(default=1)
    note = models.TextField(blank=True)
    instruction = models.TextField(blank=True, default="")  # a system turn that every row shared
    input_columns = models.JSONField()  # in order, which jsonb would not keep in each example
    expected_columns = models.JSONField()  # several are the fields of a JSON answer
    labels = models.JSONField()  # empty unless it is a label task
    splits = models.JSONField()
    # The user chose the splits, so no job may pool train and validation.
    has_own_splits = models.BooleanField(default=True)
    warnings = models.JSONField()  # about the file that it came from
    findings = models.JSONField(default=list)  # about its examples as they are now
    positions_used = models.PositiveIntegerField(default=0)  # so that none is ever used again
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)
    deleted_at = models.DateTimeField(null=True)  # the row then stays only for its jobs

    unsaved_examples: Sequence[Example] = ()  # of a preview, which has no rows

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["team", "slug", "version"], name="dataset_version")
        ]

    def __str__(self) -> str:
        return self.slug

    @property
    def count(self) -> int:
        return int(sum(self.splits.values()))

    @property
    def expected_column(self) -> str:
        return ", ".join(self.expected_columns)

    def example_from(
        self,
        line: int,
        inputs: dict[str, str],
        expected: str,
        split: str,
        alternatives: list[str],
        checks: list[dict[str, Any]],
    ) -> Example:
        """Build an example from the stored values of `ExampleRow.VALUE_FIELDS`."""
        return Example(
            line,
            {name: inputs[name] for name in self.input_columns},
            expected,
            Split(split),
            tuple(alternatives),
            tuple(Check(CheckKind(c["kind"]), c["value"], c["negated"]) for c in checks),
        )


class ExampleRow(models.Model):
    """A stored example. Its position is its id, in this version and in all later ones."""

    VALUE_FIELDS = ("line", "inputs", "expected", "split", "alternatives", "checks")

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="examples", db_index=False)
    position = models.PositiveIntegerField()
    line = models.PositiveIntegerField()
    inputs = models.JSONField()
    expected = models.TextField()
    split = models.CharField(max_length=16, choices=choices(Split))
    alternatives = models.JSONField(db_default=[])
    checks = models.JSONField(db_default=[])

    class Meta:
        db_table = "playbooks_example"
        constraints = [
            models.UniqueConstraint(fields=["dataset", "position"], name="example_order")
        ]

    def __str__(self) -> str:
        return f"line {self.line} of {self.dataset}"

    def as_value(self) -> Example:
        return self.dataset.example_from(*(getattr(self, name) for name in self.VALUE_FIELDS))


class Upload(models.Model):
    """A file that waits between its preview and its confirmation."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    data = models.BinaryField()
    joins = models.SlugField(max_length=64, blank=True, default="", db_index=False)  # a dataset
    progress = models.CharField(max_length=100, blank=True, default="")
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name
