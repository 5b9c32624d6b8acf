import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linkhealth.domain.repairs import redirect_repair
from linkhealth.domain.rewrites import differing_prefixes, learn, prefix_rewrite
from linkhealth.domain.verification import is_other_edition

quick = settings(derandomize=True, deadline=None, max_examples=60)
names = st.from_regex(r"Q[a-z]{3,8}(_Z[a-z]{3,6})?", fullmatch=True)
urls = st.text("ab1/._-?&=%{}É ", max_size=25).map("https://a.example/".__add__)
MOVES = [
    ("http://a.example/public/{0}.zip", "https://b.example/gis/{0}.zip"),
    ("http://a.example/item/{0}/2/{0}.zip", "http://a.example/item/{0}/4/{0}.zip"),
    ("http://a.example/view/{0}.zip", "http://a.example/sets/{0}/current/{0}.zip"),
    ("http://a.example/get.php?file={0}.zip", "http://a.example/files/{0}.zip"),
    ("http://a.example/data/{0}_shp.zip", "http://a.example/shapes/{0}.zip"),
    ("http://a.example/Data/{0}.zip", "http://a.example/Data/{1}.zip"),
    ("http://a.example/node/{0}", "http://a.example/pages/{2}/"),
]


def moved(move, name):
    return tuple(form.format(name, name.lower(), name.lower().replace("_", "-")) for form in move)


@quick
@given(st.sampled_from(MOVES), st.lists(names, min_size=3, max_size=3, unique_by=str.lower))
def test_two_examples_of_a_move_predict_a_third(move, some):
    first, second, (old, new) = (moved(move, name) for name in (some[0] + "_Map", some[1] + "_Plan", some[2]))
    assert learn([first, second])[0].rewrite.apply(old) == new


@quick
@given(st.lists(st.tuples(urls, urls), max_size=4))
def test_every_pair_is_explained_and_every_rewrite_gives_its_own_examples_in_any_order(pairs):
    learnt = learn(pairs)
    assert all(rewrite.apply(old) == new for rewrite, examples in learnt for old, new in examples)
    assert {pair for _, examples in learnt for pair in examples} == {pair for pair in pairs if pair[0] != pair[1]}
    assert learnt == learn(pairs[::-1])


@quick
@given(urls, urls)
def test_the_differing_prefixes_turn_one_url_into_the_other(old, new):
    before, after = differing_prefixes(old, new)
    assert old.startswith(before) and after + old.removeprefix(before) == new


@pytest.mark.parametrize("target", ["http://a.example/search", "http://a.example/search#/item/7"])
def test_a_redirect_carries_the_links_fragment_over(target):
    repair = redirect_repair(target, "http://b.example/search")
    assert repair.url("http://a.example/search#/item/7") == "http://b.example/search#/item/7"


def test_a_prefix_ends_where_a_step_does():
    rewrite = prefix_rewrite("http://a.example/wms", "http://b.example/ows")
    assert [rewrite.apply(f"http://a.example/wms{end}") for end in ("?map=a", "2")] == [
        "http://b.example/ows?map=a",
        None,
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("/2021/a.zip", "/2024/a.zip", True),
        ("/2021/a_2021.zip", "/2024/a_2021.zip", True),
        ("/v2/a.zip", "/v3/a.zip", True),
        ("/a_20210301.zip", "/a_20210401.zip", True),
        ("/a_2021.zip", "/uploads/2026-01/a_2021.zip", False),
        ("/pub/fy22/a.zip", "/data/FY23/a.zip", True),
        ("/2022/01/a.zip", "/2022/02/a.zip", True),
        ("/a_2022q1.zip", "/a_2022q2.zip", True),
        ("/a_1.zip", "/a_01.zip", False),
        ("/fy22/a.zip", "/attic/fy22/a.zip", False),
        ("/files/4711/a.zip", "/files/5120/a.zip", False),
        (":2021/a.zip", ":2024/a.zip", False),
    ],
)
def test_editions(old, new, expected):
    assert is_other_edition("http://a.example" + old, "http://a.example" + new) is expected
