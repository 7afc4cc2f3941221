"""What the model server says while it starts. It goes through a file in the home, so any command there can show it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from goalgraph_shared.text import printable

FAILURE_MARK = "The local model cannot start: "

_POLL_SECONDS = 0.2


def _path(home: Path) -> Path:
    return home / "model-progress.txt"


def report_progress(home: Path, line: str) -> None:
    with _path(home).open("a", encoding="utf-8") as file:
        file.write(" ".join(line.split()) + "\n")


def progress_lines(home: Path) -> list[str]:
    with suppress(OSError):
        return _path(home).read_text(encoding="utf-8", errors="replace").split("\n")[:-1]
    return []


def forget_progress(home: Path) -> None:
    _path(home).unlink(missing_ok=True)


@contextmanager
def showing_progress(home: Path) -> Iterator[None]:
    """Copy new lines to standard error. A failure is left out, because the goal reports it."""
    done, shown = threading.Event(), len(progress_lines(home))

    def show() -> None:
        nonlocal shown
        is_last = False
        while not is_last:
            is_last = done.wait(_POLL_SECONDS)
            lines = progress_lines(home)
            for line in lines[shown:]:
                if not line.startswith(FAILURE_MARK):
                    print(printable(line), file=sys.stderr, flush=True)
            shown = len(lines)

    thread = threading.Thread(target=show, name="model-progress", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
