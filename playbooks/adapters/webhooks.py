"""One POST to a webhook's receiver, with every failure put into words that hide its URL."""

import asyncio
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import httpx2

from playbooks.adapters.destinations import allowed_addresses
from playbooks.adapters.network_errors import cause_of
from playbooks.domain.errors import Invalid

ANSWER_SECONDS = 10.0
CONNECT_SECONDS = 4.0  # for each address, so that a dead one leaves time for the next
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
        # The library's timeouts are per read, so only a cancelled task bounds the whole call.
        response = asyncio.run(asyncio.wait_for(_send(request, addresses), ANSWER_SECONDS))
    except Invalid as error:
        return SendResult(error=str(error))
    except (TimeoutError, httpx2.TimeoutException):
        return SendResult(error="The receiver did not answer in time.")
    except httpx2.ConnectError as error:
        return SendResult(error=f"The receiver could not be reached: {cause_of(error)}.")
    except httpx2.InvalidURL:
        return SendResult(error="The URL cannot be called. Enter it again.")
    except (httpx2.HTTPError, OSError):
        return SendResult(error="The receiver hung up, or did not answer in HTTP.")
    return _answer(response)


async def _send(request: httpx2.Request, addresses: Sequence[str]) -> httpx2.Response:
    """Connects to the addresses that were checked: a second look-up could give others."""
    request.extensions["sni_hostname"] = request.url.raw_host.decode()
    request.extensions["timeout"] = {"connect": CONNECT_SECONDS}
    # A bare transport follows no redirect and, unlike a client, logs no URL.
    async with httpx2.AsyncHTTPTransport(verify=_tls()) as transport:
        for address in addresses[:-1]:
            request.url = request.url.copy_with(host=address)
            try:
                return await transport.handle_async_request(request)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        request.url = request.url.copy_with(host=addresses[-1])
        return await transport.handle_async_request(request)


def _answer(response: httpx2.Response) -> SendResult:
    status = response.status_code
    if response.is_success:
        return SendResult(status)
    if response.is_redirect:
        return SendResult(status, f"The receiver redirects (HTTP {status}). Enter the final URL.")
    asked = response.headers.get("Retry-After", "")
    wait = timedelta(seconds=int(asked[:9]) if asked.isdecimal() else 0)
    return SendResult(status, f"The receiver answered HTTP {status}.", wait)


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
