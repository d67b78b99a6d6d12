"""The bullets that a playbook serves for one query."""

from django.utils import timezone

from playbooks.adapters.embeddings import embedder
from playbooks.domain.bullets import Content
from playbooks.domain.ranking import Ranked, Serving
from playbooks.domain.rendering import render
from playbooks.engine.serving import ranker_for


def context_for(content: Content, query: str, serving: Serving) -> tuple[str, list[Ranked]]:
    """The text to put in the prompt, and its bullets with their scores, best first."""
    if not content.bullets:
        return render(content), []
    ranker = ranker_for(content, embedder(), timezone.now())
    best = ranker.best(embedder().embed([query])[0], serving)
    return ranker.text(best), best
