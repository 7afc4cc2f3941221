"""The process in which CEL runs. It is started by its path, and imports nothing of the package.

The library has no cost limit, and its native code cannot be interrupted, so the kernel holds it to its bounds.
"""

import os
import pickle
import resource
import signal
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any

import cel
import psutil

_compile = lru_cache(maxsize=1_024)(cel.compile)


def _outcome(expression: str, variables: dict[str, bytes]) -> bool | str:
    try:
        verdict: Any = _compile(expression).execute({name: pickle.loads(each) for name, each in variables.items()})
    except KeyError as error:
        return f"uses the field {error}, which is missing"
    except MemoryError:
        os.abort()  # As the native code does.
    except Exception as error:
        return f"cannot be evaluated: {error!s:.1000}"
    return verdict if isinstance(verdict, bool) else f"gives {verdict!r:.80}; it must give true or false"


def main(seconds: float, memory_bytes: int) -> None:
    os.nice(10)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS does not have this limit.
        resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + memory_bytes,) * 2)
    with suppress(EOFError):
        while job := pickle.load(sys.stdin.buffer):
            signal.setitimer(signal.ITIMER_PROF, seconds)
            pickle.dump(_outcome(*job), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
