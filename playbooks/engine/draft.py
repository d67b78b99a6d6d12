"""A job's private copy of a playbook, which remembers how it differs from the real one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from playbooks.domain import ops
from playbooks.domain.bullets import Bullet, Content, Source, fingerprint, new_bullet_id
from playbooks.domain.ops import Op, OpType
from playbooks.domain.rendering import estimate_tokens, render, strip_line_start
from playbooks.engine.teacher import PlaybookSnapshot


@dataclass(frozen=True)
class Proposed:
    op: Op
    reason: str = ""
    caution: str = ""  # why a person must decide it


@dataclass(frozen=True)
class Draft:
    """A playbook with a job's ops applied. Immutable, so a rollback is not adopting a change."""

    snapshot: PlaybookSnapshot
    content: Content
    # By the id of a bullet that was written here: the real bullets that it stands for.
    origins: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    last_change: Mapping[str, Proposed] = field(default_factory=dict)  # by bullet id

    @classmethod
    def of(cls, snapshot: PlaybookSnapshot) -> "Draft":
        return cls(snapshot, snapshot.content)

    @cached_property
    def bullets(self) -> dict[str, Bullet]:
        return self.content.by_id()

    @cached_property
    def tokens(self) -> int:
        return estimate_tokens(render(self.content))

    @cached_property
    def _by_fingerprint(self) -> dict[str, str]:
        return {fingerprint(bullet.content): bullet.id for bullet in self.content.bullets}

    def duplicate_of(self, text: str) -> str | None:
        known = self._by_fingerprint
        return known.get(fingerprint(text)) or known.get(
            fingerprint(self.without_copied_prefix(text))
        )

    def without_copied_prefix(self, text: str) -> str:
        """A model's text without the dash or the id that it copied from the prompt."""
        return strip_line_start(text, self._is_taken)

    def _is_taken(self, key: str) -> bool:
        return key in self.snapshot.used_ids or key in self.bullets or key in self.last_change

    def after(self, *proposed: Proposed) -> "Draft":
        """Return it with these ops applied. New bullets get the ids that accepting them would."""
        draft = self
        for one in proposed:
            draft = draft._after(one)
        return draft

    def after_ops(self, batch: Iterable[Op]) -> "Draft":
        return self.after(*map(Proposed, batch))

    def _after(self, proposed: Proposed) -> "Draft":
        changes = ops.apply(
            proposed.op,
            self.bullets,
            lambda text: new_bullet_id(self.snapshot.slug, text, self._is_taken),
        )
        sources = tuple(key for seen in proposed.op.seen for key in self._origins_of(seen.id))
        touched = (*(bullet.id for bullet in changes.put), *changes.drop, *sources)
        return replace(
            self,
            content=ops.with_changes(self.content, changes),
            origins={**self.origins, **{bullet.id: sources for bullet in changes.put}},
            last_change={**self.last_change, **dict.fromkeys(touched, proposed)},
        )

    def _origins_of(self, key: str) -> tuple[str, ...]:
        return self.origins.get(key, (key,))

    def net_change(self) -> list[Proposed]:
        """The fewest ops that lead from the real playbook to this one. No two share a bullet."""
        real = self.snapshot.content.by_id()
        living = {key for bullet in self.content.bullets for key in self._origins_of(bullet.id)}
        gone = {
            fingerprint(bullet.content): key for key, bullet in real.items() if key not in living
        }
        written = []
        for bullet in self.content.bullets:
            if bullet.id not in self.origins:
                continue
            origins = self.origins[bullet.id]
            if twin := gone.pop(fingerprint(bullet.content), None):  # removed, then written again
                origins += (twin,)
                living.add(twin)
            seen = tuple(real[key] for key in origins)
            if [(one.content, one.section) for one in seen] == [(bullet.content, bullet.section)]:
                continue
            kind = (OpType.ADD, OpType.UPDATE, OpType.MERGE)[min(len(seen), 2)]
            op = Op(kind, seen, bullet.section, bullet.content, source=Source.REFLECTOR)
            written.append(replace(self.last_change[bullet.id], op=op))
        removed = [
            replace(self.last_change[key], op=Op(OpType.REMOVE, (bullet,), source=Source.REFLECTOR))
            for key, bullet in real.items()
            if key not in living
        ]
        return [*written, *removed]
