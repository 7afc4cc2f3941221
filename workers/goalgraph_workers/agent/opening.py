"""What the model is told about its task: the goal, its objective, its inputs, and nothing else."""

from typing import Any

from goalgraph_shared.contracts.work import Assignment
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.plans.references import find_references, map_text, resolve
from goalgraph_shared.prompts import as_data, read_prompt

_MAX_INLINE_CHARS = 2_000


def system_prompt(assignment: Assignment) -> str:
    return f"{read_prompt('goalgraph_workers', 'agent')}\n\n{assignment.role.instructions}".strip()


def objective(assignment: Assignment, values: dict[str, Any]) -> str:
    """Long outputs stay among the inputs, where they are marked as data, and the objective points there."""
    template = assignment.spec.objective or ""
    for _, reference in list(find_references(template)):
        is_output = reference.name in assignment.inputs
        if is_output and len(as_text(resolve(str(reference), values))) > _MAX_INLINE_CHARS:
            template = template.replace(str(reference), f"[the input {str(reference)[2:-1]}]")
    return as_text(map_text(template, lambda text: resolve(text, values)))


def input_blocks(assignment: Assignment, values: dict[str, Any]) -> list[str]:
    blocks = []
    for name, each in assignment.inputs.items():
        lines = [f"No output: {each.absent}" if each.absent else as_text(values[name])]
        lines += [f"Source {source.source}: {source.quote}" for source in each.sources]
        lines += [f"Caveat: {caveat}" for caveat in each.caveats]
        blocks.append(as_data("\n".join(lines), task=name, purpose=each.purpose))
    if "item" in values and "${item" not in (assignment.spec.objective or ""):
        blocks.append(as_data(values["item"], purpose="the item that this task is about"))
    return blocks


def opening(assignment: Assignment, task: str, inputs: list[str], tables: str, files: list[str]) -> str:
    sections = ["From the files:\n" + "\n".join(files)] if files else []
    if assignment.goal and assignment.goal != task:
        sections.append(f"The overall goal, for context: {assignment.goal}")
    if inputs:
        sections.append("Results of earlier tasks:\n" + "\n".join(inputs))
    if tables:
        sections.append(f"Tables for query_tables:\n{as_data(tables)}")
    if assignment.spec.writes:
        sections.append(f"You may write: {', '.join(assignment.spec.writes)}")
    if assignment.spec.checks:
        sections.append(
            "Your work must pass these checks:\n" + "\n".join(f"- {each}" for each in assignment.spec.checks)
        )
    if assignment.feedback:
        sections.append("Feedback on earlier tries:\n" + "\n".join(map(as_data, assignment.feedback)))
    return "\n\n".join([*sections, f"Your task: {task}"])
