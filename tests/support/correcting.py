"""Puts changes on the change list, and reads it."""

import json

from sqlalchemy import select

from linkhealth.domain.actions import ActionKind
from linkhealth.domain.changes import ChangeState, EditResult
from linkhealth.services import actions, queries
from linkhealth.services.apply.edits import correct
from linkhealth.store.decisions import action_links
from linkhealth.store.links import has_url
from linkhealth.store.schema import IS_CURRENT, links
from linkhealth.store.writes import record_writes


def keep(portal, files, **source):
    """Ingest a folder of these files, as a source that may be written to."""
    folder = portal.folder / "records"
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    portal.configure(sources=[{"name": "files", "location": "records", "write": True, **source}])
    portal.run("ingest")
    return folder


def package(key, *urls):
    return json.dumps({"id": key, "resources": [{"id": f"{key}-{n}", "url": url} for n, url in enumerate(urls)]})


def undo(portal, *steps, day=0):
    with portal.context(day) as context:
        for step in steps:
            actions.undo(context, step, "a curator")


def decide(portal, url, kind, **details):
    """One decision for all the links with this URL."""
    with portal.context() as context:
        with context.database.read() as connection:
            ids = connection.scalars(select(links.c.id).where(has_url(url), IS_CURRENT)).all()
        return actions.take(context, actions.NewAction(kind=ActionKind(kind), links=ids, **details), "a curator")


def relocate(portal, moves):
    for old, new in moves.items():
        decide(portal, old, "relocate", new_url=new)


def accept(portal, url, new_layer):
    """A decision for another layer, which on the desk only a repair can give."""
    this = action_links.c.action_id == decide(portal, url, "relocate", new_url=url + "/other").id
    with portal.database() as database, database.write() as connection:
        connection.execute(action_links.update().where(this).values(new_url=url, new_layer=new_layer))


def change_list(portal):
    with portal.context() as context:
        return [change for chunk in queries.all_pending_changes(context) for change in chunk]


def crashed_apply(portal):
    """A run that has written its changes, and stored no result."""
    chosen = [change for change in change_list(portal) if change.is_to_write]
    with portal.context() as context:
        with context.database.write() as connection:
            begun = {(each.action_id, each.link_id, each.is_undo): EditResult(ChangeState.PENDING) for each in chosen}
            record_writes(connection, begun, "a curator", context.clock())
        list(correct(context, context.settings.sources[0], chosen))
