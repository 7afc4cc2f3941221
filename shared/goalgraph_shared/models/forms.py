"""One narrow question to a constrained model: worked examples, and a schema that leaves little room for error."""

import json
import sys
from typing import Any

from pydantic_ai import messages as parts
from pydantic_ai.models import ModelRequestParameters

from goalgraph_shared.contracts.plan import JsonSchema
from goalgraph_shared.models.calling import Prompt, call_model
from goalgraph_shared.models.conversation import FRAMING_BYTES_A_MESSAGE, constrained_to, json_object
from goalgraph_shared.plans.schemas import mismatches
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.runtime.attempt import Attempt

_MAX_REPLY_TOKENS = 256


def record(**fields: JsonSchema) -> JsonSchema:
    """An object with just these fields, which the model writes in this order."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def parse_form(form: str) -> tuple[str, list[tuple[str, str]]]:
    """A form is a prompt: instructions, then examples, each after a line `---` and with its reply as its last line."""
    instructions, *examples = form.split("\n---\n")
    return instructions.strip(), [each.strip().rpartition("\n")[::2] for each in examples]


async def fill(attempt: Attempt, form: str, question: str, schema: JsonSchema) -> dict[str, Any]:
    """Raises `InvalidInput` for a reply that was cut short, or that a server let stray from the schema."""
    messages, size = _messages(form, question)
    response = await call_model(
        attempt,
        lambda target, _: Prompt(messages, constrained_to(schema), size, min(target.output_tokens, _MAX_REPLY_TOKENS)),
    )
    if (filled := json_object(response.text or "")) is None:
        raise InvalidInput("the reply is not a whole JSON object")
    if problems := mismatches(filled, schema, ()):
        raise InvalidInput(problems)
    return filled


async def write(
    attempt: Attempt, form: str, question: str, stop: str | None = None, max_tokens: int = sys.maxsize
) -> str:
    """A reply in plain text, which ends before `stop`."""
    messages, size = _messages(form, question)
    response = await call_model(
        attempt,
        lambda target, _: Prompt(messages, ModelRequestParameters(), size, min(target.output_tokens, max_tokens), stop),
    )
    return response.text or ""


def _messages(form: str, question: str) -> tuple[list[parts.ModelMessage], int]:
    """With their size in bytes."""
    instructions, examples = parse_form(form)
    messages: list[parts.ModelMessage] = [parts.ModelRequest([parts.SystemPromptPart(instructions)])]
    for asked, reply in examples:
        messages += [parts.ModelRequest([parts.UserPromptPart(asked)]), parts.ModelResponse([parts.TextPart(reply)])]
    messages.append(parts.ModelRequest([parts.UserPromptPart(question)]))
    size = len(json.dumps([form, question], ensure_ascii=False).encode()) + FRAMING_BYTES_A_MESSAGE * len(messages)
    return messages, size
