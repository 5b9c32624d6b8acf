import pytest

from linkhealth.domain.masking import mask, mask_echoes
from linkhealth.domain.repairs import redirect_repair

RANDOM = "9f86d081884c7d65"
UUID = "3f2b8c1e-7a4d-4e9b-b6f0-5c1d2e8a9f47"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("http://bob@agency.example:{}@a.example/x", "Hunter2"),
        ("ftp://bob@agency.example:{}@a.example:21/x", "Hun@ter:2"),
        ("http://bob:{}@a.example/x", "long" * 500),
        *(
            ("https://bob:{}@a.example/", secret)
            for secret in ("12#x", "12?x", "#x", "/x", "123456/x", "12/x", "1/2/x")
        ),
        ("ftp://bob:{}@192.0.2.1/a.zip", "2024/Q1"),
        ("http://a.example/x?user=bob&pw={}&b=2", "Hunter2"),
        ("http://a.example/x?api%5Fkey={}", "Hunter2"),
        ("http://a.example/x?__token__={}", f"exp=1799000000~acl=/*~hmac={RANDOM}"),
        ("http://a.example/x?hdnts={}&b=2", f"exp=1799000000~hmac={RANDOM}"),
        ("http://a.example/x?hdnea={}", f"st=1~hmac={RANDOM}"),
        ("http://a.example/x?any=exp=1799000000~hmac={}", RANDOM),
        ("http://a.example/go?to=https%3A%2F%2Fbob%3A{}%40b.example%2Fa%40b", "Hunter2"),
        ("/links?q=http%3A%2F%2Fa.example%2Fgo%3Fto%3D%252Fx%253Ftoken%253D{}", "Hunter2"),
        ("http://a.example/x?code={}&b=2", "Zm9vYmFyU0VDUkVU=="),
        ("http://a.example/go?to=%2Fx%3Faccess_code%3D{}%26b%3D2", RANDOM),
    ],
    ids=lambda text: text[:50],
)
def test_the_secret_alone_is_masked(template, secret):
    assert mask(template.format(secret)) == template.format("***")


@pytest.mark.parametrize(
    "url",
    [
        "http://bob@a.example:8080/by/@office",
        "http://a.example:8080/people/bob@agency.example",
        "http://localhost:8080/people/bob@agency.example",
        "http://tiles:8080/3/1/2@2x.png",
        "http://maps:8080/by/@office",
        "http://ckan:5000/api/3/action/package_search?q=bob@agency.example",
        "http://a.example:8080?to=bob@agency.example",
        "http://a.example:8080#/map/@52,4",
        "http://a.example/x?code=FR",
        f"http://a.example/x?orgKey=rivers&dataset_key={UUID}&sortKey=title",
        "http://a.example/x?code=urn:ogc:def:crs:EPSG::4326",
        "http://a.example/x?code=nama_10_gdp_2020_quarterly",
        f"http://a.example/x?id={UUID}",
    ],
)
def test_ordinary_values_are_not_masked(url):
    assert mask(url) == url


@pytest.mark.parametrize("piece", ["a@", "a:", "://a:1/", "1", "?code=", "~", "%3A%2F%2Fa%3A%40"])
def test_long_text_does_not_stall_masking(piece):
    """In quadratic time, this would take many minutes."""
    text = f"@ http://{piece * 300_000}"
    assert mask(f"{text} http://bob:Hunter2@a.example/").endswith(" http://bob:***@a.example/")


@pytest.mark.parametrize(
    ("old", "new", "gains"),
    [
        ("/a.zip", f"/a.zip?t={RANDOM}", True),
        ("/a.zip", f"/a.zip?{RANDOM}", True),
        ("/a.zip", f"/a.zip?t={UUID}", True),
        ("/a.zip", "/a.zip?e=1799000000", True),
        ("/a.zip", f"/cdn/{RANDOM}/a.zip", True),
        (f"/get?id={RANDOM}", f"/files/{RANDOM}", False),
        ("/rivers", f"/dataset/{UUID}", False),
        ("/a.zip", "/open-data/land_use_2020_v1_0_final.zip?code=FR&year=2020", False),
    ],
)
def test_a_redirect_that_gains_a_token_is_told_from_one_that_keeps_an_identifier(old, new, gains):
    assert (redirect_repair(f"http://a.example{old}", f"https://b.example{new}") is None) is gains


@pytest.mark.parametrize(
    "template",
    [
        *(f"https://a.example/?{name}={{}}&f=json" for name in ("passcode", "passPhrase", "psw", "PIN", "user_pwd")),
        *(f"https://a.example/?{name}={{}}" for name in ("token[]", "token%5B%5D", "key[0]", "user[password]")),
        '{{"error": "denied", "api_key": "{}", "status": 403}}',
        '{{"args":{{"token":["{}"]}}}}',
        r'{{"body": "{{\"key\": \"{}\"}}"}}',
        "{{&quot;password&quot;:&quot;{}&quot;}}",
        "{{'secret': '{}'}}",
        '{{"pin": {}}}',
        '{{"accessToken": "{}',
        r"https:\/\/bob:{}@a.example\/",
        r"https://a.example/?f=json\u0026token={}",
    ],
)
def test_secrets_are_masked_under_rarer_names_and_in_json(template):
    assert mask(template.format("493817")) == template.format("***")


@pytest.mark.parametrize("text", ["https://a.example/?spin=1&mapping=2&layers[]=3", '{"keywords": "a", "token": null}'])
def test_names_that_only_resemble_a_secrets_are_left(text):
    assert mask(text) == text


def test_a_urls_secrets_are_masked_where_an_answer_repeats_them():
    url = "https://bob:hunter2@a.example/?layer=rivers&key=abc%2F123&pin=4"
    answer = r"404 for rivers: key abc/123 (abc\/123) or password hunter2 is invalid"
    assert mask_echoes(answer, url) == "404 for rivers: key *** (***) or password *** is invalid"
