"""A multiple-choice question's list of options, each under the mark that the answers use."""

from string import ascii_uppercase

from playbooks.formats.example_files.json_values import as_cell, as_json, structure_in
from playbooks.formats.example_files.table import Notes


def marked(cells: list[str], answers: list[str], notes: Notes) -> list[str]:
    """Return each list as an object by letter or number, if the answers are such marks."""
    lists = [structure_in(cell, 1) for cell in cells]
    rows = [(a, items) for a, items in zip(answers, lists, strict=True) if a]
    if not rows or not all(isinstance(items, list) for _, items in rows):
        return cells
    if all(answer in [as_cell(item, 1) for item in items] for answer, items in rows):
        return cells
    most = max(len(items) for items in lists if isinstance(items, list))
    numbers = [str(number) for number in range(most + 1)]
    given = {answer.strip("().") for answer, _ in rows}
    schemes = (list(ascii_uppercase), list(ascii_uppercase.lower()), numbers[:-1], numbers[1:])
    fitting = [marks for marks in schemes if len(marks) >= most and given <= set(marks)]
    if not fitting:
        return cells
    if len(fitting) > 1:
        notes.add("The options were numbered from 0. If the answers count from 1, use letters.")
    return [
        as_json(dict(zip(fitting[0], items, strict=False)), 2) if isinstance(items, list) else cell
        for cell, items in zip(cells, lists, strict=True)
    ]
