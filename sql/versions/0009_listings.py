"""Listings and what they say of each file, the watch on broken groups, and guests on a leased host."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    for column in (
        sa.Column("evidence", sa.Text),
        sa.Column("last_fetched_at", sa.DateTime(timezone=True)),
        sa.Column("listed_stamp", sa.Text),
        sa.Column("listed_size", sa.BigInteger),
        sa.Column("listed_checksum", sa.Text),
        sa.Column("fetch_due_day", sa.Integer),
        sa.Column("watched", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("layer_gave_data", sa.Boolean, nullable=False, server_default=sa.false()),
    ):
        op.add_column("targets", column)
    # A layer that was last ok without a sample, as most of a large service's were, was only listed.
    unsampled = "protocol IN ('wms', 'wfs', 'wcs', 'arcgis') AND layer_was_found AND NOT layer_in_error"
    unsampled += " AND (sampled_at IS NULL OR sampled_at < last_ok_at)"
    op.execute(
        f"UPDATE targets SET evidence = CASE WHEN {unsampled} THEN 'listed' ELSE 'fetched' END,"
        f" last_fetched_at = CASE WHEN {unsampled} THEN sampled_at ELSE last_ok_at END WHERE last_ok_at IS NOT NULL"
    )
    op.create_table(
        "listings",
        sa.Column("host", sa.Text, primary_key=True),
        sa.Column("folder", sa.Text, primary_key=True),
        sa.Column("deep", sa.Boolean, primary_key=True),
        sa.Column("asked_day", sa.Integer, nullable=False),
        sa.Column("kind", sa.Text),
        sa.Column("root", sa.Text, nullable=False),
        sa.Column("pages", sa.Integer, nullable=False),
    )
    op.create_table(
        "host_guests",
        sa.Column("host", sa.Text, primary_key=True),
        sa.Column("guest", sa.Text, primary_key=True),
        sa.Column("until", sa.Double, nullable=False),
    )
