"""Keys. Only their hashes are stored."""

from sqlmodel import Field, SQLModel


class KeyRow(SQLModel, table=True):
    __tablename__ = "keys"
    id: str = Field(primary_key=True)
    tenant: str
    is_revoked: bool
    body: str
