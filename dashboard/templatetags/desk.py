"""Tags and filters that every template has."""

import json
from fnmatch import fnmatchcase
from typing import Any

from django import template
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe

from dashboard.ui import navigation
from playbooks.domain import text
from playbooks.domain.documents import Format
from playbooks.domain.evidence import Score
from playbooks.domain.jobs import JobStatus, Stop
from playbooks.domain.statistics import score_interval
from playbooks.formats import run_content
from playbooks.jobs.kinds import job_kind
from playbooks.models import Job

_FORMAT_NAMES = {
    Format.NATIVE: "Playbook Desk",
    Format.AX: "Ax snapshot",
    Format.DELIA: "Delia",
    Format.ACE: "ACE text",
    Format.SKILLBOOK: "Skillbook",
    Format.MARKDOWN: "Markdown",
    Format.LIST: "List of strings",
}

register = template.Library()
register.filter("counted", text.counted)
register.filter("gist", run_content.gist_of)
register.filter("parts", run_content.parts_of)


@register.simple_tag(takes_context=True)
def to(context: template.Context, name: str, *args: Any) -> str:
    """The URL of a page of the current team."""
    return reverse(name, args=[context["team"].slug, *args])


@register.simple_tag(takes_context=True)
def current(context: template.Context, *names: str) -> str:
    """The value of `aria-current` for a link that stands for these routes. `op*` is a pattern."""
    route = context["request"].resolver_match.url_name
    return "page" if any(fnmatchcase(route, name) for name in names) else "false"


@register.simple_tag(takes_context=True)
def team_menu(context: template.Context) -> navigation.Menu:
    return _menu(context, navigation.TEAM)


@register.simple_tag(takes_context=True)
def playbook_menu(context: template.Context) -> navigation.Menu:
    return _menu(context, navigation.PLAYBOOK, context["playbook"].slug)


def _menu(context: template.Context, tabs: navigation.Tabs, *args: str) -> navigation.Menu:
    request = context["request"]
    route = request.resolver_match.url_name
    return navigation.menu(tabs, request.actor, route, request.team.slug, *args)


@register.filter
def format_name(name: Format) -> str:
    return _FORMAT_NAMES[name]


@register.filter
def outcome(job: Job) -> str:
    """How a job stands or came out, in a few words."""
    if job.status != JobStatus.SUCCEEDED:
        return job.status.capitalize()
    if job.result.stop is Stop.BUDGET and not job.result.kept:
        return "Out of budget"
    return job_kind(job.kind).outcome(job)


@register.filter
def out_of(score: Score) -> str:
    return f"{round(score.points, 1):,g}/{score.count:,}"


@register.filter
def percent(score: Score) -> str:
    return "–" if score.mean is None else f"{score.mean:.1%}"


@register.filter
def percents_with(before: Score, after: Score) -> tuple[str, str]:
    """Both as whole percentages, or with a decimal where rounding would hide a change."""
    was, now = (f"{score.mean or 0:.0%}" for score in (before, after))
    if was == now and before.mean != after.mean:
        return percent(before), percent(after)
    return was, now


@register.filter
def points_over(after: Score, before: Score) -> str:
    """The change in percentage points, with its sign."""
    change = 100 * ((after.mean or 0) - (before.mean or 0))
    return f"{change:+.1f}".replace("-", "−") if change else "±0"


@register.filter
def points(share: float) -> str:
    return f"{100 * share:+.0f}".replace("-", "−") if round(100 * share) else "0"


@register.filter
def share(part: float, decimals: int | None = None) -> str:
    """As a percentage: with so many decimals, or else with those that it has."""
    return f"{100 * part:g}%" if decimals is None else f"{part:.{decimals}%}"


@register.filter
def signed(number: float) -> str:
    return f"{round(number, 1):+g}".replace("-", "−") if round(number, 1) else "0"


@register.filter
def interval(score: Score) -> str:
    low, high = score_interval(score)
    return f"{100 * low:.0f}–{high:.0%}"


@register.filter
def money(amount: float) -> str:
    """Format an amount, without a currency: the prices are in whichever the team typed."""
    return f"{amount:,.2f}" if amount >= 0.1 or not amount else f"{amount:.2g}"


@register.filter
def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@register.filter
def spread(score: Score) -> str:
    """The range of separate runs, if there were several."""
    if len(score.runs) < 2:
        return ""
    return f"{len(score.runs)} runs: {round(min(score.runs), 1):g} to {round(max(score.runs), 1):g}"


@register.filter
def chance(p_value: float) -> str:
    return "p\xa0<\xa00.001" if p_value < 0.001 else f"p\xa0=\xa0{p_value:.2g}"


@register.filter
def words(name: str) -> str:
    return str(name).replace("_", " ")


@register.filter
def pairs(mapping: dict[str, str]) -> list[tuple[str, str]]:
    """Return the items. In a template, `.items` would find a column of that name first."""
    return list(mapping.items())


@register.filter
def figure_data(figure: dict[str, Any]) -> SafeString:
    """As `json_script`, whose escaping takes 100 ms on a figure of 10,000 points."""
    data = json.dumps(figure, separators=(",", ":")).replace("<", "\\u003C")
    return mark_safe(f'<script type="application/json">{data}</script>')
