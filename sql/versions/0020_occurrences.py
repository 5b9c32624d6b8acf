"""Keeps in how many places of its document a change was written, so that its undo changes no more."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("catalogue_writes", sa.Column("occurrences", sa.Integer, nullable=False, server_default="0"))
