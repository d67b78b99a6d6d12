"""Refusing a file by counting its bytes or characters, before anything is made of them."""

from playbooks.domain.errors import TooLarge
from playbooks.domain.limits import MB, Limits


def check_size(size: int, limits: Limits) -> None:
    if size > limits.upload_bytes:
        raise TooLarge(
            f"The file has {size:,} bytes; the limit is {limits.upload_bytes / MB:g} MB.",
            field="file",
        )


def check_json_values(text: str, limits: Limits) -> None:
    """Refuse JSON with too many values, counted by its commas and brackets."""
    if len(text) > limits.file_values and sum(map(text.count, ",[{")) > limits.file_values:
        raise too_many_values(limits)


def too_many_values(limits: Limits) -> TooLarge:
    return TooLarge(
        f"The file has more than the limit of {limits.file_values:,} cells or values.", field="file"
    )


def too_much_unpacked(limits: Limits) -> TooLarge:
    return TooLarge(
        f"The file unpacks to more than the limit of {limits.unpacked_bytes / MB:g} MB.",
        field="file",
    )


def too_deep(line: int, limits: Limits) -> TooLarge:
    return TooLarge(f"Line {line}: JSON nests deeper than {limits.json_depth}.", field="file")
