"""Plans on disk, with errors that name the file and the line."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from goalgraph_shared.contracts.budget import Limits
from goalgraph_shared.contracts.plan import Plan
from goalgraph_shared.jsondata import require_json
from goalgraph_shared.plans.written_plan import WrittenPlan
from goalgraph_shared.plans.yaml_reader import BrokenDocument, plain_scalar, read_yaml
from goalgraph_shared.problems import InvalidInput, Place, Problem
from goalgraph_shared.text import decode_text

# This pattern passes over whatever JSON allows, texts included, and then finds the start of a comment.
_JSON_COMMENT = re.compile(r'^(?:[\s\d{}\[\]:,.+-]|true|false|null|"(?:[^"\\\n]|\\.)*+")*+(//|/\*)')


class PlanFile(WrittenPlan):
    def __init__(self, path: Path, limits: Limits | None = None) -> None:
        self.path = path
        self.limits = limits or Limits()
        try:
            with path.open("rb") as file:
                content = file.read(self.limits.plan_bytes + 1)
        except OSError as error:
            raise InvalidInput(f"cannot read the plan {path}: {error.strerror}") from None
        size = max(len(content), path.stat().st_size)  # A pipe has no size of its own.
        if excess := self.limits.excess("plan_bytes", size):
            raise InvalidInput(f"the plan {path} is too large: {excess}")
        self.text = decode_text(content)

    def parse(self) -> Plan:
        try:
            data = self._read_data()
            if not isinstance(data, dict):
                raise InvalidInput("is not a plan; a plan is a mapping with a list called 'tasks'")
            require_json(data, self.limits.nesting)
            require_task_limit(data, self.limits)
            return Plan.parse(data)
        except BrokenDocument as error:
            raise InvalidInput(f"{self.path}:{error.line}: {error}") from None
        except InvalidInput as error:
            raise self.locate(error.problems) from None

    def locate(self, problems: Sequence[Problem]) -> InvalidInput:
        lines: dict[Place, int] = {}
        with suppress(BrokenDocument):
            # JSON is also YAML, as long as it is not indented with tabs.
            read_yaml(self.text.replace("\t", " "), self.limits, lines)
        located = [Problem((), f"{self.path}:{_line_of(problem.place, lines)}: {problem}") for problem in problems]
        return InvalidInput(located)

    def _read_data(self) -> Any:
        is_json_file = self.path.suffix.lower() == ".json"
        if is_json_file:
            self._refuse_comments()
        if self.text.lstrip().startswith("{"):
            try:
                return json.loads(self.text, object_pairs_hook=_without_repeated_keys)
            except json.JSONDecodeError as error:
                if is_json_file:
                    raise BrokenDocument(error.lineno, f"is not valid JSON: {error.msg}") from None
            except (RecursionError, ValueError):
                pass  # The YAML reader finds the same fault, and knows its line.
        return read_yaml(self.text, self.limits)

    def _refuse_comments(self) -> None:
        comment = _JSON_COMMENT.search(self.text)
        if comment:
            line = self.text.count("\n", 0, comment.end()) + 1
            raise BrokenDocument(line, f"JSON takes no {comment[1]} comments; remove them, or write the plan as YAML")


def _line_of(place: Place, lines: dict[Place, int]) -> int:
    """A place that is not in the file, such as a missing field, gets the line of its nearest parent."""
    while place:
        if place in lines:
            return lines[place]
        place = place[:-1]
    return 1


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) != len(pairs):
        raise ValueError("a key appears twice")
    return mapping


def require_task_limit(data: Any, limits: Limits) -> None:
    """Refuse a plan with too many tasks before time is spent on parsing them."""
    if excess := limits.excess("tasks", _count_tasks(data)):
        raise InvalidInput([Problem(("tasks",), f"too many tasks: {excess}")])


def _count_tasks(data: Any) -> int:
    if not isinstance(data, dict) or not isinstance(data.get("tasks"), list):
        return 0
    parts = [task["plan"] for task in data["tasks"] if isinstance(task, dict) and "plan" in task]
    return len(data["tasks"]) + sum(map(_count_tasks, parts))


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = None
        if plain_scalar(text) != text:
            style = "'"  # PyYAML would leave a text such as 1e3 bare, which YAML 1.2 reads as a number.
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_plan(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
