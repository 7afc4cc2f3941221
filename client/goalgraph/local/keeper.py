"""Ends the supervisor's children if the supervisor is killed. Run as a script; it imports nothing heavy.

It reads `+PID` and `-PID` lines. Its input closes when the supervisor is gone, however that went.
"""

import os
import signal
import sys
import time

_GRACE_SECONDS = 2.0


def _signal_all(groups: set[int], number: int) -> None:
    for group in list(groups):
        try:
            os.killpg(group, number)
        except OSError:
            groups.remove(group)


def main() -> None:
    groups: set[int] = set()
    for line in sys.stdin:
        (groups.add if line[0] == "+" else groups.discard)(int(line[1:]))
    _signal_all(groups, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while groups and time.monotonic() < deadline:
        time.sleep(0.05)
        _signal_all(groups, 0)
    _signal_all(groups, signal.SIGKILL)


if __name__ == "__main__":
    main()
