"""API tokens, sessions from OpenID Connect, forms that were sent, notes on incidents, and checks held back."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

_ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("sessions", sa.Column("claims", sa.JSON))
    op.create_table(
        "api_tokens",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("read_only", sa.Boolean, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("revoked_at", _TIME),
    )
    op.create_table(
        "submissions",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("sent_at", _TIME, nullable=False),
        sa.Column("outcome", sa.JSON),
    )
    op.create_table(
        "incident_notes",
        sa.Column("id", _ID, primary_key=True),
        sa.Column("cause", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("written_by", sa.Text, nullable=False),
        sa.Column("written_at", _TIME, nullable=False),
    )
    op.create_index("incident_notes_by_cause", "incident_notes", ["cause", "id"])
    for name in ("held", "was_down"):
        op.add_column("check_requests", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("record_counts", sa.Column("block", _ID))
    untyped = sa.and_(
        ~sa.column("role_declared", sa.Boolean),
        ~sa.column("protocol_declared", sa.Boolean),
        sa.column("format").is_(None),
    )
    op.create_index(
        "links_untyped", "links", ["source_id", "health", "rank", "id"], sqlite_where=untyped, postgresql_where=untyped
    )
    # More letters are folded in search terms, so every record is indexed again.
    op.execute("DELETE FROM search_queue")
    op.execute("INSERT INTO search_queue (record_id) SELECT id FROM records ORDER BY id")
