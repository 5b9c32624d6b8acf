"""What every use case works with: the database, the settings and the clock."""

from dataclasses import dataclass
from datetime import date
from typing import Self

from linkhealth.domain.calendar import Clock
from linkhealth.settings import Settings
from linkhealth.store.database import Database
from linkhealth.store.policy import apply_policy
from linkhealth.store.stats import record_totals


@dataclass(frozen=True)
class Context:
    """Used in a `with` block, it closes the database at the end."""

    database: Database
    settings: Settings
    clock: Clock

    @classmethod
    def open(cls, settings: Settings, *, writes: bool = False, clock: Clock | None = None) -> Self:
        """A caller that `writes` also brings the stored links in line with its configuration, if it has one.

        Readers never do: a report that is run with other settings must not change what the public sees.
        """
        context = cls(Database(settings.database_url), settings, clock or settings.clock())
        if writes and settings.is_configured:
            apply_policy(context.database, settings)
        return context

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def local_date(self) -> date:
        return self.clock().astimezone(self.settings.calendar.zone).date()

    def ping(self) -> None:
        """Raises StoreError unless the database can be read."""
        with self.database.read() as connection:
            record_totals(connection)
