"""One POST to a webhook's receiver, with every failure put into words that hide its URL."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import httpx2

from playbooks.adapters import error_responses
from playbooks.adapters.destinations import allowed_addresses
from playbooks.adapters.network_errors import cause_of
from playbooks.adapters.transport import Transport
from playbooks.domain.errors import Invalid
from playbooks.domain.webhooks import LONGEST_RETRY_AFTER

ANSWER_SECONDS = 10.0
_HEADERS = {"Content-Type": "application/json", "User-Agent": "Playbook-Desk"}


@dataclass(frozen=True)
class SendResult:
    """It was delivered if there is no `error`. The body of an answer is never read."""

    status: int | None = None
    error: str = ""
    retry_after: timedelta = timedelta()


def post(url: str, headers: Mapping[str, str], body: bytes) -> SendResult:
    try:
        addresses = allowed_addresses(url, allow_query=True)
        request = httpx2.Request("POST", url, headers={**_HEADERS, **headers}, content=body)
        request.extensions["timeout"] = {"read": ANSWER_SECONDS}
        # A bare transport follows no redirect and, unlike a client, logs no URL.
        with Transport(url, addresses) as transport:
            response = transport.handle_request(request)
    except Invalid as error:
        return SendResult(error=str(error))
    except httpx2.TimeoutException:
        return SendResult(error="The receiver did not answer in time.")
    except httpx2.ConnectError as error:
        return SendResult(error=f"The receiver could not be reached: {cause_of(error)}.")
    except httpx2.InvalidURL:
        return SendResult(error="The URL cannot be called. Enter it again.")
    except (httpx2.HTTPError, OSError):
        return SendResult(error="The receiver hung up, or did not answer in HTTP.")
    return _answer(response)


def _answer(response: httpx2.Response) -> SendResult:
    status = response.status_code
    if response.is_success:
        return SendResult(status)
    if response.is_redirect:
        return SendResult(status, f"The receiver redirects (HTTP {status}). Enter the final URL.")
    asked = error_responses.retry_after(response.headers) or 0
    wait = timedelta(seconds=min(asked, LONGEST_RETRY_AFTER.total_seconds()))
    return SendResult(status, f"The receiver answered HTTP {status}.", wait)
