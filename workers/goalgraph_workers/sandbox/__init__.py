"""Commands that see only a task's files.

`commands` runs a command on the files that `copies` puts in and takes out. `launcher` starts the `supervisor`, which
enforces the limits and starts the command inside bubblewrap or `landlock`.
"""

from goalgraph_workers.sandbox.launcher import Probe, probe

__all__ = ["Probe", "probe"]
