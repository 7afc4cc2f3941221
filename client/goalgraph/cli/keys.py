"""`keys create`, `keys list` and `keys revoke`."""

from typing import Annotated

from cyclopts import App, Parameter

from goalgraph.cli.connection import connect
from goalgraph.cli.terminal import Json, local_time, note, say, say_json, say_table
from goalgraph_shared.contracts.operations import KeyView

Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]

app = App(name="keys", help="Create, list and revoke keys.")


@app.command
def create(
    name: str,
    /,
    *,
    tenant: str | None = None,
    scope: Several = None,
    role: Several = None,
    expires_in_days: float | None = None,
    as_json: Json = False,
) -> None:
    """Create a key and print it. It cannot be shown again.

    Args:
        name: Whose key it is. Recorded with what it submits, decides and cancels.
        tenant: Default: that of your own key.
        scope: Any of read, submit, approve, admin and work. Default: read and submit, or work with --role.
        role: The roles that a worker with this key may serve.
        expires_in_days: Default: never.
    """
    created = connect().create_key(
        name, tenant=tenant, scopes=_split(scope), roles=_split(role), expires_in_days=expires_in_days
    )
    if as_json:
        say_json(created)
    else:
        note(f"{created.id}: {_scopes(created)} for the tenant {created.tenant}. Keep the key; it is shown only now.")
        say(created.key)


@app.default
@app.command(name="list")
def list_keys(*, as_json: Json = False) -> None:
    """List keys, oldest first."""
    keys = connect().list_keys()
    if as_json:
        say_json({"items": keys, "next": None})
    elif keys:
        rows = [(key.id, key.name, key.tenant, _scopes(key), key.state, _expiry(key)) for key in keys]
        say_table(["ID", "NAME", "TENANT", "SCOPES", "STATE", "EXPIRES"], rows)
    else:
        note("There are no stored keys. Make one with `goalgraph keys create NAME`.")


@app.command
def revoke(id: str, /, *, as_json: Json = False) -> None:
    """Stop a key from working.

    Args:
        id: As `keys list` shows it.
    """
    key = connect().revoke_key(id)
    if as_json:
        say_json(key)
    else:
        say(f"{key.id} {key.state}")


def _split(given: list[str] | None) -> list[str] | None:
    if not given:
        return None
    return [name.strip() for name in ",".join(given).split(",")]


def _scopes(key: KeyView) -> str:
    with_roles = {"work": f"work({' '.join(key.roles or ())})"}
    return ",".join(with_roles.get(scope, scope) for scope in key.scopes)


def _expiry(key: KeyView) -> str:
    if key.expires_at is None:
        return "never"
    return local_time(key.expires_at)
