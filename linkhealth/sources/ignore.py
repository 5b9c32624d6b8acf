"""Tells the files that merely lie among records from record files that have been damaged."""

from posixpath import splitext

from linkhealth.errors import InputError
from linkhealth.records.parsing import NotRecordsError, OtherTableError

_RECORD_SUFFIXES = frozenset(
    ".xml .json .geojson .jsonld .jsonl .ndjson .rdf .ttl .nt .csv .tsv .zip .gz .tgz .tar".split()
)
_STRAY_SUFFIXES = frozenset(
    """.md .rst .adoc .html .htm .css .js .pdf .doc .docx .odt .rtf .xls .xlsx .ods .ppt .pptx
    .png .jpg .jpeg .gif .bmp .svg .webp .ico .tif .tiff .shp .shx .dbf .prj .cpg .gpkg .kmz
    .xsd .xsl .xslt .dtd .sch .py .pyc .sh .bat .r .rb .sql .ipynb .toml .yml .yaml .ini .cfg .lock .log
    .db .db-wal .db-shm .db-journal .sqlite .md5 .sha256 .bak .orig .swp""".split()
)
_STRAY_NAMES = frozenset("readme license licence copying notice changelog authors contributing robots".split())


def is_hidden(name: str) -> bool:
    """Of a file or a folder: what version control, editors and operating systems leave."""
    return name.startswith((".", "~$")) or name.endswith("~") or name in ("__MACOSX", "@eaDir", "lost+found")


def is_stray(path: str) -> bool:
    """By its name alone, so it need not be opened."""
    stem, suffix = splitext(path.rpartition("/")[2].lower())
    if any(is_hidden(part) for part in path.split("/") if part not in (".", "..")):
        return True
    return suffix in _STRAY_SUFFIXES or (stem in _STRAY_NAMES and suffix not in _RECORD_SUFFIXES)


def excuses(name: str, error: InputError) -> bool:
    """Whether a file that gave this error is something else, rather than records gone bad."""
    if isinstance(error, OtherTableError) and name.lower().endswith((".csv", ".tsv")):
        return True
    return isinstance(error, NotRecordsError) and (error.well_formed or not promises_records(name))


def promises_records(name: str) -> bool:
    return splitext(name.lower())[1] in _RECORD_SUFFIXES
