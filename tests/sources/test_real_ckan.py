import pytest

from tests.support.ckan import IN_CKAN_GROUP, ckan  # noqa: F401

pytestmark = IN_CKAN_GROUP


@pytest.fixture(scope="module")
def owned(ckan):  # noqa: F811
    """An organisation's page by its id, its name, and its three datasets, of which the first is tagged."""
    name = ckan.organisation()
    resource = {"url": "https://portal.example/about", "download_url": "https://files.example/a.csv"}
    ids = [ckan.dataset(name, [resource], tags=[{"name": tag}])["id"] for tag in ("old", "new", "new")]
    return ckan.url, ckan.call("organization_show", id=name), ids


@pytest.mark.parametrize("known_by", ["name", "id"])
def test_an_organisation_is_read_from_its_page(run_harvest, owned, known_by):
    url, organisation, ids = owned
    harvested = run_harvest(f"{url}/organization/{organisation[known_by]}")
    assert harvested.whole == sorted(ids)
    assert "https://files.example/a.csv" in [link.url for link in harvested.records[0].links]


@pytest.mark.parametrize(
    "fq", ["-tags:old", "NOT tags:old", "(-tags:old)", "-tags:old -tags:odd", "-tags:old tags:new"]
)
def test_a_filter_may_only_exclude(run_harvest, owned, fq):
    url, organisation, ids = owned
    assert run_harvest(url, filter={"organization": organisation["name"], "fq": fq}).whole == sorted(ids[1:])
