from dataclasses import dataclass, field

import pytest

from linkhealth.errors import InputError
from linkhealth.records.raw import RawRecord
from linkhealth.sources import harvest
from linkhealth.sources.events import HarvestError


@dataclass
class Harvested:
    records: list = field(default_factory=list)
    problems: list = field(default_factory=list)

    @property
    def keys(self):
        return sorted(record.key for record in self.records)

    @property
    def whole(self):
        """The keys of a harvest that must be complete."""
        assert self.problems == []
        return self.keys

    @property
    def problem(self):
        assert self.problems, "it passed for complete"
        return " | ".join(self.problems)


@pytest.fixture
def run_harvest(portal):
    """Harvest a source with these settings."""

    def run(location, **source):
        portal.configure(sources=[{"name": "live", "location": location, **source}])
        settings, harvested = portal.settings, Harvested()
        try:
            for event in harvest(settings.sources[0], settings):
                if isinstance(event, HarvestError):
                    harvested.problems.append(event.problem)
                elif isinstance(event, RawRecord):
                    harvested.records.append(event)
        except InputError as error:
            harvested.problems.append(str(error))
        return harvested

    return run
