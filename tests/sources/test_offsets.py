from hypothesis import given
from hypothesis import strategies as st

from linkhealth.records.raw import RawRecord
from linkhealth.sources.offset_paginator import OffsetPage, OffsetPaginator, PageEntry, RefusedError
from tests.sources.simulated import keys

KINDS = ["none", "refused", "empty", "short", "holed", "shuffled", "no index", "deleted", "replaced"]
FAULTS = st.lists(st.sampled_from(KINDS), max_size=12)


@given(st.integers(1, 300), st.integers(2, 120), FAULTS, st.randoms(use_true_random=False))
def test_a_list_that_passes_for_whole_has_every_record_that_stayed(size, most, faults, chance):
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

    sweep = OffsetPaginator(fetch, size)
    came = [record.key for record in sweep.records()]
    assert len(came) == len(set(came))
    assert sweep.shortfall or set(came) >= set(listed) & set(keys(size))
