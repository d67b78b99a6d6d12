import asyncio

import pytest
from playbook_desk_client import Playbook

from playbooks.content.instructions import instruction_set
from playbooks.models import Run
from playbooks.releases.experiments import experiment_set_share, experiment_stop
from playbooks.serving.selectors import serving
from tests.support.experiments import NEW, OLD, release, start

UNITS = [*range(5000), *(f"ü {n}/+&" for n in range(4990)), *(str(n) * 300 for n in range(10))]


def one_of_each(playbook):
    by_revision = {playbook.get(unit=unit).revision: unit for unit in range(60)}
    return [by_revision[revision] for revision in sorted(by_revision)]


def test_the_client_picks_the_servers_sides_from_one_request(desk, served, connect):
    experiment, earlier = start(desk, 0.1), set()
    for share in (0.1, 0.35):
        experiment_set_share(actor=desk.operator, experiment=experiment, share=share)
        playbook = connect(label="production", ttl=600)
        new = {unit for unit in UNITS if playbook.get(unit=unit).revision == 2}
        allocation = serving.resolve(desk.operator, "support", label="production").experiment
        assert new == {unit for unit in UNITS if allocation.takes(str(unit))}
        assert len(new) / len(UNITS) == pytest.approx(share, abs=0.025)
        assert earlier < (earlier := new)
        assert playbook.get().revision == 1
    assert len(served.requests) == 2
    for unit in UNITS[::400] + UNITS[-10:]:
        assert playbook.get("prices", unit=unit).revision == 1 + (unit in new)


def test_a_run_is_served_and_reported_on_its_units_side(desk, connect):
    release(desk)
    instruction_set(actor=desk.operator, playbook=desk.playbook, instruction="Help {{name}}.")
    start(desk)
    playbook = connect(label="production")
    old, new = one_of_each(playbook)
    with playbook.run({"name": "Ann"}, unit=new) as run:
        assert run.prompt() == f"Help Ann.\n\n{desk.rendered(3)}"
    with playbook.run(unit=old) as run:
        assert run.prompt() == desk.rendered(1)
    with playbook.run(unit=new):  # read apart from the run
        assert NEW in playbook.apply_to("", unit=new)
    assert asyncio.run(playbook.aget(unit=new)).revision == 3
    assert Playbook.load(playbook.get(unit=new).to_json()).prompt({"name": 7}).startswith("Help 7.")
    with pytest.raises(ValueError, match=r"needs the input \{\{name\}\}"):
        playbook.prompt(unit=new)
    playbook.flush()
    assert {*Run.objects.values_list("label", flat=True)} == {"production"}
    reported = Run.objects.order_by("pk").values_list("unit", "revision")
    assert list(reported) == [(str(new), 3), (str(old), 1), (str(new), 3)]


def test_a_withdrawal_and_an_ending_reach_the_client(desk, connect):
    bullet, _ = release(desk)
    experiment, playbook = start(desk), connect(label="production", ttl=0)
    units = one_of_each(playbook)
    desk.withdraw(bullet)
    texts = [playbook.render(unit=unit) for unit in units]
    assert [(OLD in text, NEW in text) for text in texts] == [(False, False), (False, True)]
    experiment_stop(actor=desk.operator, experiment=experiment)
    assert playbook.get(unit=units[1]).revision == 1


def test_an_outage_leaves_each_unit_on_its_side(desk, served, connect):
    start(desk)
    whole, ranked = connect(label="production", ttl=0), connect(label="production")
    units = one_of_each(whole)
    answers = [ranked.get("greet by name", unit=unit) for unit in units]
    served.instead = lambda path: (503, "text/plain", "Down")
    assert [whole.get(unit=unit).revision for unit in units] == [1, 2]
    assert [ranked.get("greet by name", unit=unit) for unit in units] == answers
