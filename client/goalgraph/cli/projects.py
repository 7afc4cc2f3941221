"""`init` and `mcp`."""

from importlib.resources import files as package_files
from importlib.util import find_spec
from pathlib import Path

from goalgraph.cli.terminal import Json, say, say_json
from goalgraph.installation import distribution_name
from goalgraph_shared.problems import InvalidInput

_NEXT = """
  goalgraph run --plan shop_plans.py:refund_order    # asks you before it refunds
  goalgraph run --plan plan.yaml                     # the same plan, as YAML
  pytest                                             # needs: pip install pytest"""


def init(folder: Path = Path(), /, *, as_json: Json = False) -> None:
    """Write a small working project: settings, tools, a plan and its test. Nothing is overwritten.

    Args:
        folder: Where. Default: here.
    """
    templates = package_files("goalgraph") / "starter"
    starter = {folder / each.name: each for each in templates.iterdir() if each.is_file()}
    taken = [str(path) for path in sorted(starter) if path.exists() or path.is_symlink()]
    if taken:
        raise InvalidInput(f"this would overwrite {', '.join(taken)}; name another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, source in starter.items():
            path.write_bytes(source.read_bytes())
    except OSError as error:
        raise InvalidInput(f"cannot write {error.filename}: {error.strerror}; name another folder") from None
    if as_json:
        say_json({"files": sorted(map(str, starter))})
    else:
        say(f"Wrote {', '.join(sorted(path.name for path in starter))}. In {folder.resolve()}, try:{_NEXT}")


def mcp(*, files: Path | None = None) -> None:
    """Be an MCP server on standard input and output, with the rights of your key. Its client can approve nothing.

    Args:
        files: A folder to send with each goal.
    """
    if find_spec("mcp") is None:
        raise InvalidInput(f"this needs an extra: pip install '{distribution_name()}[mcp]'")
    if files is not None and not files.exists():
        raise InvalidInput(f"there is no folder {files}; check --files")
    import asyncio

    from goalgraph.cli.connection import check_environment
    from goalgraph.mcp_server import serve

    check_environment()
    asyncio.run(serve(files))
