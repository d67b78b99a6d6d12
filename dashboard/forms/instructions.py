from typing import Any

from django import forms

from dashboard.forms.base import text_area
from dashboard.forms.versions import VersionedForm
from playbooks.domain.versions import version_of


class InstructionForm(VersionedForm):
    instruction = forms.CharField(
        required=False,
        widget=text_area(10),
        help_text="It opens the prompt, before the bullets. Write {{name}} where the input of "
        "that name goes.",
    )

    def __init__(self, *args: Any, instruction: str) -> None:
        initial = {"instruction": instruction}
        super().__init__(*args, initial=initial, version=version_of(instruction))
