"""Requests, and the difference between an outage and a refusal."""

import os
import re
from typing import Any

import httpx

from playbook_desk_client._deadlines import set_deadline
from playbook_desk_client._errors import NotFound, Refused, Unavailable
from playbook_desk_client._process import PerProcess

DEFAULT_URL = "http://127.0.0.1:8000"
PATIENT = 120.0  # seconds, for a request that no app is waiting on


class Server:
    def __init__(self, slug: str, url: str | None, token: str | None, timeout: float) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w-]*", slug, re.ASCII):
            raise ValueError(f"{slug!r} is not a playbook's slug.")
        url = url or os.environ.get("PLAYBOOK_DESK_URL") or DEFAULT_URL
        if not re.match(r"https?://[^/\s]", url):
            raise ValueError(f"The url must start with http:// or https://, unlike {url!r}.")
        token = (token or os.environ.get("PLAYBOOK_DESK_TOKEN", "")).strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise ValueError("Give a token, or set PLAYBOOK_DESK_TOKEN to one.")
        self.slug, self.playbook = slug, f"/playbooks/{slug}"
        self.timeout = timeout
        self.url = url.rstrip("/").removesuffix("/api/v1")
        self._http = PerProcess(
            lambda: httpx.Client(
                base_url=f"{self.url}/api/v1",
                headers={"Authorization": f"Bearer {token}"},
                timeout=timeout,
                event_hooks={"request": [set_deadline]},
            )
        )

    def send(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Return the response. Raises Refused for our own errors, and Unavailable for others."""
        try:
            http = self._http.get()
        except (ImportError, ValueError, httpx.InvalidURL) as error:
            raise Unavailable(f"The environment's proxy cannot be used: {error}") from error
        try:
            response = http.request(method, path, **options)
        except httpx.HTTPError as error:
            raise Unavailable(f"{self.url} could not be reached: {error!r}") from error
        status = response.status_code
        is_page = response.headers.get("Content-Type", "").startswith("text/html")
        if status == 304 or (response.is_success and not is_page):
            return response
        if response.has_redirect_location:  # not followed: a POST would turn into a GET
            target = response.headers["Location"].partition("?")[0]
            raise Unavailable(f"{self.url} redirects to {target} ({status}). Give the final url.")
        try:
            said = response.json()["error"]
            code, message = str(said["code"]), str(said["message"])
        except (ValueError, KeyError, TypeError):
            code, message = "", "The answer is not from Playbook Desk's API."
        will_pass = status == 429 and code != "over_budget"  # which lasts until the next day
        if (code and 400 <= status < 500 and not will_pass) or status == 413:
            refusal = NotFound if status == 404 else Refused
            raise refusal(message if code else "The request is too large.", status, code)
        outage = Unavailable(f"{self.url} answered {status}. {message}")
        if (wait := response.headers.get("Retry-After", "")).isdecimal():
            outage.retry_after = float(wait)
        raise outage

    def ask(self, method: str, path: str, **options: Any) -> Any:
        return self.json_of(self.send(method, path, **options))

    def json_of(self, response: httpx.Response) -> Any:
        try:
            return response.json()
        except ValueError as error:
            raise Unavailable(f"{self.url} did not answer with JSON.") from error

    def close(self) -> None:
        if http := self._http.pop():
            http.close()
