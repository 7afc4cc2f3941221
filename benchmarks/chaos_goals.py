"""The goals of the chaos run, and the count of what went wrong, which is taken from the tools' own log."""

import json
import threading
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from goalgraph import Goal
from tests.support import agent_task, tool_task

Entry = dict[str, Any]

KINDS = [
    "pays",
    "is cancelled and retried",
    "pays through an agent",
    "fails and is undone",
    "pays with a result that cannot be stored",
    "is cancelled, undone and retried",
    "pays",
    "is cancelled and retried",
    "needs an argument that old workers lack",
    "fails and is undone",
]


def kind_of(number: int) -> str:
    return KINDS[number % len(KINDS)]


def cents_of(number: int) -> int:
    """Gives what the goal pays or books, which is also its result."""
    return 4 * number + 3


def plan_of(number: int) -> dict[str, Any]:
    kind = kind_of(number)
    left = tool_task("left", "add", args={"a": number, "b": number + 1})
    right = tool_task("right", "add", args={"a": number, "b": number + 2})
    total = tool_task("sum", "add", args={"a": "${left}", "b": "${right}"})
    calls = [tool_task("paid", "pay", args={"cents": "${sum}"})]
    last = tool_task("last", "store", args={"cents": "${sum}"}, needs=["paid"])
    if kind == "pays through an agent":
        calls = [agent_task("paid", "Pay ${sum}")]
    elif kind == "pays with a result that cannot be stored":
        calls[0]["tool"] = "pay_oddly"
    elif kind == "needs an argument that old workers lack":
        left["args"] = {"a": number, "b": 1, "c": number}
    elif "undone" in kind:
        first = tool_task("first", "book", args={"cents": 0}, needs=["sum"])
        calls = [first, tool_task("paid", "book", args={"cents": "${sum}"}, needs=["first"])]
    if kind == "fails and is undone":
        last["tool"] = "give_up"
    return {"tasks": [left, right, total, *calls, last], "result": "${last}"}


class Log:
    """Reads the tools' log as it grows. Any thread may ask."""

    def __init__(self, path: Path) -> None:
        path.touch()
        self._path = path
        self._read_bytes = 0
        self._by_goal: defaultdict[str, list[Entry]] = defaultdict(list)
        self._entries: list[Entry] = []
        self._lock = threading.Lock()

    def of_goal(self, goal_id: str) -> list[Entry]:
        self._catch_up()
        return list(self._by_goal[goal_id])

    def after(self, count: int) -> list[Entry]:
        self._catch_up()
        return self._entries[count:]

    def __len__(self) -> int:
        self._catch_up()
        return len(self._entries)

    def _catch_up(self) -> None:
        with self._lock, self._path.open("rb") as file:
            file.seek(self._read_bytes)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._read_bytes += len(line)
                entry = json.loads(line)
                self._entries.append(entry)
                self._by_goal[entry["goal"]].append(entry)


def effects_among(entries: list[Entry], *tools: str) -> list[Entry]:
    return [entry for entry in entries if entry["has_happened"] and entry["tool"] in tools]


def broken_promises(number: int, goal: Goal, entries: list[Entry]) -> dict[str, int]:
    kind = kind_of(number)
    cents = cents_of(number)
    if kind == "fails and is undone":
        has_right_end = goal.state == "failed"
        due: Counter[int] = Counter()
    else:
        has_right_end = goal.state == "succeeded" and goal.result == cents
        due = Counter([0, cents] if "undone" in kind else [cents])
    standing, repeats = _replay(entries)
    undone = [entry["cents"] for entry in effects_among(entries, "release")]
    is_out_of_order = kind == "fails and is undone" and undone[:1] == [0] and cents in undone
    undo_keys = {(entry["result"], entry["key"]) for entry in effects_among(entries, "release")}
    store_keys = {entry["key"] for entry in effects_among(entries, "store")}
    return {
        "goals with a wrong end or result": int(not has_right_end),
        "irreversible calls made while the same one stood": repeats,
        "effects missing or undone that a goal relies on": (due - standing).total(),
        "effects left standing that should not be": (standing - due).total(),
        "goals undone in the wrong order": int(is_out_of_order),
        "undos under a second key": len(undo_keys) - len({booking for booking, _ in undo_keys}),
        "idempotent calls under a second key": max(0, len(store_keys) - 1),
    }


def _replay(entries: list[Entry]) -> tuple[Counter[int], int]:
    """Gives the amounts that stand at the end, and how often one was paid or booked while it already stood."""
    standing: list[Entry] = []
    repeats = 0
    for entry in effects_among(entries, "pay", "book", "release"):
        if entry["tool"] == "release":
            standing = [each for each in standing if each["result"] != entry["result"]]
            continue
        if any(each["cents"] == entry["cents"] for each in standing):
            repeats += 1
        standing.append(entry)
    return Counter(entry["cents"] for entry in standing), repeats
