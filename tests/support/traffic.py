"""Short ways to report runs and to label them."""

from playbooks.datasets.selectors import datasets
from playbooks.domain.runs import RunReport, ScoreReport
from playbooks.traffic.labeling import item_answer
from playbooks.traffic.queue import item_take
from playbooks.traffic.runs import run_record
from playbooks.traffic.scores import scores_record
from tests.support import parcels

# A weight is no id, so the queue takes none of these for a repeat.
TEAMS = {
    f"{topic} parcel of {n} kg": team for n in range(12) for topic, team in parcels.TEAMS.items()
}


def report(desk, given, output="general", **more):
    said = RunReport(input=given, output=output, **more)
    return run_record(actor=desk.operator, playbook=desk.playbook, report=said)[0]


def score(desk, key, value, **more):
    said = ScoreReport(run_key=key, score=value, **more)
    return scores_record(actor=desk.operator, playbook=desk.playbook, reports=[said])[0]


def take(desk, actor=None):
    return item_take(actor=actor or desk.operator, playbook=desk.playbook).item


def label(desk, answer=None, actor=None, **more):
    actor = actor or desk.operator
    return item_answer(actor=actor, item=take(desk, actor), answer=answer, **more)


def labeled(desk, slug="support-live"):
    examples = datasets.example_values(datasets.dataset(desk.operator, slug)).values()
    return {example.input_text: example.expected for example in examples}
