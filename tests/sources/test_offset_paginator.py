from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkhealth.records.raw import RawRecord
from linkhealth.sources.offset_paginator import OffsetPage, OffsetPaginator, PageEntry, RefusedError
from tests.sources.simulated import keys

KINDS = ["none", "refused", "empty", "short", "holed", "shuffled", "no index", "deleted", "replaced"]
FAULTS = st.lists(st.sampled_from(KINDS), max_size=12)


def read_list(size, most, faults, chance):
    """Read a list from a server with these faults. Returns the shortfall, the keys that came and those that stayed."""
    listed = keys(size)

    def fetch(offset, count, backwards):
        fault = faults.pop() if faults else "none"
        if fault in ("deleted", "replaced") and len(listed) > 1:
            listed.remove(chance.choice(listed))
            listed.extend([f"z-{len(faults)}"] if fault == "replaced" else [])
        if fault == "refused":
            raise RefusedError("no")
        order = chance.sample(listed, len(listed)) if fault == "shuffled" else sorted(listed, reverse=backwards)
        page = order[offset : offset + min(count, most)]
        page = {"empty": [], "no index": [], "short": page[:1], "holed": page[::2]}.get(fault, page)
        return OffsetPage([PageEntry(key, [RawRecord(key)]) for key in page], 0 if fault == "no index" else len(listed))

    paginator = OffsetPaginator(fetch, size)
    came = [record.key for record in paginator.records()]
    assert len(came) == len(set(came))
    return paginator.shortfall, set(came), set(listed) & set(keys(size))


@given(st.integers(1, 300), st.integers(2, 120), FAULTS, st.randoms(use_true_random=False))
def test_a_list_that_passes_for_whole_has_every_record_that_stayed(size, most, faults, chance):
    shortfall, came, stayed = read_list(size, most, faults, chance)
    assert shortfall or came >= stayed


@pytest.mark.parametrize("fault", ["none", "refused", "empty", "short", "holed", "shuffled"])
@pytest.mark.parametrize("good_pages", [0, 1, 2])
@pytest.mark.parametrize("most", [7, 100])
def test_one_bad_page_still_gives_a_complete_list(fault, good_pages, most):
    shortfall, came, _ = read_list(250, most, [fault] + ["none"] * good_pages, Random(1))
    assert (shortfall, came) == ("", set(keys(250)))


@pytest.mark.parametrize("seed", range(10))
def test_a_record_that_a_deletion_shifts_to_a_page_already_read_still_comes(seed):
    _, came, stayed = read_list(250, 100, ["replaced", "none", "none"], Random(seed))
    assert came >= stayed


def test_a_server_that_has_lost_its_index_does_not_pass_for_empty():
    assert read_list(250, 100, ["no index"], Random(1))[0] == "only 0 of its 250 records came"


def test_a_list_that_stops_coming_is_short():
    shortfall, came, _ = read_list(250, 100, ["refused"] * 1000 + ["none"], Random(1))
    assert len(came) == 100
    assert shortfall.startswith("only 100 of its 250 records came")
