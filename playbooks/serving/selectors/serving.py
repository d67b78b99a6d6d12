"""Which revision of a playbook an app has asked for, and its text, cached in each process."""

import json
import sys
import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from cachetools import LRUCache, cached
from django.db import DEFAULT_DB_ALIAS

from playbooks.content.selectors import content, withdrawals
from playbooks.db import fetch
from playbooks.domain.audit import digest
from playbooks.domain.caches import sized_cache
from playbooks.domain.errors import Invalid, NotFound
from playbooks.domain.experiments import Allocation
from playbooks.domain.instructions import variables
from playbooks.domain.limits import MB
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clip
from playbooks.models import Experiment, Label, Playbook, Program

TEXTS_KEPT_BYTES = 64 * MB
HIDDEN_KEPT_BYTES = INSTRUCTIONS_KEPT_BYTES = 8 * MB

# In the model's order, as `from_db` needs them. Any other field is read when it is first used.
_FIELDS = ("id", "team_id", "slug", "revision", "withdrawals", "erasures", "archived_at")
# Every request of an app starts here, and the ORM takes longer to write this than Postgres to
# answer it. One statement also reads a label, its experiment and the withdrawals at one moment.
_PLAYBOOKS = f"""
    SELECT {", ".join(f"playbook.{name}" for name in _FIELDS)}, (
        SELECT revision FROM {Label._meta.db_table} WHERE playbook_id = playbook.id AND name = %s
    ), (
        SELECT json_build_array(id, baseline, revision, share) FROM {Experiment._meta.db_table}
        WHERE playbook_id = playbook.id AND label = %s AND status = 'running'
    ), program.k, program.max_tokens
    FROM {Playbook._meta.db_table} AS playbook
    JOIN {Program._meta.db_table} AS program ON program.playbook_id = playbook.id
    WHERE team_id = %s"""


class _Found(NamedTuple):
    playbook: Playbook
    labelled: int | None  # the label's revision
    experiment: list[Any] | None  # the fields of its `Allocation`
    k: int
    max_tokens: int | None


@dataclass(frozen=True)
class ResolvedRevision:
    """A playbook at one revision. Under a label, withdrawn bullets are hidden."""

    playbook: Playbook
    revision: int
    hides_withdrawn: bool
    k: int  # the program's, as is max_tokens
    max_tokens: int | None
    experiment: Allocation | None = None  # that runs on the label

    @property
    def retractions(self) -> int:
        """Rises whenever text is withdrawn, reinstated or erased."""
        return self.playbook.withdrawals + self.playbook.erasures

    @property
    def key(self) -> tuple[int, int, bool, int]:
        """Equal for two whose text is equal."""
        return self.playbook.pk, self.revision, self.hides_withdrawn, self.retractions


class Rendering(NamedTuple):
    text: str
    etag: str  # of the text itself: after a restore from a backup, revision numbers repeat


_renderings: LRUCache[Hashable, Rendering] = sized_cache(
    TEXTS_KEPT_BYTES, lambda found: sys.getsizeof(found.text)
)
_instructions = sized_cache(INSTRUCTIONS_KEPT_BYTES, sys.getsizeof)
_hidden = sized_cache(HIDDEN_KEPT_BYTES, sys.getsizeof)
_lock = threading.Lock()


def resolve(
    actor: Actor,
    slug: str,
    *,
    revision: int | None = None,
    label: str | None = None,
    unit: str | None = None,
) -> ResolvedRevision:
    """Return the head, or the revision or label asked for. `unit` picks an experiment's side."""
    return resolve_all(actor, [slug], revision=revision, label=label, unit=unit)[0]


def resolve_all(
    actor: Actor,
    slugs: Sequence[str] | None = None,
    *,
    revision: int | Mapping[str, int] | None = None,
    label: str | None = None,
    unit: str | None = None,
) -> list[ResolvedRevision]:
    """Resolve the named playbooks in order, or all unarchived ones (that have the label, if any).

    `revision` is one number for all, or numbers by slug.
    """
    actor.require(Ability.SERVE)
    if label and revision is not None:
        raise Invalid("Ask for a revision or for a label, not for both.")
    found = _unarchived(actor, label) if slugs is None else _named(actor, slugs, label)
    asked = revision if isinstance(revision, Mapping) else dict.fromkeys(found, revision)
    if stray := asked.keys() - found.keys():
        raise Invalid(f"A revision is given for “{clip(min(stray), 80)}”, which is not asked for.")
    return [_resolved(row, asked.get(slug), label, unit) for slug, row in found.items()]


@cached(_renderings, lambda resolved: resolved.key, _lock)
def rendering(resolved: ResolvedRevision) -> Rendering:
    """Return the text of all its bullets, as it goes into a prompt."""
    playbook, revision = resolved.playbook, resolved.revision
    text = content.rendered(playbook, revision, hide_withdrawn=resolved.hides_withdrawn)
    return _with_etag(revision, text)


@cached(_renderings, lambda resolved: (*resolved.key, "json", resolved.experiment), _lock)
def rendering_as_json(resolved: ResolvedRevision) -> Rendering:
    """Return JSON of the text, its instruction, and what a client needs to pick a side itself."""
    candidate = None
    if running := resolved.experiment:
        candidate = running._asdict() | _parts(replace(resolved, revision=running.revision))
    parts = _parts(resolved) | {"experiment": candidate}
    return _with_etag(resolved.revision, json.dumps(parts, ensure_ascii=False))


@cached(_instructions, lambda resolved: resolved.key, _lock)
def instruction(resolved: ResolvedRevision) -> str:
    return content.instruction(resolved.playbook, resolved.revision)


def _parts(resolved: ResolvedRevision) -> dict[str, Any]:
    return {
        "revision": resolved.revision,
        "instruction": (text := instruction(resolved)),
        "variables": variables(text),
        "text": rendering(resolved).text,
    }


def _with_etag(revision: int, text: str) -> Rendering:
    return Rendering(text, f'"{revision}-{digest(text)[:32]}"')


def hidden_versions(resolved: ResolvedRevision) -> list[int]:
    """Return the ids of the bullet versions that this revision must not serve."""
    hides_any = resolved.hides_withdrawn and resolved.playbook.withdrawals
    return _withdrawn_versions(resolved.playbook) if hides_any else []


@cached(_hidden, lambda playbook: (playbook.pk, playbook.withdrawals), _lock)
def _withdrawn_versions(playbook: Playbook) -> list[int]:
    return list(withdrawals.hidden_versions(playbook).values_list("pk", flat=True))


def _named(actor: Actor, slugs: Sequence[str], label: str | None) -> dict[str, _Found]:
    found = _find(actor, label, "slug = ANY(%s)", list(slugs))
    for slug in slugs:
        if slug not in found:
            raise NotFound(f"There is no playbook “{clip(slug, 80)}”.")
    return {slug: found[slug] for slug in slugs}


def _unarchived(actor: Actor, label: str | None) -> dict[str, _Found]:
    found = _find(actor, label, "archived_at IS NULL ORDER BY slug")
    if label and not (found := {s: row for s, row in found.items() if row.labelled is not None}):
        raise NotFound(f"No playbook has the label “{clip(label, 80)}”.")
    return found


def _find(actor: Actor, label: str | None, condition: str, *values: Any) -> dict[str, _Found]:
    rows = fetch(f"{_PLAYBOOKS} AND {condition}", label, label, actor.team_id, *values)
    found = (
        _Found(
            Playbook.from_db(DEFAULT_DB_ALIAS, _FIELDS, own), labelled, experiment, k, max_tokens
        )
        for *own, labelled, experiment, k, max_tokens in rows
    )
    return {row.playbook.slug: row for row in found}


def _resolved(
    row: _Found, revision: int | None, label: str | None, unit: str | None
) -> ResolvedRevision:
    if label and row.labelled is None:
        raise NotFound(f"There is no label “{clip(label, 80)}” on playbook {row.playbook.slug}.")
    number = content.revision_number(row.playbook, row.labelled if label else revision)
    experiment = Allocation(*row.experiment) if row.experiment else None
    if experiment and experiment.takes(unit):
        number = experiment.revision
    return ResolvedRevision(row.playbook, number, bool(label), row.k, row.max_tokens, experiment)
