"""The Berkeley Function Calling Leaderboard's requests, run as whole goals: are the right calls made, and no others?

    python -m benchmarks.function_calls FOLDER/parallel_multiple.jsonl [--skip 0] [--count 20] [--model local]

Each request gets a role whose tools have its functions' names, descriptions and parameters, and only say "done".
"""

import argparse
import json
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchmarks.cases import Item, read_lines
from goalgraph import GoalNotSucceeded
from goalgraph.testing import Stack

TYPES = {"string": "str", "integer": "int", "float": "float", "boolean": "bool", "dict": "dict", "any": "Any"}


def tool_name(function: str, number: int) -> str:
    """Two requests may give one name to different functions."""
    return f"{re.sub(r'[^A-Za-z0-9]', '_', function)}_{number}"


def annotation(schema: Item) -> str:
    if "enum" in schema and schema["type"] == "string":
        return f"Literal{schema['enum']!r}"
    return TYPES.get(schema["type"]) or f"list[{annotation(schema.get('items', {'type': 'any'}))}]"


def source_of(function: Item, number: int) -> str:
    required = function["parameters"].get("required", [])
    parameters = "".join(
        f"{name}: Annotated[{annotation(schema)}, Field(description={schema.get('description', '')!r})]"
        + (", " if name in required else " = None, ")
        for name, schema in function["parameters"]["properties"].items()
    )
    head = f"def {tool_name(function['name'], number)}({parameters and '*, '}{parameters})"
    return f"@tool(effect='read')\n{head}:\n    {function['description']!r}\n    return 'done'"


def write_config(folder: Path, items: list[Item]) -> Path:
    code = ["from typing import *\nfrom pydantic import Field\nfrom goalgraph import tool"]
    lines = ['tool_modules = ["offered"]']
    for number, item in enumerate(items):
        code += [source_of(function, number) for function in item["function"]]
        tools = json.dumps([tool_name(function["name"], number) for function in item["function"]])
        lines += [f"[roles.caller_{number}]", 'description = "Calls functions"', f"tools = {tools}", "max_steps = 8"]
    (folder / "offered.py").write_text("\n\n".join(code), encoding="utf-8")
    (folder / "goalgraph.toml").write_text("\n".join(lines), encoding="utf-8")
    return folder / "goalgraph.toml"


def fits(value: Any, accepted: Any) -> bool:
    """As the leaderboard compares: text without case, spaces and punctuation; an object lists each field's values."""
    if isinstance(accepted, dict) and isinstance(value, dict):
        return value.keys() <= accepted.keys() and all(
            any(fits(value.get(name, ""), each) for each in options) for name, options in accepted.items()
        )
    if isinstance(accepted, list) and isinstance(value, list):
        return len(value) == len(accepted) and all(map(fits, value, accepted))
    if isinstance(accepted, str) and isinstance(value, str):
        return re.sub(r"[ ,./_*^-]", "", value.lower()) == re.sub(r"[ ,./_*^-]", "", accepted.lower())
    return bool(value == accepted)


def is_right(calls: list[tuple[str, Item]], item: Item, number: int) -> bool:
    due = [(tool_name(name, number), args) for call in item.get("ground_truth", []) for name, args in call.items()]
    for name, args in calls:
        if (match := next((each for each in due if each[0] == name and fits(args, each[1])), None)) is None:
            return False
        due.remove(match)
    return not due


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("requests", type=Path)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--model", default="local")
    options = parser.parse_args()
    items, right = read_lines(options.requests)[options.skip :][: options.count], 0
    with (
        tempfile.TemporaryDirectory() as name,
        Stack(write_config(Path(name), items), model=options.model, model_url="") as stack,
    ):
        for number, item in enumerate(items):
            limits = {"allow": {"roles": [f"caller_{number}"]}, "budget": {"replans": 0}}
            goal = stack.client.submit(item["question"][0][-1]["content"], unattended=True, **limits)
            with suppress(GoalNotSucceeded):
                goal.wait()
            steps = [step for task in stack.client.tasks(goal.id) for step in stack.client.task(goal.id, task.id).steps]
            calls = [(step.name, step.args) for step in steps if step.kind == "tool" and not step.refused]
            right += (verdict := is_right(calls, item, number))
            print(f"{item['id']}: {'right' if verdict else 'wrong'} {calls}", flush=True)
    print(f"{right} of {len(items)} right")


if __name__ == "__main__":
    main()
