"""Creates, finds and revokes the named tokens of programs."""

import secrets
from hashlib import sha256

from pydantic import BaseModel, Field

from linkhealth.domain.text import printable
from linkhealth.errors import NotFoundError, UsageError
from linkhealth.locale import gettext
from linkhealth.services.context import Context
from linkhealth.store import api_tokens
from linkhealth.store.api_tokens import ApiToken

_PREFIX = "lh_"  # lets secret scanners find a token, and spares other Bearer tokens the look-up


class NewToken(BaseModel):
    name: str = Field(max_length=100, pattern=r"\S", description="It is kept with what the token does.")
    read_only: bool = False


def create(context: Context, wanted: NewToken, who: str) -> str:
    """Returns the token, which cannot be read again."""
    token, name = _PREFIX + secrets.token_urlsafe(32), printable(wanted.name).strip()
    with context.database.write() as connection:
        if not api_tokens.add_token(connection, _digest(token), name, wanted.read_only, who, context.clock()):
            raise UsageError(
                gettext("There is a token named %(name)s already. Revoke it, or choose another name.", name=name)
            )
    return token


def find(context: Context, token: str) -> ApiToken | None:
    if not token.startswith(_PREFIX):
        return None
    with context.database.read() as connection:
        return api_tokens.find_token(connection, _digest(token))


def valid(context: Context) -> list[ApiToken]:
    with context.database.read() as connection:
        return api_tokens.valid_tokens(connection)


def revoke(context: Context, token_id: int) -> None:
    with context.database.write() as connection:
        if not api_tokens.revoke_token(connection, token_id, context.clock()):
            raise NotFoundError(gettext("There is no such token."))


def _digest(token: str) -> str:
    return sha256(token.encode()).hexdigest()
