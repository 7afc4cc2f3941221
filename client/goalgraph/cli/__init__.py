"""The `goalgraph` command. Each command's module is imported only when it runs."""

import sys

from goalgraph.cli.commands import COMMANDS
from goalgraph_shared.collector import relax_collector

FAILED, BAD_INPUT, WAITING, UNREACHABLE, INTERRUPTED = 1, 2, 3, 4, 130


_SUMMARY = "Turns a goal into a graph of tasks, and gets them done."


def main() -> None:
    if sys.argv[1:] in ([], ["--help"], ["-h"]):
        _list_commands()
    else:
        relax_collector()
        sys.exit(_run(sys.argv[1:]))


def _list_commands() -> None:
    """Without the parser, which takes several times as long to load as Python does to start."""
    print(f"Usage: goalgraph COMMAND [--help]\n\n{_SUMMARY}")
    for title, commands in COMMANDS.items():
        print(f"\n{title}:", *(f"  {name:<10}{summary}" for name, (_, summary) in commands.items()), sep="\n")


def _run(arguments: list[str]) -> int:
    from cyclopts import App, CycloptsError, Parameter

    from goalgraph.errors import ApiError, Unreachable
    from goalgraph_shared.problems import InvalidInput

    app = App(
        name="goalgraph",
        help=_SUMMARY,
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for commands in COMMANDS.values():
        for name, (function, summary) in commands.items():
            app.command(f"goalgraph.cli.{function}", name=name, help=summary)
    try:
        return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except (CycloptsError, InvalidInput) as error:
        return _complain(error, BAD_INPUT)
    except ApiError as error:
        return _complain(error, BAD_INPUT if error.status < 429 else UNREACHABLE)
    except Unreachable as error:
        return _complain(error, UNREACHABLE)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        sys.stdout = None  # Or Python would complain when it flushes at exit.
        return 0


def _complain(error: Exception, code: int) -> int:
    from goalgraph_shared.text import printable

    print(f"goalgraph: {printable(str(error))}", file=sys.stderr)
    return code


def _version() -> str:
    from importlib.metadata import version

    return version("goalgraph")
