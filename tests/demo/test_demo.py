"""What the first start leaves to look at."""

import pytest

from playbooks.demo import demo_install

P = "/t/acme/playbooks/bike-support"


@pytest.fixture
def demo(desk):
    return demo_install(desk.operator).playbook


def test_the_demo_has_traffic_a_queue_and_an_experiment_and_says_they_are_made_up(desk, demo):
    experiment, browser = demo.experiments.get(), desk.browser()
    assert experiment.is_running
    assert experiment.result.runs == demo.runs.count() == 600
    assert all(side.units > 100 for side in experiment.result.sides)
    assert demo.runs.filter(outcome=None).exists()
    assert "passed on to another queue" in browser.get(f"{P}/labeling/").text

    pages = ("", "runs/", f"runs/{demo.runs.first().pk}/", "labeling/", "experiments/")
    addresses = [f"{P}/{page}" for page in (*pages, "trends/outcomes/")]
    for address in (*addresses, f"/t/acme/experiments/{experiment.pk}/"):
        assert browser.get(address).text.count("made up for the demo") == 1, address
    assert "Added “Reply with the name" in browser.get(f"/t/acme/experiments/{experiment.pk}/").text
    assert "made up" not in browser.get("/t/acme/playbooks/support/runs/").text
