"""The desk's CSV files."""

import html
import re

from tests.support.desk import BEARER, visiting

RELEASED_COLUMNS = {
    "/links.csv": "id,source,record,title,publisher,url,role,protocol,layer,format,host,own,health,health_since,"
    "outcome,reason,http_status,consecutive_failures,last_ok_at,last_checked_at,cause,check_requested,snoozed_until,"
    "checked_by_hand,decision,repair,repair_url,repair_layer,withdrawn_at",
    "/changes.csv": "change,source,record,title,place,url,layer,new_url,new_layer,health,note,decided_by,decided_at",
}


def test_the_columns_of_the_first_release_keep_their_places(portal):
    with visiting(portal, headers=BEARER) as site:
        for path, columns in RELEASED_COLUMNS.items():
            assert site.get(path).content.decode("utf-8-sig").startswith(columns)


def test_the_download_of_a_search_for_a_url_with_a_secret_has_the_links_of_the_page(portal):
    urls = [f"https://files.example/get?key={key}" for key in ("first-key", "second-key")]
    portal.load(urls)
    with visiting(portal, headers=BEARER) as site:
        page = site.get("/links", params={"q": urls[0]}).text
        download = html.unescape(re.search(r'href="(/links.csv[^"]*)', page)[1])
        assert "Dataset 1" not in page and "Dataset 1" not in site.get(download).text
        assert "Dataset 0" in site.get(download).text and f'name="q" value="{urls[0]}"' in page
