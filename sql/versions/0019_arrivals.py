"""Adds the file that a link was read from, and what tells a held harvest's arrivals from what a source had before."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("sources", sa.Column("held_at_version", ID))
    op.add_column("records", sa.Column("since_version", ID))
    op.add_column("links", sa.Column("since_version", ID))
    op.add_column("links", sa.Column("file", sa.Text))
