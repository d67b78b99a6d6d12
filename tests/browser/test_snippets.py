"""What the docs and the Connect tab tell people to paste, against the real product."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from string import Template

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from playwright.sync_api import expect

from tests.support import snippets

PAGES = ["docs/api.md", "docs/serving.md", "docs/client.md", "client/README.md"]
PAGES += ["docs/tutorial.md"]
BULLET = "Look up the order before saying where it is."


@pytest.fixture(scope="module")
def environment(product, api):
    token = api.headers["Authorization"].removeprefix("Bearer ")
    return {"PLAYBOOK_DESK_URL": product.url, "PLAYBOOK_DESK_TOKEN": token}


@pytest.mark.before_connections
@pytest.mark.parametrize("path", PAGES)
def test_a_page_of_the_manual_works_as_written(path, product, environment, tmp_path):
    snippets.run(snippets.in_markdown(path), product, tmp_path, **environment)


@pytest.mark.parametrize(
    "snippet",
    [
        snippets.Snippet("sh", "curl http://127.0.0.1:8000/api/v1/playbooks\n"),
        snippets.Snippet("sh", "echo one\n", shows="two"),
        snippets.Snippet("python", "assert 1 == 2\n"),
    ],
)
def test_a_broken_snippet_is_noticed(snippet, product, tmp_path):
    with pytest.raises(AssertionError):
        snippets.run([snippet], product, tmp_path)


def test_the_connect_tab_gives_snippets_that_work(page, product, api, environment, tmp_path):
    playbook = "/playbooks/connected"
    api.post("/playbooks", json={"slug": "connected", "name": "Connected"})
    api.post(f"{playbook}/bullets", json={"section": "orders", "content": BULLET})
    api.put(f"{playbook}/labels/live", json={"revision": 1})
    api.post(f"{playbook}/bullets", json={"section": "orders", "content": "Skip unreleased rules."})
    token = {"PLAYBOOK_DESK_TOKEN": environment["PLAYBOOK_DESK_TOKEN"]}

    page.goto(f"/t/main{playbook}/")
    for name in ("Traffic", "Connect"):
        page.get_by_role("link", name=name, exact=True).click()
    page.get_by_label("What to serve").select_option("live")
    page.wait_for_url("**label=live")
    found = snippets.in_html(page.content())
    page.get_by_role("link", name="curl").click()
    page.wait_for_url("**with=curl*")
    found += snippets.in_html(page.content())
    applied, _, rendered, ranked, *_ = snippets.run(found, product, tmp_path, **token)
    for output in (applied, rendered, ranked):
        assert BULLET in output
        assert "unreleased" not in output
    runs = {run["key"]: run["id"] for run in api.get(f"{playbook}/runs").json()["items"]}
    assert len(runs) == 2
    page.goto(f"/t/main{playbook}/runs/{runs['RUN_KEY']}/")
    expect(page.locator("main")).to_contain_text("BULLET_ID")  # the vote, on its run's page
    page.goto(f"/t/main{playbook}/connect/?label=live")

    page.get_by_role("link", name="MCP").click()

    def copied(client):
        page.get_by_role("button", name=f"Copy: {client}").click()
        return json.loads(page.evaluate("navigator.clipboard.readText()"))

    (server,) = copied("Claude Code")["mcpServers"].values()
    (cursor,), code = copied("Cursor")["mcpServers"].values(), copied("VS Code")
    bearer = {"Authorization": "Bearer ${env:PLAYBOOK_DESK_TOKEN}"}
    assert cursor == {"url": server["url"], "headers": bearer}
    bearer = {"Authorization": f"Bearer ${{input:{code['inputs'][0]['id']}}}"}
    assert list(code["servers"].values()) == [server | {"headers": bearer}]
    headers = {name: Template(text).substitute(token) for name, text in server["headers"].items()}

    async def agent():
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            Client(streamable_http_client(server["url"], http_client=http)) as client,
        ):
            return await client.call_tool("playbook", {"action": "list"})

    with ThreadPoolExecutor() as pool:  # Playwright holds this thread's event loop
        listed = pool.submit(asyncio.run, agent()).result()
    assert listed.structured_content["playbooks"] == {"connected": 1}
