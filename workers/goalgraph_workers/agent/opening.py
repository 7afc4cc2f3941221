"""What the model is told about its task: the date, its files, its inputs, and last its objective."""

from dataclasses import dataclass
from typing import Any

from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.prompts import as_data
from goalgraph_workers.agent.condenser import fit_inputs
from goalgraph_workers.agent.material import find_material
from goalgraph_workers.files.tables import describe_tables
from goalgraph_workers.prompts import is_whole_goal, read_prompt, today
from goalgraph_workers.sandbox.environment import Environment
from goalgraph_workers.tools.calls import Caller

_READING = ("list_files", "read_file", "search_files")
_WRITING = ("write_file", "edit_file", "write_table")
_MAX_MATERIAL_CHARS = 16_000


@dataclass(frozen=True)
class Opening:
    text: str
    idle_tools: set[str]
    """Those that could only be refused, or show again what the text holds, as long as nothing is written."""

    @property
    def is_partial(self) -> bool:
        """It holds passages, and a search could find others."""
        return "search_files" in self.idle_tools and "read_file" not in self.idle_tools


def system_prompt(assignment: Assignment) -> str:
    return f"{read_prompt('agent')}\n\n{assignment.role.instructions}".strip()


async def opening(caller: Caller, task: str, values: dict[str, Any], tokens: int) -> Opening:
    """For a context of so many tokens."""
    attempt, assignment = caller.attempt, caller.attempt.assignment
    inputs = await fit_inputs(attempt, task, _input_blocks(assignment, values), tokens)
    # A third of the context, and less if the inputs need it.
    room_chars = min(_MAX_MATERIAL_CHARS, tokens, max(0, 2 * tokens - sum(map(len, inputs))))
    has_files = assignment.files.tree or assignment.files.changes
    files, idle = (
        await caller.threads.run(lambda: _files(caller, task, room_chars))
        if has_files
        else ([], {*_READING, "query_tables"})
    )
    caller.known_values.add(files, [values[name] for name in values if name != "inputs"], values["inputs"])
    if not assignment.spec.writes:
        idle.update(_WRITING)
    sections = [today(), *files]
    if assignment.goal and not is_whole_goal(assignment, task):
        sections.append(f"The overall goal, for context: {assignment.goal}")
    if inputs:
        sections.append("Results of earlier tasks:\n" + "\n".join(inputs))
    if assignment.spec.writes and assignment.spec.writes != ["**"]:
        sections.append(f"You may write: {', '.join(assignment.spec.writes)}")
    if "run_python" in assignment.tools:
        libraries = ", ".join(Environment.of_role(attempt.settings, assignment.role.environment).libraries())
        sections.append(f"run_python has the standard library{f' and: {libraries}' if libraries else ' only'}")
    if assignment.spec.checks:
        sections.append("Checks that must pass: " + "; ".join(map(str, assignment.spec.checks)))
    if assignment.feedback:
        sections.append("Take this into account:\n" + "\n".join(assignment.feedback))
    if assignment.round > 1 and assignment.spec.writes:
        sections.append("This is a new try. The files that earlier tries wrote are gone, so write them again.")
    if assignment.effects:
        sections.append(
            "These calls have already happened. Do not repeat them:\n" + as_data("\n".join(assignment.effects))
        )
    return Opening("\n\n".join([*sections, f"Your task: {task}"]), idle)


def _files(caller: Caller, task: str, room_chars: int) -> tuple[list[str], set[str]]:
    """Only what the task's own tools could have read."""
    assignment, sections, idle = caller.attempt.assignment, [], {"query_tables"}
    has_documents = False
    if "read_file" in assignment.tools or "search_files" in assignment.tools:
        material = find_material(caller.workspace, assignment, task, room_chars)
        has_documents = bool(material.texts)
        if material.names and material.names != ", ".join(material.texts):
            sections.append(f"Your files:\n{as_data(material.names)}")
        sections += [as_data(text, file=label) for label, text in material.texts.items()]
        idle.update(_READING if material.is_everything else ["list_files", "search_files"] if material.texts else [])
    if "query_tables" in assignment.tools and (tables := describe_tables(caller.workspace, task)):
        sections.append(f"Tables for query_tables:\n{as_data(tables)}")
        idle.remove("query_tables")
        idle.update(() if has_documents else ["calculate"])  # SQL does its own arithmetic.
    return sections, idle


def _input_blocks(assignment: Assignment, values: dict[str, Any]) -> list[str]:
    blocks = []
    for name, each in assignment.inputs.items():
        lines = [f"No output: {each.absent}" if each.absent else as_text(values[name])]
        lines += [f"Source {source.source}: {source.quote}" for source in each.sources]
        lines += [f"Caveat: {caveat}" for caveat in each.caveats]
        blocks.append(as_data("\n".join(lines), task=name, purpose=each.purpose))
    if "item" in values and "${item" not in (assignment.spec.objective or ""):
        blocks.append(as_data(values["item"], purpose="the item that this task is about"))
    return blocks
