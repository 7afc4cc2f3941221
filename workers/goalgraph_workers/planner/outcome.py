"""What has come of a plan so far, as the planner sees it at a look or after a failure."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from typing import Any

from goalgraph_shared.contracts.base import Written
from goalgraph_shared.contracts.work import Progress
from goalgraph_shared.file_view import View
from goalgraph_shared.jsondata import as_text
from goalgraph_shared.problems import InvalidInput, unknown
from goalgraph_shared.prompts import as_data
from goalgraph_shared.text import shorten
from goalgraph_workers.files.readers import Unreadable, document_text
from goalgraph_workers.files.search import is_never_text
from goalgraph_workers.models.schemas import TEXT
from goalgraph_workers.models.turns import Choice
from goalgraph_workers.profiles.guides import PlannerState
from goalgraph_workers.prompts import PARTIAL_COVERAGE, coverage_caveat, name_some
from goalgraph_workers.runtime.attempt import Attempt

_MAX_TASKS = 200
_MAX_FILES = 20
_MAX_NAMED = 40
_MAX_NOTES = 20
_MAX_NOTE_CHARS = 2_000
_MAX_READ_CHARS = 60_000

READ = Choice(
    "read",
    "Read a task's whole output, or a file. Give one of `task` and `file`.",
    {
        "type": "object",
        "properties": {"task": TEXT, "file": TEXT, "start": {"type": "integer", "description": "In characters"}},
    },
)


class _Reading(Written):
    task: str | None = None
    file: str | None = None
    start: int = 0


@dataclass
class Outcome:
    attempt: Attempt
    state: PlannerState
    view: View

    async def sections(self, room_chars: int) -> dict[str, str]:
        """The outputs, the result and the files that were made share the room. Short ones are shown whole."""
        planning = self.state.planning
        if planning.plan is None:
            return {"effects": self._effects()}
        tasks = planning.progress[:_MAX_TASKS]
        outputs = {task.id: await self.attempt.load(task.output) for task in tasks if task.output is not None}
        files = {path: await self._file_text(path) for path in self._made_files[:_MAX_FILES]}
        sizes = [len(as_text(each)) for each in (*outputs.values(), *files.values())]
        share = _fair_share(sizes, room_chars)
        return {
            "progress": self._progress(outputs, share),
            "failures": self._failures(),
            "effects": self._effects(),
            "files": self._files(files, share),
            "coverage": self._coverage(),
            "result": await self._result(share),
            "shortfalls": self.shortfalls(),
        }

    async def read(self, args: dict[str, Any]) -> str:
        """Answer a call of `read`. Raises `InvalidInput`."""
        asked = _Reading.parse(args)
        if asked.file is not None and asked.file in self.state.files:
            text = await self._file_text(asked.file)
        elif asked.file is not None:
            raise InvalidInput(unknown("file", asked.file, self.state.files))
        else:
            outputs = {each.id: each.output for each in self.state.planning.progress if each.output is not None}
            if asked.task not in outputs:
                raise InvalidInput(unknown("task with an output", str(asked.task), outputs))
            text = as_text(await self.attempt.load(outputs[asked.task]))
        start = max(0, asked.start)
        stop = start + min(_MAX_READ_CHARS, self.state.context_tokens // 2)
        answer = as_data(text[start:stop])
        if stop < len(text):
            answer += f"\nThat ends at {stop:,} of {len(text):,} characters. Read on with start={stop}."
        return answer

    def shortfalls(self) -> str:
        look = self.state.planning.look
        if look is None or not look.shortfalls:
            return ""
        found = as_data("\n".join(look.shortfalls))
        return f"Code has found that the goal is not done. If you accept it as it is, it fails:\n{found}"

    def coverage_caveats(self) -> list[str]:
        """Give the caveat of a result for which files were only sampled, unless a task has already given it.

        A plan that edits files is exempt: its work is no answer, and it reads only what the edit needs.
        """
        planning = self.state.planning
        if planning.look is None or not planning.look.is_closing or "part" not in planning.shown.values():
            return []
        is_said = any(each.startswith(PARTIAL_COVERAGE) for task in planning.progress for each in task.caveats)
        has_edited = any(path in self.view.tree for path in self.view.changes)
        unread = self._given_files("part")
        if is_said or has_edited or not unread:
            return []
        return [coverage_caveat(unread + self._given_files(None))]

    @property
    def _made_files(self) -> list[str]:
        if self.state.planning.look is None:
            return []
        return [path for path in self.view.changes if path in self.state.files]

    def _given_files(self, extent: str | None) -> list[str]:
        """Name the goal's own files of which the tasks have seen just so much."""
        shown = self.state.planning.shown
        given = [path for path in self.state.files if path not in self.view.changes and not is_never_text(path)]
        return [path for path in given if shown.get(path) == extent]

    async def _file_text(self, path: str) -> str:
        def load() -> str:
            return document_text(path, self.attempt.blobs.get(self.state.files[path].hash, path))

        try:
            return await asyncio.to_thread(load)
        except Unreadable as error:
            return str(error)

    def _progress(self, outputs: dict[str, Any], share: int) -> str:
        progress = self.state.planning.progress
        blocks = ["Where it stands:"]
        for task in progress[:_MAX_TASKS]:
            lines = list(_notes(task))
            labels = {"task": task.id, "state": task.state}
            if task.id in outputs:
                blocks.append(_excerpt(outputs[task.id], share, lines, **labels))
            else:
                blocks.append(as_data("\n".join(lines), **labels))
        others = Counter(task.state for task in progress[_MAX_TASKS:])
        if others:
            blocks.append(
                "Tasks that are not shown: " + ", ".join(f"{count:,} {state}" for state, count in others.items())
            )
        return "\n".join(blocks)

    def _failures(self) -> str:
        failures = [
            as_data(task.failure.model_dump(exclude_defaults=True), task=task.id)
            for task in self.state.planning.progress[:_MAX_TASKS]
            if task.failure is not None
        ]
        if not failures:
            return ""
        return "\n".join(["What has failed:", *failures])

    def _effects(self) -> str:
        planning = self.state.planning
        if planning.effects:
            return "Effects so far, which must not be repeated:\n" + as_data("\n".join(planning.effects))
        if planning.look is not None:
            return "No call has changed anything outside the files."
        return ""

    def _files(self, texts: dict[str, str], share: int) -> str:
        if self.state.planning.look is None:
            return ""
        blocks = [_excerpt(text, share, [], file=path) for path, text in texts.items()]
        others = self._made_files[_MAX_FILES:]
        if others:
            blocks.append(as_data(name_some(others, _MAX_NAMED), purpose="more files, which `read` shows"))
        deleted = [path for path, version in self.view.changes.items() if version.entry is None]
        if deleted:
            blocks.append(as_data(name_some(deleted, _MAX_NAMED), purpose="files that were deleted"))
        if not blocks:
            return "No file was written."
        return "\n".join(["Files that were made or changed:", *blocks])

    def _coverage(self) -> str:
        lines = []
        for extent, words in (("whole", "Read whole"), ("part", "Seen only in part"), (None, "Seen by no task")):
            paths = self._given_files(extent)
            if paths:
                lines.append(f"{words} ({len(paths):,}): {name_some(paths, _MAX_NAMED)}")
        if not lines:
            return ""
        return "How much the finished tasks have seen of the files that they did not change:\n" + as_data(
            "\n".join(lines)
        )

    async def _result(self, share: int) -> str:
        look = self.state.planning.look
        if look is None:
            return ""
        if not look.is_closing:
            return "The plan is still under way. A task has reported a finding."
        result = await self.attempt.load(look.result)
        return "The plan has run to its end, and gives this result:\n" + _excerpt(result, share, [])


def _notes(task: Progress) -> list[str]:
    notes = [f"Caveat: {each}" for each in task.caveats[:_MAX_NOTES]]
    notes += [f"Went on without {each.task}, which failed: {each.message}" for each in task.tolerated[:_MAX_NOTES]]
    left_out = len(task.caveats) + len(task.tolerated) - len(notes)
    if left_out:
        notes.append(f"There are {left_out:,} more caveats and failures.")
    if task.finding is not None:
        notes.append(f"Finding: {task.finding}")
    return [shorten(each, _MAX_NOTE_CHARS) for each in notes]


def _excerpt(value: Any, max_chars: int, notes: list[str], **labels: str) -> str:
    text = as_text(value)
    block = as_data("\n".join([text[:max_chars], *notes]), **labels)
    if len(text) <= max_chars:
        return block
    size = f"{len(text):,} characters"
    if isinstance(value, list):
        size += f" of a list of {len(value):,}"
    return f"{block}\nThat is only the first {max_chars:,} of {size}."


def _fair_share(sizes: list[int], room: int) -> int:
    """Find the greatest length at which all texts can be cut so that together they fit the room."""
    for done, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - done)
        if size > share:
            return share
        room -= size
    return max([room, *sizes])
