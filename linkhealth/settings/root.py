"""The configuration as a whole, and the values that are derived from several of its sections."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator

from linkhealth import __version__
from linkhealth.domain.calendar import Calendar, Clock
from linkhealth.domain.health import HealthRule
from linkhealth.domain.url_spelling import normal_form
from linkhealth.domain.urls import is_loopback, matches_host
from linkhealth.errors import UsageError
from linkhealth.settings.crawl import Crawl, HealthSettings, HostRule, Identity
from linkhealth.settings.mail import Custodian, Language, Mail
from linkhealth.settings.schedule import Schedule
from linkhealth.settings.section import HostPattern, Section, beside_config
from linkhealth.settings.server import Server
from linkhealth.settings.sources import Source

PREFIX = "LINKHEALTH_"  # of environment variables
_SQLITE = "sqlite:///"
_ANY_HOST = HostRule.model_construct(pattern="*")


def engine_url(url: str, folder: Path = Path()) -> str:
    """The database URL in SQLAlchemy's form. A relative SQLite path starts at `folder`."""
    if url.startswith(_SQLITE):
        return _SQLITE + str((folder / Path(url.removeprefix(_SQLITE)).expanduser()).resolve())
    scheme, _, rest = url.partition("://")
    if scheme not in ("postgresql", "postgres", "postgresql+psycopg"):
        raise ValueError("should start with sqlite:/// or postgresql://")
    in_login = max(rest.partition("?")[0].count("@") - 1, 0)  # SQLAlchemy would end a password at its first @
    return f"postgresql+psycopg://{rest.replace('@', '%40', in_login)}"


class Settings(Section):
    database_url: str = Field(_SQLITE + "linkhealth.db", validate_default=True, repr=False)
    """A SQLite file, or `postgresql://user:password@host/name`."""
    timezone: str = "UTC"
    """An IANA name, such as Europe/Paris."""
    language: Language = "en"
    """The portal's language, such as `fr`. Records' titles are taken in it, where they have several."""
    own_hosts: tuple[HostPattern, ...] = ()
    """The portal's own hosts: checked and shown to curators, but kept from badges and custodians."""
    rehearsal: bool = False
    """Allows simulated days, and keeps mail and corrections on this machine."""
    identity: Identity = Field(default_factory=Identity.model_construct)
    crawl: Crawl = Field(default_factory=Crawl.model_construct)
    health: HealthSettings = Field(default_factory=HealthSettings.model_construct)
    schedule: Schedule = Field(default_factory=Schedule.model_construct)
    server: Server = Field(default_factory=Server.model_construct)
    mail: Mail | None = None
    hosts: tuple[HostRule, ...] = ()
    custodians: tuple[Custodian, ...] = ()
    sources: tuple[Source, ...] = ()
    _has_file: bool = PrivateAttr(False)

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: str, info: ValidationInfo) -> str:
        return engine_url(url, beside_config("", info))

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, OSError, ValueError):
            raise ValueError(f"{name!r} is not a time zone name such as Europe/Paris") from None
        return name

    @field_validator("sources")
    @classmethod
    def _distinct_names(cls, sources: tuple[Source, ...]) -> tuple[Source, ...]:
        for name, count in Counter(source.name for source in sources).items():
            if count > 1:
                raise ValueError(f"{count} sources are named {name!r}")
        return sources

    @property
    def is_configured(self) -> bool:
        """Whether a file, a variable or a program has said how links are to be treated."""
        of_links = {"own_hosts", "hosts", "sources"} & self.model_fields_set
        return bool(self._has_file or of_links or {"priority", "cadence_days"} & self.crawl.model_fields_set)

    @cached_property
    def calendar(self) -> Calendar:
        return Calendar(*self.crawl.window, ZoneInfo(self.timezone))

    @cached_property
    def health_rule(self) -> HealthRule:
        return HealthRule(self.calendar, self.health.failing_after, self.health.broken_after)

    @cached_property
    def user_agent(self) -> str:
        public_url = self.server.public_url
        info_url = self.identity.info_url or (public_url and normal_form(f"{public_url}/about"))
        about = "; ".join(filter(None, [info_url and f"+{info_url}", self.identity.contact]))
        return f"linkhealth/{__version__}" + (f" ({about})" if about else "")

    def clock(self, days_ahead: int | None = None) -> Clock:
        if days_ahead is not None and not self.rehearsal:
            raise UsageError("--simulate-day could mark real records. Set rehearsal = true, on a database of its own.")
        ahead = timedelta(days=days_ahead or 0)
        return lambda: datetime.now(UTC) + ahead

    def keep_rehearsal_local(self, hosts: Mapping[str, str]) -> None:
        """Verdicts from simulated days must reach no real person or catalogue. `hosts` are by what names each."""
        for name, host in hosts.items():
            if self.rehearsal and not is_loopback(host):
                raise UsageError(f"A rehearsal sends only to this machine, but {name} names {host}. Nothing was sent.")

    def source(self, name: str) -> Source | None:
        """The configured source of that name. One that was given on the command line or through the API has none."""
        return next((source for source in self.sources if source.name == name), None)

    def host_rule(self, host: str) -> HostRule:
        return next((rule for rule in self.hosts if matches_host(rule.pattern, host)), _ANY_HOST)

    def host_delay(self, host: str) -> float:
        delay = self.host_rule(host).host_delay
        return self.crawl.host_delay if delay is None else delay

    def host_concurrency(self, host: str) -> int:
        return self.host_rule(host).host_concurrency or self.crawl.host_concurrency

    def is_own_host(self, host: str) -> bool:
        return any(matches_host(pattern, host) for pattern in self.own_hosts)


def sections() -> dict[str, type[Section]]:
    """The model of each [section] and [[section]], by name."""
    models = {name: (*get_args(field.annotation), field.annotation)[0] for name, field in Settings.model_fields.items()}
    return {name: model for name, model in models.items() if isinstance(model, type) and issubclass(model, Section)}
