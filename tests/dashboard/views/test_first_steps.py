import re

from playbooks import demo
from playbooks.accounts import teams
from playbooks.domain.runs import RunReport
from playbooks.models import Playbook
from playbooks.traffic.runs import run_record
from tests.support.desk import Desk

HOME = "/t/acme/"


def checklist(browser, home=HOME):
    """How many steps are done, and the links on offer. None if it is not shown."""
    found = re.search(r'class="panel first-steps".*?</section>', browser.get(home).text, re.DOTALL)
    return found and (found[0].count("(done)"), re.findall(r'href="/t/\w+/(.*?)"', found[0]))


def test_the_checklist_leads_from_the_demo_to_a_connected_app(desk, browser, model_server):
    Playbook.objects.update(has_sample_votes=True)
    desk.dataset(slug=demo.DATASET)
    run_record(actor=desk.operator, playbook=desk.playbook, report=RunReport())
    assert checklist(browser) == (0, ["improve/"])

    desk.new_playbook("own")
    dataset = desk.dataset()
    assert checklist(browser) == (0, ["playbooks/own/jobs/", "improve/"])
    desk.connect(model_server)
    desk.run(dataset, max_proposals=1)
    assert checklist(browser) == (1, ["playbooks/own/review/"])
    browser.post(f"{HOME}ops/{desk.ops()[0].pk}/accept/")
    assert checklist(browser) == (2, ["playbooks/own/connect/"])
    run_record(actor=desk.operator, playbook=desk.playbook, report=RunReport())
    assert checklist(browser) is None


def test_a_team_with_bullets_can_go_straight_to_connecting(desk, browser):
    bullet = desk.add("Quote prices in euros.")
    assert checklist(browser) == (
        0,
        ["playbooks/support/jobs/", "improve/", "playbooks/support/connect/"],
    )
    desk.api("app").post("/playbooks/support/feedback", {"helpful": [bullet.id]})
    assert checklist(browser) is None


def test_another_teams_progress_does_not_count(desk, browser):
    other = Desk(teams.team_create(slug="other"))
    other.dataset()
    run_record(actor=other.operator, playbook=other.playbook, report=RunReport())
    assert checklist(browser) == (0, ["playbooks/support/jobs/", "improve/"])


def test_it_is_hidden_from_viewers_and_once_dismissed(desk, browser):
    assert checklist(desk.browser("viewer")) is None
    (cookie,) = browser.post(f"{HOME}first-steps/dismiss/").cookies.values()
    assert cookie["path"] == HOME
    assert checklist(browser) is None
    assert checklist(desk.browser("editor")) is not None
