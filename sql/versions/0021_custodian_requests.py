"""Keeps which change each custodian was asked to make to each link."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "custodian_requests",
        sa.Column("address", sa.Text, primary_key=True),
        sa.Column("link_id", ID, sa.ForeignKey("links.id"), primary_key=True),
        sa.Column("action_id", ID, sa.ForeignKey("actions.id"), nullable=False),
    )
