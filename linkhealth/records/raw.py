"""What a reader finds in a record, before anything is inferred."""

from dataclasses import dataclass, field, fields
from operator import attrgetter

from linkhealth.domain.enums import Role
from linkhealth.records.url_fields import resolved


@dataclass(slots=True)
class RawLink:
    url: str  # the field's text, which may hold no URL or several
    place: str  # where it stands in the record
    role: Role | None = None  # set if the link's place settles its role
    protocol: str = ""  # in the record's own words, such as OGC:WMS
    layer: str = ""  # from a field that can only mean a layer
    name: str = ""  # may be a layer or a title
    format: str = ""
    custodian: str = ""
    function: Role | None = None  # what the record says it is for; a service is a service all the same
    usual_role: Role | None = None  # the role of links in this place, if the record says nothing
    context: str = ""  # words nearby that may name its kind of service
    hint: str = ""  # words further off, which count only if the URL looks like an endpoint
    name_is_title: bool = False  # the format defines `name` as a title
    by_curator: bool = False  # then `protocol` is one of our own terms, and the URL does not overrule it
    raw_url: str = ""  # as the record spells it, if `url` was resolved against a base
    locator: str = ""  # the resource's id, a path from the record's root, or a line; by default, `place`

    def __reduce__(self) -> tuple[object, ...]:
        return RawLink, _link_values(self)  # pickles in half the time, for the process that helps to read

    def resolve(self, base_url: str) -> None:
        """Make a relative URL absolute, and keep its spelling."""
        if (url := resolved(self.url, base_url)) != self.url:
            self.url, self.raw_url = url, self.url


_link_values = attrgetter(*(field.name for field in fields(RawLink)))


@dataclass(slots=True)
class RawRecord:
    key: str  # the catalogue's own identifier; `records.keys` makes one where there is none
    title: str = ""
    links: list[RawLink] = field(default_factory=list)
    publisher: str = ""
    contact: str = ""  # text that may hold a mail address
    landing_page: str = ""
    file: str = ""  # its path within the source
    rights: str = ""  # who may access its data, in its own words or codes
    frequency: str = ""  # how often its data is updated, likewise
    search_total: int = field(default=0, repr=False, compare=False)  # how many its saved search or list says there are
    document_digest: bytes | None = field(default=None, repr=False, compare=False)  # if it is all of a sound file
    # Two signs that its file may be cut short. Only a comparison with the last harvest can tell.
    open_end: str | None = field(default=None, repr=False, compare=False)  # the URL that ends the file, with no newline
    is_partial: bool = field(default=False, repr=False, compare=False)  # it refers to parts that are not there
