import json
from io import BytesIO

import pytest

from linkhealth.errors import InputError
from linkhealth.records import json_stream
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


def test_only_a_list_of_records_may_be_larger_than_what_is_held_whole(monkeypatch):
    monkeypatch.setattr(json_stream, "LARGEST_WHOLE", 100)
    file = BytesIO(b'{"rows": [%s]}' % b",".join([b'"some words"'] * 20))
    assert len(list(json_stream.outline(file, ["rows"])["rows"])) == 20
    with pytest.raises(InputError, match="not in a list of records"):
        json_stream.outline(file, ["dataset"])
