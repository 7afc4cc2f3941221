"""A constrained model cannot be relied on to search well, so its task's first tool calls are made for it."""

import re
from typing import Any

from goalgraph_shared.excerpts import Excerpt, by_file, is_named_in, most_relevant, named_files, trimmed
from goalgraph_shared.phrases import keywords, names
from goalgraph_shared.prompts import as_data
from goalgraph_workers.calls import Caller

LOOKING = ("list_files", "read_file", "search_files")

_MAX_FILES = 3
_EXCERPT_CHARS = 1_100
_WHOLE_FILES_CHARS = 4_000
_MAX_FILES_READ = 6
_MAX_LEADS = 12


async def use(caller: Caller, tool: str, **args: Any) -> Any:
    """The tool's result, or None if the task lacks the tool or the call fails."""
    if tool not in caller.attempt.assignment.tools:
        return None
    step = await caller.call(tool, args)
    return None if step.error is not None else await caller.attempt.load(step.result)


async def find_excerpts(caller: Caller, question: str) -> list[Excerpt]:
    """Search, and then search again for the names in the best passage: what one file leaves open, another may say."""
    if "search_files" not in caller.attempt.assignment.tools:
        found = by_file({"path": path, "text": text} for path, text in (await _read_files(caller, question)).items())
    else:
        passages = await _search(caller, question)
        if len(found := by_file(passages)) > 1 and (query := next_query(question, found)):
            found = by_file([*passages, *await _search(caller, query)])
    return trimmed(most_relevant(found, question, _MAX_FILES), question, _EXCERPT_CHARS)


def next_query(question: str, found: list[Excerpt]) -> str:
    best = (named_files(found, question) or found)[0]
    leads = [name for name in names(best.text) if keywords(name) - keywords(question)][:_MAX_LEADS]
    open_words = [word for word in re.findall(r"\w+", question) if keywords(word) - keywords(best.text)]
    return ", ".join(filter(None, [" ".join(open_words), *leads])) if leads else ""


async def material(caller: Caller, task: str) -> list[str]:
    """What the files hold for a task that is more than a question: small files whole, or else excerpts."""
    access = caller.attempt.assignment.files
    if access.tree is None and access.changes is None:
        return []
    texts = await _read_files(caller, task)
    if not texts or sum(map(len, texts.values())) > _WHOLE_FILES_CHARS:
        texts = {each.path: each.text for each in await find_excerpts(caller, task)}
    return [as_data(text, file=path) for path, text in texts.items()]


async def _search(caller: Caller, query: str) -> list[dict[str, str]]:
    return [each for each in await use(caller, "search_files", query=query) or [] if each.get("text")]


async def _read_files(caller: Caller, task: str) -> dict[str, str]:
    """The files that the task names, or all if there are few."""
    paths = await use(caller, "list_files") or []
    named = [path for path in paths if path in task] or [path for path in paths if is_named_in(path, task)]
    wanted = named[:_MAX_FILES_READ] or (paths if len(paths) <= _MAX_FILES_READ else [])
    return {path: text for path in wanted if isinstance(text := await use(caller, "read_file", path=path), str)}
