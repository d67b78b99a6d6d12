"""Django's Postgres backend, made safe behind a pooler such as PgBouncer in transaction mode."""

from typing import Any

from django.db.backends.postgresql import base


class DatabaseWrapper(base.DatabaseWrapper):
    def chunked_cursor(self) -> Any:
        """Return a server-side cursor, unless its next fetch could reach another server."""
        if self.in_atomic_block or not self._is_behind_pooler():
            return super().chunked_cursor()
        return self.cursor()

    def _is_behind_pooler(self) -> bool:
        """Whether the process id given on connecting was made up, as a pooler's is."""
        with self.cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            return bool(cursor.fetchone()[0] != self.connection.info.backend_pid)
