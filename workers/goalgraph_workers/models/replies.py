"""What a model meant by its reply, in the many forms that models and their servers give it."""

import copy
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_ai.messages import ModelResponse, ModelResponsePart, TextPart, ToolCallPart
from pydantic_core import from_json

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import Place
from goalgraph_workers.models.schemas import wire_name

_NO_ANSWER = "(I gave no answer.)"
_CUT_OFF = "(My reply was too long and was cut off, so none of it counts.)"
_FENCED = re.compile(r"```\w*\n(.*)```", re.DOTALL)
# These tags stand in an answer only as quoted words.
_REASONING = re.compile(r"\A.*(?<![`'\"])</think>|\A\s*<think>.*", re.DOTALL)
_CALL_MARK = re.compile(
    r"(?<![`'\"])(</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=|<invoke name=|<.tool.calls?.begin.>)"
)
_CALL_START = re.compile(r'\{\s*"(?:name|tool)"\s*:\s*"([^"]{1,200})"\s*,\s*"(?:arguments|parameters|args)"')
_PYTHON_CALL = re.compile(r"\[?([\w-]+)\((\w+=.*|\{.*\})?\)\]?", re.DOTALL)
_MAX_DECODING_ROUNDS = 20


@dataclass
class Call:
    name: str
    args: dict[str, Any] | None
    """None if the model's JSON was broken or cut short."""
    id: str = ""
    answer: str = ""
    pictures: dict[str, bytes] = field(default_factory=dict)
    """JPEG, by the names that the answer gives them."""


def read_native(response: ModelResponse, tools: Mapping[str, JsonSchema]) -> tuple[str, list[Call], ModelResponse]:
    """Return the answer in words, the calls, and the reply as a server will take it back."""
    if response.finish_reason == "length":
        return "", [], ModelResponse([TextPart(_CUT_OFF)])
    names = {wire_name(name): name for name in tools}
    text = without_reasoning(response.text or "")
    calls, parts = _calls_and_parts(response, names)
    if not calls:
        if not text.strip():
            # Servers refuse a turn that is empty or holds only reasoning, and some want the turns to alternate.
            return "", [], ModelResponse([TextPart(_NO_ANSWER)])
        written = _written_calls(text, names)
        if written is not None:
            text = ""
            calls = written
    for call in calls:
        if call.args is not None and call.name in tools:
            call.args = _decoded(call.args, tools[call.name])
    return text, calls, replace(response, parts=parts)


def _calls_and_parts(response: ModelResponse, names: Mapping[str, str]) -> tuple[list[Call], list[ModelResponsePart]]:
    """The parts are mended where a server would refuse them: in repeated ids, odd names and broken arguments."""
    calls: list[Call] = []
    parts: list[ModelResponsePart] = []
    for part in response.parts:
        if not isinstance(part, ToolCallPart):
            parts.append(part)
            continue
        call = Call(names.get(part.tool_name, part.tool_name), arguments(part.args), part.tool_call_id)
        if any(each.id == call.id for each in calls):
            call.id += f"_{len(calls)}"
        sent_back: ToolCallPart[Any] = copy.copy(part)
        sent_back.tool_name = wire_name(part.tool_name)
        sent_back.tool_call_id = call.id
        if not call.args:
            sent_back.args = {}
        elif isinstance(part.args, str) and json_object(part.args) is None:
            sent_back.args = copy.deepcopy(call.args)
        calls.append(call)
        parts.append(sent_back)
    return calls, parts


def without_reasoning(text: str) -> str:
    return _REASONING.sub("", text)


def unfenced(text: str) -> str:
    if fenced := _FENCED.fullmatch(text.strip()):
        text = fenced[1]
    return text.strip()


def json_object(text: str) -> dict[str, Any] | None:
    data = _json_or_text(text)
    if isinstance(data, dict):
        return data
    return None


def unfinished_object(data: Any) -> dict[str, Any]:
    """Read as much of a JSON object as has been written."""
    if isinstance(data, str):
        try:
            data = from_json(data, allow_partial="trailing-strings")
        except (ValueError, TypeError):
            return {}
    if isinstance(data, dict):
        return data
    return {}


def arguments(args: Any) -> dict[str, Any] | None:
    """The result is None if the arguments are no JSON object."""
    if isinstance(args, dict) or not args:
        return args or {}
    if not isinstance(args, str):
        return None
    # Some models and gateways encode the arguments again, as JSON inside a JSON string.
    data = _json_or_text(args)
    if data == args:
        return None
    if isinstance(data, str):
        return arguments(data)
    return json_object(args)


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _written_calls(text: str, names: Mapping[str, str]) -> list[Call] | None:
    """Return None if the text is an answer, and no calls if it tries to make one in a form that cannot be read.

    Calls are taken only from a text that is nothing else, since an answer may quote one.
    """
    pieces = _CALL_MARK.split(unfenced(text))
    values = []
    for piece in filter(str.strip, pieces[::2]):
        value = _json_or_text(piece)
        if isinstance(value, list):
            values += value
        else:
            values.append(value)
    calls = [_written_call(each, names) for each in values]
    if calls and all(calls):
        return [each for each in calls if each]

    named = _CALL_START.findall(text)
    if python_call := _PYTHON_CALL.fullmatch(unfenced(text)):
        named.append(python_call[1])
    has_mark = len(pieces) > 1
    if has_mark or any(name in names for name in named):
        return []
    return None


def _written_call(data: Any, names: Mapping[str, str]) -> Call | None:
    match data:
        case {"function": dict(inner)}:
            return _written_call(inner, names)
        case (
            {"name": str(name), "arguments": args, **rest}
            | {"name": str(name), "parameters": args, **rest}
            | {"tool": str(name), "args": args, **rest}
        ) if rest.keys() <= {"id", "type", "thought"} and (name in names or "parameters" not in data):
            return Call(names.get(name, name), arguments(args))
    return None


def _decoded(args: dict[str, Any], schema: JsonSchema) -> dict[str, Any]:
    """Where the schema takes no such string, one that holds fitting JSON stands for that JSON."""
    tried: set[Place] = {()}
    faults = _faulty_places(args, schema)
    for _ in range(_MAX_DECODING_ROUNDS):
        if faults <= tried:
            break
        place = min(faults - tried, key=str)
        tried.add(place)
        changed = copy.deepcopy(args)
        holder: Any = changed
        for key in place[:-1]:
            holder = holder[key]
        if not isinstance(holder[place[-1]], str):
            continue
        holder[place[-1]] = _json_or_text(holder[place[-1]])
        faults_left = _faulty_places(changed, schema)
        if place not in faults_left:
            args = changed
            faults = faults_left
    return args


def _faulty_places(args: dict[str, Any], schema: JsonSchema) -> set[Place]:
    return {each.place for each in mismatches(args, schema)}
