"""When a target's failures began, and how each host fared at its last visit."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("targets", sa.Column("first_counted_at", sa.DateTime(timezone=True)))
    op.add_column("hosts", sa.Column("checked_day", sa.Integer))
    op.add_column("hosts", sa.Column("ok_day", sa.Integer))
    op.add_column("hosts", sa.Column("trouble", sa.JSON))
    # Earlier failures are taken to have been a day apart, so that no link's count or health changes.
    if op.get_bind().dialect.name == "sqlite":
        first = "datetime(last_counted_at, (1 - consecutive_failures) || ' days') || '.000000'"
    else:
        first = "last_counted_at - (consecutive_failures - 1) * interval '24 hours'"
    op.execute(f"UPDATE targets SET first_counted_at = {first} WHERE last_counted_at IS NOT NULL")
    # A host with a link that was ok at its last check worked at its last visit, on a day that need not be known.
    op.execute(
        "INSERT INTO hosts (name, checked_day, ok_day) SELECT DISTINCT host, 0, 0 FROM targets WHERE outcome = 'ok' "
        "ON CONFLICT (name) DO UPDATE SET checked_day = 0, ok_day = 0"
    )
