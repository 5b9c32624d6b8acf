"""Files of which an index gives only a rounded size."""

from linkhealth.domain import look_alikes
from linkhealth.domain.fingerprints import Fingerprint
from linkhealth.domain.look_alikes import with_look_alikes

M = 1 << 20


def read(size):
    return Fingerprint(digest=str(size), size=size)


def test_a_rounded_size_counts_with_the_name_and_within_its_margin():
    files = {
        "listed/roads.zip": Fingerprint(rounded_size=12 * M),
        "below/roads.zip": read(12 * M - M // 2),
        "above/roads.zip": read(12 * M + M // 2),
        "copy/streets.zip": read(12 * M + M // 2),
        "far/roads.zip": read(13 * M),
        "other/rivers.zip": read(12 * M),
        "listed/lakes.zip": Fingerprint(rounded_size=12 * M),
    }
    marked = with_look_alikes({f"https://files.example/{path}": one for path, one in files.items()})
    assert {url.split("/", 3)[3]: one.telling_steps for url, one in marked.items()} == {
        "listed/roads.zip": 2,
        "below/roads.zip": 2,
        "above/roads.zip": 2,
        "copy/streets.zip": 1,
    }


def test_namesakes_are_not_compared_in_pairs(monkeypatch):
    urls, path_of = [], look_alikes.path_of
    monkeypatch.setattr(look_alikes, "path_of", lambda url: urls.append(url) or path_of(url))
    files = [read(12 * M + n) if n % 2 else Fingerprint(rounded_size=12 * M, modified=n) for n in range(400)]
    assert len(with_look_alikes({f"https://files.example/{n}/data.zip": one for n, one in enumerate(files)})) == 400
    assert len(urls) < 10 * 400
