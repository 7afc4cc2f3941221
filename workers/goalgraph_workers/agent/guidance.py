"""What a constrained model is offered at each step. The fewer the choices, the fewer the mistakes."""

from dataclasses import replace

from goalgraph_shared.contracts.work import Step
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.models.conversation import Choice
from goalgraph_shared.models.forms import record
from goalgraph_workers.agent.coding import change_code
from goalgraph_workers.agent.endings import GIVE_UP, finish_choice
from goalgraph_workers.agent.extraction import extract, is_extraction
from goalgraph_workers.agent.looking import LOOKING
from goalgraph_workers.agent.querying import query
from goalgraph_workers.calls import Caller
from goalgraph_workers.draft import Draft

_MAX_FREE_CALLS = 4
_ARITHMETIC = {"type": "string", "pattern": r"^[0-9(][0-9 .+*/()-]{0,200}$"}
_GIVE_UP = replace(GIVE_UP, parameters=record(missing={"type": "string", "maxLength": 200}))


async def answer_directly(caller: Caller, task: str, tables: str) -> Draft | None:
    """A question about the files or their tables needs no loop, and neither does a change to one Python file."""
    assignment = caller.attempt.assignment
    if assignment.files.tree is None:
        return None
    if _sole_tool(caller) == "query_tables":
        return await query(caller, task, tables)
    if _sole_tool(caller) == "write_file" and (path := "".join(assignment.spec.writes or [])).endswith(".py"):
        return await change_code(caller, task, path)
    only_looks = assignment.tools and all(name in LOOKING for name in _tool_names(caller))
    if only_looks and not _tools_due(caller, []) and is_extraction(task, assignment.spec.output_schema):
        return await extract(caller, task)
    return None


def narrow_choices(caller: Caller, tools: list[Choice], steps: list[Step]) -> list[Choice]:
    """`steps` are the calls that the model itself has made."""
    tools = [_narrowed(caller, each) for each in tools]
    failed = sum(step.error is not None for step in steps)
    if due := [each for each in tools if each.name in _tools_due(caller, steps)]:
        return [*due, _GIVE_UP] if failed > 1 else due
    finish = finish_choice(caller.attempt.assignment.spec.output_schema)
    shape = {name: each for name, each in finish.parameters.items() if name == "$defs"}
    finish = replace(finish, parameters={**record(output=finish.parameters["properties"]["output"]), **shape})
    calls = [(step.name, step.args) for step in steps]
    if len(calls) >= _MAX_FREE_CALLS or (calls and calls[-1] in calls[:-1]):
        tools = []
    return [*tools, finish, *([_GIVE_UP] if failed else [])]


async def sole_result(caller: Caller, steps: list[Step]) -> Draft | None:
    """Where one call is the whole task, its result is the output, which no model need copy."""
    if steps and steps[-1].name == _sole_tool(caller) and steps[-1].error is None:
        return Draft(as_text(await caller.attempt.load(steps[-1].result)))
    return None


def _tool_names(caller: Caller) -> list[str]:
    return [each.info.name for each in caller.tools]


def _sole_tool(caller: Caller) -> str | None:
    assignment = caller.attempt.assignment
    acting = [name for name in _tool_names(caller) if name not in LOOKING]
    is_plain = assignment.spec.output_schema is None and len(assignment.spec.writes or []) <= 1
    return acting[0] if is_plain and len(acting) == 1 and acting == _tools_due(caller, []) else None


def _tools_due(caller: Caller, steps: list[Step]) -> list[str]:
    """Those without which the task's checks cannot pass."""
    checks = caller.attempt.assignment.spec.checks
    due = [check.called or "write_file" for check in checks if check.called or check.file]
    return [name for name in dict.fromkeys(due) if not any(each.name == name and not each.error for each in steps)]


def _narrowed(caller: Caller, tool: Choice) -> Choice:
    arguments = dict(tool.parameters.get("properties", {}))
    writes = caller.attempt.assignment.spec.writes or []
    if tool.name == "calculate":
        arguments["expression"] = _ARITHMETIC
    elif tool.name == "read_file":
        arguments = {"path": arguments["path"]}
    elif tool.name in ("write_file", "edit_file", "write_table") and writes and not set("".join(writes)) & set("*?[!"):
        arguments["path"] = {"enum": writes}
    return replace(tool, parameters={**tool.parameters, "properties": arguments})
