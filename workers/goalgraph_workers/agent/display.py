"""The task's answer as readers see it while it is being written."""

from typing import Any

from pydantic_ai.messages import ModelResponse
from pydantic_core import from_json

from goalgraph_workers.agent.choices import TEXT_FIELDS
from goalgraph_workers.runtime.attempt import Attempt

# Text that starts so may prove to be a call or reasoning, so it is shown only once it is whole.
_DOUBTFUL_STARTS = ("{", "[", "<", "`")


class Display:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt, self._shown = attempt, ""

    def show(self, output: Any) -> None:
        """All of the answer so far. Only text is shown."""
        text = output if isinstance(output, str) else ""
        if not text.startswith(self._shown):
            self._attempt.reset_text()
            self._shown = ""
        if delta := text[len(self._shown) :]:
            self._attempt.show_text(delta)
        self._shown = text

    def watch(self, response: ModelResponse) -> None:
        schema = self._attempt.assignment.spec.output_schema
        if schema is None or schema.get("type") == "string":
            self.show(_output_so_far(response))


def _output_so_far(response: ModelResponse) -> Any:
    calls = [(call.tool_name, _unfinished(call.args)) for call in response.tool_calls]
    if not calls:
        text = (response.text or "").rpartition("</think>")[2].strip()
        if not text.startswith(_DOUBTFUL_STARTS):
            return text
        written = _unfinished(text)
        calls = [(written.get("tool", ""), _unfinished(written.get("args")))]
    match calls:
        case [("finish", args)]:
            return next((args[name] for name in ("output", *TEXT_FIELDS) if name in args), None)
    return None


def _unfinished(data: Any) -> dict[str, Any]:
    try:
        data = from_json(data, allow_partial="trailing-strings") if isinstance(data, str) else data
    except (ValueError, TypeError):
        return {}
    return data if isinstance(data, dict) else {}
