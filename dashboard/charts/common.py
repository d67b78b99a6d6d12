import html
from collections.abc import Sequence
from typing import Any

HELPFUL, HARMFUL = "var(--helpful)", "var(--harmful)"
TEXT, MUTED, LINE = "var(--text)", "var(--muted)", "var(--line)"


def layout(*, x: dict[str, Any], y: dict[str, Any], **more: Any) -> dict[str, Any]:
    axis = {"gridcolor": LINE, "zeroline": False, "fixedrange": True, "automargin": True}
    axis |= {"ticklabelstandoff": 6}
    return {
        "template": {},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"color": MUTED, "family": "system-ui, sans-serif", "size": 12},
        "hoverlabel": {"bgcolor": "var(--panel)", "bordercolor": LINE, "font": {"color": TEXT}},
        "margin": {"l": 36, "r": 76, "t": 16, "b": 36},
        "showlegend": False,
        "hovermode": "x",
        "xaxis": axis | {"showgrid": False} | x,
        "yaxis": axis | y,
        **more,
    }


def end_labels(ends: Sequence[tuple[str, str, float]], span: float) -> list[dict[str, Any]]:
    """From (name, colour, last value): names in the margin, level with their lines but apart."""
    labels, floor = [], float("-inf")
    for name, colour, height in sorted(ends, key=lambda end: end[2]):
        floor = max(height, floor + span / 13)
        place = {"xref": "paper", "x": 1, "xanchor": "left", "y": floor, "showarrow": False}
        labels.append({"text": name, "font": {"color": colour}, **place})
    return labels


def as_text(text: str) -> str:
    """Escape a label, since Plotly reads some HTML in it."""
    return html.escape(text, quote=False)
