"""Times `apply` on records in files: many small ones, and a single large one.

uv run python -m tests.benchmarks.applying --changes 20000 [--postgres]
"""

import argparse
import json

from sqlalchemy import select

from linkhealth.domain.actions import ActionKind
from linkhealth.store.decisions import action_links, actions
from linkhealth.store.dialect import insert_many
from linkhealth.store.read_model import rebuild
from linkhealth.store.schema import links
from tests.benchmarks.timing import scratch_portal, timed
from tests.support.pycsw import iso_record

OLD, NEW = "http://old.invalid", "https://new.invalid/data"


def small_files(count):
    return {f"{n}.xml": iso_record(f"r{n}", links=[f"{OLD}/{n}.zip"]) for n in range(count)}


def one_file(count):
    packages = [{"id": f"r{n}", "resources": [{"id": str(n), "url": f"{OLD}/{n}.zip"}]} for n in range(count)]
    return {"all.json": json.dumps(packages, indent=1)}


def relocate_all(portal):
    with portal.context() as context, context.database.write() as connection:
        found = connection.execute(select(*links.c["id", "target_id", "url"])).all()
        step = {"kind": ActionKind.RELOCATE, "subject": OLD, "link_count": len(found), "note": ""}
        added = actions.insert().values(**step, taken_by="a curator", taken_at=context.clock())
        action_id = connection.scalar(added.returning(actions.c.id))
        rows = [
            {"action_id": action_id, "link_id": link_id, "target_id": target_id, "new_url": url.replace(OLD, NEW)}
            for link_id, target_id, url in found
        ]
        insert_many(connection, action_links, rows)
        rebuild(connection)


def main(count, on_postgres):
    for layout in (small_files, one_file):
        with scratch_portal(on_postgres) as portal:
            files = layout(count)
            (folder := portal.folder / "records").mkdir()
            for name, text in files.items():
                (folder / name).write_text(text)
            portal.configure(sources=[{"name": "files", "location": "records", "write": True}])
            portal.run("ingest")
            relocate_all(portal)
            for words in ("apply --dry-run", "apply"):
                print(
                    f"{layout.__name__:<13}{words:<17}{timed(portal.folder, 'linkhealth', *words.split())}", flush=True
                )
            assert all((folder / name).read_text() == text.replace(OLD, NEW) for name, text in files.items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=20_000)
    parser.add_argument("--postgres", action="store_true")
    given = parser.parse_args()
    main(given.changes, given.postgres)
