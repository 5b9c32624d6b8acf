"""The catalogues to read."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator, model_validator

from linkhealth.domain.enums import Role
from linkhealth.domain.masking import has_secret
from linkhealth.domain.urls import is_web_or_ftp
from linkhealth.settings.account import Account
from linkhealth.settings.crawl import Cadence
from linkhealth.settings.mail import EmailAddress, Language
from linkhealth.settings.section import Patterns, beside_config

FilterText = Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$", coerce_numbers_to_str=True)]
Column = Literal["url", "record", "title", "role", "protocol", "layer", "format", "custodian", "publisher", "rights"]


class Source(Account):
    name: str = Field(min_length=1, max_length=200)
    """Its records are stored under this name, so keep it when the location changes."""
    location: str
    """A file, a folder or a URL. Its kind is recognised."""
    custodian: EmailAddress | None = None
    """Who is told when its downloads and services break."""
    public_contact: str | None = None
    """Whom visitors can ask. Badges show it."""
    write_to_record_contacts: bool = False
    """Tell a record's own contact, where it has one, in place of `custodian`."""
    custodian_roles: tuple[Role, ...] = (Role.DOWNLOAD, Role.SERVICE)
    """The roles of the links that custodians hear of."""
    public_repairs: bool = False
    """Let a broken link's badge offer its verified new address, before a curator has accepted it."""
    badges: bool | None = None
    """Whether the public sees its health. The default is yes, unless it is harvested with credentials."""
    cadence_days: Cadence | None = None
    """Overrides the crawl's."""
    exclude: Patterns = ()
    """URL patterns that are neither checked nor shown."""
    strip_params: Patterns = ()
    """Query parameters to drop from its links, such as `utm_*`."""
    include: Patterns = ()
    """Read only the files that match one of these patterns, such as `*.xml`. The default is all."""
    ignore: Patterns = ()
    """Patterns of files and folders not to read, such as `drafts/`."""
    filter: dict[FilterText, FilterText] = Field(default_factory=dict)
    """Read only the records whose fields have these values, such as `{ organization = "rivers" }`."""
    language: Language | None = None
    """The language of its badges, mail and titles. The default is the top-level `language`."""
    columns: dict[Column, str] = Field(default_factory=dict)
    """A table's own names for our columns, such as `{ url = "Download link" }`."""
    roles: dict[Annotated[str, Field(min_length=1)], Role] = Field(default_factory=dict)
    """URL patterns with the role of their links, such as `{ "*/viewer/*" = "documentation" }`. The first match wins."""
    link_fields: dict[str, Role] = Field(default_factory=dict)
    """Further fields, elements or columns that hold links, with their role, such as `{ mirror = "download" }`."""
    links_in_abstracts: bool = False
    """Check the URLs in its records' abstracts, as documentation."""
    timeout: PositiveFloat = 180
    """Seconds that the catalogue may take to answer, or pause in an answer."""
    max_records: PositiveInt = 1_000_000
    """The most records to read from a URL."""
    web_site: bool = False
    """Read it as a web site, without looking for a catalogue behind it."""
    max_pages: PositiveInt = 1000
    """The most pages of a web site to visit."""
    write: bool = False
    """Let `apply` write accepted addresses and layers into its records."""
    apply_nightly: bool = False
    """Apply its accepted changes each night, before the ingest. Needs `write`."""
    write_marks: bool = False
    """Mark a CKAN's broken resources with `link_health` and `link_last_ok`. Needs `write`."""

    @field_validator("location")
    @classmethod
    def _absolute(cls, location: str, info: ValidationInfo) -> str:
        if is_web_or_ftp(location.strip()):
            return location.strip()
        # As a path, such a URL would be stored and shown with its password.
        if not location.strip() or re.match(r"\s*[\w+]{2,}://", location):
            raise ValueError("should be a file, a folder, or a URL that starts with http:// or https://")
        return str(beside_config(location, info).resolve())

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if (self.apply_nightly or self.write_marks) and not self.write:
            raise ValueError("apply_nightly and write_marks need write = true")
        if self.filter and (self.web_site or not is_web_or_ftp(self.location)):
            raise ValueError("filter is for a catalogue's API, not for files or a web site")
        return self

    @property
    def has_credentials(self) -> bool:
        in_location = is_web_or_ftp(self.location) and ("@" in self.location.split("/")[2] or has_secret(self.location))
        return in_location or self.has_account

    @property
    def has_badges(self) -> bool:
        return not self.has_credentials if self.badges is None else self.badges
