"""Former names, until the harvesters use the new ones."""

from linkhealth.net.request import RequestOptions as Ask
from linkhealth.net.response import Response as Answer

__all__ = ["Answer", "Ask"]
