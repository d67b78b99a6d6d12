"""Each bullet's measured effect against its tokens."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from dashboard.charts.common import HARMFUL, HELPFUL, MUTED, as_text, layout
from playbooks.domain.effects import EffectFinding
from playbooks.domain.text import clip
from playbooks.models import BulletEffectRow

_LOOKS = {
    EffectFinding.NO_EFFECT: (MUTED, "circle-open"),
    EffectFinding.HELPFUL: (HELPFUL, "triangle-up"),
    EffectFinding.HARMFUL: (HARMFUL, "triangle-down"),
}


def effect_chart(rows: Sequence[BulletEffectRow]) -> dict[str, Any] | None:
    """Plot effect against tokens. Only bullets with an effect get error bars."""
    if not rows:
        return None
    plan = layout(
        x={"title": "Tokens", "rangemode": "tozero"},
        y={"title": "Examples won or lost", "zeroline": True, "zerolinecolor": MUTED},
        hovermode="closest",
        margin={"l": 44, "r": 12, "t": 16, "b": 44},
    )
    figure: dict[str, Any] = go.Figure(layout=plan).to_plotly_json()
    for finding, (colour, symbol) in _LOOKS.items():
        group = [row for row in rows if row.finding == finding]
        marker = {"color": colour, "symbol": symbol, "size": 9, "opacity": 0.8}
        trace = go.Scatter(
            mode="markers", marker=marker, hovertemplate="%{text}<extra></extra>", cliponaxis=False
        ).to_plotly_json()
        trace["x"] = [row.version.tokens for row in group]
        trace["y"] = [row.effect for row in group]
        trace["customdata"] = [row.version.bullet.key for row in group]
        trace["text"] = [
            f"{as_text(clip(row.version.content, 60))}<br>{row.effect:+.3g} of {row.examples:,}"
            for row in group
        ]
        if finding is not EffectFinding.NO_EFFECT:
            trace["error_y"] = {
                "array": [(row.high or 0) - (row.effect or 0) for row in group],
                "arrayminus": [(row.effect or 0) - (row.low or 0) for row in group],
                "symmetric": False,
                "color": colour,
                "thickness": 1,
                "width": 0,
            }
        figure["data"].append(trace)
    return figure
