"""The history that reports on a period read. The store fills it from the transitions once all migrations have run."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Instant = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "distribution_counts",
        sa.Column("key", sa.LargeBinary, primary_key=True),
        sa.Column("source_id", Id),
        sa.Column("publisher", sa.Text),
        sa.Column("working", sa.Integer, nullable=False),
        sa.Column("judged", sa.Integer, nullable=False),
    )
    op.create_table(
        "share_changes",
        sa.Column("id", Id, primary_key=True),
        sa.Column("changed_at", Instant, nullable=False),
        sa.Column("source_id", Id, sa.ForeignKey("sources.id"), nullable=False),
        sa.Column("publisher", sa.Text),
        sa.Column("working", sa.Integer, nullable=False),
        sa.Column("judged", sa.Integer, nullable=False),
    )
    op.create_table(
        "downtimes",
        sa.Column("id", Id, primary_key=True),
        sa.Column("link_id", Id, sa.ForeignKey("links.id"), nullable=False),
        sa.Column("target_id", Id, sa.ForeignKey("targets.id"), nullable=False),
        sa.Column("source_id", Id, sa.ForeignKey("sources.id"), nullable=False),
        sa.Column("publisher", sa.Text),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("began_at", Instant, nullable=False),
        sa.Column("broken_at", Instant),
        sa.Column("ended_at", Instant),
        sa.Column("ending", sa.Text),
        sa.Column("told", sa.Text),
        sa.Column("health_since", Instant),
    )
    op.create_index("downtimes_by_target", "downtimes", ["target_id", "link_id"])
    op.create_index("downtimes_by_end", "downtimes", ["ended_at"])
    op.create_table(
        "availability",
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("host", sa.Text, primary_key=True),
        sa.Column("service", sa.Text, primary_key=True),
        sa.Column("worked", sa.Boolean, nullable=False),
    )
