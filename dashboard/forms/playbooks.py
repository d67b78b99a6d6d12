import io
import zipfile
from pathlib import PurePath
from typing import Any

from django import forms
from django.utils.text import slugify

from dashboard.forms.base import Form, text_area
from dashboard.forms.versions import VersionedForm
from playbooks.domain.errors import Invalid
from playbooks.domain.policy import Rule
from playbooks.domain.versions import version_of
from playbooks.formats.decoding import ENCODINGS


class CloneForm(Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    slug = forms.CharField(
        required=False, help_text="Its name in URLs and the API. Left empty, it follows the name."
    )

    def clean_slug(self) -> str:
        slug = self.cleaned_data["slug"] or slugify(self.cleaned_data.get("name", ""))[:64]
        if not slug:
            raise forms.ValidationError("The name has no Latin letter or digit. Type a slug.")
        return str(slug)


def _description() -> forms.CharField:
    hint = "Optional. It goes into the prompt, above the sections."
    return forms.CharField(required=False, widget=text_area(2), help_text=hint)


class PlaybookForm(CloneForm):
    description = _description()


class DetailsForm(VersionedForm):
    name = forms.CharField(max_length=200)
    description = _description()
    token_budget = forms.IntegerField(
        label="Size budget in tokens",
        min_value=1,
        max_value=10**9,
        help_text="Past this, pages warn.",
    )

    def changes(self) -> dict[str, Any]:
        """Only what was retyped, since a field strips the spaces that an import may have left."""
        return {name: self.cleaned_data[name] for name in self.changed_data}


class PolicyForm(VersionedForm):
    edits_wait = forms.BooleanField(
        label="Manual edits and imports wait for review", required=False
    )
    second_reviewer = forms.BooleanField(label="Nobody accepts their own proposal", required=False)
    rule = forms.TypedChoiceField(
        label="Accept without a reviewer",
        coerce=Rule,
        choices=[
            (Rule.NOTHING.value, "Nothing"),
            (Rule.VERIFIED.value, "Verified changes"),
            (Rule.VOTES.value, "Votes (boost and demote)"),
            (Rule.EVERYTHING.value, "Everything, as Ax and Delia do"),
        ],
        help_text="For what models and apps propose from now on. It removes no pinned bullet.",
    )
    shortest_bullet = forms.IntegerField(label="Fewest characters in a bullet", min_value=1)
    longest_bullet = forms.IntegerField(label="Most characters in a bullet", min_value=1)


class LabelForm(Form):
    name = forms.SlugField(label="Name", max_length=64, initial="production")
    revision = forms.IntegerField(min_value=0)

    def __init__(self, *args: Any, head: int, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["revision"] = forms.IntegerField(min_value=0, max_value=head)


class _Files(forms.FileInput):
    allow_multiple_selected = True


class ImportForm(Form):
    file = forms.Field(
        label="Playbook files",
        widget=_Files,
        help_text="Ax, Delia, ACE text, a skillbook, Markdown or our own: one, several or a zip.",
    )
    encoding = forms.ChoiceField(required=False, choices=[("", "Find it out"), *ENCODINGS.items()])
    mirror = forms.BooleanField(
        required=False,
        label="Mirror the file: remove bullets that it lacks, and overwrite edits made here",
    )

    def packed(self) -> tuple[str, bytes]:
        """The one file, or a zip of the several."""
        first, *others = files = self.cleaned_data["file"]
        if not others:
            return first.name, first.read()
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for place, file in enumerate(files, 1):
                data, name = file.read(), PurePath(file.name.lstrip(".") or "file")
                if data.startswith(b"PK\x03\x04"):
                    raise Invalid(f"{file.name} is a zip. Import it by itself.", field="file")
                # In a zip, a hidden file or an odd extension would be passed over as junk.
                known = name.suffix.lower() in (".json", ".md", ".txt")
                member = str(name if known else name.with_suffix(".txt"))
                archive.writestr(
                    f"{place}/{member}" if member in archive.namelist() else member, data
                )
        return f"{first.name} and {len(others)} more", packed.getvalue()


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
