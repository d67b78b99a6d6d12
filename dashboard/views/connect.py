"""Snippets that connect an app or an agent to one playbook."""

from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, team_page
from dashboard.deployment.proxies import public_url
from dashboard.mcp.client_configs import client_configs
from playbooks.content.selectors import playbooks
from playbooks.domain.ranking import ServingMode
from playbooks.domain.roles import Ability
from playbooks.programs import selectors as program_selectors

WAYS = {
    "python": "Python",
    "typescript": "TypeScript",
    "langchain": "LangChain",
    "agents": "OpenAI Agents",
    "curl": "curl",
    "mcp": "MCP",
}


@team_page(get=Ability.READ)
def show(request: TeamRequest, slug: str) -> HttpResponse:
    playbook = playbooks.playbook(request.actor, slug)
    labels = dict(playbook.labels.order_by("name").values_list("name", "revision"))
    way, label = request.GET.get("with"), request.GET.get("label", "")
    label = label if label in labels else ""
    server = public_url(request, "/").removesuffix("/")
    query = urlencode({"playbook": playbook.slug} | ({"label": label} if label else {}))
    context = {
        "playbook": playbook,
        "ways": WAYS,
        "way": way if way in WAYS else "python",
        "labels": labels,
        "label": label,
        "revision": labels.get(label, playbook.revision),
        "server": server,
        "mcp_clients": client_configs(f"{server}/mcp?{query}"),
        "is_top_k": program_selectors.program(playbook).mode == ServingMode.TOP_K,
    }
    return render(request, "connect/page.html", context)
