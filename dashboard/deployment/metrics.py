"""Prometheus metrics.

Requests are counted by each process, in files that a scrape adds up. All else is read from the
database, so it covers every worker and is the same at every web server.
"""

import os
from collections.abc import Iterator

from django.db import DatabaseError
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from playbooks.jobs.kinds import KINDS
from playbooks.jobs.selectors import workload

_own = CollectorRegistry()
REQUESTS = Counter(
    "playbook_desk_requests", "Requests answered.", ["method", "route", "status"], registry=_own
)
SECONDS = Histogram(
    "playbook_desk_request_seconds",
    "Time to answer a request.",
    ["method", "route"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=_own,
)


def exposition() -> bytes:
    requests = _own
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(requests := CollectorRegistry())  # type: ignore[no-untyped-call]
    return generate_latest(requests) + generate_latest(_Workload())


class _Workload(Collector):
    def collect(self) -> Iterator[Metric]:
        try:
            now = workload.workload(kind.name for kind in KINDS)
        except DatabaseError:
            now = None
        yield _gauge("database_up", "Whether the database answered.", now is not None)
        if now is None:
            return
        jobs = GaugeMetricFamily("playbook_desk_jobs", "Jobs stored.", labels=["kind", "status"])
        for labels, count in now.jobs.items():
            jobs.add_metric(labels, count)
        yield jobs
        yield _gauge("job_wait_seconds", "The longest wait of a queued job.", now.longest_wait)
        yield _gauge("jobs_stranded", "Active jobs whose lease has run out.", now.stranded_jobs)
        yield _gauge("ops_pending", "Ops that wait for a reviewer.", now.pending_ops)
        yield _gauge("deliveries_pending", "Webhook events yet to arrive.", now.pending_deliveries)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"playbook_desk_{name}", meaning, value)
