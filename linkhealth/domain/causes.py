"""The cause that many failures share. Links in trouble with the same cause make one incident."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from os.path import commonprefix

from linkhealth.domain.enums import Protocol
from linkhealth.domain.masking import mask
from linkhealth.domain.reasons import WITHOUT_ANSWER, Reason
from linkhealth.domain.targets import Target

_LONGEST_SUBJECT = 300


class CauseKind(StrEnum):
    HOST = "host"
    SERVER = "server"
    CERTIFICATE = "certificate"
    THROTTLING = "throttling"
    SERVICE = "service"
    LAYERS = "layers"
    FOLDER = "folder"
    ADDRESS = "address"
    SILENCE = "silence"
    EMPTY = "empty"
    CONTENT = "content"


_HEADLINES = {
    CauseKind.HOST: "Host down",
    CauseKind.SERVER: "Server errors",
    CauseKind.CERTIFICATE: "Bad certificate",
    CauseKind.THROTTLING: "Host throttles us",
    CauseKind.SERVICE: "Service down",
    CauseKind.LAYERS: "Layers lost",
    CauseKind.FOLDER: "Moved or removed",
    CauseKind.ADDRESS: "Unusable addresses",
    CauseKind.SILENCE: "No answer",
    CauseKind.EMPTY: "Empty files",
    CauseKind.CONTENT: "Something else in place of the file",
}
_BY_FOLDER = (CauseKind.FOLDER, CauseKind.EMPTY, CauseKind.CONTENT)
_FILE_FAULTS = {Reason.EMPTY: CauseKind.EMPTY, Reason.WRONG_CONTENT: CauseKind.CONTENT}


@dataclass(frozen=True, slots=True)
class Cause:
    kind: CauseKind
    subject: str  # a host, an endpoint or a folder; never holds a secret

    @classmethod
    def parse(cls, stored: str) -> "Cause":
        kind, _, subject = stored.partition(" ")
        return cls(CauseKind(kind), subject)

    @property
    def headline(self) -> str:
        return _HEADLINES[self.kind]

    def where(self, urls: Sequence[str]) -> str:
        """The subject, narrowed to the one file, or to the deepest folder, that has these targets' URLs."""
        if self.kind not in _BY_FOLDER or not urls:
            return self.subject
        narrowed = mask(urls[0] if len(set(urls)) == 1 else shared_folder(urls))[:_LONGEST_SUBJECT]
        return narrowed if narrowed.startswith(self.subject) else self.subject

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"


def cause_of(target: Target, reason: Reason) -> Cause:
    if reason in (Reason.MALFORMED_URL, Reason.PRIVATE_ADDRESS):
        kind, subject = CauseKind.ADDRESS, target.host or "malformed"
    elif reason is Reason.TLS:
        kind, subject = CauseKind.CERTIFICATE, target.host
    elif reason is Reason.THROTTLED:
        kind, subject = CauseKind.THROTTLING, target.host
    elif reason in (Reason.DNS, Reason.REFUSED):  # only these show that nothing else can be reached there either
        kind, subject = CauseKind.HOST, target.host
    elif reason in WITHOUT_ANSWER:
        kind, subject = CauseKind.SILENCE, target.host
    elif reason in (Reason.SERVER_ERROR, Reason.UNAVAILABLE):
        kind, subject = CauseKind.SERVER, target.host
    elif reason in (Reason.LAYER_MISSING, Reason.LAYER_ERROR):
        kind, subject = CauseKind.LAYERS, target.url
    elif target.protocol not in (Protocol.HTTP, Protocol.FTP):
        kind, subject = CauseKind.SERVICE, target.url
    else:
        kind, subject = _FILE_FAULTS.get(reason, CauseKind.FOLDER), _top_folder(target.url)
    return Cause(kind, mask(subject)[:_LONGEST_SUBJECT])


def shared_folder(urls: Sequence[str]) -> str:
    """The deepest that holds them all."""
    shared = commonprefix(urls).partition("?")[0]  # noqa: RUF071 (cut to a folder below)
    return shared[: shared.rfind("/") + 1]


def _top_folder(url: str) -> str:
    """Deeper folders often name one dataset each, which would scatter one move over many incidents."""
    parts = url.partition("?")[0].split("/")
    return "/".join(parts[: 4 if len(parts) > 4 else 3]) + "/"
