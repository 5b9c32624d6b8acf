import pytest

from linkhealth.errors import UsageError
from linkhealth.settings import Settings, load_settings

FILE = """
[crawl]
timeout = 7
[[sources]]
name = "rivers"
location = "https://catalogue.example/"
token = "${LINKHEALTH_TOKEN}"
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(**variables):
        for name, text in variables.items():
            monkeypatch.setenv(f"LINKHEALTH_{name}", text)
        (tmp_path / "linkhealth.toml").write_text(FILE)
        return load_settings(tmp_path / "linkhealth.toml")

    return load


def test_variables_are_laid_over_the_file(load):
    settings = load(CRAWL__HOST_DELAY="2.5", OWN_HOSTS="['a.example']", SOURCES__0__EXCLUDE='["*.tmp"]')
    assert (settings.crawl.host_delay, settings.crawl.timeout, settings.own_hosts) == (2.5, 7, ("a.example",))
    assert (settings.sources[0].name, settings.sources[0].exclude) == ("rivers", ("*.tmp",))


def test_variables_of_kubernetes_and_of_credentials_are_not_settings(load):
    plain = load()
    assert plain == load(
        SERVICE_HOST="10.0.0.1",
        SERVICE_PORT_HTTP="80",
        PORT="tcp://10.0.0.1:80",
        SERVER_PORT="tcp://10.0.0.1:80",
        PORT_80_TCP_ADDR="10.0.0.1",
        TOKEN="named in the file",
        CKAN_TOKEN="named in another file",
        VERSION="3",
    )


@pytest.mark.parametrize("token", ["[abc", '["a"]', "{}", "null", "123"])
def test_a_secret_stays_text_whatever_it_looks_like(load, token):
    settings = load(SERVER__TOKEN=token, SOURCES__0__TOKEN=token)
    assert settings.server.token.get_secret_value() == settings.sources[0].token.get_secret_value() == token


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("TIMEZOME", "UTC", "LINKHEALTH_TIMEZOME names no setting. Did you mean timezone?"),
        ("CRAWL__HOST_DELAI", "1", "LINKHEALTH_CRAWL__HOST_DELAI names no setting. Did you mean host_delay?"),
        ("CRAWL_HOST_DELAY", "1", "LINKHEALTH_CRAWL_HOST_DELAY names no setting. Did you mean host_delay?"),
        ("CRAWLS__TIMEOUT", "1", "LINKHEALTH_CRAWLS__TIMEOUT names no setting. Did you mean crawl?"),
        ("PORT", "8080", "LINKHEALTH_SERVER__PORT"),
        ("OWN_HOSTS", "[a", "LINKHEALTH_OWN_HOSTS names no setting, or holds a list that is not valid TOML"),
        ("SOURCES__4__TOKEN", "a", "LINKHEALTH_SOURCES__4__TOKEN names no setting"),
        ("TIMEZONE__NAME", "a", "timezone"),
        ("SOURCES__0__CUSTODIAN", "a@b, c@d", "should be one mail address"),
    ],
)
def test_a_wrong_variable_is_explained(load, name, text, message):
    with pytest.raises(UsageError) as error:
        load(**{name: text})
    assert message in str(error.value)


def test_settings_that_are_built_in_code_ignore_the_environment(monkeypatch):
    monkeypatch.setenv("LINKHEALTH_TIMEZONE", "Europe/Paris")
    assert Settings().timezone == Settings.model_validate({}).timezone == "UTC"
