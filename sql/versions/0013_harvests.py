"""The cache of files from web folders, and how often a record says that its data is updated."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("records", sa.Column("update_days", sa.Integer))
    op.create_table(
        "cached_files",
        sa.Column(
            "source_id",
            sa.BigInteger().with_variant(sa.Integer, "sqlite"),
            sa.ForeignKey("sources.id"),
            primary_key=True,
        ),
        sa.Column("url_hash", sa.BigInteger, primary_key=True),
        sa.Column("listed_as", sa.Text, nullable=False),
        sa.Column("etag", sa.Text, nullable=False),
        sa.Column("last_modified", sa.Text, nullable=False),
        sa.Column("body", sa.LargeBinary, nullable=False),
    )
