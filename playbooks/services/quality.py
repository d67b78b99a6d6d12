"""Holding a bullet's text to its playbook's quality gates."""

from collections.abc import Iterable

from django.conf import settings

from playbooks.domain import quality
from playbooks.domain.errors import Invalid
from playbooks.domain.text import clean_paragraph
from playbooks.models import Playbook
from playbooks.selectors.content import duplicate_of


def passed_content(
    playbook: Playbook, content: str, *, replacing: Iterable[str] = (), override_reason: str = ""
) -> str:
    """The text as it will be stored. A reason overrides the gates, but never the hard limits."""
    content = clean_paragraph(content)
    if not content:
        raise Invalid("Quality gate “length”: the bullet is empty.", field="content")
    if len(content) > (limit := settings.LIMITS.bullet_chars):
        raise Invalid(
            f"Quality gate “length”: this bullet has {len(content):,} characters, "
            f"and no override allows more than {limit:,}.",
            field="content",
        )
    twin = duplicate_of(playbook, content, ignoring=replacing)
    findings = quality.inspect(content, playbook.lengths, duplicate_of=twin)
    if findings and not override_reason.strip():
        raise quality.GateFailed(findings)
    return content
