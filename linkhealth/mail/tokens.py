"""The signed links in a custodian's mail."""

from datetime import datetime
from hashlib import sha256

from itsdangerous import BadData, URLSafeSerializer

PAGE_PATH = "/custodian"
UNSUBSCRIBE_PATH = "/unsubscribe"


class Tokens:
    """Signs and verifies tokens. A page token expires. An unsubscribe token reveals no links, and never expires."""

    def __init__(self, key: str) -> None:
        self._page, self._unsubscribe = (
            URLSafeSerializer(key, salt, signer_kwargs={"digest_method": sha256})
            for salt in (PAGE_PATH, UNSUBSCRIBE_PATH)
        )

    def for_page(self, address: str, expires: datetime) -> str:
        return self._page.dumps([address, int(expires.timestamp())])

    def page_owner(self, token: str, now: datetime) -> str | None:
        try:
            address, expires = self._page.loads(token)
        except BadData:
            return None
        return str(address) if now.timestamp() < expires else None

    def for_unsubscribing(self, address: str) -> str:
        return self._unsubscribe.dumps(address)

    def subscriber(self, token: str) -> str | None:
        try:
            return str(self._unsubscribe.loads(token))
        except BadData:
            return None
