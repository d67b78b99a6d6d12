"""The SDK's server, driven for one request at a time, since the web server speaks WSGI."""

import inspect
import json
import logging
from collections.abc import Mapping
from typing import Any

import httpx2
from asgiref.sync import sync_to_async
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import ValidationError

from dashboard.errors import invalid_fields
from dashboard.mcp.auto_context import AutoContext
from dashboard.mcp.calls import Answer, Caller, McpTool
from dashboard.mcp.complete_task import CompleteTask
from dashboard.mcp.playbook import PlaybookTool
from playbooks.domain.errors import DeskError, NotFound
from playbooks.domain.text import clip

logger = logging.getLogger(__name__)

INSTRUCTIONS = (
    "The team's playbooks hold reviewed lessons from earlier work. Call auto_context when you "
    "start a task, and complete_task when it ends."
)
_CALLS: dict[str, type[McpTool]] = {
    call.tool: call for call in (AutoContext, CompleteTask, PlaybookTool)
}
_TOOLS = [
    types.Tool(
        name=name,
        description=inspect.getdoc(call),
        input_schema={k: v for k, v in call.model_json_schema().items() if k != "description"},
        annotations=types.ToolAnnotations(
            read_only_hint=call.only_reads, destructive_hint=False, open_world_hint=False
        ),
    )
    for name, call in _CALLS.items()
]


async def exchange(caller: Caller, headers: Mapping[str, str], body: bytes) -> httpx2.Response:
    """Answer one POST. No session outlives it, so any process can answer the next."""

    async def list_tools(context: ServerRequestContext, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=_TOOLS)

    async def call_tool(
        context: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # On the request's own thread, so that Django opens and returns its connection as ever.
        answer = await sync_to_async(_answer)(caller, params.name, params.arguments or {})
        return types.CallToolResult(
            content=[types.TextContent(text=json.dumps(answer, ensure_ascii=False))],
            structured_content=answer,
            is_error="error" in answer,
        )

    server = Server(
        "playbook-desk",
        version="1",
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    in_process = httpx2.ASGITransport(manager.handle_request)
    async with manager.run():
        request = httpx2.Request("POST", "/", headers=headers, content=body)
        response = await in_process.handle_async_request(request)
        await response.aread()
    return response


def _answer(caller: Caller, name: str, arguments: dict[str, Any]) -> Answer:
    try:
        return _parsed(name, arguments).answer(caller)
    except DeskError as error:
        return {"error": str(error), "code": error.code}
    except Exception:  # the SDK would send the exception's own text
        logger.exception("Tool %s crashed.", name)
        return {
            "error": "Something broke on the server. Its log says what.",
            "code": "server_error",
        }


def _parsed(name: str, arguments: dict[str, Any]) -> McpTool:
    if name not in _CALLS:
        raise NotFound(f"There is no tool “{clip(name, 80)}”. Choose from: {', '.join(_CALLS)}.")
    try:
        return _CALLS[name].model_validate(arguments)
    except ValidationError as error:
        raise invalid_fields(error, "The arguments") from error
