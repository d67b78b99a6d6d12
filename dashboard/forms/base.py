from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting

from playbooks.domain.errors import Conflict, DeskError, Forbidden, Invalid, InvalidOption
from playbooks.domain.versions import Outdated


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class BoundField(forms.BoundField):
    def build_widget_attrs(self, attrs: Any, widget: forms.Widget | None = None) -> Any:
        """Mark what comes back unsaved, which a browser would take for the stored value."""
        attrs = super().build_widget_attrs(attrs, widget)
        if self.form.is_bound and not self.is_hidden and self.name in self.form.changed_data:
            attrs["data-unsaved"] = True
        return attrs


class Form(forms.Form):
    bound_field_class = BoundField
    refusal: DeskError | None = None
    outdated: Outdated | None = None  # a refusal that lists what has changed

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""

    def offer(self, name: str, choices: Iterable[tuple[str, str]]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = list(choices)

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Put a service's refusal beside its cause, keeping what was typed."""
        try:
            yield
        except (Invalid, Conflict, Forbidden) as error:
            self.refusal = error
            if isinstance(error, Outdated) and error.changes:
                self.outdated = error
            else:
                field = error.field if isinstance(error, Invalid) else None
                self.add_error(field if field in self.fields else None, self.worded(error))

    def worded(self, error: DeskError) -> str:
        """The error's message, with an option named as this form labels it."""
        if isinstance(error, InvalidOption) and error.field in self.fields:
            return f"“{self[error.field].label}” {error.fault}."
        return str(error)

    def add_error(self, field: str | None, error: Any) -> None:
        if field and not self.errors:
            for other in self.fields.values():
                other.widget.attrs.pop("autofocus", None)
            self.fields[field].widget.attrs["autofocus"] = True
        super().add_error(field, error)


def text_area(rows: int, **attributes: Any) -> forms.Textarea:
    return forms.Textarea({"rows": rows, **attributes})


class RenameForm(Form):
    slug = forms.CharField(
        help_text="Everything here follows the new slug. Scripts that name the old one do not."
    )
