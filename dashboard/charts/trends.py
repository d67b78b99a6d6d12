"""Votes and size over time, and every bullet's votes at a glance."""

import cmath
from collections import Counter
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from dashboard.charts.common import HARMFUL, HELPFUL, MUTED, TEXT, as_text, end_labels, layout
from dashboard.charts.dates import day_axis, time_axis
from playbooks.content.selectors.trends import RevisionDay, Trend
from playbooks.models import Revision

Figure = dict[str, Any]
MARKS_NUMBERED = 12
GOLDEN_ANGLE = 2.39996


def votes(trend: Trend, *, running_total: bool) -> Figure:
    days = [day.day.isoformat() for day in trend.days]
    helpful = [day.total_helpful if running_total else day.helpful for day in trend.days]
    harmful = [day.total_harmful if running_total else day.harmful for day in trend.days]
    top = max(*helpful, *harmful, 4)
    series = (("▲ helpful", HELPFUL, "solid", helpful), ("▼ harmful", HARMFUL, "dash", harmful))
    lines = [
        go.Scatter(
            name=name,
            x=days,
            y=counts,
            mode="lines" if len(days) > 1 else "markers",
            line={"color": colour, "dash": dash, "width": 2},
            hovertemplate=f"{name} %{{y:,}}<extra></extra>",
        )
        for name, colour, dash, counts in series
    ]
    plan = layout(
        x=day_axis(trend.days[0].day, trend.days[-1].day),
        y={"range": [-top * 0.03, top * 1.2], "tickformat": ",d"},
        hovermode="x unified",
    )
    figure: Figure = go.Figure([*lines, _marks(trend.marks, top * 1.1)], plan).to_plotly_json()
    figure["layout"]["annotations"] = end_labels([(n, c, y[-1]) for n, c, _, y in series], top)
    rule = {"type": "line", "yref": "paper", "y0": 0, "y1": 0.92, "layer": "below"}
    rule["line"] = {"color": MUTED, "width": 1, "dash": "dot"}
    ruled = [mark.day.isoformat() for mark in trend.marks if len(trend.marks) <= MARKS_NUMBERED]
    figure["layout"]["shapes"] = [rule | {"x0": day, "x1": day} for day in ruled]
    return figure


def _marks(marks: Sequence[RevisionDay], height: float) -> go.Scatter:
    def told(mark: RevisionDay) -> str:
        others = f" (and {mark.count - 1:,} earlier that day)" if mark.count > 1 else ""
        return f"revision {mark.last.number}: {as_text(mark.last.summary[:80])}{others}"

    return go.Scatter(
        name="revisions",
        x=[mark.day.isoformat() for mark in marks],
        y=[height] * len(marks),
        text=[f"r{mark.last.number}" for mark in marks],
        hovertext=[told(mark) for mark in marks],
        hovertemplate="%{hovertext}<extra></extra>",
        mode="markers+text" if len(marks) <= MARKS_NUMBERED else "markers",
        textposition="top center",
        marker={"color": MUTED, "symbol": "diamond", "size": 7},
        cliponaxis=False,
    )


def bullets(rows: Sequence[tuple[str, int, int, str]]) -> Figure:
    """One dot a bullet. Its `customdata` is the bullet's id, which a click opens."""
    reach = max((max(helpful, harmful) for _, helpful, harmful, _ in rows), default=1)
    even = {"type": "line", "x0": 0, "y0": 0, "x1": reach, "y1": reach, "layer": "below"}
    axis = {"tickformat": ",d", "rangemode": "tozero", "fixedrange": False}
    axis |= {"dtick": 1} if reach < 8 else {}  # or halves would show as repeated whole numbers
    plan = layout(
        x=axis | {"title": "▲ helpful votes"},
        y=axis | {"title": "▼ harmful votes"},
        hovermode="closest",
        shapes=[even | {"line": {"color": MUTED, "width": 1, "dash": "dot"}}],
        margin={"l": 44, "r": 12, "t": 16, "b": 44},
    )
    figure: Figure = go.Figure(layout=plan).to_plotly_json()
    size = 11 if len(rows) < 500 else 6
    for is_harmful, colour, symbol in ((False, HELPFUL, "up"), (True, HARMFUL, "down")):
        group = [row for row in rows if (row[2] > row[1]) is is_harmful]
        trace = go.Scatter(
            mode="markers",
            marker={"color": colour, "symbol": f"triangle-{symbol}", "size": size, "opacity": 0.8},
            hovertemplate="%{text}<extra></extra>",
            cliponaxis=False,
        ).to_plotly_json()
        # Added afterwards, since validating 10,000 points takes longer than the rest of the page.
        trace["customdata"] = [key for key, *_ in group]
        trace["x"], trace["y"] = _spread([(up, down) for _, up, down, _ in group])
        trace["text"] = [f"{as_text(text)}…<br>▲ {up:,} ▼ {down:,}" for _, up, down, text in group]
        figure["data"].append(trace)
    return figure


def _spread(points: Sequence[tuple[int, int]]) -> tuple[list[float], list[float]]:
    """Set bullets with equal counts apart, in a spiral of radius 0.3, so that each can be hit."""
    sharing, placed = Counter(points), Counter[tuple[int, int]]()
    xs, ys = [], []
    for point in points:
        offset = cmath.rect(
            0.3 * (placed[point] / sharing[point]) ** 0.5, placed[point] * GOLDEN_ANGLE
        )
        placed[point] += 1
        xs.append(round(point[0] + offset.real, 3))
        ys.append(round(point[1] + offset.imag, 3))
    return xs, ys


def sizes(revisions: Sequence[Revision], budget: int) -> Figure:
    line = go.Scatter(
        x=[revision.created_at.isoformat() for revision in revisions],
        y=[revision.tokens for revision in revisions],
        hovertext=[f"revision {r.number}: {r.bullet_count:,} bullets" for r in revisions],
        hovertemplate="%{hovertext}, %{y:,} tokens<extra></extra>",
        mode="lines+markers",
        line={"color": TEXT, "shape": "hv", "width": 2},
        marker={"size": 5},
        cliponaxis=False,
    )
    top = max(*(revision.tokens for revision in revisions), 10)
    ends, shapes = [("tokens", TEXT, float(revisions[-1].tokens))], []
    if budget <= 2 * top:  # any higher, and it would flatten the line
        ends.append(("budget", "var(--warn)", budget))
        level = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": budget, "y1": budget}
        shapes = [level | {"line": {"color": "var(--warn)", "width": 1, "dash": "dash"}}]
    plan = layout(
        x=time_axis(revisions[0].created_at, revisions[-1].created_at),
        y={"rangemode": "tozero", "tickformat": ",d"},
        hovermode="closest",
        annotations=end_labels(ends, top),
        shapes=shapes,
    )
    figure: Figure = go.Figure([line], plan).to_plotly_json()
    return figure
