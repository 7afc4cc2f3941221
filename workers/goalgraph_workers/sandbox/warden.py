"""A program that runs one command, holds it to its limits, and leaves none of its processes alive.

It reads its order as a line of JSON and prints how the command ended. It stops when its input closes.
It stays outside the sandbox, and imports nothing of the product so that it starts quickly.
"""

import ctypes
import json
import os
import resource
import selectors
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

_LOOK_SECONDS = 0.1
_FLOOD_BYTES = 100_000_000
_THREADS_A_PROCESS = 8
_PR_SET_CHILD_SUBREAPER = 36


class Output:
    """The start and the end of a stream."""

    def __init__(self, max_bytes: int) -> None:
        self.total_bytes, self._half_bytes = 0, max_bytes // 2
        self._start = self._end = b""

    def add(self, chunk: bytes) -> None:
        self.total_bytes += len(chunk)
        room = self._half_bytes - len(self._start)
        self._start += chunk[:room]
        self._end = (self._end + chunk[room:])[-self._half_bytes :]

    def __str__(self) -> str:
        missing = self.total_bytes - len(self._start) - len(self._end)
        gap = f"\n[{missing:,} bytes left out; print less, or write to a file and read that]\n" if missing else ""
        return (self._start + gap.encode() + self._end).decode(errors="replace")


def set_kernel_limits(limits: dict[str, Any]) -> None:
    wanted = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: limits["file_bytes"]}
    if sys.platform == "linux":
        wanted[resource.RLIMIT_DATA] = limits["memory_bytes"]
        # This one counts all of the user's threads, so it only stops a burst between two looks.
        with suppress(OSError):
            running = int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])
            wanted[resource.RLIMIT_NPROC] = running + 1_024 + limits["processes"] * _THREADS_A_PROCESS
    for name, value in wanted.items():
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(name, (value, value))


def descendants() -> list[Any]:
    import psutil  # A quick command is over before the first look.

    return list(psutil.Process().children(recursive=True))


def passed_limit(order: dict[str, Any]) -> str | None:
    import psutil

    processes, resident_bytes = descendants(), 0
    if len(processes) > order["limits"]["processes"] + order["own_processes"]:
        return "processes"
    for process in processes:
        with suppress(psutil.Error):
            resident_bytes += process.memory_info().rss
    return "memory_bytes" if resident_bytes > order["limits"]["memory_bytes"] else None


def has_ended(child: "subprocess.Popen[bytes]") -> bool:
    """Also reaps the orphans that this process has adopted."""
    with suppress(ChildProcessError):
        while (reaped := os.waitpid(-1, os.WNOHANG))[0]:
            if reaped[0] == child.pid:
                child.returncode = os.waitstatus_to_exitcode(reaped[1])
    return child.returncode is not None


def watch(child: "subprocess.Popen[bytes]", outputs: dict[int, Output], order: dict[str, Any]) -> str | None:
    """Wait for the command's end, or say why it has to be stopped."""
    selector = selectors.DefaultSelector()
    for descriptor in (0, *outputs):
        selector.register(descriptor, selectors.EVENT_READ)
    started = looked = time.monotonic()
    while not has_ended(child):
        for key, _ in selector.select(0.01):
            if key.fd == 0:
                return "abandoned"
            if chunk := os.read(key.fd, 65_536):
                outputs[key.fd].add(chunk)
            else:
                selector.unregister(key.fd)
        now = time.monotonic()
        if now - started > order["limits"]["seconds"]:
            return "seconds"
        if sum(each.total_bytes for each in outputs.values()) > max(_FLOOD_BYTES, order["limits"]["output_bytes"]):
            return "output_bytes"
        if now - looked > _LOOK_SECONDS:
            if limit := passed_limit(order):
                return limit
            looked = time.monotonic()
    return None


def kill_all(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    with suppress(ChildProcessError):  # No child is left, and so no descendant.
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for process in descendants():
                    with suppress(ProcessLookupError):
                        os.kill(process.pid, signal.SIGKILL)


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":
        # A process that detaches itself becomes this one's child, and so cannot hide.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = subprocess.Popen(
        order["command"],
        cwd=order["folder"],
        env=order["variables"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: set_kernel_limits(order["limits"]),
    )
    assert child.stdout and child.stderr
    outputs = {each.fileno(): Output(order["limits"]["output_bytes"]) for each in (child.stdout, child.stderr)}
    try:
        limit = watch(child, outputs, order)
    finally:
        kill_all(child)
    if limit == "abandoned":
        shutil.rmtree(order["scratch"], ignore_errors=True)
        return
    for descriptor, output in outputs.items():
        os.set_blocking(descriptor, False)
        with suppress(BlockingIOError):
            while chunk := os.read(descriptor, 65_536):
                output.add(chunk)
    stdout, stderr = map(str, outputs.values())
    code = -signal.SIGKILL if limit else child.returncode
    exit_code = 128 - code if code < 0 else code
    json.dump({"exit_code": exit_code, "stdout": stdout, "stderr": stderr, "limit": limit}, sys.stdout)


if __name__ == "__main__":
    main()
