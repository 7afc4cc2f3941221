"""The calls that a constrained model's grammar leaves out at a step, since such a model makes any call that it can."""

from goalgraph_workers.agent.choices import GIVE_UP
from goalgraph_workers.agent.opening import Opening
from goalgraph_workers.files.readers.document import PICTURE
from goalgraph_workers.models.conversation import Choice, Turn
from goalgraph_workers.tools.calls import Caller


def pointless_calls(caller: Caller, turns: list[Turn], tools: list[Choice], start: Opening) -> set[str]:
    """Those that could give nothing new or come too early, unless a `called` check still asks for them."""
    spec, names = caller.attempt.assignment.spec, {each.name for each in tools}
    due = names.intersection(check.called for check in spec.checks)
    due -= {step.name for step in caller.steps if step.error is None}
    idle = {"compare", *(() if caller.workspace.layer else start.idle_tools)}
    if turns and start.is_partial:
        idle.discard("search_files")  # The first search was made for it.
    if "query_tables" not in start.idle_tools and not caller.steps:
        idle.add("calculate")  # It has seen only samples of the tables' numbers.
    if has_figures(caller, turns):
        idle |= {"calculate", "run_python"}
    idle |= _after_repeat(caller, turns)
    if not turns and "search_files" in names and names - idle == {"read_file"} and not PICTURE.search(start.text):
        idle.add("read_file")  # It would read a passage's file again. If the passages fall short, it is sent on.
    idle |= _after_last_step(caller, names - idle)
    if names <= idle and not due and spec.output_schema is None:
        idle.add(GIVE_UP.name)  # It would fall on this for want of a tool, and `finish` can say that nothing was found.
    return idle - due | ({"finish"} if due else set())


def has_figures(caller: Caller, turns: list[Turn]) -> bool:
    """Several things were just calculated. A small model would do them again, or leave them out of a short answer."""
    if not caller.steps or caller.steps[-1].name != "calculate" or caller.steps[-1].error:
        return False
    formulas = [(call.args or {}).get("expression") for turn in turns[-1:] for call in turn.calls]
    return any(isinstance(each, list) and len(each) > 1 for each in formulas)


def _after_repeat(caller: Caller, turns: list[Turn]) -> set[str]:
    """A call was made again, with the same result. If that is a figure, it would go on to work it out another way."""
    seen = [each for turn in turns for each in turn.exchanges]
    if not caller.steps or not seen or seen[-1] not in seen[:-1] or seen[-1][0] != (last := caller.steps[-1]).name:
        return set()
    has_figure = last.name in ("calculate", "query_tables") and not last.error
    return {"calculate", "query_tables", "run_python"} if has_figure else {last.name}


def _after_last_step(caller: Caller, usable: set[str]) -> set[str]:
    """No giving up just after a success. If its first call was a guess that was refused, it must look something up."""
    if not caller.steps:
        return set()
    last, effects = caller.steps[-1], {each.info.name: each.info.effect for each in caller.tools}
    is_irreversible = effects.get(last.name) == "irreversible"
    if not last.error and (last.writes or last.name == "calculate" or is_irreversible):
        return {GIVE_UP.name}
    looks = {name for name in usable if effects.get(name) == "read"}
    if last.refused and is_irreversible and len(caller.steps) == 1 and looks:
        return {GIVE_UP.name, "finish", *usable} - looks
    return set()
