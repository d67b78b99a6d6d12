"""Kombu's pgmq transport, on connections that we open.

pgmq's own keep only five parts of a connection string and make up the missing ones. They also
prepare statements, which a pooler in transaction mode loses.
"""

from typing import Any

from kombu.transport import pgmq
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool


class QueueTransport(pgmq.Transport):
    # Kombu has no public way to give it a pool.
    def _create_pgmq_client(self) -> PGMQueue:
        assert self.client is not None
        options = self.client.transport_options
        pool = ConnectionPool(
            options["conn_string"],
            kwargs={"prepare_threshold": None},
            min_size=1,
            max_size=options["pool_size"],
            timeout=options["pool_timeout"],
            open=True,
        )
        return PGMQueue(pool=pool, conn_string="", init_extension=False)

    def close_connection(self, connection: Any) -> None:
        pool = self._pgmq_client and self._pgmq_client.pool
        try:
            super().close_connection(connection)
        finally:
            if pool:
                pool.close()
