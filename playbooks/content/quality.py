"""Holding text that will go into a prompt to the quality gates and the limits."""

from collections.abc import Iterable

from django.conf import settings

from playbooks.content.selectors.content import duplicate_of
from playbooks.content.selectors.withdrawals import withdrawn_twin
from playbooks.domain import quality
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.text import clean_paragraph
from playbooks.models import Playbook


def passed_content(
    playbook: Playbook, content: str, *, replacing: Iterable[str] = (), override_reason: str = ""
) -> str:
    """Return a bullet's cleaned text, or raise if it fails a quality gate, a limit or a ban.

    An `override_reason` lifts the gates alone.
    """
    content = clean_paragraph(content)
    if not content:
        raise Invalid("Quality gate “length”: the bullet is empty.", field="content")
    if len(content) > (limit := settings.LIMITS.bullet_chars):
        raise Invalid(
            f"Quality gate “length”: this bullet has {len(content):,} characters, "
            f"and no override allows more than {limit:,}.",
            field="content",
        )
    if stopped := withdrawn_twin(playbook, content):
        raise Invalid(
            f"Bullet {stopped} said this, and was withdrawn. Only reinstating it lets the text in.",
            field="content",
        )
    twin = duplicate_of(playbook, content, ignoring=replacing)
    findings = quality.inspect(content, playbook.lengths, duplicate_of=twin)
    if findings and not override_reason.strip():
        raise quality.GateFailed(findings)
    return content


def prompt_text(text: str, field: str) -> str:
    """Return an instruction or a description cleaned for storing, or raise if it is too long."""
    text = clean_paragraph(text)
    if len(text) > (limit := settings.LIMITS.cell_chars):
        raise TooLarge(
            f"The {field} has {len(text):,} characters; the limit is {limit:,}.", field=field
        )
    return text
