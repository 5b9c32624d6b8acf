"""What was written to catalogues, and which link succeeds which."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "link_successors",
        sa.Column("link_id", _ID, sa.ForeignKey("links.id"), primary_key=True, autoincrement=False),
        sa.Column("successor_id", _ID, sa.ForeignKey("links.id"), nullable=False),
        sa.Column("corrected_at", _TIME, nullable=False),
    )
    op.create_index("link_successors_by_successor", "link_successors", ["successor_id"])
    op.create_index("link_successors_by_time", "link_successors", ["corrected_at"])
    op.create_table(
        "catalogue_writes",
        sa.Column("action_id", _ID, sa.ForeignKey("actions.id"), primary_key=True),
        sa.Column("link_id", _ID, sa.ForeignKey("links.id"), primary_key=True),
        sa.Column("is_undo", sa.Boolean, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("cause", sa.JSON),
        sa.Column("written_by", sa.Text, nullable=False),
        sa.Column("written_at", _TIME, nullable=False),
    )
    op.create_table(
        "resource_marks",
        sa.Column("record_id", _ID, sa.ForeignKey("records.id"), primary_key=True),
        sa.Column("resource", sa.Text, primary_key=True),
        sa.Column("last_ok", sa.Text, nullable=False),
    )
