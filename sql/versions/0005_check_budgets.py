"""The workers of a night share one count of checks."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "check_budgets",
        sa.Column("night", sa.Text, primary_key=True),
        sa.Column("claimed", sa.BigInteger, nullable=False),
    )
