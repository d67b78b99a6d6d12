from django import forms

from dashboard.forms.base import Form


class RenameForm(Form):
    slug = forms.CharField(
        help_text="Everything here follows the new slug. Scripts that name the old one do not."
    )
