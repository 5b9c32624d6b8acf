"""Writes the change list's new addresses and layers into the sources that allow it."""

from linkhealth.services.apply.run import apply, preview, write_marks
from linkhealth.services.apply.summary import ApplySummary

__all__ = ["ApplySummary", "apply", "preview", "write_marks"]
