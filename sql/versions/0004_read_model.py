"""Links remember where they stand in their records, and how they are spelt there."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("links", sa.Column("raw_url", sa.Text))
    op.add_column("links", sa.Column("locator", sa.Text))
