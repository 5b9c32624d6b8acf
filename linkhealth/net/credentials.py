"""The rule for where credentials may be sent."""

from linkhealth.net.url import ParsedUrl


def may_send_credentials(home: ParsedUrl, url: ParsedUrl) -> bool:
    """Credentials for `home` go only to its origin, or to the same host's upgrade from http to https."""
    is_upgrade = (home.scheme_port, url.scheme_port) == ("http:80", "https:443") and url.hostname == home.hostname
    return is_upgrade or url.origin == home.origin
