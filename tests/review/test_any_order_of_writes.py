"""Two people make every kind of write in a seeded order, each from a view that may be out of date.

A step either opens a view or acts on one that was opened earlier. After each, the playbook is held
against a model that knows what was shown, what was withdrawn and which votes were cast.
"""

import random
import re
from collections import Counter, defaultdict
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

import pytest

from playbooks.content import history, imports, withdrawals
from playbooks.content.selectors import content, versions
from playbooks.domain.comparison import compare
from playbooks.domain.counting import CountsUnclear
from playbooks.domain.erasing import MARK, Eraser
from playbooks.domain.errors import Conflict, Invalid, NotFound
from playbooks.domain.ops import OpType
from playbooks.domain.rendering import bullet_texts
from playbooks.domain.versions import Outdated
from playbooks.formats import outline
from playbooks.maintenance.erasing import text_erase
from playbooks.models import OpStatus
from playbooks.releases.labels import label_set
from playbooks.review import bullet_edits, decisions, text_edits
from playbooks.serving.context import context_for
from playbooks.serving.selectors import serving
from playbooks.traffic.feedback import feedback_record
from tests.support import peer_files

pytestmark = pytest.mark.usefixtures("word_model")

STEPS = 260
SIDES = ("helpful", "harmful")


def rule(text):
    """A text's number, which an erasure leaves alone."""
    return int(re.search(r"parcel (\d+)", text)[1])


@dataclass
class Shown:
    """What a person was told that their write would do: rules that come, and rules that go."""

    comes: set = field(default_factory=set)
    goes: set = field(default_factory=set)

    @classmethod
    def of(cls, comparison):
        reworded = [
            d
            for d in comparison.bullets
            if not (d.before and d.after and rule(d.before.content) == rule(d.after.content))
        ]
        return cls(
            {rule(d.after.content) for d in reworded if d.after},
            {rule(d.before.content) for d in reworded if d.before},
        )


@dataclass
class File:
    """One state of a file that lives elsewhere. Its states share `counted`."""

    data: bytes
    cast: Counter  # there, by bullet and side
    counted: Counter  # how many of those have been imported


class Machine:
    """Each `open_` method looks at the playbook, and returns the write that may follow."""

    def __init__(self, desk, seed):
        self.desk, self.random, self.numbers = desk, random.Random(seed), count(1)
        self.people = [desk.member("admin", f"{name}-{seed}").actor for name in ("ann", "bob")]
        self.views, self.log, self.outcomes = [], [], Counter()
        self.playbook_id = desk.playbook.pk
        self.texts, self.last_text, self.released = [], {}, defaultdict(set)
        self.sources, self.bans, self.effects = defaultdict(set), {}, {}
        self.cast, self.exports = Counter(), set()
        seeded = {f"s-{n}": (self.new_text(), n, 0) for n in range(6)}
        data = peer_files.written(self.random.choice(peer_files.FORMATS), seeded)
        desk.load(data)
        self.cast.update({(key, "helpful"): votes for key, (_, votes, _) in seeded.items()})
        self.files = [File(data, Counter(), Counter())]
        self.check()

    def step(self):
        if len(self.views) <= self.random.randrange(5):
            kind, person = self.random.choice(KINDS), self.random.choice(self.people)
            try:
                write = getattr(self, f"open_{kind}")({"actor": person})
            except (NothingToPick, Conflict, Invalid):
                return
            self.views.append((kind, write))
            return
        kind, write = self.views.pop(self.random.randrange(len(self.views)))
        before = content.content_at(self.desk.playbook)
        try:
            shown, outcome = write() or Shown(), "done"
        except Outdated:
            shown, outcome = Shown(), "outdated"
        except (Conflict, Invalid, NotFound):
            shown, outcome = Shown(), "refused"
        self.log.append(f"{kind} {outcome}")
        self.outcomes[kind, outcome] += 1
        done = Shown.of(compare(before, content.content_at(self.desk.playbook)))
        assert done.comes == shown.comes, self.log
        assert done.goes <= shown.goes, self.log
        self.check()

    def check(self):
        playbook = self.desk.playbook
        self.last_text |= {bullet.id: bullet.content for bullet in self.desk.bullets()}
        family, banned = self.withdrawn()
        for label in (None, *playbook.labels.values_list("name", flat=True)):
            resolved = serving.resolve(self.desk.operator, playbook.slug, label=label)
            text = serving.rendering(resolved).text
            assert not [key for key in family if f"[{key}]" in text], self.log
            assert not banned & set(bullet_texts(text)), self.log
            if banned and label:
                ranked = context_for([resolved], min(banned)).bullets
                assert not banned & {one.bullet.content for one in ranked}, self.log
        for row in playbook.bullets.all():
            stems = {row.key} | self.stems_of(row.key)
            expected = [sum(self.cast[key, side] for key in stems) for side in SIDES]
            assert [row.helpful, row.harmful] == expected, (row.key, self.log)

    def withdrawn(self):
        """The ids and the texts that nothing may serve."""
        return [set().union(*(ban[part] for ban in self.bans.values())) for part in (0, 1)]

    def stems_of(self, key):
        found, waiting = set(), [key]
        while waiting:
            waiting += (new := self.sources[waiting.pop()] - found)
            found |= new
        return found

    def pick(self, items, number=None):
        if len(items := list(items)) < (number or 1):
            raise NothingToPick
        return self.random.sample(items, number) if number else self.random.choice(items)

    def new_text(self):
        number = next(self.numbers)
        self.texts.append(f"Weigh parcel {number} for Customer{number % 7}x first.")
        return self.texts[-1]

    def any_text(self):
        """Often one that was typed before, and so may have been withdrawn."""
        if self.random.random() < 0.35:
            return self.pick(sorted(self.withdrawn()[1]) + self.texts[-3:])
        return self.new_text()

    def at(self, who):
        return who | {"playbook": self.desk.playbook}

    def ops(self, status):
        return sorted(
            (
                op
                for op in self.desk.ops()
                if op.status == status and op.proposal.playbook_id == self.playbook_id
            ),
            key=lambda op: op.pk,
        )

    def open_add(self, who):
        text, section = self.any_text(), self.pick(["rules", "other"])

        def write():
            bullet_edits.bullet_add(**self.at(who), section=section, content=text)
            return Shown({rule(text)})

        return write

    def open_edit(self, who):
        seen, text = self.pick(self.desk.bullets()), self.any_text()

        def write():
            which = {"bullet_id": seen.id, "version": seen.version}
            bullet_edits.bullet_edit(
                **self.at(who), **which, content=text, override_reason="I insist."
            )
            return Shown({rule(text)} - {rule(seen.content)}, {rule(seen.content)})

        return write

    def open_delete(self, who):
        seen = self.pick(self.desk.bullets())

        def write():
            bullet_edits.bullet_delete(**self.at(who), bullet_id=seen.id, version=seen.version)
            return Shown(goes={rule(seen.content)})

        return write

    def open_merge(self, who):
        pair, text = self.pick(self.desk.bullets(), 2), self.new_text()

        def write():
            seen = {bullet.id: bullet.version for bullet in pair}
            made = bullet_edits.bullets_merge(
                **self.at(who), seen=seen, section="rules", content=text
            )
            self.sources[made.id] |= seen.keys()
            return Shown({rule(text)}, {rule(bullet.content) for bullet in pair})

        return write

    def open_propose(self, who):
        kind, targets = self.pick([("ADD", 0), ("UPDATE", 1), ("REMOVE", 1), ("MERGE", 2)])
        seen = self.pick(self.desk.bullets(), targets) if targets else []
        text = "" if kind == "REMOVE" else self.any_text()

        def write():
            self.desk.propose(kind, *seen, content=text)

        return write

    def open_reword(self, who, op=None):
        op = op or self.pick(op for op in self.ops(OpStatus.PENDING) if op.content)

        def write():
            decisions.op_reword(**who, op=op, version=op.version, content=self.new_text())

        return write

    def open_redo(self, who):
        head = {bullet.id: bullet.content for bullet in self.desk.bullets()}
        waiting = self.ops(OpStatus.PENDING)
        op = self.pick(
            o for o in waiting if any(head.get(b.id) != b.content for b in o.as_value().seen)
        )
        revision = self.desk.playbook.revision

        def write():
            decisions.op_redo(**who, op=op, revision=revision, content=self.new_text())

        return write

    def open_accept(self, who):
        """Often the other person has the same op open, to reword it."""
        op = self.pick(self.ops(OpStatus.PENDING)[-2:])
        if op.content and self.random.random() < 0.4:
            (other,) = [person for person in self.people if person is not who["actor"]]
            self.views.append(("reword", self.open_reword({"actor": other}, copy(op))))
        seen, version = op.as_value().seen, op.version
        shown = Shown(
            {rule(op.final_content)} if op.content and op.type != OpType.REMOVE else set(),
            {rule(bullet.content) for bullet in seen},
        )

        def write():
            accepted = decisions.op_accept(**who, op=op, version=version)
            if accepted.type == OpType.MERGE:
                self.sources[accepted.made.key] |= {bullet.id for bullet in seen}
            self.effects[op.pk] = shown
            return shown

        return write

    def open_undo(self, who):
        op = self.pick(self.ops(OpStatus.ACCEPTED)[-2:])

        def write():
            decisions.ops_undo(**who, ops=[op])
            return Shown(self.effects[op.pk].goes, self.effects[op.pk].comes)

        return write

    def open_text(self, who):
        """The editor is opened now, and its preview is a second view."""
        revision, seen = self.desk.playbook.revision, self.pick(self.desk.bullets())
        text = outline.write(text_edits.text_shown(self.desk.playbook, revision, ""))
        text = f"{text.replace(seen.content, self.any_text())}\n- {self.any_text()}"
        edit = text_edits.TextEdit(revision, "", text, "I insist.")

        def apply(edit, comparison):
            text_edits.text_apply(**self.at(who), edit=edit, version=comparison.version)
            return Shown.of(comparison)

        def preview():
            warned = replace(edit, warned_at=self.pick([None, self.desk.playbook.revision]))
            comparison = text_edits.text_plan(self.desk.playbook, warned).comparison
            self.views.append(("apply_text", partial(apply, warned, comparison)))

        return preview

    def open_restore(self, who):
        playbook = self.desk.playbook
        revision = self.random.randint(max(playbook.revision - 8, 1), playbook.revision)
        target = content.content_at(playbook, revision, hide_withdrawn=True)
        shown = Shown.of(compare(content.content_at(playbook), target))
        version = versions.head_version(playbook)

        def write():
            history.playbook_revert(**self.at(who), revision=revision, version=version)
            return shown

        return write

    def open_label(self, who):
        playbook, name = self.desk.playbook, self.pick(["production", "beta"])
        revision = self.random.randint(max(playbook.revision - 4, 1), playbook.revision)
        version = versions.labels_version(playbook)

        def write():
            label_set(**self.at(who), name=name, revision=revision, version=version)
            for bullet in content.content_at(self.desk.playbook, revision).bullets:
                self.released[bullet.id].add(bullet.content)

        return write

    def open_withdraw(self, who):
        key = self.pick(sorted(self.last_text))

        def write():
            if key in self.withdrawn()[0]:
                return None
            head = self.desk.bullets()
            family = {key} | (self.stems_of(key) - {bullet.id for bullet in head})
            texts = {text for one in family for text in (self.last_text[one], *self.released[one])}
            withdrawals.bullet_withdraw(**self.at(who), bullet_id=key)
            goes = {rule(bullet.content) for bullet in head if bullet.content in texts}
            self.bans[key] = (family - self.withdrawn()[0], texts)
            return Shown(goes=goes)

        return write

    def open_reinstate(self, who):
        key = self.pick(sorted(self.bans))

        def write():
            if key not in self.bans:
                return None
            back = withdrawals.bullet_reinstate(**self.at(who), bullet_id=key)
            texts = {self.last_text[one] for one in back}
            assert texts <= self.bans.pop(key)[1], self.log
            return Shown(set(map(rule, texts)))

        return write

    def open_erase(self, who):
        name = f"Customer{self.random.randrange(7)}x"

        def erased(texts):
            return {text.replace(name, MARK) for text in texts}

        def write():
            text_erase(**who, eraser=Eraser(name))
            assert name not in self.desk.rendered()
            self.last_text = {key: text.replace(name, MARK) for key, text in self.last_text.items()}
            self.released.update({key: erased(texts) for key, texts in self.released.items()})
            self.bans = {key: (ids, erased(texts)) for key, (ids, texts) in self.bans.items()}

        return write

    def open_vote(self, who):
        key, side = self.pick(sorted(self.last_text)), self.pick(SIDES)

        def write():
            feedback_record(**self.at(who), **{side: [key]})
            self.cast[key, side] += 1

        return write

    def open_export(self, who):
        name = self.pick(peer_files.FORMATS)

        def write():
            data = self.desk.exported(name)
            if data not in self.exports and self.desk.bullets():
                self.exports.add(data)
                self.files.append(File(data, Counter(), Counter()))

        return write

    def open_import(self, who):
        """Of a file as it is, or after it has gained votes elsewhere. Older states stay around."""
        file = self.pick(self.files)
        if self.random.random() < 0.7:
            file = [one for one in self.files if one.counted is file.counted][-1]
            entry, side = self.pick(peer_files.read(file.data).entries), self.pick(SIDES)
            data = peer_files.saved_by_peer(peer_files.voted(file.data, entry.id, **{side: 1}))
            file = File(data, file.cast + Counter([(entry.id, side)]), file.counted)
            self.files.append(file)
        staged = self.desk.stage(file.data, mirror=self.random.random() < 0.2, **who)
        parts = imports.import_preview(staged)
        plan, version = parts[0].plan, imports.preview_version(parts)
        submit = partial(imports.import_submit, **who, staged=staged, version=version)

        def write():
            new = file.cast - file.counted
            right = [c.name for c in plan.counting.choices if votes_of(c.tallies) == new]
            if plan.counting.is_open:
                with pytest.raises(Conflict) as refusal:
                    submit()
                self.outcomes["import", "asked"] += refusal.type is CountsUnclear
            # Without a right choice, the preview must be out of date, or the counts will show it.
            submit(counts_from={self.desk.playbook.slug: right[0]} if right else None)
            file.counted.update(new)
            self.cast.update(new)
            return Shown.of(plan.comparison)

        return write


class NothingToPick(Exception):
    pass


def votes_of(tallies):
    votes = {(t.bullet_id, side): getattr(t, side) for t in tallies for side in SIDES}
    return {key: number for key, number in votes.items() if number}


KINDS = [name.removeprefix("open_") for name in vars(Machine) if name.startswith("open_")]
KINDS += ["propose", "propose", "accept", "accept", "vote", "import", "import"]


def test_what_was_shown_goes_live_no_withdrawn_text_returns_and_each_vote_counts_once(
    desk, thorough
):
    outcomes = Counter()
    for seed in range(8) if thorough else (2, 6):
        desk.new_playbook(f"seed-{seed}")
        machine = Machine(desk, seed)
        for _ in range(STEPS):
            machine.step()
        outcomes += machine.outcomes
    assert {kind for kind, outcome in outcomes if outcome == "done"} == {*KINDS, "apply_text"}
    assert all(outcomes[kind, "outdated"] for kind in ("accept", "import", "restore"))
    assert all(outcomes[kind, "refused"] for kind in ("edit", "apply_text"))
    assert outcomes["import", "asked"]
