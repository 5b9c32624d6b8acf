"""The tables that the whole store shares. Other tables stand in the modules that use them.

`sql/versions` builds them all, and a test keeps the two in step.
"""

from linkhealth.store.schema.base import metadata
from linkhealth.store.schema.history_tables import checks, first_change_since_ok, runs, transitions
from linkhealth.store.schema.link_table import (
    IS_CURRENT,
    IS_NOT_HTTP,
    IS_UNDECIDED_BROKEN,
    LONGEST_INDEXED,
    MARKS_RECORD,
    links,
)
from linkhealth.store.schema.record_tables import records, source_id_of, sources
from linkhealth.store.schema.target_table import IS_ACTIVE, IS_REQUESTED, targets

__all__ = [
    "IS_ACTIVE",
    "IS_CURRENT",
    "IS_NOT_HTTP",
    "IS_REQUESTED",
    "IS_UNDECIDED_BROKEN",
    "LONGEST_INDEXED",
    "MARKS_RECORD",
    "checks",
    "first_change_since_ok",
    "links",
    "metadata",
    "records",
    "runs",
    "source_id_of",
    "sources",
    "targets",
    "transitions",
]
