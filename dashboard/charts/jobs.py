"""A job's scores after each round, proposal or epoch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from dashboard.charts.common import HARMFUL, HELPFUL, MUTED, TEXT, end_labels, layout
from playbooks.domain.evidence import Score, Scores
from playbooks.domain.jobs import JobResult, Outcome, Trial


@dataclass(frozen=True)
class ChartPoint:
    number: int
    outcome: str
    scores: Scores  # of the playbook after this step: as before it, unless the bullet was kept


@dataclass(frozen=True)
class Chart:
    figure: dict[str, Any]
    steps: list[ChartPoint]  # the same numbers, for a table


def job_scores(result: JobResult, trials: Sequence[Trial]) -> Chart | None:
    """The scores after each proposal of a job that went one by one. None until one is measured."""
    if result.rounds or not any(trial.cluster for trial in trials):
        return None
    measured = {t.number: t.evidence.after for t in trials if t.evidence and t.evidence.after}
    if result.before is None or not measured:
        return None
    steps = [ChartPoint(0, "start", result.before)]
    for trial in trials:
        scores = steps[-1].scores
        if trial.outcome is Outcome.KEPT:
            scores = measured.get(trial.number, scores)
        steps.append(ChartPoint(trial.number, trial.outcome, scores))

    figure = _train_and_validation("After proposal", {step.number: step.scores for step in steps})
    whole = [t for t in trials if t.outcome == "refused" and t.evidence and not t.evidence.unrun]
    refused = {t.number: measured[t.number].validation for t in whole if t.number in measured}
    _add(figure, "refused try", refused, HARMFUL, marker={"symbol": "x", "size": 8})
    if result.before.test and result.after and result.after.test:
        test = {0: result.before.test, steps[-1].number: result.after.test}
        _add(figure, "test", test, HELPFUL, marker={"symbol": "diamond", "size": 11})
    _label_ends(figure)
    return Chart(figure.to_plotly_json(), steps)


def round_scores(result: JobResult) -> dict[str, Any] | None:
    """The scores of each round's draft. None until one has been run in full."""
    measured = {one.number: one.scores for one in result.rounds if one.scores}
    if result.before is None or not measured:
        return None
    figure = _train_and_validation("After round", {0: result.before} | measured)
    _label_ends(figure)
    return dict(figure.to_plotly_json())


def epoch_scores(result: JobResult) -> dict[str, Any] | None:
    """The score by which the best epoch is chosen. One epoch is no line, and gets no chart."""
    if result.before is None or len(result.epochs) < 2:
        return None
    name = "validation" if result.before.validation.count else "train"
    points = {0: getattr(result.before, name)} | {e.number: e.score for e in result.epochs}
    figure = _empty_figure("After epoch", len(points))
    _add(figure, name, points, TEXT, mode="lines+markers")
    _label_ends(figure)
    return dict(figure.to_plotly_json())


def _empty_figure(title: str, steps: int) -> go.Figure:
    x = {"title": title, "dtick": 1 + steps // 14}
    return go.Figure(layout=layout(x=x, y={"tickformat": ".0%"}))


def _train_and_validation(title: str, by_step: dict[int, Scores]) -> go.Figure:
    figure = _empty_figure(title, len(by_step))
    train = {number: scores.train for number, scores in by_step.items()}
    validation = {number: scores.validation for number, scores in by_step.items()}
    _add(figure, "train", train, MUTED, mode="lines+markers", line={"dash": "dot"})
    _add(figure, "validation", validation, TEXT, mode="lines+markers")
    return figure


def _add(figure: go.Figure, name: str, points: dict[int, Score], colour: str, **style: Any) -> None:
    points = {number: score for number, score in points.items() if score.count}
    if not points:
        return
    trace = go.Scatter(
        name=name,
        x=list(points),
        y=[score.mean for score in points.values()],
        text=[f"{score.points:.6g}/{score.count}" for score in points.values()],
        hovertemplate=f"{name} %{{y:.1%}} (%{{text}})<extra></extra>",
        mode="markers",
        marker={"color": colour, "size": 5},
        line={"color": colour, "width": 2},
        cliponaxis=False,
    )
    figure.add_trace(trace.update(style))


def _label_ends(figure: go.Figure) -> None:
    ends = [(t.name, t.marker.color, t.y[-1]) for t in figure.data if t.name != "refused try"]
    heights = [y for trace in figure.data for y in trace.y]
    span = max(max(heights) - min(heights), 0.1)  # any less, and whole percents would repeat
    labels = end_labels(ends, span)
    low = max((max(heights) + min(heights) - span) / 2, 0)
    reach = [low - span / 13, max(labels[-1]["y"], low + span) + span / 13]
    figure.update_layout(annotations=labels, yaxis_range=reach)
