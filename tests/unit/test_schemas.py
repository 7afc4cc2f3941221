import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from goalgraph_shared.plans import patterns
from goalgraph_shared.plans.schemas import mismatches, schema_fault

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
ENDLESS, TEXT = r"^(a|aa)+$", "a" * 80 + "!"


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_SECONDS", 0.03)


def fits(data, schema):
    assert schema_fault(schema) is None
    return not mismatches(data, schema)


def test_words_with_nested_repeats_get_a_verdict():
    [problem] = mismatches("a" * 40 + "!", {"pattern": r"^(\w+\s?)+$"})
    assert "does not match" in problem.message


@pytest.mark.parametrize(
    ("schema", "data"),
    [
        ({"pattern": ENDLESS}, TEXT),
        ({"not": {"pattern": ENDLESS}}, TEXT),
        ({"patternProperties": {ENDLESS: {}}}, {TEXT: 1}),
        ({"additionalProperties": False, "patternProperties": {ENDLESS: {}}}, {TEXT: 1}),
        ({"unevaluatedProperties": False, "patternProperties": {ENDLESS: {}}}, {TEXT: 1}),
        ({"items": {"$schema": DRAFT_7, "propertyNames": {"pattern": ENDLESS}}}, [{TEXT: 1}]),
        ({"items": {"not": {"pattern": ENDLESS}}}, ["a" * 18 + "!"] * 20_000),
    ],
)
def test_matching_stops_at_the_limit_and_names_it(short_limit, schema, data):
    [problem] = mismatches(data, schema)
    assert "past the limit of 0.03 s" in problem.message


@pytest.mark.parametrize("pattern", ["((a{999}){999}){999}", "(?x)((a{999}) {999}) # (\n {999}", "a" * 30_000])
def test_a_pattern_that_would_fill_the_memory_is_refused(pattern):
    assert "limit of 20,000 parts" in schema_fault({"pattern": pattern})


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\p{L}+$", "Zoë", "Z0"),
        (r"^(?<twice>\d)\k<twice>$", "77", "78"),
        (r"^\u{1F600}$", "😀", "u"),
        (r"\A(?P<a>\w+)-(?P=a)\Z", "é-é", "é-e"),
        (r"(?i)^(?=.*\d)(?<!x)[a-z\d]{,3}$", "A1", "AB"),
        (r"^/x/{e}$", "/x/{e}", "/x/"),
        (r"^.{1,100000}$", "a", ""),
    ],
)
def test_patterns_of_python_and_of_javascript(pattern, good, bad):
    assert fits(good, {"pattern": pattern}) and not fits(bad, {"pattern": pattern})


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"$schema": DRAFT_7, "items": [{"type": "string"}], "additionalItems": False}, ["a"], ["a", 1]),
        ({"$schema": DRAFT_7.replace("http", "https"), "dependencies": {"a": ["b"]}}, {}, {"a": 1}),
        ({"items": [{"type": "string"}]}, ["a", 1], [1]),
        ({"$schema": DRAFT_7.replace("07", "04"), "minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"$schema": DRAFT_7.replace("07", "04"), "exclusiveMinimum": 1}, 2, 1),
    ],
)
def test_a_schema_is_read_in_its_dialect(schema, good, bad):
    assert fits(good, schema) and not fits(bad, schema)


def test_a_broken_schema_is_a_problem_and_no_crash():
    assert "cannot be read" in str(*mismatches("a", {"pattern": "("}))
    assert "not a valid JSON Schema" in str(*mismatches("a", {"type": "text"}))
    assert mismatches("a", {"type": "string", "description": None}) == []


_PARTS = [
    *"ab1é .|()()^$*+?{}",
    r"\w",
    r"\d",
    r"\s",
    r"\b",
    r"\1",
    "[^a]",
    "[a-c]",
    "{2}",
    "{,2}",
    "{e}",
    "(?:",
    "(?=",
    "(?<!",
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(_PARTS), max_size=8).map("".join), st.text("ab1é {}e\n", max_size=6))
def test_any_pattern_is_refused_clearly_or_matches_as_pythons_own_do(pattern, text):
    try:
        expected = re.search(pattern, text) is not None
    except re.error:
        expected = None
    try:
        found = patterns.search(pattern, text)
    except patterns.PatternFault:
        found = None
    assert expected in (None, found)
