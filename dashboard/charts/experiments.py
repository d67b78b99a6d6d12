"""Both sides of an experiment as its units came in."""

import plotly.graph_objects as go

from dashboard.charts.common import HARMFUL, HELPFUL, MUTED, TEXT, end_labels, layout
from dashboard.charts.trends import Figure
from playbooks.domain.experiments import ExperimentVerdict
from playbooks.models import Experiment

_COLOURS = {ExperimentVerdict.BETTER: HELPFUL, ExperimentVerdict.WORSE: HARMFUL}


def both_sides(experiment: Experiment) -> Figure:
    """Plot both sides' means, with a band for the baseline plus the change's interval."""
    looks = experiment.result.looks
    units, now = [look.units for look in looks], looks[-1]
    colour = _COLOURS.get(experiment.result.verdict, TEXT)
    lows = [max(look.baseline + look.low, 0) for look in looks]
    highs = [min(look.baseline + look.high, 1) for look in looks]
    band = go.Scatter(
        x=units + units[::-1],
        y=highs + lows[::-1],
        fill="toself",
        fillcolor=colour,
        opacity=0.12,
        mode="none",
        hoverinfo="skip",
    )
    sides = (
        (experiment.baseline, MUTED, "dash", [look.baseline for look in looks]),
        (experiment.revision, colour, "solid", [look.candidate for look in looks]),
    )
    lines = [
        go.Scatter(
            x=units,
            y=means,
            mode="lines" if len(looks) > 1 else "markers",
            line={"color": tone, "dash": dash, "width": 2},
            hovertemplate=f"revision {revision}: %{{y:.1%}}<extra></extra>",
        )
        for revision, tone, dash, means in sides
    ]
    # The first looks are wild, so the scale is that of the present.
    shown = (now.baseline, now.candidate, lows[-1], highs[-1])
    margin = max(max(shown) - min(shown), 0.04)
    bottom, top = max(min(shown) - margin, -0.02), min(max(shown) + margin, 1.02)
    names = [(f"revision {revision}", tone, means[-1]) for revision, tone, _, means in sides]
    plan = layout(
        x={"title": "units scored, on both sides", "range": [0, now.units], "tickformat": ",d"},
        y={"range": [bottom, top], "tickformat": ".0%"},
        annotations=end_labels(names, top - bottom),
        margin={"l": 44, "r": 84, "t": 16, "b": 44},
    )
    figure: Figure = go.Figure([band, *lines], plan).to_plotly_json()
    return figure
