"""What a reader finds in a record, before anything is inferred."""

from dataclasses import dataclass, field

from linkhealth.domain.enums import Role


@dataclass(slots=True)
class RawLink:
    url: str  # the field's text, which may hold no URL or several
    place: str  # where it stands in the record
    role: Role | None = None  # if its place settles it
    protocol: str = ""  # in the record's own words, such as OGC:WMS
    layer: str = ""  # from a field that can only mean a layer
    name: str = ""  # may be a layer or a title
    format: str = ""
    custodian: str = ""
    function: Role | None = None  # what the record says it is for; a service is a service all the same
    usual_role: Role | None = None  # of links in this place, for when nothing is said
    context: str = ""  # words nearby that may name its kind of service
    hint: str = ""  # words further off, which count only if the URL looks like an endpoint
    name_is_title: bool = False  # the format means it as one
    by_curator: bool = False  # then `protocol` is one of our own terms, and the URL does not overrule it


@dataclass(slots=True)
class RawRecord:
    key: str  # the catalogue's own identifier; `readers.keys` makes one where there is none
    title: str = ""
    links: list[RawLink] = field(default_factory=list)
    publisher: str = ""
    contact: str = ""  # text that may hold a mail address
    landing_page: str = ""
    one_of: int = field(default=0, repr=False, compare=False)  # so many, says the answer that it came in
