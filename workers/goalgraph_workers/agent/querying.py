"""A question about tables, for a constrained model: it writes the query, and the rows are the answer."""

from typing import Any

from goalgraph_shared.contracts.outcome import Source, TaskFailed
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.models.forms import fill, record
from goalgraph_shared.problems import InvalidInput
from goalgraph_shared.prompts import read_prompt
from goalgraph_shared.text import shorten
from goalgraph_workers.calls import Caller
from goalgraph_workers.draft import Draft, describe_steps

_TRIES = 3
_MAX_ERROR_CHARS = 200
_QUERY = record(sql={"type": "string", "pattern": r"^SELECT [^\n;]{1,400}$"})


async def query(caller: Caller, question: str, tables: str) -> Draft:
    form, faults = read_prompt("goalgraph_workers", "query"), list(caller.attempt.assignment.feedback)
    for _ in range(_TRIES):
        try:
            sql = (await fill(caller.attempt, form, "\n".join([tables, *faults, f"Question: {question}"]), _QUERY))[
                "sql"
            ]
        except InvalidInput:
            break
        step = await caller.call("query_tables", {"sql": sql})
        if step.error is None and (answer := _plain(await caller.attempt.load(step.result))):
            return Draft(answer, sources=[Source(source=read.source) for read in step.reads if read.kind == "file"])
        fault = f"Do not write {sql}, which fails: {shorten(step.error or 'it finds nothing', _MAX_ERROR_CHARS)}"
        if fault in faults:
            break
        faults.append(fault)
    raise TaskFailed(
        "blocked", "the model found no query that answers the question", tried=describe_steps(caller.steps)
    )


def _plain(rows: list[dict[str, Any]]) -> str:
    return "\n".join(", ".join(as_text(cell) for cell in row.values() if cell is not None) for row in rows).strip()
