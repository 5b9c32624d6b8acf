"""What the desk shows of corrections, and its way to start them."""

import logging
import threading
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from linkhealth.errors import LinkhealthError
from linkhealth.services.apply import ApplySummary, apply
from linkhealth.services.context import Context
from linkhealth.store import link_view, successors, writes
from linkhealth.store.link_view import LinkView

_SECONDS_TO_WAIT = 20

logger = logging.getLogger(__name__)


class Lineage(NamedTuple):
    before: list[LinkView]  # the links that one corrects
    after: list[LinkView]  # the link that corrects it, if any


def lineage(context: Context, link_id: int) -> Lineage:
    with context.database.read() as connection:
        before, after = successors.lineage(connection, link_id)
        ids = before, [after] if after else []
        return Lineage(*(link_view.links_by_id(connection, context.clock(), some) for some in ids))


def applied_by_action(context: Context, action_ids: Collection[int]) -> dict[int, list[writes.Applied]]:
    with context.database.read() as connection:
        return writes.applied_by_action(connection, action_ids)


def start_applying(
    context: Context, who: str, sources: list[str], decided_until: datetime | None = None
) -> ApplySummary | None:
    """Returns None if the run takes longer than a request may. It then goes on, and the change list shows how far."""
    outcome: Future[ApplySummary] = Future()

    def work() -> None:
        try:
            outcome.set_result(apply(context, who, sources, decided_until=decided_until))
        except Exception as error:
            logger.error("Changes were not applied: %s", error, exc_info=not isinstance(error, LinkhealthError))
            outcome.set_exception(error)

    threading.Thread(target=work, name="apply", daemon=True).start()  # it is safe to stop at any point
    with suppress(TimeoutError):
        return outcome.result(_SECONDS_TO_WAIT)
    return None
