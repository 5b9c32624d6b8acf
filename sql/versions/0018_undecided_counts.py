"""Counts the broken links that have no decision, by the day on which they broke."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table(
        "undecided_counts",
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("day", sa.Date),
        sa.Column("snoozed_until", sa.DateTime(timezone=True)),
        sa.Column("links", sa.Integer, nullable=False),
    )
