"""How `linkhealth schedule` uses Prefect. When it runs is set by the crawl's `window`."""

from pydantic import Field, PositiveFloat

from linkhealth.settings.section import Section


class Schedule(Section):
    shards: int = Field(1, ge=1, le=100)
    """The number of workers that crawl each night: one for each machine. More than one needs PostgreSQL."""
    work_pool: str = Field("linkhealth", pattern=r"^[a-z0-9][a-z0-9-]{0,49}$")
    """The name of the work pool and of the deployments. Portals that share a Prefect server each need their own."""
    port: int = Field(4200, ge=1, le=65535)
    """The port of the local Prefect server, on loopback."""
    ingest_minutes: PositiveFloat = 60
    """The longest that the crawl waits for the ingest. It never waits for more than a quarter of the window."""
    takeover_seconds: float = Field(120, ge=10)
    """How long the night waits for a worker that is not crawling, before another takes its work."""
