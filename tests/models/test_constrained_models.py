"""The narrow forms, with a scripted model in the place of a small one."""

import json
import re
from pathlib import Path

import pytest

from goalgraph.testing import call, finish
from goalgraph_orchestrator.planner.narrow.degrees import wanted_end
from goalgraph_orchestrator.planner.narrow.kinds import possible_kinds
from goalgraph_shared.phrases import NUMBER, sentences
from tests.support import Service, agent_task, tool_task

QUOTES = Path(__file__).parents[2] / "examples" / "quotes"


@pytest.fixture(scope="module")
def constrained():
    with Service(models='{"scripted": {"tool_calls": "constrained"}}') as service:
        yield service


def fields_of(asked):
    schema = asked.body["response_format"]["json_schema"]["schema"]
    return schema.get("properties", {})


def script(service, **replies):
    """Each reply is for the form whose first field has that name."""

    def reply(asked):
        if "response_format" not in asked.body:
            is_first = "step by step" in asked.body["messages"][0]["content"]
            return replies.get("working" if is_first else "answering", "I cannot say.")
        name = next(iter(fields_of(asked)), "tool")
        given = replies[name](asked) if callable(replies[name]) else replies[name]
        return json.dumps(given if isinstance(given, dict) else {name: given}) if name != "tool" else given

    service.model.reset()
    service.model.on_task("", reply)


def ask(service, goal, files, **options):
    return service.settle(service.client.submit(goal, files=files, unattended=True, **options))


def yearly(asked):
    first, second = NUMBER.findall(asked.last)[:2]
    return f"{second} * 12 + {first}" if "[birch]" in asked.last else f"{first} * 12 + {second}"


def test_options_are_measured_by_workers_and_a_tool_names_the_winner(constrained):
    script(constrained, ask={"ask": "What does X cost over a year?", "pick": "lowest"}, formula=yearly)
    goal = ask(constrained, "Which quote is cheapest over a year?", QUOTES)
    tasks = {task.id: task for task in constrained.client.tasks(goal.id)}
    assert goal.result == "Birch"
    assert [tasks[f"{name}_total"].output for name in ("acme", "birch", "cedar")] == [1980, 1910, 2100]
    assert sorted(each.source for each in goal.sources) == ["acme.md", "birch.md", "cedar.md", "cedar.md"]

    # The plan holds no figure, so it is right for other figures too.
    plan = constrained.client.revisions(goal.id)[0].plan
    files = {path.name: path.read_text().replace("$600", "$60") for path in QUOTES.iterdir()}
    assert constrained.client.submit(plan=plan, files=files).wait(90).result == "Cedar"


def test_a_year_is_picked_and_never_worked_out(constrained):
    ask_for_year = {"ask": "In which year was X born?", "pick": "lowest"}
    script(constrained, ask=ask_for_year, formula=lambda asked: NUMBER.search(asked.last)[0])
    files = {"Ida.md": "Ida (1921 - 1990) wrote 14 novels.", "Leo.md": "Leo (1918 - 2001) painted."}
    assert ask(constrained, "Who was born first, Ida or Leo?", files).result == "Leo"
    patterns = {fields_of(each)["formula"]["pattern"] for each in constrained.model.calls[1:]}
    assert patterns == {"^(1921|1990)$", "^(1918|2001)$"}


def test_the_tool_does_the_sums_that_the_model_got_wrong(constrained):
    script(constrained, working="They hold 480 + 310 = 700 books.", formula="310 + 480")
    files = {"north.md": "North holds 480 books and has 90 members.", "south.md": "South holds 310 books."}
    assert ask(constrained, "How many books do North and South have?", files).result == "790"
    assert "members" not in constrained.model.calls[0].last
    assert sum("response_format" not in each.body for each in constrained.model.calls) == 1


def test_a_figure_among_others_is_found_by_its_words_and_needs_no_model(constrained):
    script(constrained, formula="160 - 104")
    files = {"a.md": "The hotel has 160 rooms on 5 floors.", "b.md": "In 2 wings, 104 rooms are taken."}
    assert ask(constrained, "How many rooms are left?", files).result == "56"
    assert not any("blank" in each.last for each in constrained.model.calls)


def test_a_single_rate_is_worked_out_for_another_period(constrained):
    script(constrained, formula="90 * 52")
    assert (
        ask(constrained, "What is the yearly cost of cleaning?", {"a.md": "Cleaning costs $90 a week."}).result
        == "4680"
    )


def test_a_share_is_given_in_percent_when_the_goal_asks_for_that(constrained):
    script(constrained, formula="30 / 120")
    files = {"trees.md": "There are 120 trees. Of the trees, 30 are oaks."}
    assert ask(constrained, "What percentage of the trees are oaks?", files).result == "25"


def test_a_formula_may_use_only_numbers_that_were_shown(constrained):
    script(constrained, working="It costs 1250 - 250 = 1000.", formula="1250 * 0.8")
    goal = ask(
        constrained, "What does the sofa cost on sale?", {"a.md": "The sofa costs $1,250. The sale takes 20% off."}
    )
    pattern = fields_of(constrained.model.calls[0])["formula"]["pattern"]
    assert (goal.result, len(goal.sources)) == ("1000", 2)
    assert re.match(pattern, "(1250 - 20) / 2")
    assert not any(re.match(pattern, each) for each in ("1250 - 250", "(1250 - 20", "1250 +"))


@pytest.mark.parametrize(
    ("formula", "working", "answering", "result"),
    [
        ("240 + 5", "That is 240 / 5 = 48.", "", "48"),
        ("240 - 240 / 5", "That is 240 / 5 = 48.", "", "48"),
        ("240 / 2", "That is 240 / 5 = 48.", "", "48"),
        ("240 / (5 - 5)", "", "That is 240 / 5 = 48.", "48"),
        ("240 * 5", "That is 240 / 5 = 48.", "So 240 / 5 = 50.", "48"),
        ("240 * 5", "That is 240 / 5 = 48.", "So 5 * 240 = 1200.", "1200"),
    ],
    ids=["units clash", "a figure twice", "a figure left out", "no value", "outvoted", "upheld"],
)
def test_of_formulas_that_differ_the_least_doubtful_and_then_the_commonest_is_taken(
    constrained, formula, working, answering, result
):
    script(constrained, formula=formula, working=working, answering=answering)
    files = {"a.md": "The bill is $240. There were 5 guests."}
    assert ask(constrained, "How much does each guest pay of the bill?", files).result == result


def test_a_number_that_a_file_states_is_looked_up_and_not_worked_out(constrained):
    script(constrained, answer="90 members")
    files = {"north.md": "North holds 480 books and has 90 members.", "south.md": "South has 70 members."}
    assert ask(constrained, "How many members does North have?", files).result == "90 members"
    assert len(constrained.model.calls) == 1


def test_figures_that_read_alike_are_not_mixed_up(constrained):
    script(constrained, formula="9 * 12 - 5 * 12")
    files = {"plans.md": "## Basic\nPrice: $5\n## Pro\nPrice: $9"}
    goal = ask(constrained, "What does moving up cost in a year?", files)
    assert goal.result == "48", goal.reason


def test_an_answer_is_a_phrase_of_a_file_that_the_first_one_leads_to(constrained):
    files = {f"filler{number}.md": "Another lamp and its maker, founded by someone." for number in range(8)}
    files |= {"Vega lamp.md": "The Vega lamp comes from Norlys.", "Norlys.md": "Norlys was started by Karen Holt."}
    script(constrained, answer="Karen Holt")
    goal = ask(constrained, "Who founded the maker of the Vega lamp?", files)
    assert (goal.result, goal.sources[0].source) == ("Karen Holt", "Norlys.md")
    assert "Vega lamp" not in fields_of(constrained.model.calls[-1])["answer"]["enum"]


def test_a_question_about_something_that_the_files_never_mention_is_not_guessed_at(constrained):
    script(constrained)
    goal = ask(
        constrained, "What does Zeta cost a month?", QUOTES, allow={"roles": ["planner", "researcher", "analyst"]}
    )
    assert (goal.state, constrained.model.calls) == ("failed", [])
    assert "the files say nothing about Zeta" in goal.reason.message


def test_an_answer_that_failed_its_check_is_not_offered_again(constrained):
    script(constrained, answer=lambda asked: fields_of(asked)["answer"]["enum"][0])
    contract = {"output_schema": {"type": "number"}, "checks": [{"expr": "output < 400"}]}
    task = agent_task("price", "Find the price of the desk", role="researcher", **contract)
    goal = constrained.run(task, result="${price}", files={"desk.md": "The desk was $480 and is now $360."})
    assert goal.result == 360


def test_a_query_that_fails_goes_back_with_its_error(constrained):
    script(constrained, sql=lambda asked: f"SELECT sum({'units' if 'fails' in asked.last else 'unit'}) FROM sales")
    assert ask(constrained, "How many units were sold?", {"sales.csv": "city,units\nOslo,3\nRome,4\n"}).result == "7"


def test_a_failed_plan_is_replaced_by_a_narrow_one(constrained):
    script(constrained, answer="Jonas Weber")
    plan = {"tasks": [tool_task("old", "read_file", args={"path": "gone.md"})], "result": "${old}"}
    goal = ask(constrained, "Who is the contact at Birch?", QUOTES, plan=plan, replan=True)
    assert (goal.result, goal.replans) == ("Jonas Weber", 1)


def test_a_step_must_call_its_tool_and_may_write_only_the_new_file(constrained):
    steps = [{"do": "Write it", "tool": "write_file", "needs": []}]
    script(constrained, steps=steps, tool=call("write_file", path="summary.md", content="Acme: $140"))
    goal = ask(constrained, "Write a summary of acme.md to summary.md.", QUOTES)
    writing = constrained.model.calls[-1]
    assert [each.path for each in goal.files] == ["summary.md"]
    assert fields_of(writing)["args"]["properties"]["path"]["enum"] == ["summary.md"]
    assert "$140 a month" in writing.text


def change_code(service, reply, source):
    steps = json.dumps({"steps": [{"do": "Mend it", "tool": "write_file", "needs": []}]})

    def answer(asked):
        if "response_format" not in asked.body:
            return reply
        return steps if "steps" in fields_of(asked) else call("write_file", path="shapes.py", content="SIDES = 4\n")

    service.model.reset()
    service.model.on_task("", answer)
    goal = ask(service, "Fix shapes.py.", {"shapes.py": source})
    assert goal.state == "succeeded", goal.reason
    return service.client.read_file(goal.id, "shapes.py").decode()


def test_written_functions_replace_their_namesakes_and_the_rest_of_the_file_stays(constrained):
    source = '"""Shapes."""\r\nimport os\r\n\r\n@old\r\ndef area(r):\r\n    pass\r\n\r\n# Kept.\r\nUNIT = area(1)\r\n'
    code = "import os\nimport math\ndef square(r):\n    return r * r\ndef area(r):\n    return math.pi * square(r)\n"
    changed = change_code(constrained, f"Here it is:\n```python\n{code}print(area(2))\n", source)
    assert [line for line in changed.split("\r\n") if line] == [
        '"""Shapes."""',
        *code.splitlines(),
        "# Kept.",
        "UNIT = area(1)",
    ]


@pytest.mark.parametrize("reply", ["```python\nSIDES = 4\n```", "```python\ndef area(r:\n", "I cannot."])
def test_a_reply_with_no_whole_function_leaves_the_change_to_the_loop(constrained, reply):
    assert change_code(constrained, reply, "SIDES = 3\n") == "SIDES = 4\n"


def test_a_model_that_repeats_a_call_can_only_finish(constrained):
    script(constrained, tool=lambda asked: finish("2") if fields_of(asked) else call("calculate", expression="1 + 1"))
    goal = constrained.run(agent_task("sum", "Add one and one", role="analyst"), result="${sum}")
    assert (goal.result, len(constrained.model.calls)) == ("2", 3)


@pytest.mark.parametrize(
    ("goal", "kind"),
    [
        ("We need 3 desks. Which shop is cheapest?", "compare"),
        ("Is the soup or the pie cheaper?", "compare"),
        ("How much taller is the mast than the tower?", "calculate"),
        ("What do 3 coffees cost?", "calculate"),
        ("Are both depots open on Sunday?", "yes or no"),
        ("Where is the depot?", "look up"),
        ("Which is cheaper? Write the answer to out.md.", "act"),
    ],
)
def test_the_wording_of_a_goal_narrows_its_kind(goal, kind):
    assert possible_kinds(goal) == [kind]


@pytest.mark.parametrize(
    ("goal", "measure", "end"),
    [
        ("Who is older?", "In which year was X born?", "lowest"),
        ("Who is older?", "How old is X?", "highest"),
        ("Which train is fastest?", "How long does X take?", "lowest"),
        ("Which is the most expensive in the first year?", "What does X cost?", "highest"),
        ("Which is the most affordable?", "What does X cost?", "lowest"),
        ("Which is best in the first year?", "What does X earn?", None),
    ],
)
def test_the_wording_of_a_goal_decides_which_end_wins(goal, measure, end):
    assert wanted_end(goal, measure) == end


def test_sentences_and_numbers_are_read_as_people_write_them():
    text = "Dr. Roe paid $1,250.50 in 1990-1995. It was -4 degrees.\nRoom B12"
    assert sentences(text) == ["Dr. Roe paid $1,250.50 in 1990-1995.", "It was -4 degrees.", "Room B12"]
    assert NUMBER.findall(text) == ["1,250.50", "1990", "1995", "-4"]
