"""Configuration files as people type them."""

import pytest

from linkhealth.errors import UsageError
from linkhealth.settings import load_settings
from linkhealth.settings.custodians import responsible_for

SOURCE = '[[sources]]\nname = "rivers"\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "linkhealth.toml").write_text(text, encoding="utf-8")
        return load_settings(tmp_path / "linkhealth.toml")

    return load


def test_a_blank_pattern_hides_no_link_and_spaces_round_one_do_not_count(portal):
    portal.load(["https://files.example/a.zip", "https://intranet.example/b.zip"], exclude=["", " intranet.example "])
    assert portal.column("url") == ["https://files.example/a.zip"]


def test_a_pasted_url_may_have_spaces_round_it(load):
    assert load(SOURCE + 'location = " https://data.example/csw "').sources[0].location == "https://data.example/csw"


def test_a_file_name_may_start_with_a_tilde(load, tmp_path):
    assert load(SOURCE + 'location = "~links.csv"').sources[0].location == str(tmp_path / "~links.csv")


def test_variables_may_stand_in_credentials_and_patterns(load):
    text = SOURCE + 'location = "a.csv"\nheaders = { X-Key = "${KEY}" }\nexclude = ["${BASE}"]'
    assert load(text).sources[0].exclude == ("${BASE}",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SOURCE + 'location = "https://data.example/?apikey=${KEY}"', "set LINKHEALTH_SOURCES__0__LOCATION"),
        ('[crawl]\nrequest_log = "${HOME}/requests"', "crawl.request_log cannot hold"),
        (SOURCE + 'location = "sftp://me:opensesame@data.example/"', "starts with http"),
        (SOURCE + 'password = "opensesame\\x"', "single quotes"),
        ("timezone = \u201cEurope/Paris\u201d", "left double quotation mark"),
        ('timezone =\u00a0"Europe/Paris"', "no-break space"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_shown(load, text, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        load(text)
    assert "opensesame" not in str(raised.value)


def test_a_blank_publisher_does_not_keep_a_hosts_custodian_from_matching(load):
    settings = load('[[custodians]]\npublisher = ""\nhost = "files.example"\naddress = "data@agency.example"')
    assert (
        responsible_for(settings, "rivers", publisher="Rivers", host="files.example").address == "data@agency.example"
    )
