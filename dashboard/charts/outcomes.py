"""How well runs went under each revision."""

from collections.abc import Sequence

import plotly.graph_objects as go

from dashboard.charts.common import HARMFUL, HELPFUL, LINE, TEXT, as_text, layout
from dashboard.charts.trends import Figure
from playbooks.domain.text import clip, counted
from playbooks.traffic.selectors.runs import Served


def outcome_rates(served: Sequence[Served]) -> Figure:
    path = go.Scatter(
        x=[_name(item) for item in served],
        y=[item.rate.mean for item in served],
        mode="lines",
        line={"color": LINE, "width": 2},
        hoverinfo="skip",
    )
    groups = (
        ([item for item in served if not item.is_worse and not item.is_better], TEXT, "circle"),
        ([item for item in served if item.is_better], HELPFUL, "triangle-up"),
        ([item for item in served if item.is_worse], HARMFUL, "triangle-down"),
    )
    plan = layout(
        x={"type": "category", "title": "revision served"},
        y={"range": [-0.04, 1.04], "tickformat": ".0%"},
        hovermode="closest",
        margin={"l": 44, "r": 12, "t": 16, "b": 44},
    )
    figure: Figure = go.Figure([path, *(_dots(*group) for group in groups)], plan).to_plotly_json()
    return figure


def _name(item: Served) -> str:
    return f"r{item.revision.number}"


def _dots(served: Sequence[Served], colour: str, symbol: str) -> go.Scatter:
    rates = [item.rate for item in served]
    return go.Scatter(
        x=[_name(item) for item in served],
        y=[rate.mean for rate in rates],
        error_y={
            "array": [rate.high - rate.mean for rate in rates],
            "arrayminus": [rate.mean - rate.low for rate in rates],
            "color": colour,
            "thickness": 1.5,
        },
        hovertext=[
            f"revision {item.revision.number}: {as_text(clip(item.revision.summary, 60))}<br>"
            f"{rate.mean:.0%} of {counted(rate.runs, 'run')} ({rate.low:.0%} to {rate.high:.0%})"
            for item, rate in zip(served, rates, strict=True)
        ],
        hovertemplate="%{hovertext}<extra></extra>",
        mode="markers",
        marker={"color": colour, "symbol": symbol, "size": 8 if symbol == "circle" else 12},
    )
