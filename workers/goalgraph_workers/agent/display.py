"""The task's answer as readers see it while it is being written."""

from typing import Any

from pydantic_ai.messages import ModelResponse

from goalgraph_workers.models.turns import CallForm
from goalgraph_workers.profiles.guides import FINISH
from goalgraph_workers.runtime.attempt import Attempt


class Display:
    def __init__(self, attempt: Attempt, form: CallForm) -> None:
        self._attempt = attempt
        self._form = form
        self._shown = ""

    def show(self, output: Any) -> None:
        """Show all of the answer so far. An output that is no text is not shown."""
        if not isinstance(output, str):
            output = ""
        if not output.startswith(self._shown):
            self._attempt.reset_text()
            self._shown = ""
        if delta := output[len(self._shown) :]:
            self._attempt.show_text(delta)
        self._shown = output

    def clear(self) -> None:
        self.show("")

    def watch(self, response: ModelResponse) -> None:
        schema = self._attempt.assignment.spec.output_schema
        if schema is not None and schema.get("type") != "string":
            return
        text, calls = self._form.read_so_far(response)
        if [call.name for call in calls] == [FINISH]:
            self.show((calls[0].args or {}).get("output"))
        else:
            self.show(text)
