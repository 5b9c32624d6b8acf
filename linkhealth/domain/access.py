"""Who may do what at the desk."""

from collections.abc import Collection, Iterable


def is_listed(entries: Iterable[str], email: str | None, groups: Collection[str]) -> bool:
    """Whether a person is among the entries: groups, email addresses, or domains as *@portal.example."""
    addresses = {email.lower(), "*@" + email.lower().rpartition("@")[2]} if email and "@" in email else set()
    return any(entry in groups or entry.lower() in addresses for entry in entries)
