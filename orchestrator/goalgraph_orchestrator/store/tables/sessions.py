"""The dashboard's sessions and one-time links."""

from sqlmodel import Field, SQLModel


class SessionRow(SQLModel, table=True):
    """The id is a hash of what the browser holds, so a row signs nobody in."""

    __tablename__ = "sessions"
    id: str = Field(primary_key=True)
    key_hash: str
    expires_at: float
