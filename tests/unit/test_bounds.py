"""What a tenant or a model writes is evaluated within a bound. An unbounded case would meet the tests' timeout."""

import json
import tracemalloc
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from goalgraph_orchestrator.api.bodies import parse_json
from goalgraph_orchestrator.engine.preparations import Preparation
from goalgraph_orchestrator.files.patches import patch
from goalgraph_orchestrator.files.storage import load_value, store_value
from goalgraph_orchestrator.preparing import prepare
from goalgraph_shared import jsondata
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.files import Entry, Version
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.contracts.work import Input
from goalgraph_shared.paths import Patterns, compile_globs
from goalgraph_shared.plans import expressions, schemas
from goalgraph_shared.plans.graph import edges_of, find_cycle
from goalgraph_shared.plans.references import escape, map_text, resolve
from goalgraph_shared.plans.validation import validate_plan
from goalgraph_shared.problems import InvalidInput
from tests.engine.simulation.store import MemoryBlobs

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.text('a${}[",:\\', max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a",', max_size=2), inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture
def tight_bounds(monkeypatch):
    monkeypatch.setattr(expressions, "_idle", [])
    yield partial(monkeypatch.setattr, expressions)
    expressions._stop_evaluators()


def test_a_costly_expression_fails_with_its_limit_and_the_next_one_works(tight_bounds):
    tight_bounds("MAX_SECONDS", 0.2)
    with pytest.raises(InvalidInput, match=r"limit of 0\.2 s"):
        expressions.evaluate_condition("n.all(a, n.all(b, n.all(c, a+b+c>=0)))", {"n": list(range(2_000))})
    assert expressions.evaluate_condition("n.all(a, n.all(b, a+b>=0))", {"n": list(range(20))})


def test_a_greedy_expression_fails_with_its_limit(tight_bounds):
    tight_bounds("MAX_MEMORY_BYTES", 30_000_000)
    with pytest.raises(InvalidInput, match="bytes of memory"):
        expressions.evaluate_condition("size(n.map(a, s + s)) > 0", {"n": list(range(1_000)), "s": "x" * 1_000_000})


@seeded
@given(
    st.lists(st.sampled_from([*"n1+<()[].!", "&&", ".all(x,", "x", "size(", "'a'", "==", "?", ":"]), max_size=8),
    json_values,
)
def test_any_expression_gives_a_verdict_or_a_clear_error(words, value):
    try:
        assert expressions.evaluate_condition("".join(words), {"n": value}) in (True, False)
    except InvalidInput as error:
        assert "CEL" in str(error) or repr("".join(words)) in str(error)


def test_a_schema_whose_references_fan_out_fails_with_its_limit(monkeypatch):
    monkeypatch.setattr(schemas, "MAX_SECONDS", 0.1)
    levels = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    [problem] = schemas.mismatches(1, {"$defs": {**levels, "d40": {}}, "$ref": "#/$defs/d0"})
    assert "limit of 0.1 s" in problem.message


def test_unique_items_are_found_without_comparing_pairs():
    unique = {"uniqueItems": True}
    assert not schemas.mismatches([{"n": n} for n in range(30_000)] + [1, True, [1], [True]], unique)
    assert schemas.mismatches([{"a": [1], "b": 2}, {"b": 2.0, "a": [1]}], unique)


def test_a_glob_of_many_wildcards_is_matched_in_linear_time():
    patterns = Patterns(["*a*a*a*a*a*a*a*a*a*a*b", "**/a/" * 12 + "b"])
    assert not patterns.matches("a" * 250)
    assert not patterns.matches("a/" * 400 + "c")
    assert patterns.matches("a" * 250 + "b")


@seeded
@given(
    st.lists(
        st.sampled_from(["*", "*", "**", "/", "a", "é", "?", "[ab]", "[!a]", "[:a]", ".", " "]), min_size=4, max_size=9
    ),
    st.lists(st.text("abé. :", min_size=1, max_size=3), min_size=1, max_size=3),
)
def test_a_glob_matches_what_it_does_with_pythons_engine(parts, names):
    pattern, path = "".join(parts), "/".join(names)
    plain = GitIgnoreSpec.from_lines([pattern], backend="simple")
    assert compile_globs([pattern]).match_file(path) == plain.match_file(path)


def peak_bytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def gather(storage, limits, **fields):
    return prepare(Preparation("g", "default", None, "each", [], is_gathering=True, **fields), storage, limits)


@pytest.mark.parametrize("result", [["${a}"] * 2_000, "${a}" * 2_000])
def test_references_are_weighed_before_they_are_copied(result):
    storage = MemoryBlobs()
    inputs = {"a": Input(value=store_value(storage, "x" * 1_000_000, Limits()))}

    prepared, peak = peak_bytes(lambda: gather(storage, Limits(), result=result, inputs=inputs))

    assert "limits.output_bytes" in prepared.failure.message
    assert peak < 10_000_000


def test_outputs_too_large_to_gather_fail_only_what_reads_them():
    storage = MemoryBlobs()
    elements = [Input(value=store_value(storage, "x" * 100_000, Limits()))] * 10_000

    whole = gather(storage, Limits(), elements=elements).output

    assert (
        "limits.output_bytes"
        in gather(storage, Limits(), result="${a}", inputs={"a": Input(value=whole)}).failure.message
    )
    assert load_value(storage, gather(storage, Limits(), elements=elements[:3]).output) == ["x" * 100_000] * 3


def test_a_deep_body_takes_memory_by_its_size_and_not_by_its_depth():
    body = b"[" * 60 + b"0.5," * 20_000 + b"0" + b"]" * 60
    assert peak_bytes(lambda: parse_json(body))[1] < 12 * len(body)


@seeded
@given(json_values)
def test_values_are_counted_outside_texts_only(value):
    def weight(each):
        if not isinstance(each, list | dict):
            return 0
        children = list(each.values()) if isinstance(each, dict) else each
        return 4 + max(0, len(children) - 1) + len(children) * isinstance(each, dict) + sum(map(weight, children))

    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(jsondata, "MAX_VALUES", weight(value))
        assert parse_json(json.dumps(value).encode()) == value
        patched.setattr(jsondata, "MAX_VALUES", weight(value) - 1)
        with pytest.raises(InvalidInput, match="values"):
            parse_json(json.dumps(value).encode())


@seeded
@given(json_values)
def test_an_escaped_template_gives_itself(value):
    assert resolve(map_text(value, escape), {}, Limits()) == value


_ids = st.sampled_from("abc")
_fields = {
    "needs": st.lists(_ids, max_size=2),
    "args": st.dictionaries(_ids, json_values | _ids.map("${{{}}}".format), max_size=2),
    "when": st.sampled_from(["a", "b.x > 1", "(", "item"]),
    "for_each": st.sampled_from(["${a}", "${item}", "b"]),
    "reads": json_values,
    "retries": json_values,
}


@seeded
@given(st.lists(st.fixed_dictionaries({"id": _ids, "role": _ids, "tool": _ids}, optional=_fields), max_size=3))
def test_a_plan_is_refused_with_places_or_can_be_put_in_order(specs):
    try:
        validate_plan(plan := Plan.parse({"tasks": specs}), None)
    except InvalidInput as error:
        assert all(each.place[0] == "tasks" for each in error.problems)
    else:
        edges = edges_of(plan)
        assert len(edges) == len(specs) and not find_cycle(edges)
        assert all(need in edges for needs in edges.values() for need in needs)


def test_a_diff_of_alternating_lines_keeps_the_lines_that_stay():
    storage = MemoryBlobs()
    old, new = ("".join(f"{number}{mark * (number % 2)}\n" for number in range(30_000)).encode() for mark in ("", "!"))
    before, after = (Entry(storage.put(each), len(each)) for each in (old, new))

    text = "".join(patch(storage, {"a": before}, {"a": Version(after, [])}))

    assert (text.count("\n+"), text.count("\n ")) == (15_001, 15_000)
