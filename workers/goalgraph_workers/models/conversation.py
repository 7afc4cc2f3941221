"""A conversation in which the model answers with calls, natively or as schema-constrained JSON."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from pydantic_ai import messages as parts
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.jsondata import as_text
from goalgraph_workers.models.calls import Prompt, Watch, call_model, main_endpoint
from goalgraph_workers.models.endpoints import Endpoint
from goalgraph_workers.runtime.attempt import Attempt

CHARS_A_TOKEN = 3
FRAMING_BYTES_A_MESSAGE = 32
_FRAMING_BYTES_FOR_TOOLS = 600
_MAX_SIGNATURE_DEPTH = 6
_KEPT_OF_OLD_RESULT_CHARS = 200
_CONSTRAINED_FORM = '\nReply in JSON: {"thought": one short sentence, "tool": name, "args": {...}}. The tools:'
_THOUGHT: JsonSchema = {"type": "string", "maxLength": 300}
_SHORTENED = "\n[Shortened to fit the context. Ask for a smaller part if you need it.]"


@dataclass(frozen=True)
class Choice:
    """Something that the model may call."""

    name: str
    description: str
    parameters: JsonSchema
    brief: JsonSchema | None = None
    """For a constrained model, which fills in whatever it is shown: fewer optional fields, and tighter bounds."""
    form: str | None = None
    """How `brief` is spelled out, if its signature would be long."""


@dataclass
class Call:
    name: str
    args: dict[str, Any] | None
    """None if the model's JSON was broken or cut short."""
    id: str = ""
    answer: str = ""


@dataclass
class Turn:
    """One reply of the model. Fill in each call's `answer`, or `remark`, before asking again."""

    text: str
    calls: list[Call]
    response: parts.ModelResponse
    remark: str = ""

    @property
    def was_cut_short(self) -> bool:
        return self.response.finish_reason == "length"


@dataclass
class Conversation:
    attempt: Attempt
    system: str
    opening: str
    watch: Watch = lambda _: None
    turns: list[Turn] = field(default_factory=list)

    @property
    def endpoint(self) -> Endpoint:
        return main_endpoint(self.attempt)

    async def ask(self, choices: list[Choice], withheld: Collection[str] = ()) -> Turn:
        """A constrained model's grammar leaves out those that are `withheld`, since it makes any call that it can."""
        response = await call_model(
            self.attempt, lambda target, room: self._render(target, room, choices, withheld), self.watch
        )
        text = response.text or ""
        calls = [_native_call(part) for part in response.parts if isinstance(part, parts.ToolCallPart)]
        if not calls and (self.endpoint.is_constrained or text.lstrip().startswith('{"tool"')):
            text, calls = "", [_constrained_call(text)]
        self.turns.append(Turn(text, calls, response))
        return self.turns[-1]

    def _render(self, target: Endpoint, room: float, choices: list[Choice], withheld: Collection[str]) -> Prompt:
        described = json.dumps([[each.name, each.description, each.parameters] for each in choices])
        system = self.system
        if target.is_constrained:
            # The text names them all, so that it stays cached. The grammar does the withholding.
            lines = (
                f"- {each.name}{each.form or signature(each.brief or each.parameters)}: {each.description}"
                for each in choices
            )
            system = "\n".join([system, _CONSTRAINED_FORM, *lines])
            parameters = _constrained_parameters([each for each in choices if each.name not in withheld])
        else:
            tools = [
                ToolDefinition(
                    name=each.name, description=each.description, parameters_json_schema=each.parameters, strict=False
                )
                for each in choices
            ]
            parameters = ModelRequestParameters(function_tools=tools)
        fixed = [system, self.opening, "" if target.is_constrained else described]
        for turn in self.turns:
            fixed += [turn.text, turn.remark, turn.response.thinking or ""]
            fixed += [call.id + call.name + as_text(call.args) for call in turn.calls]
            fixed += [turn.response.text or ""] if target.is_constrained else []
        room_chars = (target.context_tokens * room - target.output_tokens) * CHARS_A_TOKEN
        answers = _fit([call.answer for turn in self.turns for call in turn.calls], room_chars - sum(map(len, fixed)))
        size = sum(len(text.encode()) + FRAMING_BYTES_A_MESSAGE for text in (*fixed, *answers) if text)
        messages = self._messages(system, answers, target.is_constrained)
        return Prompt(messages, parameters, size + _FRAMING_BYTES_FOR_TOOLS, target.output_tokens)

    def _messages(self, system: str, answers: list[str], is_constrained: bool) -> list[parts.ModelMessage]:
        opening = parts.ModelRequest([parts.SystemPromptPart(system), parts.UserPromptPart(self.opening)])
        messages: list[parts.ModelMessage] = [opening]
        remaining = iter(answers)
        for turn in self.turns:
            replies: list[parts.ModelRequestPart] = []
            response = turn.response
            if is_constrained:
                said = [json.dumps({"tool": call.name, "args": call.args}, ensure_ascii=False) for call in turn.calls]
                response = parts.ModelResponse([parts.TextPart(response.text or "\n".join(said))])
            for call in turn.calls:
                if call.id and not is_constrained:
                    replies.append(parts.ToolReturnPart(call.name, next(remaining), call.id))
                else:
                    replies.append(parts.UserPromptPart(next(remaining)))
            if turn.remark:
                replies.append(parts.UserPromptPart(turn.remark))
            messages += [response, parts.ModelRequest(replies)]
        return messages


def _fit(answers: list[str], room_chars: float) -> list[str]:
    """Shorten tool results, oldest first. The contract and all that the model itself said always stay."""
    excess = sum(map(len, answers)) - int(room_chars)
    fitted = []
    for answer in answers:
        kept = max(_KEPT_OF_OLD_RESULT_CHARS, len(answer) - excess - len(_SHORTENED))
        fits = excess <= 0 or kept + len(_SHORTENED) >= len(answer)
        fitted.append(answer if fits else answer[:kept] + _SHORTENED)
        excess -= len(answer) - len(fitted[-1])
    return fitted


def json_object(text: str) -> dict[str, Any] | None:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return data if isinstance(data, dict) else None


def _native_call(part: parts.ToolCallPart) -> Call:
    args = json_object(part.args or "{}") if not isinstance(part.args, dict) else part.args
    return Call(part.tool_name, args, part.tool_call_id)


def _constrained_call(text: str) -> Call:
    data = json_object(text) or {}
    args = data.get("args")
    return Call(str(data.get("tool", "")), args if isinstance(args, dict) else None)


def record(**fields: JsonSchema) -> JsonSchema:
    """An object with just these fields, which a constrained model writes in this order."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def signature(schema: JsonSchema) -> str:
    """A schema in a fraction of its tokens, as `(path: string, lines?: [integer])`."""
    return _shape(schema, schema.get("$defs", {}), _MAX_SIGNATURE_DEPTH)


def _shape(schema: Any, definitions: JsonSchema, depth: int) -> str:
    if not isinstance(schema, dict) or not depth:
        return "any"
    if "$ref" in schema:
        return _shape(definitions.get(schema["$ref"].rpartition("/")[2]), definitions, depth - 1)
    if "enum" in schema:
        return "|".join(json.dumps(each, ensure_ascii=False) for each in schema["enum"])
    if options := schema.get("anyOf"):
        return "|".join(dict.fromkeys(_shape(each, definitions, depth) for each in options if each != {"type": "null"}))
    if fields := schema.get("properties"):
        required = schema.get("required", ())
        return (
            "("
            + ", ".join(
                f"{name}{'' if name in required else '?'}: {_shape(each, definitions, depth - 1)}"
                + (f" /* {each['description']} */" if isinstance(each, dict) and "description" in each else "")
                for name, each in fields.items()
            )
            + ")"
        )
    kind = schema.get("type", "any")
    return f"[{_shape(schema.get('items'), definitions, depth - 1)}]" if kind == "array" else as_text(kind)


def _constrained_parameters(choices: list[Choice]) -> ModelRequestParameters:
    options = [
        record(thought=_THOUGHT, tool={"const": each.name}, args=each.brief or each.parameters) for each in choices
    ]
    schema: JsonSchema = options[0] if len(options) == 1 else {"anyOf": options}
    definitions = {name: each for choice in choices for name, each in choice.parameters.get("$defs", {}).items()}
    if definitions:
        schema = {**schema, "$defs": definitions}
    return ModelRequestParameters(output_mode="native", output_object=OutputObjectDefinition(schema, strict=False))
