"""Keyset pagination: the next page starts after a link's sort key, and so costs no more than the first."""

import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, String, literal

from linkhealth.domain.enums import Health
from linkhealth.errors import UsageError
from linkhealth.locale import N_, gettext
from linkhealth.store.dialect import UtcDateTime

_UNUSABLE = N_("That is not a place in this list. Start again from its first page.")


class Cursor(NamedTuple):
    health: str
    order: str  # the name of a sort
    key: Sequence[Any]  # its values in that order, which end with the link's id

    def encoded(self) -> str:
        return urlsafe_b64encode(json.dumps(self, default=datetime.isoformat).encode()).decode().rstrip("=")

    @classmethod
    def decoded(cls, text: str) -> "Cursor":
        try:
            health, order, key = json.loads(urlsafe_b64decode(text + "=="))
            return cls(Health(health), order, list(key))
        except (ValueError, TypeError, RecursionError):
            raise UsageError(gettext(_UNUSABLE)) from None

    def bound(self, columns: Sequence[ColumnElement[Any]]) -> list[ColumnElement[Any]]:
        """The cursor's key, as values to compare with these columns."""
        try:
            return [_value(column, value) for column, value in zip(columns, self.key, strict=True)]
        except (ValueError, TypeError, OverflowError):
            raise UsageError(gettext(_UNUSABLE)) from None


def _value(column: ColumnElement[Any], value: Any) -> ColumnElement[Any]:
    if isinstance(column.type, UtcDateTime):
        return literal(datetime.fromisoformat(value).astimezone(UTC), UtcDateTime)
    if isinstance(column.type, String):
        if not str(value).isprintable():
            raise ValueError(value)
        return literal(str(value))
    if not 0 <= int(value) < 2**63:
        raise ValueError(value)
    return literal(int(value), BigInteger)
