"""Keys, as the API takes and shows them."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from goalgraph_shared.contracts.base import Contract, Written

Scope = Literal["read", "submit", "approve", "admin", "work"]
Name = Annotated[str, Field(pattern=r"^[^\x00-\x1f]*$", min_length=1, max_length=100)]


class NewKey(Written):
    name: Name
    """Recorded with whatever the key submits, decides or cancels."""
    tenant: Name | None = None
    """Default: the caller's own."""
    scopes: list[Scope] = Field(["read", "submit"], min_length=1, max_length=20)
    roles: list[Name] | None = Field(None, min_length=1, max_length=1_000)
    """The roles that a key with the scope `work` may serve."""
    expires_in_days: float | None = Field(None, gt=0, le=36_500)

    @model_validator(mode="after")
    def _roles_go_with_work(self) -> Self:
        if "work" in self.scopes and self.roles is None:
            raise ValueError("a key with the scope 'work' is for named roles; give at least one")
        if "work" not in self.scopes and self.roles is not None:
            raise ValueError("roles are for a worker's key; add the scope 'work', or drop them")
        return self


class KeyView(Contract):
    id: str
    name: str
    tenant: str
    state: Literal["active", "expired", "revoked"]
    scopes: list[Scope]
    roles: list[str] | None = None
    created_at: datetime
    created_by: str
    expires_at: datetime | None = None
    revoked_at: datetime | None = None
    revoked_by: str | None = None


class CreatedKey(KeyView):
    key: str
    """Shown this once. The service keeps only its hash."""
