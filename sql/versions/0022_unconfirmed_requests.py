"""Keeps the changes that a custodian may have been asked to make, beside those that they certainly were."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    requests = op.get_bind().execute(sa.text("SELECT address, link_id, action_id FROM custodian_requests")).all()
    op.drop_table("custodian_requests")
    table = op.create_table(
        "custodian_requests",
        sa.Column("address", sa.Text, primary_key=True),
        sa.Column("link_id", ID, sa.ForeignKey("links.id"), primary_key=True),
        sa.Column("action_id", ID, sa.ForeignKey("actions.id"), primary_key=True),
        sa.Column("unconfirmed_in", sa.Text, primary_key=True),
    )
    op.bulk_insert(table, [{**row._asdict(), "unconfirmed_in": ""} for row in requests])
