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
from goalgraph_shared.plans.validation import validate_plan
from goalgraph_shared.plans.yaml_reader import BrokenDocument, plain_scalar, read_yaml
from goalgraph_shared.problems import InvalidInput, Place, Problem
from goalgraph_shared.text import decode_text

_JSON_COMMENT = re.compile(r'^(?:[\s\d{}\[\]:,.+-]|true|false|null|"(?:[^"\\\n]|\\.)*+")*+(//|/\*)')


class PlanFile:
    def __init__(self, path: Path, limits: Limits | None = None) -> None:
        self.path, self.limits = path, limits or Limits()
        try:
            with path.open("rb") as file:
                content = file.read(self.limits.plan_bytes + 1)
        except OSError as error:
            raise InvalidInput(f"cannot read the plan {path}: {error.strerror}") from None
        if excess := self.limits.excess("plan_bytes", max(len(content), path.stat().st_size)):
            raise InvalidInput(f"the plan {path} is too large: {excess}")
        self.text = decode_text(content)

    def load(self) -> Plan:
        """The plan, checked as far as that is possible without knowing the service's roles."""
        try:
            data = self._data()
            if not isinstance(data, dict):
                raise InvalidInput("is not a plan; a plan is a mapping with a list called 'tasks'")
            require_json(data, self.limits.nesting)
            plan = parse_plan(data, self.limits)
            validate_plan(plan, None)
        except BrokenDocument as error:
            raise InvalidInput(f"{self.path}:{error.line}: {error}") from None
        except InvalidInput as error:
            raise self.locate(error.problems) from None
        return plan

    def locate(self, problems: Sequence[Problem]) -> InvalidInput:
        lines: dict[Place, int] = {}
        with suppress(BrokenDocument):
            read_yaml(self.text.replace("\t", " "), self.limits, lines)

        def line_of(place: Place) -> int:
            return next((lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in lines), 1)

        return InvalidInput([Problem((), f"{self.path}:{line_of(each.place)}: {each}") for each in problems])

    def locate_submitted(self, error: InvalidInput) -> InvalidInput:
        """Give file and line to what the service found wrong with this plan."""
        in_plan = [Problem(each.place[1:], each.message) for each in error.problems if each.place[:1] == ("plan",)]
        return self.locate(in_plan) if in_plan else error

    def _data(self) -> Any:
        comment = _JSON_COMMENT.search(self.text) if self.path.suffix.lower() == ".json" else None
        if comment:
            line = self.text.count("\n", 0, comment.end()) + 1
            raise BrokenDocument(line, f"JSON takes no {comment[1]} comments; remove them, or write the plan as YAML")
        if self.text.lstrip().startswith("{"):
            try:
                return json.loads(self.text, object_pairs_hook=_without_repeats)
            except json.JSONDecodeError as error:
                if self.path.suffix.lower() == ".json":
                    raise BrokenDocument(error.lineno, f"is not valid JSON: {error.msg}") from None
            except (RecursionError, ValueError):
                pass  # The YAML reader finds the same fault, and knows its line.
        return read_yaml(self.text, self.limits)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) != len(pairs):
        raise ValueError("a key appears twice")
    return mapping


def require_task_limit(data: Any, limits: Limits) -> None:
    tasks = data.get("tasks") if isinstance(data, dict) else None
    if isinstance(tasks, list) and (excess := limits.excess("tasks", len(tasks))):
        raise InvalidInput([Problem(("tasks",), f"too many tasks: {excess}")])


def parse_plan(data: Any, limits: Limits) -> Plan:
    require_task_limit(data, limits)
    return Plan.parse(data)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # PyYAML leaves 1e3 bare, which YAML 1.2 reads as a number.
        style = None if plain_scalar(text) == text else "'"
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_plan(data: dict[str, Any]) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
