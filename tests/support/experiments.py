"""An experiment on the playbook `support`, and runs for its two sides."""

from playbooks.domain.runs import RunReport
from playbooks.releases.experiments import experiment_start
from playbooks.traffic.runs import runs_record

OLD, NEW = "Quote prices in euros.", "Greet the customer by name."


def release(desk):
    """Point production at a revision with OLD, and add NEW in the next. Returns both bullets."""
    old = desk.add(OLD)
    desk.release()
    return old, desk.add(NEW)


def start(desk, share=0.5, **options):
    if not desk.playbook.labels.filter(name="production").exists():
        release(desk)
    playbook = desk.playbook
    return experiment_start(
        actor=desk.operator,
        playbook=playbook,
        label="production",
        revision=playbook.revision,
        share=share,
        **options,
    )


def report(desk, revision, scores, prefix=None):
    """One run for each score, each of a unit of its own."""
    names = (f"{prefix or revision}-{n}" for n in range(len(scores)))
    reports = [
        RunReport(key=name, unit=name, revision=revision, score=score)
        for name, score in zip(names, scores, strict=True)
    ]
    runs_record(actor=desk.operator, playbook=desk.playbook, reports=reports)


def scores(right, wrong):
    return [1] * right + [0] * wrong
