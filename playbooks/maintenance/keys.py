"""Moving every stored secret to the newest encryption key, and finding those that none opens."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from django.apps import apps
from django.db import transaction
from django.db.models import Model

from playbooks.adapters import encryption
from playbooks.audit.record import audit_record
from playbooks.domain.audit import Action
from playbooks.domain.roles import Actor
from playbooks.models import Team

PREFIX = "encrypted_"  # of every field that holds a secret, so that a new one is never missed


@dataclass
class Reencryption:
    count: int = 0
    unreadable: list[str] = field(default_factory=list)  # their owners, which are left untouched


@transaction.atomic
def key_rotate() -> Reencryption:
    done = secrets_reencrypt()
    for team in Team.objects.order_by("pk"):
        audit_record(Actor.operator(team.pk), Action.KEY_ROTATED, "the encryption key")
    return done


@transaction.atomic
def secrets_reencrypt(other_keys: Sequence[str] = ()) -> Reencryption:
    done = Reencryption()
    for row, stored in _rows_with_secrets(lock=True):
        fresh = {name: encryption.reencrypt(old, other_keys) for name, old in stored.items()}
        if None in fresh.values():
            done.unreadable.append(_owner(row))
        if fresh := {name: token for name, token in fresh.items() if token}:
            type(row)._default_manager.filter(pk=row.pk).update(**fresh)
            done.count += len(fresh)
    return done


def unreadable_secrets() -> list[str]:
    """Return the owners of the secrets that no key opens, and that have not been given up."""
    return [_owner(row) for row, stored in _rows_with_secrets() if _newly_lost(stored)]


@transaction.atomic
def secrets_give_up() -> list[str]:
    """Mark the secrets that no key opens, so that they stop no start. Return their owners."""
    owners = []
    for row, stored in _rows_with_secrets(lock=True):
        if lost := {name: encryption.LOST + stored[name] for name in _newly_lost(stored)}:
            type(row)._default_manager.filter(pk=row.pk).update(**lost)
            owners.append(_owner(row))
    return owners


def _newly_lost(stored: Mapping[str, str]) -> list[str]:
    return [
        name
        for name, token in stored.items()
        if not (token.startswith(encryption.LOST) or encryption.reencrypt(token))
    ]


def _rows_with_secrets(*, lock: bool = False) -> Iterator[tuple[Model, dict[str, str]]]:
    for model in apps.get_app_config("playbooks").get_models():
        if names := [f.name for f in model._meta.fields if f.name.startswith(PREFIX)]:
            rows = model._default_manager.order_by("pk")
            for row in rows.select_for_update(no_key=True) if lock else rows:
                yield row, {name: token for name in names if (token := getattr(row, name))}


def _owner(row: Model) -> str:
    return f"{row._meta.verbose_name} {row.pk} ({row})"
