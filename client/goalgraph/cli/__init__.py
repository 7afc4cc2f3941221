"""The `goalgraph` command. Each command's module is imported only when it runs."""

import sys

from goalgraph.cli.commands import COMMANDS

FAILED, BAD_INPUT, WAITING, UNREACHABLE, INTERRUPTED = 1, 2, 3, 4, 130


def main() -> None:
    sys.exit(_run(sys.argv[1:]))


def _run(arguments: list[str]) -> int:
    from cyclopts import App, CycloptsError, Group, Parameter

    from goalgraph.errors import ApiError, Unreachable
    from goalgraph_shared.problems import InvalidInput

    app = App(
        name="goalgraph",
        help="Turns a goal into a graph of tasks, and gets them done.",
        version=_version,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, (title, commands) in enumerate(COMMANDS.items()):
        group = Group(title, sort_key=order)
        for place, (name, (function, summary)) in enumerate(commands.items()):
            app.command(f"goalgraph.cli.{function}", name=name, help=summary, group=group, sort_key=place)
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
