"""Workers, their tools, and the rows that replicas lock to share a limit."""

from sqlmodel import Field, SQLModel


class WorkerRow(SQLModel, table=True):
    """A heartbeat rewrites this one row, so it never waits for a goal's lock."""

    __tablename__ = "workers"
    name: str = Field(primary_key=True)
    seen_at: float
    slots: int
    roles: str
    tokens: str


class RoleToolsRow(SQLModel, table=True):
    __tablename__ = "role_tools"
    role: str = Field(primary_key=True)
    body: str


class LockRow(SQLModel, table=True):
    __tablename__ = "locks"
    name: str = Field(primary_key=True)
