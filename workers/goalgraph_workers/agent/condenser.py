"""Inputs too large for one context are condensed in stages."""

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.prompts import as_data
from goalgraph_workers.models.calls import main_endpoint
from goalgraph_workers.models.conversation import CHARS_A_TOKEN, Choice, Conversation
from goalgraph_workers.prompts import read_prompt
from goalgraph_workers.runtime.attempt import Attempt

_MAX_STAGES = 6
_NOTES = Choice(
    "finish",
    "Hand over the notes.",
    {"type": "object", "properties": {"output": {"type": "string"}}, "required": ["output"]},
)


async def fit_inputs(attempt: Attempt, task: str, blocks: list[str]) -> list[str]:
    # Half of the context stays free for the contract, the tools and the reply.
    room_chars = main_endpoint(attempt).context_tokens * CHARS_A_TOKEN // 2
    for _ in range(_MAX_STAGES):
        size = sum(map(len, blocks))
        if size <= room_chars:
            return blocks
        blocks = [await _condense(attempt, task, group) for group in _groups(blocks, room_chars)]
        if sum(map(len, blocks)) >= size:
            break
    raise TaskFailed("context_too_long", "the task's inputs could not be condensed to fit the model's context")


def _groups(blocks: list[str], room_chars: int) -> list[str]:
    groups = [""]
    for block in blocks:
        pieces = [block]
        if len(block) > room_chars:
            heading, _, body = block.partition("\n")
            pieces = [
                as_data(body[at : at + room_chars], part_of=heading[6:-1]) for at in range(0, len(body), room_chars)
            ]
        for piece in pieces:
            if groups[-1] and len(groups[-1]) + len(piece) > room_chars:
                groups.append("")
            groups[-1] += piece + "\n"
    return groups


async def _condense(attempt: Attempt, task: str, group: str) -> str:
    system = read_prompt("condense")
    turn = await Conversation(attempt, system, f"{group}\nThe later step's task: {task}").ask([_NOTES])
    notes = [as_text(call.args["output"]) for call in turn.calls if call.args and "output" in call.args]
    if not (text := "\n".join(notes) or turn.text):
        raise TaskFailed("invalid_output", "the model gave no notes on a part of the inputs", "execution")
    return as_data(text, purpose="notes on a part of the results")
