"""The configuration that each MCP client needs. They differ in keys, and in naming a secret."""

import json
from typing import Any, NamedTuple


class ClientConfig(NamedTuple):
    id: str
    name: str
    file: str
    remark: str
    config: str


def client_configs(url: str) -> list[ClientConfig]:
    def server(token: str, **more: str) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {token}"}
        return {"playbook-desk": {**more, "url": url, "headers": headers}}

    asked = {
        "id": "playbook-desk-token",
        "type": "promptString",
        "description": "Playbook Desk token",
        "password": True,
    }
    claude = {"mcpServers": server("${PLAYBOOK_DESK_TOKEN}", type="http")}
    cursor = {"mcpServers": server("${env:PLAYBOOK_DESK_TOKEN}")}
    code = {"inputs": [asked], "servers": server("${input:playbook-desk-token}", type="http")}
    clients = [
        ("claude", "Claude Code", ".mcp.json", "Most other clients take this form too.", claude),
        ("cursor", "Cursor", ".cursor/mcp.json", "", cursor),
        ("vscode", "VS Code", ".vscode/mcp.json", "It asks for the token once.", code),
    ]
    return [
        ClientConfig(key, name, file, remark, json.dumps(config, indent=2))
        for key, name, file, remark, config in clients
    ]
