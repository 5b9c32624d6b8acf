"""The settings of a source that bear on how its records are read.

They are held in a context variable for the length of a harvest, so that no format or kind of catalogue passes them on.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from linkhealth.domain.enums import Role

if TYPE_CHECKING:  # the process that only reads documents need not import pydantic
    from linkhealth.settings import Settings
    from linkhealth.settings.sources import Source

_ABSTRACTS = ("abstract", "description", "notes", "idabs", "dct_description_sm", "dc_description_s")


@dataclass(frozen=True)
class ReadingOptions:
    language: str = "en"
    columns: Mapping[str, str] = field(default_factory=dict)  # a table's own name for each of our columns
    link_fields: Mapping[str, Role] = field(default_factory=dict)
    links_in_abstracts: bool = False

    @classmethod
    def of(cls, source: "Source", settings: "Settings") -> "ReadingOptions":
        columns = {str(name): own for name, own in source.columns.items()}
        return cls(source.language or settings.language, columns, source.link_fields, source.links_in_abstracts)

    @cached_property
    def extra_fields(self) -> dict[str, Role]:
        """The role of the links in each further field, by the field's name in lower case and without a prefix."""
        named = {name.strip().lower().rpartition(":")[2]: role for name, role in self.link_fields.items()}
        return dict.fromkeys(_ABSTRACTS if self.links_in_abstracts else (), Role.DOCUMENTATION) | named


_DEFAULTS = ReadingOptions()
_CURRENT = ContextVar("reading_options", default=_DEFAULTS)
reading_options = _CURRENT.get


@contextmanager
def reading_with(options: ReadingOptions) -> Iterator[None]:
    token = _CURRENT.set(options)
    try:
        yield
    finally:
        _CURRENT.reset(token)
