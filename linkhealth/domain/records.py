"""Records and links, as ingestion hands them to the store."""

from dataclasses import dataclass, field

from linkhealth.domain.enums import Protocol, Role
from linkhealth.domain.targets import Target, target_of


@dataclass(slots=True, unsafe_hash=True)  # a frozen one takes five times as long to make
class Link:
    url: str  # trimmed and unwrapped, resolved if relative, and without `strip_params`
    role: Role
    protocol: Protocol
    layer: str | None = None
    format: str | None = None
    name: str | None = None  # its title or link text
    place: str = ""  # where it stands in the record
    role_declared: bool = False  # False: inferred from the URL
    protocol_declared: bool = False
    layer_declared: bool = False
    custodian: str | None = None
    layer_may_be_title: bool = False
    raw_url: str | None = None  # as the record spells it, if that differs from `url`
    # Its resource's id, its path from the record's root, or its line. A link that moves is still the same link.
    locator: str | None = field(default=None, compare=False)
    file: str | None = field(default=None, compare=False)  # a record may be spread over several

    @property
    def target(self) -> Target:
        return target_of(self.url, self.role, self.protocol, self.layer, self.layer_may_be_title)


@dataclass(frozen=True, slots=True)
class Record:
    key: str  # the catalogue's own identifier
    title: str
    links: tuple[Link, ...]
    publisher: str | None = None
    contact: str | None = None  # a mail address
    landing_page: str | None = None
    file: str | None = None  # its path within the source, such as dump.zip/roads.xml; None if an API gave it
    rights: str | None = None  # who may access its data, in its own words. See domain.rights
    update_days: int | None = None  # how often it says that its data is updated
