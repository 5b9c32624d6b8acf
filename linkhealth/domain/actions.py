"""What a curator can do about a link."""

from enum import StrEnum

from linkhealth.domain.masking import MASK
from linkhealth.domain.urls import host_of, is_web_or_ftp
from linkhealth.errors import UsageError
from linkhealth.locale import gettext

LONGEST_URL = 8000
LONGEST_NOTE = 2000


class ActionKind(StrEnum):
    SNOOZE = "snooze"
    HAND_CHECK = "hand_check"
    DISMISS = "dismiss"  # a `changed` notice
    REPAIR = "repair"
    RELOCATE = "relocate"
    REMOVE = "remove"
    RETIRE = "retire"

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = {
    ActionKind.SNOOZE: "Snoozed",
    ActionKind.HAND_CHECK: "Checked by hand",
    ActionKind.DISMISS: "Notice dismissed",
    ActionKind.REPAIR: "Repair accepted",
    ActionKind.RELOCATE: "New location",
    ActionKind.REMOVE: "Remove the distribution",
    ActionKind.RETIRE: "Retire the record",
}
# These ask the catalogue to change a link. The others concern a target, and so every link that shares it.
DECISIONS_ON_ONE_LINK = (ActionKind.REPAIR, ActionKind.RELOCATE, ActionKind.REMOVE)
DECISIONS = (*DECISIONS_ON_ONE_LINK, ActionKind.RETIRE)


def validate_url(text: str) -> str:
    """A new address, as someone typed or pasted it."""
    url = text.strip()
    if len(url) > LONGEST_URL:
        raise UsageError(gettext("The address is longer than %(limit)s characters.", limit=LONGEST_URL))
    if not is_web_or_ftp(url) or not host_of(url) or not url.isprintable():
        raise UsageError(gettext("Give one whole address, starting with https://, http:// or ftp://."))
    if MASK in url:  # it was copied from a page or from mail, and would be shown just as the right address is
        raise UsageError(
            gettext("*** stands for a password or key that is hidden here. Put the real one in its place.")
        )
    return url


def validate_note(text: str) -> str:
    if len(text) > LONGEST_NOTE:
        raise UsageError(gettext("The note is longer than %(limit)s characters.", limit=LONGEST_NOTE))
    return text.replace("\0", "").strip()
