"""Keys. These need the scope `admin`."""

from collections.abc import Sequence

from goalgraph.operations.calls import Operation, fetch, fetch_all, path_of
from goalgraph_shared.contracts.keys import CreatedKey, KeyView


def create_key(
    name: str,
    *,
    tenant: str | None = None,
    scopes: Sequence[str] | None = None,
    roles: Sequence[str] | None = None,
    expires_in_days: float | None = None,
) -> Operation[CreatedKey]:
    """The scopes are `read` and `submit` by default, or `work` if `roles` are given. Keep `.key`: it is shown once."""
    scopes = scopes or (["work"] if roles else ["read", "submit"])
    body = {"name": name, "tenant": tenant, "scopes": scopes, "roles": roles, "expires_in_days": expires_in_days}
    return fetch(CreatedKey, "POST", path_of("keys"), body)


def list_keys() -> Operation[list[KeyView]]:
    """Oldest first, with those that have expired or were revoked."""
    return fetch_all(KeyView, path_of("keys"))


def revoke_key(key_id: str) -> Operation[KeyView]:
    return fetch(KeyView, "POST", path_of("keys", key_id, "revoke"))
