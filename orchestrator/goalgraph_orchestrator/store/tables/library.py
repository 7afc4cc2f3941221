"""A tenant's recipes and notes. They outlive the goals that made them."""

from sqlmodel import Field, SQLModel


class RecipeRow(SQLModel, table=True):
    __tablename__ = "recipes"
    tenant: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    body: str


class NoteRow(SQLModel, table=True):
    __tablename__ = "notes"
    tenant: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    words: str
    body: str
