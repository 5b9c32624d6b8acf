"""Indexes the withdrawn links, for the search."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    withdrawn = sa.column("withdrawn_at").is_not(None)
    op.create_index("links_withdrawn", "links", ["id"], sqlite_where=withdrawn, postgresql_where=withdrawn)
