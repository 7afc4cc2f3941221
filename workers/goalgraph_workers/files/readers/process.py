"""Readers run in processes of their own, so that one that crashes or hangs fails only its file."""

import gc
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from goalgraph_workers.files.readers.document import Unreadable, parsing

Result = TypeVar("Result")

MAX_SECONDS = 120.0
_MAX_MEMORY_BYTES = 4_000_000_000
_IDLE_SECONDS = 300
_slots = threading.Semaphore(4)
_idle: list[tuple["subprocess.Popen[bytes]", float]] = []
"""The readers that wait for a file, each with the time at which it last answered."""


def isolated(read: Callable[..., Result], path: str, *arguments: Any) -> Result:
    """Call `read(path, *arguments)` in a reader's process. Raises `Unreadable`."""
    with _slots:
        process = _idle_or_new_process()
        assert process.stdin and process.stdout
        try:
            pickle.dump((MAX_SECONDS, read, path, arguments), process.stdin)
            process.stdin.flush()
            outcome: Result | Unreadable = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            process.kill()
            process.communicate()
            cause = "crashed or ran out of memory"
            if process.returncode == -signal.SIGALRM:
                cause = f"took more than {MAX_SECONDS:g} seconds"
            raise Unreadable(path, f"its reader {cause}; split it, or save it again") from None
        _idle.append((process, time.monotonic()))
    if isinstance(outcome, Unreadable):
        raise outcome
    return outcome


def allow_longer(seconds: int) -> None:
    """Put off the deadline of a reader whose work is slow by nature."""
    if remaining := signal.alarm(0):
        signal.alarm(remaining + seconds)


def _idle_or_new_process() -> "subprocess.Popen[bytes]":
    """A reader that has been idle for long may end by itself at any moment, so it is not used again."""
    with suppress(IndexError):  # Another thread may take the last one, so the list cannot be tested first.
        while True:
            process, since = _idle.pop()
            if process.poll() is None and time.monotonic() - since < _IDLE_SECONDS / 2:
                return process
            process.communicate()
    command = [sys.executable, "-P", "-c", f"import {__name__} as process; process.serve()"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    pipe = subprocess.PIPE
    # Parsers' warnings quote the file, and users' text stays out of the logs.
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)


def serve() -> None:
    """A reader's process ends when the worker does, or when it has long been idle, which frees its memory."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a parser prints must not get among the answers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(ValueError):  # A lower limit is set already.
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    gc.set_threshold(100_000)  # Cells come by the million, and none is garbage.
    while True:
        seconds, read, path, arguments = pickle.load(sys.stdin.buffer)
        # With no handler, the signal ends the process even inside a library's native code.
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            with parsing(path):
                outcome = read(path, *arguments)
        except Unreadable as error:
            outcome = error
        signal.alarm(_IDLE_SECONDS)
        pickle.dump(outcome, answers)
        answers.flush()
        del arguments, outcome
