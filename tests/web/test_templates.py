"""Rules that every template keeps."""

import re
from importlib.resources import files
from pathlib import Path

import pytest

TEMPLATES = Path(str(files("linkhealth.web"))) / "templates"
_ATTRIBUTE = r"""(?<!, )\b(?:href|src|action|formaction)=["']"""
BARE = re.compile(rf"{_ATTRIBUTE}(?:/|\{{\{{ *(?:[\"']/|path *\}}|request\.url\.path))")
PREFIXED_TWICE = re.compile(r"(?:button\(|step\([^,()]*, *|back=)local_url\(")


@pytest.mark.parametrize("name", sorted(str(path.relative_to(TEMPLATES)) for path in TEMPLATES.rglob("*.html")))
def test_every_url_of_ours_gets_the_path_of_public_url_once(name):
    lines = (TEMPLATES / name).read_text("utf-8").splitlines()
    assert [line for line in lines if BARE.search(line) or PREFIXED_TWICE.search(line)] == []
