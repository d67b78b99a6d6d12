from collections.abc import Iterable

from django import forms

from dashboard.forms.base import Form, text_area
from dashboard.forms.versions import Values, VersionedForm
from playbooks.domain.quality import GateFailed


class GatedForm(Form):
    """A form that offers to override the quality gates once one of them has refused."""

    override_reason = forms.CharField(
        label="Reason to override the quality gates",
        required=False,
        help_text="Give one to save the text as it is. The audit keeps it.",
    )

    @property
    def can_override(self) -> bool:
        return isinstance(self.refusal, GateFailed) or bool(self["override_reason"].value())


class BulletTextForm(GatedForm):
    content = forms.CharField(label="Bullet", widget=text_area(3, autofocus=True))


class RedoForm(GatedForm):
    content = forms.CharField(label="Redo it with this text", required=False, widget=text_area(3))
    revision = forms.IntegerField(widget=forms.HiddenInput)


class PlacedBulletForm(BulletTextForm):
    section = forms.CharField(widget=forms.TextInput({"list": "sections", "autocomplete": "off"}))


class BulletForm(PlacedBulletForm):
    tags = forms.CharField(required=False, widget=forms.TextInput({"placeholder": "one, another"}))
    pinned = forms.BooleanField(required=False, label="Pinned: always served")

    def clean_tags(self) -> list[str]:
        return str(self.cleaned_data["tags"]).split(",")


class BulletEditForm(BulletForm, VersionedForm):
    def merged(self, name: str, was: Values, typed: Values, now: Values) -> Values:
        """Tags that either side added are kept, and those that either removed stay out."""
        if name != "tags" or typed == was:
            return super().merged(name, was, typed, now)
        old, mine, theirs = (
            [tag.strip() for text in side for tag in text.split(",")] for side in (was, typed, now)
        )
        tags = [t for t in (*theirs, *mine) if t and (t not in old or (t in mine and t in theirs))]
        return [", ".join(dict.fromkeys(tags))]


class OutlineForm(GatedForm):
    text = forms.CharField(
        required=False,
        strip=False,
        widget=text_area(16, spellcheck="false"),
        help_text="“### name” opens a section and “- text” is a bullet. Keep a bullet's [id] to "
        "keep its votes. Indent its further lines by two spaces.",
    )
    revision = forms.IntegerField(widget=forms.HiddenInput)
    warned_at = forms.IntegerField(required=False, widget=forms.HiddenInput)


def ticked_bullets(values: Iterable[str]) -> dict[str, int]:
    """Ids with the versions that the page showed, from checkboxes that hold `version:id`."""
    pairs = (value.partition(":") for value in values)
    return {key: int(version[:12]) for version, _, key in pairs if version.isdecimal()}
