"""The FastAPI dependencies and parameter types that routes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Form, Path, Query, Request

from linkhealth.services.actions import LARGEST_ID
from linkhealth.services.background import Crawls
from linkhealth.services.context import Context


@dataclass(frozen=True)
class WebContext(Context):
    crawls: Crawls


async def _context(request: Request) -> WebContext:
    context: WebContext = request.app.state.context
    return context


ContextDep = Annotated[WebContext, Depends(_context)]
RowId = Annotated[int, Path(ge=1, le=LARGEST_ID)]
FormText = Annotated[str, Form()]
After = Annotated[int, Query(ge=0, le=2**31 - 1, description="The `next` of the page before.")]


async def _change_cursor(after: Annotated[str, Query(pattern=r"^[0-9]{1,18}-[0-9]{1,18}$")] = "0-0") -> tuple[int, int]:
    action_id, link_id = after.split("-")
    return int(action_id), int(link_id)


ChangeCursor = Annotated[tuple[int, int], Depends(_change_cursor)]
