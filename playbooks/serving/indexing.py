"""Embedding on a worker: on one thread, with playbooks taking turns by the chunk."""

import logging
import threading
from collections.abc import Iterator

from django.db import close_old_connections

from playbooks.domain.errors import ModelUnavailable
from playbooks.serving.vectors import embedding_steps

logger = logging.getLogger(__name__)


class Indexer:
    def __init__(self) -> None:
        self._waiting: dict[int, Iterator[None]] = {}  # by playbook, in the order of their turns
        self._is_working = False
        self._lock = threading.Lock()

    def index(self, playbook_id: int) -> None:
        """Embed this playbook and any asked for meanwhile, or leave it to the thread that is."""
        with self._lock:
            self._waiting[playbook_id] = embedding_steps(playbook_id)
            if self._is_working:
                return
            self._is_working = True
        while turn := self._next_turn():
            self._step(*turn)

    def _next_turn(self) -> tuple[int, Iterator[None]] | None:
        with self._lock:
            if not self._waiting:
                self._is_working = False
                return None
            playbook_id = next(iter(self._waiting))
            return playbook_id, self._waiting.pop(playbook_id)

    def _step(self, playbook_id: int, steps: Iterator[None]) -> None:
        try:
            next(steps)
        except (StopIteration, ModelUnavailable):  # the adapter has logged why it has no model
            return
        except Exception:
            logger.exception("Playbook %s could not be embedded.", playbook_id)
            close_old_connections()
            return
        with self._lock:
            self._waiting.setdefault(playbook_id, steps)
