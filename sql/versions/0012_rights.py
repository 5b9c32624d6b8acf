"""The access rights that a record declares, and whether a target works only with our credentials."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("records", sa.Column("rights", sa.Text))
    op.add_column("targets", sa.Column("restricted", sa.Boolean, nullable=False, server_default=sa.false()))
