"""Fingerprints, notices, repairs with their evidence, and what the search for repairs has tried."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_TIME = sa.DateTime(timezone=True)


def _target_id() -> sa.Column[int]:
    return sa.Column("target_id", _ID, sa.ForeignKey("targets.id"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "fingerprints",
        _target_id(),
        sa.Column("latest", sa.Text, nullable=False),
        sa.Column("before_redirect", sa.Text),
        sa.Column("size", sa.BigInteger),
        sa.Column("modified", sa.BigInteger),
        sa.Column("versions", sa.Text, nullable=False),
    )
    op.create_table(
        "notices",
        _target_id(),
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("since", _TIME, nullable=False),
    )
    op.create_index("notices_by_kind", "notices", ["kind", "target_id"])
    op.create_table(
        "repairs",
        _target_id(),
        sa.Column("verified", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "old", "new", "rewrite_old", "rewrite_new")),
        sa.Column("rewrite_key", sa.BigInteger, nullable=False),
        sa.Column("evidence", sa.Text, nullable=False),
        sa.Column("worked_at", _TIME, nullable=False),
    )
    op.create_index("repairs_by_rewrite", "repairs", ["verified", "rewrite_key", "target_id"])
    op.create_table("repair_misses", _target_id(), sa.Column("candidate", sa.BigInteger, primary_key=True))
    op.create_table(
        "repair_strategies",
        sa.Column("host", sa.Text, primary_key=True),
        sa.Column("key", sa.BigInteger, primary_key=True),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("tried", "worked", "verified", "misses")),
        sa.Column("tried_at", _TIME, nullable=False),
    )
    op.add_column("moves", sa.Column("undone_by", sa.Text))
    op.add_column("moves", sa.Column("undone_at", _TIME))
    # Earlier repairs were only seen to work. They stay on offer, and each is tried again at its link's next check.
    op.execute(
        "INSERT INTO repairs (target_id, verified, kind, old, new, rewrite_old, rewrite_new, rewrite_key, evidence, "
        "worked_at) SELECT id, TRUE, repair_kind, repair_old, repair_new, '', '', 0, '[\"vouched_by_probe\"]', "
        "COALESCE(repairs_tried_at, last_checked_at, CURRENT_TIMESTAMP) FROM targets WHERE repair_kind IS NOT NULL"
    )
