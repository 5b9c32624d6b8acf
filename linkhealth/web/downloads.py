"""Lists as CSV files. The files are streamed, so a list of any length takes little memory."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from itertools import chain
from operator import attrgetter
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from linkhealth.domain.masking import mask
from linkhealth.report.export import csv_cell, csv_chunks
from linkhealth.services import queries
from linkhealth.services.context import Context
from linkhealth.services.queries import LinkQuery
from linkhealth.store.changes import CatalogueChange
from linkhealth.store.link_view import LinkView
from linkhealth.web.auth import CurrentCurator
from linkhealth.web.dependencies import ContextDep

router = APIRouter(default_response_class=StreamingResponse)


@router.get("/links.csv")
def links(context: ContextDep, query: Annotated[LinkQuery, Query()]) -> StreamingResponse:
    """All the links that match, whatever `after` and `limit` say."""
    return _csv("links.csv", _columns(LinkView), queries.all_links(context, query), context, masked=True)


@router.get("/changes.csv")
def changes(context: ContextDep, who: CurrentCurator) -> StreamingResponse:
    """The change list. Only viewers get its URLs masked, since they are to be written into the catalogue."""
    return _csv(
        "changes.csv",
        _columns(CatalogueChange),
        queries.all_pending_changes(context),
        context,
        masked=not who.can_write,
    )


def _columns(row: type) -> list[str]:
    return [field.name for field in fields(row) if not field.name.endswith("_id")]


def _csv(
    name: str, columns: list[str], chunks: Iterable[Sequence[object]], context: Context, masked: bool
) -> StreamingResponse:
    def cell(value: object) -> object:
        if isinstance(value, datetime):  # in the portal's time zone, as on the pages
            value = value.astimezone(context.settings.calendar.zone).replace(microsecond=0)
        return csv_cell(mask(value) if masked and isinstance(value, str) else value)

    rows = map(attrgetter(*columns), chain.from_iterable(chunks))
    text = chain("\ufeff", csv_chunks(columns, rows, cell))  # without the byte order mark, Excel misreads UTF-8
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(text, media_type="text/csv", headers=headers)
