"""A fingerprint that tells apart the sources whose locations differ only in what is masked."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("sources", sa.Column("fingerprint", sa.Text))
