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


def _outcome(expression: str, pickled_variables: dict[str, bytes]) -> bool | str:
    """Return the expression's truth, or else a text that says why it has none."""
    try:
        variables = {name: pickle.loads(pickled) for name, pickled in pickled_variables.items()}
        result: Any = _compile(expression).execute(variables)
    except KeyError as error:
        return f"uses the field {error}, which is missing"
    except MemoryError:
        os.abort()  # The native code aborts when memory runs out, so the parent sees one signal for both.
    except Exception as error:
        return f"cannot be evaluated: {error!s:.1000}"
    if not isinstance(result, bool):
        return f"gives {result!r:.80}; it must give true or false"
    return result


def main(seconds: float, memory_bytes: int) -> None:
    os.nice(10)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS does not have this limit.
        address_space = psutil.Process().memory_info().vms + memory_bytes
        resource.setrlimit(resource.RLIMIT_AS, (address_space, address_space))
    with suppress(EOFError):
        while True:
            expression, variables = pickle.load(sys.stdin.buffer)
            signal.setitimer(signal.ITIMER_PROF, seconds)
            pickle.dump(_outcome(expression, variables), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
