"""Log lines for people and for programs. Neither kind holds a secret."""

import json
import logging
import os
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from linkhealth.domain.masking import mask
from linkhealth.domain.verdicts import Exchange
from linkhealth.errors import UsageError


class _Masking(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return mask(super().format(record))


def log_to_stderr() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Masking("%(levelname)s %(name)s: %(message)s"))
    logging.getLogger("linkhealth").handlers = [handler]


class RequestLog:
    """One line of JSON for each request, with which an operator can prove the pace. Processes may share the file."""

    def __init__(self, path: Path, run_id: int) -> None:
        try:
            self._file = open(path, "ab", buffering=0, opener=partial(os.open, mode=0o600))  # noqa: SIM115
        except OSError as error:
            raise UsageError(f"request_log, {path}, cannot be written: {error.strerror}.") from None
        self._run_id = run_id

    def add(self, host: str, exchange: Exchange) -> None:
        started = datetime.now(UTC) - timedelta(seconds=exchange.seconds)
        line = {
            "started_at": started.isoformat(timespec="milliseconds"),
            "run": self._run_id,
            "host": host,
            "method": exchange.method,
            "url": mask(exchange.url),
            "status": exchange.status,
            "seconds": round(exchange.seconds, 3),
            "error": exchange.error or None,
        }
        self._file.write(json.dumps(line).encode() + b"\n")

    def close(self) -> None:
        self._file.close()
