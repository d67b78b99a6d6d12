"""How much the product takes in, and how often. docs/deploying.md lists each limit."""

from dataclasses import dataclass, fields
from datetime import timedelta

from playbooks.domain.errors import DeskError, Invalid
from playbooks.domain.text import counted

MB = 1024 * 1024
SIGN_IN_PERIOD = timedelta(minutes=5)


class RateLimited(DeskError):
    code = "rate_limited"

    def __init__(self, cause: str, *, retry_after: int) -> None:
        super().__init__(f"{cause} Try again in {counted(retry_after, 'second')}.")
        self.retry_after = retry_after


class SenderStalled(DeskError):
    code = "request_timeout"


@dataclass(frozen=True)
class RateLimit:
    count: int
    period: timedelta

    @property
    def step(self) -> timedelta:
        """How long one use takes to come back."""
        return self.period // self.count


@dataclass(frozen=True)
class Limits:
    """The settings hold the values in force."""

    upload_bytes: int = 50 * MB
    json_body_bytes: int = MB
    batch_bytes: int = 10 * MB
    unpacked_bytes: int = 200 * MB
    zip_files: int = 50_000
    yaml_bytes: int = 2 * MB  # it takes seconds a megabyte to read
    file_values: int = 10_000_000  # each takes far more memory than the two bytes that it can be
    examples: int = 200_000
    cell_chars: int = 100_000
    json_depth: int = 100
    bullets: int = 100_000
    playbook_lines: int = 1_000_000
    bullet_chars: int = 20_000
    proposal_ops: int = 1_000
    model_requests: int = 300  # a minute
    sign_in_failures: int = 10  # in SIGN_IN_PERIOD, for one name from one address
    address_failures: int = 100  # the same, for all names together

    def __post_init__(self) -> None:
        for field in fields(self):
            if getattr(self, field.name) < 1:
                raise ValueError(f"The limit {field.name.upper()} must be at least 1.")

    @property
    def model_rate(self) -> RateLimit:
        return RateLimit(self.model_requests, timedelta(minutes=1))


def check_fraction(field: str, value: float) -> None:
    if not 0 <= value <= 1:
        raise Invalid(f"The {field} is {value:g}; it must be from 0 to 1.", field=field)
