"""A polite link-health monitor for data catalogues."""

__version__ = "0.2.0"
