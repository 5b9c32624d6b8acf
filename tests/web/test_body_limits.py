"""A stranger's request is refused before its body is parsed."""

import json

from tests.support.desk import BEARER, visiting

JSON = {"Content-Type": "application/json"}


def many_values(size):
    return b'{"urls": [' + b"[]," * (size // 3) + b"[]]}"


def test_a_strangers_large_body_is_refused_with_or_without_a_stated_length(portal):
    body = many_values(2**20)
    with visiting(portal) as client:
        for path in ("/badges.json", "/sign-in", "/custodian/propose", "/custodian/check", "/unsubscribe"):
            for content in (body, iter([body])):
                form = {"Content-Type": "application/x-www-form-urlencoded"}
                answer = client.post(path, content=content, headers=form)
                assert answer.status_code == 413 and "too large" in answer.text, path
        # A parser would have answered 422 to the broken end of this body.
        assert client.post("/api/actions", content=body[:-1], headers=JSON).status_code == 401
        assert client.post("/api/actions", content=body[:-1], headers=JSON | BEARER).status_code == 422
        assert client.post("/api/actions", content=b" " * 11 * 2**20, headers=JSON | BEARER).status_code == 413


def test_badges_take_the_most_urls_of_the_greatest_length_and_no_more(portal):
    urls = [f'https://files.example/{n}?"'.ljust(8000, ",") for n in range(300)]
    with visiting(portal) as client:
        assert client.post("/badges.json", content=json.dumps({"urls": urls}, indent=4)).json() == [None] * 300
        for too_much in (urls * 2, [""] * 100_000):
            assert client.post("/badges.json", json={"urls": too_much}).status_code == 413
