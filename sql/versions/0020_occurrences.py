"""Keeps how each write found and left its record's links, so that it is repeated or undone only where that is safe."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("catalogue_writes", sa.Column("links_before", sa.Text))
    op.add_column("catalogue_writes", sa.Column("links_after", sa.Text))
    op.add_column("catalogue_writes", sa.Column("is_reversible", sa.Boolean))
    op.create_index("catalogue_writes_by_result", "catalogue_writes", ["links_after"])
