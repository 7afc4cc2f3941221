"""`memory list` and `memory delete`."""

from cyclopts import App

from goalgraph.cli.connection import connect_or_start
from goalgraph.cli.terminal import Json, local_time, one_line, say, say_json, say_table

app = App(name="memory", help="List and delete the notes that goals keep.")


@app.default
@app.command(name="list")
def list_notes(*, prefix: str = "", query: str | None = None, limit: int = 100, as_json: Json = False) -> None:
    """List notes, with where each came from.

    Args:
        prefix: Only those whose keys begin with this.
        query: Only those that match these words, the best first.
        limit: How many at most.
    """
    with connect_or_start() as client:
        notes = client.notes(prefix, query=query, limit=limit)
    if as_json:
        say_json({"items": notes, "next": None})
    else:
        rows = [(each.key, each.goal, each.task, local_time(each.written_at), one_line(each.text)) for each in notes]
        say_table(("KEY", "GOAL", "TASK", "WRITTEN", "TEXT"), rows)


@app.command
def delete(key: str, /, *, as_json: Json = False) -> None:
    """Remove a note.

    Args:
        key: Its whole key.
    """
    with connect_or_start() as client:
        client.delete_note(key)
    if as_json:
        say_json({"deleted": key})
    else:
        say(f"{key} deleted")
