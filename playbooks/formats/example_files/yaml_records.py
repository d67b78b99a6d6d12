"""Examples in YAML: promptfoo's tests, or a plain list of records."""

import re
from typing import Any

import yaml

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import MB
from playbooks.domain.text import clip
from playbooks.formats.example_files import promptfoo_tests, records
from playbooks.formats.example_files.json_values import Literal
from playbooks.formats.example_files.table import Table
from playbooks.formats.sizes import too_deep, too_much_unpacked

MOST_VALUES = 1_000_000  # with every alias written out
_PREAMBLE = r"(?:[ \t]*(?:#.*)?\n|---\n)*+"
_LIST = re.compile(_PREAMBLE + r" *- +(?:&\S+\s+)?\w+:\s")
_CONFIG = re.compile(_PREAMBLE + r"\w+:\s")


class _Loader(yaml.SafeLoader):
    """Leaves values as typed: to YAML, 007 is 7 and `no` is false."""

    def __init__(self, text: str, deepest: int) -> None:
        super().__init__(text)
        self._deepest = deepest

    def fetch_flow_collection_start(self, token: Any) -> None:
        """Stop at the depth limit, since the scanner's work grows with the depth's square."""
        if self.flow_level > self._deepest:
            raise RecursionError
        super().fetch_flow_collection_start(token)


def _as_typed(loader: _Loader, node: yaml.ScalarNode) -> str:
    is_json = re.fullmatch(r"true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?", node.value)
    return Literal(node.value) if is_json else str(node.value)


for _tag in ("bool", "int", "float", "timestamp", "binary", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _as_typed)


def recognises(text: str) -> bool:
    return bool(_LIST.match(text) or (_CONFIG.match(text) and re.search("(?m)^tests:", text)))


def read(text: str, table: Table) -> None:
    if len(text) > (most := table.limits.yaml_bytes):
        raise TooLarge(f"YAML holds at most {most / MB:g} MB. Save it as JSON.", field="file")
    items = (n for n, line in enumerate(text.split("\n"), 1) if line.startswith("- "))
    table.expect(items if _LIST.match(text) else ())
    table.format = "YAML"
    try:
        loader = _Loader(text, table.limits.json_depth)
        root = loader.get_single_node()
        assert root is not None
        values, characters = _size(root, {})
        if values > MOST_VALUES or characters > table.limits.unpacked_bytes:
            raise too_much_unpacked(table.limits)
        whole = loader.construct_document(root)
    except RecursionError as error:
        raise too_deep(1, table.limits) from error
    except (yaml.YAMLError, TypeError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"Line {mark.line + 1}" if mark else "The file"
        cause = getattr(error, "problem", "it holds a character or a tag that cannot be read")
        raise Invalid(f"{place} is not valid YAML: {cause}.", field="file") from error
    if isinstance(whole, dict):
        if not isinstance(whole.get("tests"), list):
            other = f", {clip(whole['tests'], 80)}" if isinstance(whole.get("tests"), str) else ""
            message = f"“tests” lists no tests. Upload the file that does{other}."
            raise Invalid(message, field="file")
        root = {key.value: value for key, value in root.value}["tests"]
        whole = promptfoo_tests.tests_of(whole, table)
    lines = (node.start_mark.line + 1 for node in root.value)
    records.fill(table, _without_references(table, list(zip(lines, whole, strict=True))))


def _without_references(table: Table, found: list[records.Record]) -> list[records.Record]:
    for line, record in found:
        if isinstance(record, str):
            table.notes.add(f"Left out tests in {promptfoo_tests.unopened(record)}", line)
    return [(line, record) for line, record in found if not isinstance(record, str)]


def _size(node: yaml.Node, known: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """Its values and characters with aliases written out, found without writing them out."""
    if isinstance(node, yaml.ScalarNode):
        return 1, len(node.value)
    if node.tag.rpartition(":")[2] not in ("map", "seq"):
        raise ValueError(node.tag)
    if id(node) not in known:
        children: Any = node.value
        if isinstance(node, yaml.MappingNode):
            children = [child for pair in children for child in pair]
        sizes = [_size(child, known) for child in children]
        known[id(node)] = 1 + sum(size[0] for size in sizes), sum(size[1] for size in sizes)
    return known[id(node)]
