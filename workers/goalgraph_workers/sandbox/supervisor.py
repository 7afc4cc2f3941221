"""A program that runs one command, holds it to its limits, and leaves none of its processes alive.

It reads its job as a line of JSON and prints how the command ended. It stops when its input closes.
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

_POLL_SECONDS = 0.01
_MEASURE_EVERY_SECONDS = 0.1
_FLOOD_BYTES = 100_000_000
_READ_BYTES = 65_536
_THREADS_A_PROCESS = 8
_SPARE_THREADS = 1_024
_PR_SET_CHILD_SUBREAPER = 36
_STDIN = 0


class Output:
    """The start and the end of a stream."""

    def __init__(self, max_bytes: int) -> None:
        self.total_bytes = 0
        self._half_bytes = max_bytes // 2
        self._start = b""
        self._end = b""

    def add(self, chunk: bytes) -> None:
        self.total_bytes += len(chunk)
        room = self._half_bytes - len(self._start)
        self._start += chunk[:room]
        self._end = (self._end + chunk[room:])[-self._half_bytes :]

    def __str__(self) -> str:
        content = self._start
        missing = self.total_bytes - len(self._start) - len(self._end)
        if missing:
            content += f"\n[{missing:,} bytes left out; print less, or write to a file and read that]\n".encode()
        content += self._end
        return content.decode(errors="replace")


def set_kernel_limits(limits: dict[str, Any]) -> None:
    wanted = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: limits["file_bytes"]}
    if sys.platform == "linux":
        wanted[resource.RLIMIT_DATA] = limits["memory_bytes"]
        # RLIMIT_NPROC counts all of the user's threads, so it can only stop a burst between two measurements.
        with suppress(OSError):
            commands_threads = limits["processes"] * _THREADS_A_PROCESS
            wanted[resource.RLIMIT_NPROC] = threads_on_machine() + _SPARE_THREADS + commands_threads
    for name, value in wanted.items():
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(name, (value, value))


def threads_on_machine() -> int:
    running_and_total = Path("/proc/loadavg").read_text().split()[3]
    return int(running_and_total.partition("/")[2])


def descendants() -> list[Any]:
    import psutil  # This import comes late, since a quick command is over before the first measurement.

    return list(psutil.Process().children(recursive=True))


def exceeded_limit(job: dict[str, Any]) -> str | None:
    """Measure the command's processes, and name the limit that they exceed, if any."""
    import psutil

    processes = descendants()
    if len(processes) > job["limits"]["processes"] + job["sandbox_processes"]:
        return "processes"
    resident_bytes = 0
    for process in processes:
        with suppress(psutil.Error):
            resident_bytes += process.memory_info().rss
    if resident_bytes > job["limits"]["memory_bytes"]:
        return "memory_bytes"
    return None


def reap(child: "subprocess.Popen[bytes]") -> None:
    """Collect the processes that have ended: the orphans that this process has adopted, and perhaps the command."""
    with suppress(ChildProcessError):
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == 0:
                return
            if pid == child.pid:
                child.returncode = os.waitstatus_to_exitcode(status)


def watch(child: "subprocess.Popen[bytes]", outputs: dict[int, Output], job: dict[str, Any]) -> str | None:
    """Wait for the command's end, or say why it has to be stopped."""
    selector = selectors.DefaultSelector()
    for descriptor in (_STDIN, *outputs):
        selector.register(descriptor, selectors.EVENT_READ)
    max_output_bytes = max(_FLOOD_BYTES, job["limits"]["output_bytes"])
    started = time.monotonic()
    last_measured = started
    while True:
        reap(child)
        if child.returncode is not None:
            return None
        for key, _ in selector.select(_POLL_SECONDS):
            if key.fd == _STDIN:
                return "abandoned"
            if chunk := os.read(key.fd, _READ_BYTES):
                outputs[key.fd].add(chunk)
            else:
                selector.unregister(key.fd)
        now = time.monotonic()
        if now - started > job["limits"]["seconds"]:
            return "seconds"
        if sum(output.total_bytes for output in outputs.values()) > max_output_bytes:
            return "output_bytes"
        if now - last_measured > _MEASURE_EVERY_SECONDS:
            limit = exceeded_limit(job)
            if limit:
                return limit
            last_measured = time.monotonic()


def kill_all(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    while True:
        try:
            reaped_pid, _ = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return  # No child is left, and so no descendant.
        if reaped_pid == 0:
            # Some processes have left the command's group, and are still alive.
            for process in descendants():
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)


def read_remaining(outputs: dict[int, Output]) -> None:
    for descriptor, output in outputs.items():
        os.set_blocking(descriptor, False)
        with suppress(BlockingIOError):
            while chunk := os.read(descriptor, _READ_BYTES):
                output.add(chunk)


def shell_exit_code(returncode: int, limit: str | None) -> int:
    """As a shell does, report a command that a signal ended with 128 plus the signal's number."""
    if limit:
        return 128 + signal.SIGKILL
    if returncode < 0:
        return 128 - returncode
    return returncode


def main() -> None:
    job = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":
        # A process that detaches itself becomes this one's child, and so cannot hide.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = subprocess.Popen(
        job["command"],
        cwd=job["folder"],
        env=job["variables"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: set_kernel_limits(job["limits"]),
    )
    assert child.stdout and child.stderr
    stdout = Output(job["limits"]["output_bytes"])
    stderr = Output(job["limits"]["output_bytes"])
    outputs = {child.stdout.fileno(): stdout, child.stderr.fileno(): stderr}
    try:
        limit = watch(child, outputs, job)
    finally:
        kill_all(child)
    if limit == "abandoned":
        # The worker may have died, in which case no one else would remove the folder.
        shutil.rmtree(job["scratch"], ignore_errors=True)
        return
    read_remaining(outputs)
    exit_code = shell_exit_code(child.returncode, limit)
    json.dump({"exit_code": exit_code, "stdout": str(stdout), "stderr": str(stderr), "limit": limit}, sys.stdout)


if __name__ == "__main__":
    main()
