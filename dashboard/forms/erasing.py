from django import forms

from dashboard.forms.base import Form, text_area
from playbooks.domain.erasing import Eraser


class EraseForm(Form):
    text = forms.CharField(
        label="Text to erase",
        widget=text_area(2, autocomplete="off", spellcheck="false"),
        help_text="A name, an address or a key. Case, spacing and escaping do not matter.",
    )
    within_words = forms.BooleanField(
        label="Also within longer words: “Ann” in “AnnLee”, but in “cannot” too", required=False
    )
    reason = forms.CharField(
        required=False, max_length=2000, help_text="For the audit, such as a ticket's number."
    )

    def eraser(self) -> Eraser:
        data = self.cleaned_data
        return Eraser(data["text"], whole_words=not data["within_words"])
