"""The desk's CSV files."""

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
