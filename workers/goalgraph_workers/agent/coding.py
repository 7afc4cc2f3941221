"""A change to one Python file, for a constrained model: it writes functions in plain text, and they are put in place.

Inside a JSON string a small model only copies what it was shown, and in a whole file it leaves parts out.
"""

import ast
import re

from goalgraph_shared.models.forms import write
from goalgraph_shared.prompts import read_prompt
from goalgraph_workers.agent.looking import use
from goalgraph_workers.calls import Caller
from goalgraph_workers.draft import Draft

_MAX_FILE_CHARS = 6_000
_BLOCK = re.compile(r"^```[^\n]*\n(.*?)(?:^```|\Z)", re.DOTALL | re.MULTILINE)
_END_OF_BLOCK = "\n```\n\n"
_LINE = re.compile(r"[^\n]*\n|[^\n]+")

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


async def change_code(caller: Caller, task: str, path: str) -> Draft | None:
    """None if the file is not there or too long to be shown whole, or if the reply holds no function."""
    if path not in (await use(caller, "list_files") or []):
        return None
    source = await use(caller, "read_file", path=path)
    if not isinstance(source, str) or len(source) > _MAX_FILE_CHARS:
        return None
    asked = "\n\n".join([f"{path}:\n```python\n{source.strip()}\n```", *caller.attempt.assignment.feedback, task])
    reply = await write(caller.attempt, read_prompt("goalgraph_workers", "code"), asked, _END_OF_BLOCK)
    try:
        changed = with_definitions(source, block[1] if (block := _BLOCK.search(reply)) else reply)
    except (SyntaxError, ValueError):
        return None
    written = await use(caller, "write_file", path=path, content=changed)
    return None if written is None else Draft(written)


def with_definitions(source: str, code: str) -> str:
    """The source with the code's functions, classes and imports. Whatever else the code has is a demonstration."""
    lines, written = _LINE.findall(source.rstrip() + "\n"), _LINE.findall(code.rstrip() + "\n")
    before, statements = ast.parse(source).body, ast.parse(code).body
    new = {each.name: "".join(written[_span(each)]) for each in statements if isinstance(each, _Definition)}
    if not new:
        raise ValueError("it holds no whole function or class")
    for old in reversed(before):
        if isinstance(old, _Definition) and old.name in new:
            lines[_span(old)] = [new.pop(old.name)]
    known = set(map(ast.unparse, before))
    imports = [ast.unparse(each) for each in statements if isinstance(each, ast.Import | ast.ImportFrom)]
    # New definitions go before the code that may call them, and after the docstring and the imports.
    place = next((_span(each).start for each in before if not _is_preamble(each)), len(lines))
    added = "".join(f"{each}\n" for each in imports if each not in known)
    lines[place:place] = [f"{each}\n\n" for each in (added, *new.values()) if each]
    return "".join(lines)


def _span(statement: ast.stmt) -> slice:
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", [])))
    return slice(first - 1, statement.end_lineno)


def _is_preamble(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return is_text or isinstance(statement, ast.Import | ast.ImportFrom)
