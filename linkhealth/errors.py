"""Errors that a user can act on. Their text is shown as it is, so it is one or two plain sentences."""


class LinkhealthError(Exception):
    exit_code = 2


class UsageError(LinkhealthError):
    """The command or the configuration is wrong."""


class NotFoundError(UsageError):
    """No link, record or action has this id."""


class InputError(LinkhealthError):
    """A file or a catalogue's answer cannot be read. The text gives the cause; the caller adds the name."""

    exit_code = 3


class StoreError(LinkhealthError):
    """The database cannot be reached or written."""

    exit_code = 3


class StoreUnavailable(StoreError):
    """The database is restarting, out of reach or busy, so trying again may work."""
