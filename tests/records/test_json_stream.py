import json

import pytest

from linkhealth.errors import InputError
from tests.records.samples import read

PADDING = " " * 5_000_000  # past this size a document is streamed
DATASETS = [
    {"identifier": f"d{n}", "title": "A\vB", "distribution": [{"downloadURL": f"http://a.example/{n}"}]}
    for n in range(1100)
]
PACKAGES = [{"id": "a", "size": 1.5, "resources": [{"url": "http://a.example/"}]}]
SHARED = {"identifier": "e", "title": "E", "distribution": [{"@id": "urn:d", "downloadURL": "http://b.example/"}]}


@pytest.mark.parametrize(
    "document",
    [
        {"dataset": DATASETS, "publisher": {"name": "Named last"}},
        {"dataset": [SHARED, *DATASETS, SHARED | {"identifier": "f", "distribution": [{"@id": "urn:d"}]}]},
        {"@graph": [SHARED], "@context": {}},
        [SHARED | {"@id": "urn:e"}],
        {"result": {"results": PACKAGES, "count": 1}},
        [PACKAGES[0] | {"size": float("nan")}],
    ],
)
def test_a_large_document_reads_like_a_small_one(document):
    text = "\ufeff" + json.dumps(document).replace("\\u000b", "\v")
    assert read(text[:-1] + PADDING + text[-1]) == read(text) != []


def test_a_large_document_that_is_cut_short_is_refused():
    with pytest.raises(InputError, match="not valid JSON"):
        read(json.dumps({"dataset": DATASETS})[:-2] + PADDING)
