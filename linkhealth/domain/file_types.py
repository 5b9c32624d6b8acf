"""What a file's extension says about it. Extensions are in lower case, with no dot."""


def _extensions(words: str) -> frozenset[str]:
    return frozenset(words.split())


def extension_of(path: str) -> str:
    """The extension of a path's last segment, or "" if it has none."""
    _, dot, extension = path.rpartition(".")
    return extension.lower() if dot and "/" not in extension else ""


# What the file is.
ARCHIVES = _extensions("zip 7z rar tar gz tgz bz2")
WEB_PAGES = _extensions("html htm shtml shtm")
DOCUMENTS = _extensions("pdf doc docx odt rtf ppt pptx")
PICTURES = _extensions("png jpg jpeg gif webp bmp tif tiff jp2 avif ico")
_TABLES = _extensions("csv xls xlsx ods")
_GEODATA = _extensions("gpkg shp gml geojson kmz parquet las laz tif tiff jp2")
_MORE_DATA = _extensions("tsv json kml gpx dxf dwg nc hdf hdf5 h5 sqlite")
DATA = ARCHIVES | _TABLES | _GEODATA | _MORE_DATA | _extensions("gdb mdb e00 ecw sid asc nc4 grib grib2 fgb dat")

# What its bytes must be like.
BINARY = (ARCHIVES | PICTURES).union(
    """xz zst z pdf docx xlsx pptx odt ods odp epub kmz gpkg shp shx dbf mdb accdb sqlite mbtiles pmtiles fgb pbf
    parquet geoparquet nc nc4 cdf hdf hdf5 h5 he5 grib grib2 grb grb2 laz ecw sid dwg dgn lpk lpkx mpk mpkx slpk tpk
    vtpk qgz sav sas7bdat mp3 mp4 wav avi mov exe""".split()
)
TEXT_OR_BINARY = _extensions(
    """csv tsv txt dat asc xyz json geojson topojson jsonl ndjson jsonld xml gml kml gpx osm rdf ttl n3 nt xsd sld
    svg dxf e00 mif tab prj wkt ics sql yaml yml rtf doc xls ppt las img mat fits dta rds rdata"""
)
# Those whose tiles and editions may have one size, and several kilobytes of header or of "no data" in common.
GRIDS = _extensions(
    "tif tiff bmp img bil bip bsq flt raw bin dat asc xyz dem hgt nc nc4 hdf h5 grib grib2 grb grb2 dbf"
)

# What it cannot be.
NEVER_A_SERVICE = ARCHIVES | WEB_PAGES | _TABLES | _GEODATA | _extensions("pdf doc docx png jpg jpeg ecw")
NEVER_A_PAGE = (ARCHIVES | DOCUMENTS | PICTURES | _TABLES | _GEODATA | _MORE_DATA).union(
    "xz txt odp epub xml rdf ttl rss atom ics jsonld svg mp3 mp4 mov avi webm wav css js exe msi dmg iso".split()
)

# Whether it holds catalogue records.
RECORDS = _extensions("xml json geojson jsonld jsonl ndjson rdf ttl nt csv tsv zip gz tgz tar")
NEVER_RECORDS = DOCUMENTS.union(
    """md rst adoc html htm css js xls xlsx ods png jpg jpeg gif bmp svg webp ico tif tiff shp shx dbf prj cpg gpkg kmz
    xsd xsl xslt dtd sch py pyc sh bat r rb sql ipynb toml yml yaml ini cfg lock log db db-wal db-shm db-journal sqlite
    md5 sha256 bak orig swp""".split()
)
