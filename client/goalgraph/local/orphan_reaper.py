"""A script that ends the supervisor's children if the supervisor is killed. It imports nothing heavy.

It reads `+PID` for each child that starts and `-PID` for each that ends. Its input closes when the supervisor is gone,
however that went.
"""

import os
import signal
import sys
import time

_GRACE_SECONDS = 2.0


def _signal_all(groups: set[int], number: int) -> None:
    """Signal each process group, and forget those that are gone. The signal 0 only tests for that."""
    for group in list(groups):
        try:
            os.killpg(group, number)
        except OSError:
            groups.remove(group)


def main() -> None:
    groups: set[int] = set()
    for line in sys.stdin:
        group = int(line[1:])
        if line.startswith("+"):
            groups.add(group)
        else:
            groups.discard(group)
    _signal_all(groups, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while groups and time.monotonic() < deadline:
        time.sleep(0.05)
        _signal_all(groups, 0)
    _signal_all(groups, signal.SIGKILL)


if __name__ == "__main__":
    main()
