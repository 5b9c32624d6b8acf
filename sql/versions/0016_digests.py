"""Indexes links by their normalised URL. Adds curators' messages to custodians, and what the outbox says of mail."""

import sqlalchemy as sa
from alembic import op

from linkhealth.store.url_index import url_digest

revision = "0016"
down_revision = "0015"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.add_column("outbox", sa.Column("kind", sa.Text))
    op.add_column("outbox", sa.Column("language", sa.Text))
    op.add_column("custodian_notices", sa.Column("recovered", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "incident_messages",
        sa.Column("id", ID, primary_key=True),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("link_ids", sa.JSON, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("written_by", sa.Text, nullable=False),
    )
    _index_normalised_urls()


def _index_normalised_urls() -> None:
    connection, after = op.get_bind(), 0
    some = sa.text("SELECT id, url, url_digest FROM links WHERE id > :after ORDER BY id LIMIT 10000")
    while rows := connection.execute(some, {"after": after}).all():
        if changed := [{"id": key, "new": new} for key, url, old in rows if (new := url_digest(url)) != old]:
            connection.execute(sa.text("UPDATE links SET url_digest = :new WHERE id = :id"), changed)
        after = rows[-1].id
