"""What a webhook says, how it is signed, and when it is tried again."""

import base64
import hmac
import html
import secrets
from collections.abc import Mapping
from datetime import timedelta
from enum import StrEnum
from typing import Any

from playbooks.domain.audit import canonical
from playbooks.domain.text import clip, counted

SECRET_PREFIX = "whsec_"
KEPT_FOR = timedelta(days=30)
RETRY_DELAYS = tuple(timedelta(seconds=s) for s in (10, 60, 300, 1800, 7200, 18_000, 36_000))
LONGEST_RETRY_AFTER = timedelta(hours=1)
SLACK_CHARS = 550  # Slack takes 3,000, and escaping can make one character five


class Event(StrEnum):
    OPS_WAITING = "ops.waiting"
    REVISION_MADE = "revision.made"
    LABEL_MOVED = "label.moved"
    EXPERIMENT_ENDED = "experiment.ended"
    JOB_ENDED = "job.ended"
    TEST = "webhook.test"


SUBSCRIBABLE = tuple(event for event in Event if event is not Event.TEST)


class Preset(StrEnum):
    JSON = "json"
    SLACK = "slack"


class DeliveryStatus(StrEnum):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


def new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signed_headers(secret: str, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    """As standardwebhooks.com specifies them."""
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def retry_delay(attempts: int, asked: timedelta = timedelta()) -> timedelta | None:
    """The wait after so many failures, or None to give up. `asked` is the answer's Retry-After."""
    if attempts > len(RETRY_DELAYS):
        return None
    return max(RETRY_DELAYS[attempts - 1], min(asked, LONGEST_RETRY_AFTER))


def request_body(preset: Preset, payload: Mapping[str, Any]) -> bytes:
    return canonical(_for_slack(payload) if preset is Preset.SLACK else payload).encode()


def sentence(payload: Mapping[str, Any]) -> str:
    """The event in words. It holds users' text."""
    data = payload["data"]
    match Event(payload["type"]):
        case Event.OPS_WAITING:
            said = f"{counted(data['count'], 'op')} from {data['author']} to review."
        case Event.REVISION_MADE:
            said = f"{data['author']} made revision {data['revision']}. {data['summary']}"
        case Event.LABEL_MOVED if data["revision"] is None:
            said = f"{data['author']} deleted label {data['label']}."
        case Event.LABEL_MOVED:
            said = f"{data['author']} moved label {data['label']} to revision {data['revision']}."
        case Event.EXPERIMENT_ENDED:
            ending = f"was {data['status'].replace('_', ' ')} by {data['author']}"
            said = f"Revision {data['revision']} on {data['label']} {ending}. {data['summary']}"
        case Event.JOB_ENDED:
            ending = "was cancelled" if data["status"] == "cancelled" else data["status"]
            said = f"Job {data['job']} {ending}. {data['error'] or data['summary']}"
        case Event.TEST:
            return f"A test from Playbook Desk, sent by {data['author']}."
    return f"{data['playbook_name']}: {said}".strip()


def _for_slack(payload: Mapping[str, Any]) -> dict[str, Any]:
    """Users' text goes only where Slack reads no markup, mention or address: in `plain_text`."""
    data = payload["data"]
    text = html.escape(clip(sentence(payload), SLACK_CHARS), quote=False)
    blocks: list[dict[str, Any]] = [
        {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}}
    ]
    if data["url"]:
        link = {"type": "mrkdwn", "text": f"<{data['url']}|Open in Playbook Desk>"}
        blocks.append({"type": "context", "elements": [link]})
    # Notifications show this one. A slug has no character that could start a mention or a link.
    notice = f"{payload['type'].replace('.', ' ').capitalize()}: {data['playbook'] or data['team']}"
    return {"text": notice, "mrkdwn": False, "unfurl_links": False, "blocks": blocks}
