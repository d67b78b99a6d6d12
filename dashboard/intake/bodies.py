"""Receiving a request's body on the event loop, where a slow sender holds no thread."""

import asyncio
import time
from collections import Counter
from typing import IO

from asgiref.typing import ASGIReceiveCallable

from dashboard.intake.lanes import RETRY_SECONDS
from playbooks.domain.limits import RateLimited, SenderStalled

SLOW_AFTER_SECONDS = 2.0
STALLED_AFTER_SECONDS = 30.0
MOST_SLOW, MOST_SLOW_OF_A_TEAM = 64, 8


class Disconnected(Exception):
    """The sender has gone, so there is nobody to answer."""


class Receiver:
    """Bounds the bodies that are slow to arrive. A quick one is never refused for their sake."""

    def __init__(self) -> None:
        self._slow: Counter[str] = Counter()

    async def receive(
        self, team: str, source: ASGIReceiveCallable, body: IO[bytes], most: int
    ) -> None:
        """Write the body to the file, stopping once it is longer than `most` bytes."""
        reading = _Reading(source, body, most)
        if await reading.until(time.monotonic() + SLOW_AFTER_SECONDS):
            return
        if self._slow[team] >= MOST_SLOW_OF_A_TEAM or self._slow.total() >= MOST_SLOW:
            raise RateLimited("Too many requests are slow to arrive.", retry_after=RETRY_SECONDS)
        self._slow[team] += 1
        try:
            while not await reading.until(reading.heard_at + STALLED_AFTER_SECONDS):
                if time.monotonic() >= reading.heard_at + STALLED_AFTER_SECONDS:
                    raise SenderStalled(
                        f"No more of the body came for {STALLED_AFTER_SECONDS:g} seconds."
                    )
        finally:
            self._slow -= Counter([team])


class _Reading:
    def __init__(self, source: ASGIReceiveCallable, body: IO[bytes], most: int) -> None:
        self._source, self._body, self._most = source, body, most
        self.heard_at = time.monotonic()

    async def until(self, deadline: float) -> bool:
        """Read on, and return whether that ended before the deadline."""
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                while True:
                    message = await self._source()
                    if message["type"] != "http.request":
                        raise Disconnected
                    self._body.write(message["body"])
                    self.heard_at = time.monotonic()
                    if not message["more_body"] or self._body.tell() > self._most:
                        return True
        except TimeoutError:
            return False
