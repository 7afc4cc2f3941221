"""Choices as the provider's own tools."""

import json

from pydantic_ai.messages import ModelRequestPart, ModelResponse, ToolReturnPart, UserPromptPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from goalgraph_workers.models.replies import Call, read_native, unfinished_object
from goalgraph_workers.models.schemas import wire_name
from goalgraph_workers.models.turns import Choice, Menu, Presentation, Turn

# Text that starts so may prove to be a call or reasoning, so it is no answer until it is whole.
_DOUBTFUL_STARTS = ("{", "[", "<", "`")


class NativeCalls:
    shortens_in_strides = True

    def present(self, system: str, menu: Menu) -> Presentation:
        parameters = ModelRequestParameters(function_tools=list(map(_definition, menu.choices)))
        return Presentation(system, parameters, json.dumps(menu.definitions))

    def read(self, response: ModelResponse, menu: Menu) -> Turn:
        return Turn(*read_native(response, {each.name: each.parameters for each in menu.choices}))

    def read_so_far(self, response: ModelResponse) -> tuple[str, list[Call]]:
        if response.tool_calls:
            return "", [Call(part.tool_name, unfinished_object(part.args)) for part in response.tool_calls]
        text = (response.text or "").rpartition("</think>")[2].strip()
        if text.startswith(_DOUBTFUL_STARTS):
            return "", []
        return text, []

    def recall(self, turn: Turn) -> ModelResponse:
        return turn.response

    def answer(self, call: Call, text: str) -> ModelRequestPart:
        if call.id:
            return ToolReturnPart(wire_name(call.name), text, call.id)
        return UserPromptPart(text)  # The call was written as text.


def _definition(choice: Choice) -> ToolDefinition:
    return ToolDefinition(
        name=wire_name(choice.name),
        description=choice.description,
        parameters_json_schema=choice.parameters,
        strict=False,
    )
