"""Record quality. It is reported apart from link rot, since it is for whoever writes the records to mend."""

from collections.abc import Iterator

from sqlalchemy import Connection

from linkhealth.domain.text import counted, printable
from linkhealth.store.stats import Quality, quality

_MOST_SOURCES = 10


def quality_lines(connection: Connection, only_source: str | None = None) -> Iterator[str]:
    """The report's section on record quality, which is empty if no record needs a correction."""
    flawed = sorted(
        filter(_flaws, quality(connection, [only_source] if only_source else None)), key=_flaws, reverse=True
    )
    if flawed:
        yield "Record quality (to mend in the catalogue)"
    for source in flawed[:_MOST_SOURCES]:
        yield f"  {printable(source.source)}: {'; '.join(_findings(source))}."
    if len(flawed) > _MOST_SOURCES:
        yield f"  and {counted(len(flawed) - _MOST_SOURCES, 'more source')}"


def _flaws(source: Quality) -> int:
    return source.without_distribution + source.untyped + source.not_urls


def _findings(source: Quality) -> Iterator[str]:
    if source.without_distribution:
        yield f"{source.without_distribution:,} of {counted(source.records, 'record')} with no download or service"
    if source.untyped:
        yield f"{source.untyped:,} of {counted(source.links, 'link')} with no declared type"
    if source.not_urls:
        yield f"{counted(source.not_urls, 'link field')} with no URL"
