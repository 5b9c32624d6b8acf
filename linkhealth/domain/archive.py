"""Links to the Internet Archive. They are only shown, and cost no request."""

from datetime import UTC, datetime

from linkhealth.domain.masking import has_secret
from linkhealth.domain.urls import is_web_or_ftp


def archive_url(url: str, last_ok_at: datetime | None) -> str | None:
    """The Wayback Machine's copy from the last good date, or else its list of copies. None for a secret URL."""
    if not is_web_or_ftp(url) or has_secret(url):
        return None
    moment = last_ok_at.astimezone(UTC).strftime("%Y%m%d%H%M%S") if last_ok_at else "*"
    return f"https://web.archive.org/web/{moment}/{url}"
