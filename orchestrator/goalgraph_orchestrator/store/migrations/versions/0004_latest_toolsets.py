"""The table `toolsets` takes over from `role_tools` in saying which tools of a role were offered last.

Recipes get versions, and can be protected.
"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("toolsets", sa.Column("offered_at", sa.Float(), nullable=True))
    # A worker of format 0001 gave its tools no id.
    op.execute(
        "INSERT INTO toolsets (id, role, registered_at, body) SELECT 'unnamed ' || role, role, 0, body FROM role_tools "
        "WHERE NOT EXISTS (SELECT 1 FROM toolsets WHERE toolsets.role = role_tools.role AND toolsets.body = role_tools.body)"
    )
    # When each toolset was last offered is not known. Only the order counts, and any new offer will be later.
    op.execute(
        "UPDATE toolsets SET offered_at = "
        "(SELECT count(*) FROM role_tools WHERE role_tools.role = toolsets.role AND role_tools.body = toolsets.body)"
    )
    with op.batch_alter_table("toolsets") as toolsets:
        toolsets.alter_column("offered_at", nullable=False)
    op.drop_table("role_tools")

    op.execute("UPDATE workers SET toolsets = '[]' WHERE toolsets IS NULL")
    with op.batch_alter_table("workers") as workers:
        workers.alter_column("toolsets", nullable=False)

    _add_recipe_versions()


def _add_recipe_versions() -> None:
    op.create_table(
        "recipe_versions",
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("body", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "name", "version"),
    )
    op.execute("INSERT INTO recipe_versions (tenant, name, version, body) SELECT tenant, name, 1, body FROM recipes")
    op.create_table(
        "protected_recipes",
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "name"),
    )
