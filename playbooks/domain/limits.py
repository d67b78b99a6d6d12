from dataclasses import dataclass

MB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    """How much the product takes in. The settings hold the values in force."""

    upload_bytes: int = 50 * MB
    json_body_bytes: int = MB
    unpacked_bytes: int = 200 * MB
    examples: int = 200_000
    cell_chars: int = 100_000
    json_depth: int = 100
    bullets: int = 100_000
    bullet_chars: int = 20_000
    proposal_ops: int = 1_000
