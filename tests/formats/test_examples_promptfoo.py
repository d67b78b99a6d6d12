"""promptfoo's configurations, read as promptfoo reads them."""

import json

import pytest
import yaml

from playbooks.domain.errors import TooLarge
from playbooks.domain.limits import Limits
from tests.support.example_files import pairs, read

CONTAINS = [{"type": "contains", "value": "a"}]


@pytest.fixture(params=[json.dumps, yaml.safe_dump], ids=["json", "yaml"])
def config(request):
    return lambda limits=None, **parts: read(request.param(parts), limits)


@pytest.mark.parametrize(
    ("prompts", "kind"),
    [
        (["Past tense of {{ verb | lower }}?"], "icontains"),
        ([{"label": "a", "raw": "{{verb}}"}], "contains"),
        (["file://prompt.txt"], "equals"),
    ],
)
def test_a_variable_that_only_a_check_uses_is_no_input(config, prompts, kind):
    test = {"vars": {"verb": "go", "past": "went"}, "assert": [{"type": kind, "value": "{{past}}"}]}
    found = config(prompts=prompts, providers=[{"id": "echo"}], tests=[test])
    assert found.examples[0].inputs == {"verb": "go"}
    assert found.examples[0].expected.endswith("went")
    assert found.warnings[0].startswith("The student will not see “past”.")


def test_a_variable_that_may_be_in_the_prompt_too_stays_with_a_warning():
    found = read("name,tone,__expected\nAda,warm,contains: {{name}}\n")
    assert found.warnings[0].startswith("The student will see “name”, which a check uses too.")


def test_a_check_with_no_weight_is_not_required(config):
    checks = [{"type": "contains", "value": v, "weight": w} for v, w in (("x", 0), ("y", 2))]
    assert pairs(config(tests=[{"vars": {"q": "Hi"}, "assert": checks}])) == [("Hi", "contains: y")]


def test_lists_of_texts_are_expanded_unless_that_is_turned_off(config):
    tests = [{"vars": {"a": ["x", "y"], "b": ["p", "q"], "c": [1, 2]}, "assert": CONTAINS}]
    found = ["".join(example.inputs.values()) for example in config(tests=tests).examples]
    assert found == ["xp[1, 2]", "xq[1, 2]", "yp[1, 2]", "yq[1, 2]"]
    whole = config(tests=tests, defaultTest={"options": {"disableVarExpansion": True}})
    assert ([e.inputs["a"] for e in whole.examples], whole.warnings) == (['["x", "y"]'], [])


def test_an_expansion_stops_at_the_limit(config):
    tests = [{"vars": {f"v{n}": ["x", "y"] for n in range(60)}, "assert": CONTAINS}]
    with pytest.raises(TooLarge, match="at most 50 examples"):
        config(Limits(examples=50), tests=tests)


def test_each_file_that_is_not_opened_is_named(config):
    tests = [
        {"vars": {"q": "Hi"}, "assert": [*CONTAINS, {"type": "equals", "value": "file://a.txt"}]},
        {"vars": "file://vars.yaml", "assert": CONTAINS},
    ]
    found = config(defaultTest="file://base.yaml", tests=tests)
    assert pairs(found) == [("Hi", "contains: a")]
    for name in ("base.yaml", "vars.yaml", "a.txt"):
        assert f"file://{name}, which is never opened" in " ".join(found.warnings)


def test_a_rubric_is_a_check_for_the_judge():
    (example,) = read("q,__expected\nWhy rust?,llm-rubric: Names oxygen\n").examples
    assert [(check.value, check.needs_judge) for check in example.checks] == [
        ("Names oxygen", True)
    ]
