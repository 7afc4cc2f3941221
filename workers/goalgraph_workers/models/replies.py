"""What a model meant by its reply, in the many forms that models and their servers give it."""

import copy
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic_ai.messages import ModelResponse, ModelResponsePart, TextPart, ToolCallPart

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


def read_constrained(response: ModelResponse) -> list[Call]:
    if response.tool_calls and response.finish_reason != "length":
        return [Call(part.tool_name, _arguments(part.args)) for part in response.tool_calls]
    text = response.text or ""
    data = json_object(text) or json_object(_REASONING.sub("", text)) or {}
    args = data.get("args")
    return [Call(str(data.get("tool", "")), args if isinstance(args, dict) else None)]


def read_native(response: ModelResponse, tools: Mapping[str, JsonSchema]) -> tuple[str, list[Call], ModelResponse]:
    """Its answer in words, its calls, and the reply as a server will take it back."""
    if response.finish_reason == "length":
        return "", [], ModelResponse([TextPart(_CUT_OFF)])
    names = {wire_name(name): name for name in tools}
    text = _REASONING.sub("", response.text or "")
    calls: list[Call] = []
    parts: list[ModelResponsePart] = []
    for part in response.parts:
        if isinstance(part, ToolCallPart):
            is_taken = any(call.id == part.tool_call_id for call in calls)
            call_id = f"{part.tool_call_id}_{len(calls)}" if is_taken else part.tool_call_id
            calls.append(Call(names.get(part.tool_name, part.tool_name), _arguments(part.args), call_id))
            args: Any = part.args if calls[-1].args else {}
            sent_back: ToolCallPart[Any] = copy.copy(part)
            sent_back.tool_name, sent_back.args, sent_back.tool_call_id = wire_name(part.tool_name), args, call_id
            parts.append(sent_back)
        else:
            parts.append(part)
    if not calls:
        if not text.strip():
            # Servers refuse a turn that is empty or holds only reasoning, and some want the turns to alternate.
            return "", [], ModelResponse([TextPart(_NO_ANSWER)])
        if (written := _written_calls(text, names)) is not None:
            text, calls = "", written
    for call in calls:
        if call.args is not None and call.name in tools:
            call.args = _decoded(call.args, tools[call.name])
    return text, calls, replace(response, parts=parts)


def unfenced(text: str) -> str:
    fenced = _FENCED.fullmatch(text.strip())
    return (fenced[1] if fenced else text).strip()


def json_object(text: str) -> dict[str, Any] | None:
    data = _json(text)
    return data if isinstance(data, dict) else None


def _json(text: str) -> Any:
    """Or the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _arguments(args: Any) -> dict[str, Any] | None:
    if isinstance(args, dict) or not args:
        return args or {}
    return json_object(args) if isinstance(args, str) else None


def _written_calls(text: str, names: Mapping[str, str]) -> list[Call] | None:
    """None if the text is an answer. Calls are taken only from a text that is nothing else, as it may quote one."""
    pieces = _CALL_MARK.split(unfenced(text))
    values = [_json(each) for each in pieces[::2] if each.strip()]
    calls = [_written_call(each, names) for value in values for each in (value if isinstance(value, list) else [value])]
    if calls and all(calls):
        return [each for each in calls if each]
    python = _PYTHON_CALL.fullmatch(unfenced(text))
    named = [*_CALL_START.findall(text), python and python[1]]
    return [] if len(pieces) > 1 or any(name in names for name in named) else None


def _written_call(data: Any, names: Mapping[str, str]) -> Call | None:
    match data:
        case {"function": dict(inner)}:
            return _written_call(inner, names)
        case (
            {"name": str(name), "arguments": args, **rest}
            | {"name": str(name), "parameters": args, **rest}
            | {"tool": str(name), "args": args, **rest}
        ) if rest.keys() <= {"id", "type", "thought"} and (name in names or "parameters" not in data):
            return Call(names.get(name, name), _arguments(args))
    return None


def _decoded(args: dict[str, Any], schema: JsonSchema) -> dict[str, Any]:
    """Where the schema takes no such string, one that holds fitting JSON stands for that JSON."""
    tried: set[Place] = set()
    faults = {each.place for each in mismatches(args, schema)}
    while (untried := faults - tried - {()}) and len(tried) < _MAX_DECODING_ROUNDS:
        tried.add(place := min(untried, key=str))
        holder: Any = (changed := copy.deepcopy(args))
        for key in place[:-1]:
            holder = holder[key]
        if isinstance(holder[place[-1]], str):
            holder[place[-1]] = _json(holder[place[-1]])
            if place not in (left := {each.place for each in mismatches(changed, schema)}):
                args, faults = changed, left
    return args
