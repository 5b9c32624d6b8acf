"""A real pycsw on 127.0.0.1, and ISO records to fill it with."""

import configparser
import os
import subprocess
from contextlib import contextmanager
from xml.sax.saxutils import escape

from tests.support.programs import PROJECT, free_port, need, running

_HOME = PROJECT / ".tools" / "pycsw"
# pycsw's own server listens on every interface.
_LOAD_AND_SERVE = """
import os, sys
from wsgiref.simple_server import make_server
import pycsw
from pycsw.core import admin, config
from pycsw.wsgi import application
database, records, port = sys.argv[1:]
admin.setup_db(database, "records", os.path.dirname(pycsw.__file__))
admin.load_records(config.StaticContext(), database, "records", records)
make_server("127.0.0.1", int(port), application).serve_forever()
"""


@contextmanager
def pycsw(folder, records, page_size=10, transactions=False):
    """Serve these XML documents, with its files in `folder`. Gives the address of its CSW."""
    need("pycsw-admin.py", "run .ci/run", [_HOME / "bin"])
    port, database = free_port(), f"sqlite:///{folder / 'pycsw.db'}"
    url = f"http://127.0.0.1:{port}/csw"
    (folder / "records").mkdir(parents=True)
    for number, record in enumerate(records):
        (folder / "records" / f"{number:05}.xml").write_text(record, "utf-8")
    settings = configparser.ConfigParser()
    settings["server"] = {
        "home": str(folder),
        "url": url,
        "mimetype": "application/xml; charset=UTF-8",
        "encoding": "UTF-8",
        "language": "en-US",
        "maxrecords": str(page_size),
        "profiles": "apiso",
    }
    settings["manager"] = {"transactions": str(transactions).lower(), "allowed_ips": "127.0.0.1"}
    settings["metadata:main"] = {"identification_title": "Test catalogue", "identification_keywords": "test"}
    settings["metadata:inspire"] = {"enabled": "false"}
    settings["repository"] = {"database": database, "table": "records"}
    with (folder / "pycsw.cfg").open("w", encoding="utf-8") as out:
        settings.write(out)
    command = [_HOME / "bin" / "python", "-I", "-c", _LOAD_AND_SERVE, database, folder / "records", port]
    environment = {**os.environ, "PYCSW_CONFIG": str(folder / "pycsw.cfg")}
    with (
        (folder / "pycsw.log").open("w") as log,
        running(command, port, env=environment, stdout=log, stderr=subprocess.STDOUT),
    ):
        yield url


def iso_record(key, title="", links=(), kind="dataset"):
    """A link is a URL, or a URL with its protocol and name."""
    resources = "".join(_resource(link) if isinstance(link, str) else _resource(*link) for link in links)
    return f"""<gmd:MD_Metadata xmlns:gmd="http://www.isotc211.org/2005/gmd" xmlns:gco="http://www.isotc211.org/2005/gco">
  {_text("fileIdentifier", key)}
  <gmd:hierarchyLevel><gmd:MD_ScopeCode codeList="#MD_ScopeCode" codeListValue="{kind}"/></gmd:hierarchyLevel>
  <gmd:dateStamp><gco:Date>2024-05-01</gco:Date></gmd:dateStamp>
  <gmd:identificationInfo><gmd:MD_DataIdentification>
    <gmd:citation><gmd:CI_Citation>{_text("title", title or key)}</gmd:CI_Citation></gmd:citation>
    {_text("abstract", "For a test.")}
  </gmd:MD_DataIdentification></gmd:identificationInfo>
  <gmd:distributionInfo><gmd:MD_Distribution><gmd:transferOptions><gmd:MD_DigitalTransferOptions>
    {resources}
  </gmd:MD_DigitalTransferOptions></gmd:transferOptions></gmd:MD_Distribution></gmd:distributionInfo>
</gmd:MD_Metadata>"""


def _resource(url, protocol="WWW:DOWNLOAD-1.0-http--download", name=""):
    parts = f"<gmd:linkage><gmd:URL>{escape(url)}</gmd:URL></gmd:linkage>"
    parts += _text("protocol", protocol) + _text("name", name)
    return f"<gmd:onLine><gmd:CI_OnlineResource>{parts}</gmd:CI_OnlineResource></gmd:onLine>"


def _text(tag, text):
    return f"<gmd:{tag}><gco:CharacterString>{escape(text)}</gco:CharacterString></gmd:{tag}>" if text else ""
