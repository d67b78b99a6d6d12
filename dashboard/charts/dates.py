"""Time axes whose labels are all different, however short the range."""

import math
from datetime import date, datetime, timedelta
from typing import Any

MOST_STEPS = 4  # so many labels fit on a phone
_MINUTES = (1, 2, 5, 15, 30, 60, 120, 180, 360)
_DAY = timedelta(days=1)


def day_axis(first: date, last: date) -> dict[str, Any]:
    """Ticks on whole days. Left to itself, Plotly puts several in each day of a short range."""
    days = (last - first).days
    axis = {
        "type": "date",
        "hoverformat": "%e %b %Y",
        "tickformat": "%e %b" if days < 365 else "%e %b %Y",
        "tick0": first.isoformat(),
        "dtick": _milliseconds(_DAY * max(math.ceil(days / MOST_STEPS), 1)),
    }
    if days:
        return axis
    midnight = (first - date(1970, 1, 1)).days  # as a number, since the year 1 has no day before it
    return axis | {"range": [_milliseconds(_DAY * (midnight + side)) for side in (-0.45, 0.45)]}


def time_axis(first: datetime, last: datetime) -> dict[str, Any]:
    """Ticks on whole minutes at the finest, and on days for more than one day."""
    steps = (timedelta(minutes=minutes) for minutes in _MINUTES)
    step = next((step for step in steps if last - first <= step * MOST_STEPS), None)
    if step is None:
        return day_axis(first.date(), last.date())
    return {
        "type": "date",
        "tickformat": "%H:%M\n%e %b",
        "dtick": _milliseconds(step),
        "range": [(first - step / 2).isoformat(), (last + step / 2).isoformat()],
    }


def _milliseconds(step: timedelta) -> int:
    return step // timedelta(milliseconds=1)
