"""An agent's calls of its tools, and the answers that it gets."""

import asyncio
from dataclasses import dataclass

from goalgraph_shared.contracts.roles import COMMAND_TOOLS, ToolInfo
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.prompts import as_data
from goalgraph_workers.models.context import CHARS_A_TOKEN
from goalgraph_workers.models.replies import Call
from goalgraph_workers.profiles.guides import AgentGuide
from goalgraph_workers.tools.calls import Caller

_MAX_RESULT_CHARS = 24_000


@dataclass
class ToolUse:
    caller: Caller
    guide: AgentGuide
    context_tokens: int

    async def make(self, calls: list[Call]) -> None:
        """Calls that only read the outside world run at once, and any others in their order."""
        if len(calls) > 1 and all(map(self._only_reads, calls)):
            # Every call gets to record its step, even if another fails.
            for outcome in await asyncio.gather(*map(self._make, calls), return_exceptions=True):
                if outcome is not None:
                    raise outcome
        else:
            for call in calls:
                await self._make(call)

    def _tool(self, name: str) -> ToolInfo | None:
        return next((each.info for each in self.caller.tools if each.info.name == name), None)

    def _only_reads(self, call: Call) -> bool:
        tool = self._tool(call.name)
        return tool is not None and tool.effect == "read" and not tool.approval

    async def _make(self, call: Call) -> None:
        attempt = self.caller.attempt
        step = await self.caller.call(call.name, call.args or {})
        result = await attempt.load(step.result)
        if step.lost:
            text = f"The call was made, so do not repeat it, but {step.lost}"
        elif step.error is not None:
            text = f"Error: {step.error}"
        else:
            text = as_text(result)
        if step.refused:
            call.answer = text  # A refusal is ours, or a person's, and so an instruction.
            return

        has_failed = step.error is not None or (step.name in COMMAND_TOOLS and result["exit_code"] != 0)
        note = self.guide.after_result(self._tool(step.name), has_failed)
        max_chars = min(_MAX_RESULT_CHARS, self.context_tokens * CHARS_A_TOKEN // 4)
        if len(text) > max_chars:
            whole_lines = text.count("\n", 0, max_chars)
            self.caller.workspace.note_cut(step, whole_lines)
            note = (
                f"Cut after {whole_lines} whole lines, at {max_chars:,} of {len(text):,} characters. "
                "For the rest, ask for a later range or make the request narrower."
            )
        call.answer = f"{as_data(text[:max_chars], tool=step.name)}\n{note}".rstrip()
        if step.caveats:
            caveats = "\n".join(step.caveats)
            call.answer += f"\nHow the files were read:\n{as_data(caveats)}"
        if step.amended:
            amended = as_data(await attempt.load(step.args))
            call.answer = f"A person changed your call, and it was made with these arguments:\n{amended}\n{call.answer}"
        for name, blob in step.pictures.items():
            call.pictures[name] = await asyncio.to_thread(attempt.blobs.get, blob)
