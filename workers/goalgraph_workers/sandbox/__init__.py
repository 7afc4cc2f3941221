"""Commands that see only a task's files.

`launching` starts the `warden`, which holds the limits and starts the command inside bubblewrap or `landlock`.
`staging` copies the files in and the changes out.
"""

from goalgraph_workers.sandbox.launcher import Probe, probe

__all__ = ["Probe", "probe"]
