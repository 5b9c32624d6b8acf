"""Why a check was not ok. Each explanation and piece of advice is written here, once, for every interface."""

from enum import StrEnum
from typing import NamedTuple

from linkhealth.domain.enums import Outcome


class Reason(StrEnum):
    NOT_FOUND = "not_found"
    CLIENT_ERROR = "client_error"
    SERVER_ERROR = "server_error"
    SOFT_404 = "soft_404"
    WRONG_CONTENT = "wrong_content"
    EMPTY = "empty"
    DAMAGED = "damaged"
    WITHDRAWN_ACCESS = "withdrawn_access"
    REDIRECT_LOOP = "redirect_loop"
    DNS = "dns"
    REFUSED = "refused"
    TIMEOUT = "timeout"
    CONNECTION = "connection"
    TLS = "tls"
    MALFORMED_URL = "malformed_url"
    PRIVATE_ADDRESS = "private_address"
    SERVICE_ERROR = "service_error"
    LAYER_MISSING = "layer_missing"
    LAYER_ERROR = "layer_error"
    THROTTLED = "throttled"
    UNAVAILABLE = "unavailable"
    NEEDS_LOGIN = "needs_login"
    BLOCKED = "blocked"
    ROBOTS = "robots"
    NEEDS_BROWSER = "needs_browser"
    TLS_CHAIN = "tls_chain"
    BAD_RESPONSE = "bad_response"
    TOO_LARGE = "too_large"
    NO_SAMPLE = "no_sample"
    UNSUPPORTED_SCHEME = "unsupported_scheme"
    PLACEHOLDER = "placeholder"
    POST_ONLY = "post_only"
    LISTED_FILES_GONE = "listed_files_gone"

    @property
    def outcome(self) -> Outcome:
        """The outcome of a check with this reason. `private_address` is unverifiable if only a name led there."""
        return _MEANINGS[self].outcome

    @property
    def explanation(self) -> str:
        return _MEANINGS[self].explanation

    @property
    def advice(self) -> str:
        return _MEANINGS[self].advice


WITHOUT_ANSWER = frozenset({Reason.DNS, Reason.REFUSED, Reason.TIMEOUT, Reason.CONNECTION})


def reason_for_status(status: int) -> Reason | None:
    """What an HTTP status says by itself; None for success."""
    if 200 <= status < 300:
        return None
    return _BY_STATUS.get(status) or (Reason.CLIENT_ERROR if 400 <= status < 500 else Reason.SERVER_ERROR)


_BY_STATUS = {
    401: Reason.NEEDS_LOGIN,
    429: Reason.THROTTLED,
    **dict.fromkeys((403, 451, 999), Reason.BLOCKED),
    **dict.fromkeys((404, 410), Reason.NOT_FOUND),
    **dict.fromkeys((408, 502, 503, 504), Reason.UNAVAILABLE),
}


class _Meaning(NamedTuple):
    outcome: Outcome
    explanation: str
    advice: str


_MEANINGS = {
    Reason.NOT_FOUND: _Meaning(
        Outcome.FAILED,
        "The server says that there is nothing at this address.",
        "Restore it, or put its new address in the record.",
    ),
    Reason.CLIENT_ERROR: _Meaning(
        Outcome.FAILED,
        "The server rejects the request as wrong.",
        "Look for a mistyped address or an expired parameter.",
    ),
    Reason.SERVER_ERROR: _Meaning(
        Outcome.FAILED,
        "The server fails with an error of its own.",
        "Ask its operator to look in the server's log.",
    ),
    Reason.SOFT_404: _Meaning(
        Outcome.FAILED,
        "The server reports success, but sends its home page, a blank page or a notice that the page is gone.",
        "Find where the page has moved, and put that address in the record.",
    ),
    Reason.WRONG_CONTENT: _Meaning(
        Outcome.FAILED,
        "A web page or an error message comes in place of the file.",
        "Restore the file, or link to where it is now.",
    ),
    Reason.EMPTY: _Meaning(Outcome.FAILED, "The answer is empty.", "Publish the file again."),
    Reason.DAMAGED: _Meaning(
        Outcome.FAILED, "The file is cut short, so it cannot be opened.", "Upload the file again."
    ),
    Reason.WITHDRAWN_ACCESS: _Meaning(
        Outcome.FAILED,
        "The file was open to the public, and its store now refuses it: it was deleted, or its signature has expired.",
        "Restore the file or its public access, or put an address that does not expire in the record.",
    ),
    Reason.REDIRECT_LOOP: _Meaning(
        Outcome.FAILED,
        "The redirects go round in a circle, or never end.",
        "Correct the server's redirect rules, or link to the final address.",
    ),
    Reason.DNS: _Meaning(
        Outcome.FAILED,
        "The host's name cannot be found.",
        "Check its spelling, and whether the domain has lapsed or been renamed.",
    ),
    Reason.REFUSED: _Meaning(
        Outcome.FAILED,
        "The host refuses connections on this port.",
        "Start the server, or correct the port or scheme in the record.",
    ),
    Reason.TIMEOUT: _Meaning(
        Outcome.FAILED,
        "The server does not answer in time.",
        "Check that it is running, and that a firewall lets the public in.",
    ),
    Reason.CONNECTION: _Meaning(
        Outcome.FAILED,
        "The connection cannot be made, or breaks before the answer is complete.",
        "Check the server and any proxy or firewall in front of it.",
    ),
    Reason.TLS: _Meaning(
        Outcome.FAILED,
        "The secure connection is one that browsers reject: an expired, self-signed or misnamed certificate, or none.",
        "Install a valid certificate for this host name.",
    ),
    Reason.MALFORMED_URL: _Meaning(
        Outcome.FAILED, "The address is not a valid URL.", "Correct it in the record, or in the redirect that gives it."
    ),
    Reason.PRIVATE_ADDRESS: _Meaning(
        Outcome.FAILED,
        "The link leads to a private network address, which the public cannot reach.",
        "Publish a public address, or list the network in allow_networks if the catalogue is for internal use.",
    ),
    Reason.SERVICE_ERROR: _Meaning(
        Outcome.FAILED,
        "The address answers, but not as a working service of this type.",
        "Check that the service is switched on, and that the record gives its endpoint and type.",
    ),
    Reason.LAYER_MISSING: _Meaning(
        Outcome.FAILED,
        "The service works, but does not offer this layer.",
        "Publish the layer again, or put its new name in the record.",
    ),
    Reason.LAYER_ERROR: _Meaning(
        Outcome.FAILED,
        "The service lists this layer, but fails when asked for its data.",
        "Check the file or database table behind the layer.",
    ),
    Reason.LISTED_FILES_GONE: _Meaning(
        Outcome.FAILED,
        "The feed or index map is served, but the files that it lists are not.",
        "Restore the files, or put their new addresses in the list.",
    ),
    Reason.THROTTLED: _Meaning(
        Outcome.UNDETERMINED,
        "The server asks us to slow down.",
        "If it lasts, set a longer delay for this host, or agree a pace with its operator.",
    ),
    Reason.UNAVAILABLE: _Meaning(
        Outcome.UNDETERMINED,
        "The server says that it is unavailable for the moment.",
        "Wait a few days; if it lasts, ask its operator.",
    ),
    Reason.NEEDS_LOGIN: _Meaning(
        Outcome.UNVERIFIABLE,
        "It is behind a sign-in.",
        "If it should be open, lift the restriction; if not, say in the record how to get access.",
    ),
    Reason.BLOCKED: _Meaning(
        Outcome.UNVERIFIABLE,
        "The server forbids the request, or turns programs away.",
        "Try it in a browser, and ask its operator to let the checker in.",
    ),
    Reason.ROBOTS: _Meaning(
        Outcome.UNVERIFIABLE,
        "The host's owner asks us not to fetch it.",
        "Try it in a browser, or ask the owner to allow linkhealth in robots.txt.",
    ),
    Reason.NEEDS_BROWSER: _Meaning(
        Outcome.UNVERIFIABLE,
        "The site sends only a script that makes the page, so only a browser can tell whether the page exists.",
        "Try it in a browser.",
    ),
    Reason.TLS_CHAIN: _Meaning(
        Outcome.UNVERIFIABLE,
        "The certificate's issuer is unknown or the handshake is outdated, which some browsers forgive.",
        "Have the server send its intermediate certificates and speak TLS 1.2 or later.",
    ),
    Reason.BAD_RESPONSE: _Meaning(
        Outcome.UNVERIFIABLE,
        "The answer breaks the protocol's rules, so we cannot read it.",
        "Try it in a browser, and tell the server's operator.",
    ),
    Reason.TOO_LARGE: _Meaning(
        Outcome.UNVERIFIABLE,
        "The answer is past our limit of size, nesting or time.",
        "Link to a smaller endpoint, such as one for a single workspace.",
    ),
    Reason.NO_SAMPLE: _Meaning(
        Outcome.UNVERIFIABLE,
        "The tile that we tried does not exist, which is usual for tiles of a small area.",
        "Try it in a map viewer.",
    ),
    Reason.UNSUPPORTED_SCHEME: _Meaning(
        Outcome.UNVERIFIABLE,
        "It is not a web or FTP address, so it cannot be checked.",
        "If it should be one, give the whole address, starting with https://.",
    ),
    Reason.PLACEHOLDER: _Meaning(
        Outcome.UNVERIFIABLE,
        "The address holds a placeholder, such as YOUR_API_KEY, so it is not fetched.",
        "Give an address that works as it stands, or link to the page that explains how to get a key.",
    ),
    Reason.POST_ONLY: _Meaning(
        Outcome.UNVERIFIABLE,
        "The service is there, but takes only POST, which we do not send as it could change something.",
        "Try it with a client of that service.",
    ),
}
