"""The read model with its totals, one table of leases, and sequences in place of a global write lock.

`store.read_model` fills the new columns and totals after the last migration.
"""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
MOMENT = sa.DateTime(timezone=True)
HEALTHS = ("unchecked", "healthy", "suspect", "failing", "broken", "unverifiable")


def upgrade() -> None:
    _catalogue()
    _read_model()
    _totals()
    _search()
    _leases()


def _catalogue() -> None:
    op.add_column("sources", sa.Column("version", ID, nullable=False, server_default="0"))
    op.add_column("records", sa.Column("file", sa.Text))
    op.add_column("links", sa.Column("raw_url", sa.Text))
    op.add_column("links", sa.Column("locator", sa.Text))
    # An older process that is still running would not keep the read model. These new names make its writes fail.
    op.execute("ALTER TABLE links RENAME COLUMN url_hash TO url_digest")
    op.execute("ALTER TABLE checks RENAME COLUMN seconds TO duration")
    op.execute("ALTER TABLE actions RENAME COLUMN size TO link_count")
    op.drop_index("origins_by_lane")
    op.execute("ALTER TABLE origins RENAME COLUMN lane TO scheme_port")
    op.create_index("origins_by_port", "origins", ["scheme_port", "answered_at"])
    for table in ("records", "targets", "links") if op.get_bind().dialect.name != "sqlite" else ():
        op.execute(f"CREATE SEQUENCE {table}_id_seq OWNED BY {table}.id")
        op.execute(f"ALTER TABLE {table} ALTER id SET DEFAULT nextval('{table}_id_seq')")
        op.execute(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}")


def _read_model() -> None:
    for name in (
        "targets_by_since targets_by_health_and_host targets_by_cause targets_by_reason targets_with_repair "
        "targets_snoozed targets_own records_by_publisher links_by_protocol"
    ).split():
        op.drop_index(name)
    columns: list[sa.Column[Any]] = [
        sa.Column("rank", sa.Integer),
        sa.Column("target_url", sa.Text().with_variant(sa.Text(collation="C"), "postgresql")),
        *(sa.Column(name, sa.Text) for name in ("health", "host", "publisher", "reason", "decision", "incident")),
        *(sa.Column(name, MOMENT) for name in ("health_since", "failing_since", "snoozed_until", "hand_checked_until")),
    ]
    for column in columns:
        op.add_column("links", column)
    for name in ("own", "gated", "repairable", "decided"):
        op.add_column("links", sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    yes, no = ("1", "0") if op.get_bind().dialect.name == "sqlite" else ("true", "false")
    for name, keys, where in (
        ("links_by_role", "health rank id", ""),
        ("links_by_source", "source_id health rank id", ""),
        ("links_by_host", "health host rank id", ""),
        ("links_by_publisher", "publisher health rank id", "publisher IS NOT NULL"),
        ("links_by_protocol", "protocol health rank id", "protocol != 'http'"),
        ("links_by_since", "health health_since id", "health_since IS NOT NULL"),
        ("links_by_reason", "reason health rank id", "reason IS NOT NULL"),
        ("links_by_incident", "incident health rank id", "incident IS NOT NULL"),
        ("links_by_incident_start", "incident failing_since", "incident IS NOT NULL"),
        ("links_by_incident_url", "incident target_url", "incident IS NOT NULL"),
        ("links_own", "health rank id", f"own = {yes}"),
        ("links_snoozed", "health rank id", "snoozed_until IS NOT NULL"),
        ("links_repairable", "health host rank id", f"repairable = {yes}"),
        ("links_undecided", "health health_since snoozed_until decided", f"health = 'broken' AND decided = {no}"),
    ):
        partial = sa.text(where) if where else None
        op.create_index(name, "links", keys.split(), sqlite_where=partial, postgresql_where=partial)


def _totals() -> None:
    for table in ("summaries", "tallies", "ranked_incidents"):
        op.drop_table(table)
    types: dict[str, Any] = {
        "source_id": ID,
        "rank": sa.Integer(),
        **dict.fromkeys(("own", "gated", "repairable", "decided"), sa.Boolean()),
        **dict.fromkeys(("snoozed_until", "hand_checked_until"), MOMENT),
    }
    for table, groups, measures in (
        (
            "link_counts",
            "source_id rank protocol health reason own gated repairable decided snoozed_until hand_checked_until",
            ("links", "untyped", "not_urls"),
        ),
        ("publisher_counts", "publisher", HEALTHS),
        ("record_counts", "source_id", ("records", "marked", "with_distribution")),
        ("incident_counts", "incident reason rank snoozed_until", ("links", "records", "broken", "repairable")),
    ):
        op.create_table(
            table,
            sa.Column("key", sa.LargeBinary, primary_key=True),
            *(sa.Column(name, types.get(name, sa.Text())) for name in groups.split()),
            *(sa.Column(name, sa.Integer, nullable=False) for name in measures),
        )


def _search() -> None:
    op.create_table("search_queue", sa.Column("id", ID, primary_key=True), sa.Column("record_id", ID, nullable=False))
    op.execute(
        "INSERT INTO search_queue (record_id) SELECT DISTINCT r.id FROM links l JOIN records r ON r.id = l.record_id"
        " LEFT JOIN link_words w ON w.link_id = l.id WHERE w.title IS NULL OR w.title != r.title"
    )
    op.execute("ALTER TABLE link_words DROP COLUMN title")


def _leases() -> None:
    op.create_table(
        "leases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("run_id", ID, sa.ForeignKey("runs.id")),
        sa.Column("not_before", sa.Double),
        sa.Index("leases_by_run", "run_id"),
    )
    op.execute("INSERT INTO leases (name, run_id, not_before) SELECT name, run_id, not_before FROM hosts")
    op.drop_index("hosts_by_run")
    for table, columns in {"hosts": ("run_id", "not_before"), "mailroom": ("run_id", "heartbeat")}.items():
        with op.batch_alter_table(table) as batch:
            for column in columns:
                batch.drop_column(column)
