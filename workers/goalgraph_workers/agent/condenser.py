"""Inputs too large for one context are condensed in stages."""

from goalgraph_shared.contracts.outcome import TaskFailed
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.prompts import as_data
from goalgraph_workers.models.context import chars_a_token
from goalgraph_workers.models.conversation import Conversation
from goalgraph_workers.models.errors import cut_off
from goalgraph_workers.models.schemas import TEXT, record
from goalgraph_workers.models.turns import Choice, Menu
from goalgraph_workers.profiles import call_form_of
from goalgraph_workers.profiles.guides import FINISH
from goalgraph_workers.prompts import read_prompt
from goalgraph_workers.runtime.attempt import Attempt

_MAX_STAGES = 6
_MIN_GROUP_CHARS = 500
_MENU = Menu([Choice(FINISH, "Hand over the notes.", record(output=TEXT))])


async def fit_inputs(attempt: Attempt, task: str, blocks: list[str], context_tokens: int) -> list[str]:
    # Half of the context stays free for the contract, the tools and the reply.
    room_chars = max(_MIN_GROUP_CHARS, int(context_tokens * chars_a_token(blocks) / 2))
    for _ in range(_MAX_STAGES):
        size = sum(map(len, blocks))
        if size <= room_chars:
            return blocks
        notes = []
        groups = _groups(blocks, room_chars)
        while groups:
            try:
                notes.append(await _condense(attempt, task, _joined(groups[0])))
                del groups[0]
            except TaskFailed as error:
                # The context is smaller than we were told, or this text takes more tokens than most.
                room_chars = len(_joined(groups[0])) // 2
                if error.failure.code != "context_too_long" or room_chars < _MIN_GROUP_CHARS:
                    raise
                groups = _groups([piece for group in groups for piece in group], room_chars)
        blocks = notes
        if sum(map(len, blocks)) >= size:
            break
    raise TaskFailed("context_too_long", "the task's inputs could not be condensed to fit the model's context")


def _groups(blocks: list[str], room_chars: int) -> list[list[str]]:
    groups: list[list[str]] = [[]]
    size = 0
    for block in blocks:
        for piece in _pieces(block, room_chars):
            if groups[-1] and size + len(piece) > room_chars:
                groups.append([])
                size = 0
            groups[-1].append(piece)
            size += len(piece) + 1
    return groups


def _pieces(block: str, room_chars: int) -> list[str]:
    if len(block) <= room_chars:
        return [block]
    tag, _, body = block.partition("\n")
    labels = tag.removeprefix("<data ").removesuffix(">")
    return [as_data(body[at : at + room_chars], part_of=labels) for at in range(0, len(body), room_chars)]


def _joined(group: list[str]) -> str:
    return "\n".join([*group, ""])


async def _condense(attempt: Attempt, task: str, group: str) -> str:
    opening = f"{group}\nThe later step's task: {task}"
    conversation = Conversation(attempt, call_form_of, read_prompt("condense"), opening)
    turn = await conversation.ask(_MENU)
    if turn.was_cut_short:
        raise cut_off(conversation.endpoint, conversation.endpoint.max_output_tokens)
    notes = [as_text(call.args["output"]) for call in turn.calls if call.args and "output" in call.args]
    text = "\n".join(notes) or turn.text
    if not text:
        raise TaskFailed("invalid_output", "the model gave no notes on a part of the inputs", "execution")
    return as_data(text, purpose="notes on a part of the results")
