"""What a plan function yields, and how its mistakes are reported."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import BaseModel

from goalgraph import InvalidInput, ToolContext, agent, each, plan, repeat, task, tool, wait, when
from goalgraph.operations.plans import open_plan
from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.plans.expressions import evaluate_condition
from goalgraph_shared.plans.references import resolve

ROOT = Path(__file__).parents[2]


@dataclass
class Order:
    cents: int
    complaint: str
    lines: list[str]


class Verdict(BaseModel):
    is_fair: bool
    note: str = ""


@tool(effect="read")
def find_order(order: str) -> Order: ...


@tool(name="pay_back")
def refund(ctx: ToolContext, order: str, cents: int = 0) -> str: ...


find = task(find_order, role="billing")
pay = task(refund, role="billing")


@plan
def settle(order: str, most: int = 50) -> str:
    """Settle a claim."""
    found = find(order)
    verdict = agent("reviewer", f"Is this fair? {found.complaint}", output=Verdict)
    with when(verdict.is_fair), when(found.cents <= most):
        return pay(order=order, cents=found.cents)


def tasks_of(function):
    return plan(function).load().to_data()["tasks"]


def test_a_function_yields_an_ordinary_plan_that_prints_as_yaml(tmp_path):
    data = settle.load().to_data()
    assert data["inputs"] == {"order": {"type": "string"}, "most": {"type": "integer", "default": 50}}
    assert (data["description"], data["result"]) == ("Settle a claim.", "${pay_back}")
    _, verdict, payment = data["tasks"]
    assert verdict["objective"] == "Is this fair? ${find_order.complaint}"
    assert verdict["output_schema"]["required"] == ["is_fair", "note"]
    assert payment == {
        "id": "pay_back",
        "role": "billing",
        "tool": "pay_back",
        "args": {"order": "${inputs.order}", "cents": "${find_order.cents}"},
        "when": "reviewer.is_fair && find_order.cents <= inputs.most",
    }
    (tmp_path / "plan.yaml").write_text(str(settle))
    assert open_plan(tmp_path / "plan.yaml").load() == settle.load()


def test_the_starters_two_plans_are_the_same():
    starter = ROOT / "client/goalgraph/starter"
    assert open_plan(starter / "shop_plans.py").load() == open_plan(starter / "plan.yaml").load()


def test_ids_come_from_the_jobs_and_do_not_move_when_other_tasks_are_added():
    def stated():
        find("a")
        task("get-price", role="billing")()
        find("b")
        task("output", role="billing")()
        wait(3, id="pause")

    assert [each["id"] for each in tasks_of(stated)] == ["find_order", "get_price", "find_order_2", "output_2", "pause"]


def test_a_body_of_one_task_needs_no_part():
    def stated(drafts: list[str]):
        def improve(draft):
            return repeat(draft, lambda text: agent("writer", text), until=lambda text: f"size({text}) < 9", max=4)

        return each(drafts, improve, max_failures=1)

    [only] = tasks_of(stated)
    assert only == {
        "id": "improve",
        "role": "writer",
        "objective": "${previous}",
        "for_each": "${inputs.drafts}",
        "repeat": {"start": "${item}", "until": "(size(output) < 9)", "max": 4},
        "max_failures": 1,
    }


def test_a_longer_body_becomes_a_part_that_is_given_what_it_uses():
    def stated(order: str):
        found = find(order)
        return each(found.lines, lambda line: pay(find(line).lines[0], cents=found.cents))

    part = tasks_of(stated)[1]
    assert (part["id"], part["args"]) == (
        "each_pay_back",
        {"item": "${item}", "find_order_cents": "${find_order.cents}"},
    )
    assert part["plan"]["tasks"][1]["args"] == {
        "order": "${find_order.lines[0]}",
        "cents": "${inputs.find_order_cents}",
    }


def test_a_plan_calls_another_plan_or_a_recipe():
    def stated():
        task(recipe="audit", approval=True)(result=settle("A17"))

    called, named = tasks_of(stated)
    assert (called["id"], called["args"], called["plan"]) == ("settle", {"order": "A17"}, settle.parse().to_data())
    assert named == {"id": "audit", "recipe": "audit", "args": {"result": "${settle}"}, "approval": True}


def test_text_stays_as_python_would_have_written_it():
    [only] = tasks_of(lambda price: agent("writer", f"${{HOME}} costs ${price}, or $${price}" + price))
    assert resolve(only["objective"], {"inputs": {"price": 5}}, Limits()) == "${HOME} costs $5, or $$55"


@pytest.mark.parametrize("value", [True, False, None, 0, 0.0, 2, 0.5, "", "x", [], [0], {}, {"a": 1}])
def test_a_value_alone_holds_as_it_does_in_python(value):
    def stated(given):
        with when(given):
            find("a")

    assert evaluate_condition(tasks_of(stated)[0]["when"], {"inputs": {"given": value}}) is bool(value)


@pytest.mark.parametrize(
    ("found", "expected"), [(None, False), ({"cents": 9, "complaint": 'a "b"'}, True), ({"cents": 1}, False)]
)
def test_a_comparison_with_the_output_of_a_skipped_task_is_false(found, expected):
    def stated(go: bool):
        with when(go):
            found = find("a")
        with when((found.cents > 5) & ~(found.complaint != 'a "b"')):
            pay("a")

    assert evaluate_condition(tasks_of(stated)[1]["when"], {"find_order": found}) is expected


def leaks_from_each(order):
    inside = []
    each(order, lambda item: inside.append(find(item)))
    pay(inside[0].complaint)


def includes_itself(order):
    return endless(order)


endless = plan(includes_itself)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda order: pay(order) if find(order).cents > 0 else None, r"write `with when\(condition\):`"),
        (lambda order: [pay(line) for line in find(order).lines], r"write `each\(items, lambda item"),
        (lambda order: pay(order, find(order).cents * 2), "arithmetic"),
        (lambda order: pay(order, len(order)), r"size\("),
        (lambda order: pay(f"{order:>5}"), "the format :>5"),
        (lambda order: pay(f"{order}".upper()), "was changed after"),
        (lambda order: pay(order.strip()), r"calling order.strip\(\)"),
        (lambda order: pay(find(order).cent), "unknown field 'cent'.*cents"),
        (lambda order: pay(ordr=order), r"pay_back\(order, cents\): "),
        (lambda order: pay(order, order > 1), "only in when"),
        (lambda order: when(order is None).__enter__(), "write `== None`"),
        (lambda order: repeat(order, pay, until="true"), r"repeat\(\) needs `max`"),
        (lambda order: agent("writer", "Write.", writes=[order]), "cannot hold a placeholder"),
        (lambda order: agent("writer", "Write.", writes=f"{order}.md"), "cannot hold a placeholder"),
        (lambda order: agent("writer", "Write.", aproval=True), "unknown field 'aproval'"),
        (lambda order: agent("writer", "Write.", retries=-1), r"tasks\[0\].retries"),
        (lambda order: task(print, role="billing")(), "'print' is not a tool"),
        (lambda order: Verdict(is_fair=order), r"Verdict.model_construct"),
        (leaks_from_each, r"find_order.complaint belongs to the body of each\(\), and is used outside it"),
        (includes_itself, "includes itself"),
    ],
)
def test_a_mistake_shows_its_line_and_what_to_write(function, message):
    with pytest.raises(InvalidInput, match=message) as raised:
        plan(function).load()
    first, source = str(raised.value).splitlines()
    number = int(re.search(r"test_python_plans.py:(\d+): ", first)[1])
    assert source.strip() == Path(__file__).read_text().splitlines()[number - 1].strip()
    assert "plan(function)" not in source


def test_a_placeholder_or_a_step_is_refused_outside_its_plan():
    kept = []
    tasks_of(lambda order: kept.extend([find(order), f"{order}"]))
    for leaked in kept:
        with pytest.raises(InvalidInput, match="outside"):
            tasks_of(lambda: pay(leaked))  # noqa: B023
    with pytest.raises(InvalidInput, match="belongs to the plan <lambda>"):
        str(kept[0])
    with pytest.raises(InvalidInput, match="inside a function that has @plan"):
        find("A17")
    with pytest.raises(InvalidInput, match=r"client.submit\(plan=settle"):
        settle("A17")


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("", "", "has no plan"),
        ("def a(): ...", ":a", "put @plan above it"),
        ("first = second = plan(lambda: wait(1))", "", "has the plans first, second; name one"),
        ("first = plan(lambda: wait(1))", ":frist", "unknown plan 'frist'"),
        ("first = plan(lambda: wiat(1))", ":first", r"plans.py:2: NameError"),
        ("def (", ":first", "SyntaxError"),
    ],
)
def test_a_plan_that_cannot_be_loaded_says_why(tmp_path, source, name, message):
    (tmp_path / "plans.py").write_text(f"from goalgraph import plan, wait\n{source}")
    with pytest.raises(InvalidInput, match=message):
        open_plan(f"{tmp_path / 'plans.py'}{name}")
