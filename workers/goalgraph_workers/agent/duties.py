"""What a task has promised and not yet done. These are facts from the plan and the journal."""

from goalgraph_workers.tools.calls import Caller

_WILDCARDS = frozenset("*?[!")
_WRITING_TOOLS = ("write_file", "edit_file", "write_table", "run_command", "run_python")


def calls_due(caller: Caller) -> list[str]:
    """Name the tools that a `called` check asks for, and that have not been called with success."""
    assignment = caller.attempt.assignment
    called = {*assignment.ancestors_called, *(step.name for step in caller.steps if step.error is None)}
    return [check.called for check in assignment.spec.checks if check.called and check.called not in called]


def files_due(caller: Caller) -> list[str]:
    """Name the missing files that a model's plan promised by plain paths in the task's `writes`.

    The elements of a `for_each` keep such a promise together, so none of them is held to it. This may block.
    """
    assignment = caller.attempt.assignment
    if not assignment.by_model or assignment.item is not None:
        return []
    workspace = caller.workspace
    promised = [each for each in assignment.spec.writes or () if _WILDCARDS.isdisjoint(each) and each[-1] != "/"]
    return [path for path in promised if not workspace.view.matching(path, workspace.layer)]


def can_act(caller: Caller) -> bool:
    """Say whether the task has the means to change a file or the world."""
    tools = [each.info for each in caller.tools]
    can_write = bool(caller.attempt.assignment.spec.writes) and any(each.name in _WRITING_TOOLS for each in tools)
    return can_write or any(each.effect in ("idempotent", "irreversible") for each in tools)
