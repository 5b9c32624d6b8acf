"""The details and notes of verdicts. Each is stored as a code with parameters, and worded only when it is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from linkhealth.domain.reasons import Reason


@dataclass(frozen=True, slots=True)
class Message:
    code: str
    params: tuple[tuple[str, "Param"], ...] = ()

    def __str__(self) -> str:
        if self.code not in TEMPLATES:  # the code may be a probe's own, and only checks load the probes
            list(import_module("linkhealth.probes.prober").PROBES)
        try:
            return TEMPLATES[self.code].format_map(dict(self.params))
        except (KeyError, ValueError):  # the probe that stored the message has been removed or changed
            return " ".join([self.code, *(f"{name}={value}" for name, value in self.params)])


Text = Message | str  # a plain string is a server's own words, or a sentence that an older release stored
Param = Text | float
Notes = tuple[Text, ...]


def message(code: str, /, **params: Param) -> Message:
    return Message(code, tuple(params.items()))


def declare_messages(**templates: str) -> None:
    """Add a probe's own codes, each with its `{named}` template. Call this at the top level of the probe's module."""
    for code, template in templates.items():
        if TEMPLATES.setdefault(code, template) != template:
            raise ValueError(f"The message code {code} is already in use.")


def map_strings(text: Text, change: Callable[[str], str]) -> Text:
    """Change a plain string, or every string among a message's parameters."""
    if isinstance(text, str):
        return change(text)
    params = ((name, map_strings(value, change) if isinstance(value, Text) else value) for name, value in text.params)
    return Message(text.code, tuple(params))


def to_json(value: Param) -> Any:
    if not isinstance(value, Message):
        return value
    return [value.code, {name: to_json(param) for name, param in value.params}] if value.params else [value.code]


def from_json(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return Message(value[0], tuple((name, from_json(param)) for params in value[1:] for name, param in params.items()))


# Codes and the names of their parameters are stored, so they must not change. The wording may.
TEMPLATES = {
    **{f"reason_{reason}": reason.explanation for reason in Reason},
    "error_report": "An error report.",
    "bot_wall": "A bot wall ({name}) stands before it.",
    "sign_in_page": "It shows a sign-in page.",
    "compressed_stream_cut": "Its compressed stream ends too soon.",
    "body_too_large": "It is larger than {megabytes} MB.",
    "unknown_encoding": "It is compressed in a way that we did not offer to read.",
    "too_many_encodings": "It is compressed {count} times over.",
    "compressed_body_too_large": "Its compressed form is past the limit.",
    "wrong_encoding": "It is not compressed as its header says.",
    "body_too_slow": "It was still coming after {seconds:g} s.",
    "proxy_cannot_reach": "The proxy cannot reach it: {status}",
    "client_certificate": "It asks for a client certificate.",
    "headers_too_large": "Its headers are past 100 KB.",
    "ftp_reply": "FTP {code} {text}",
    "ftp_line_break": "Its path holds a line break.",
    "ftp_account": "It names an FTP account, and we only go in anonymously.",
    "ftp_endless_reply": "The FTP server never stops talking.",
    "not_ftp": "It does not speak FTP.",
    "certificate_expires": "Its certificate expires on {date}.",
    "origin_silent": "{origin} answers nothing, so this link was not requested.",
    "robots_disallows": "{origin}/robots.txt disallows it.",
    "paused_by_host": "The host asked for a long pause before any link was requested.",
    "host_excluded": "{host} is excluded in the settings.",
    "outdated_tls": "It speaks only an outdated version or cipher of TLS.",
    "resolves_to_private": "Here, {host} resolves to a private address. It may resolve otherwise outside.",
    "private_ip": "{host} is not a public address.",
    "dns_error": "{host}: {error}",
    "bad_host_name": "{host} cannot be a host's name.",
    "unsupported_scheme": "It leads to a {scheme}: address.",
    "url_too_long": "It is too long.",
    "bad_redirect": "The redirect leads to {url}",
    "redirect_without_location": "It redirects, but does not say where to.",
    "sign_in_redirect": "It redirects to sign in at {origin}.",
    "description_too_large": "Its description is larger than 10 MB.",
    "layer_not_in_service": "The service does not list “{layer}”.",
    "no_layers": "The service works. It lists no layers.",
    "leads_to_page": "It leads to a page, not straight to a file.",
    "file_being_built": "The file is being built.",
    "html_export": "It is an HTML export, which office programs open.",
    "page_instead_of_file": "A web page comes in its place.",
    "other_format": "Its name ends in .{extension}, but its format is: {format}.",
    "text_instead_of_format": "Text comes in place of a .{extension} file.",
    "text_instead_of_file": "Text comes in place of it.",
    "sample_proved_nothing": "The layer is listed. A request for its data proved nothing: {error}",
    "layer_not_in_capabilities": "The capabilities do not list “{layer}”.",
    "layer_taken_for_title": "“{layer}” has never been one of its layers, so it is taken for a title.",
    "layer_still_in_error": "No request for its data has worked since it failed: {error}",
    "layer_unlisted_but_works": "The layer is not listed, but it works.",
    "page_instead_of_capabilities": "It answers with a web page, not with capabilities.",
    "other_service": "It answers as {found}, not as {expected}.",
    "capabilities_cut": "Its capabilities document is cut short or garbled.",
    "empty_response": "Its answer is empty.",
    "advertises_private_address": "Its capabilities send clients to a private address: {url}",
    "xml_too_many_names": "It uses more than {limit:,} different names.",
    "xml_node_too_large": "One text, tag or comment in it is larger than 9 MB.",
    "xml_too_deep": "It is nested more than {limit} deep.",
    "not_xml": "Its answer is not XML.",
    "xml_bad_characters": "Its XML holds characters that do not exist.",
    "layer_only_listed": "The layer is listed; its data was not tried this time.",
    "page_instead_of_json": "It answers with a web page, not JSON.",
    "data_instead_of_feed": "It leads straight to data, not to a feed.",
    "feed_cut": "The feed is cut short or garbled.",
    "page_instead_of_tile": "A web page comes in place of a tile.",
    "unknown_placeholder": "We cannot know what to put for {{{name}}}.",
    "not_a_feed": "Its answer is not a feed.",
    "not_compared": "The host gave no clear answer for a made-up address, so the page was not compared with that.",
    "still_soft_404": "The page has not changed since it was found to be gone.",
    "other_protocol": "Its record does not say what it is. It works as {found}, not as {guessed}.",
    "store_restricted": "Its store is private, archived, or charges those who download.",
    "signature_expired": "The address is signed, and its signature has expired.",
    "neighbours_are_served": "It used to be served, and other files in its store still are.",
    "server_overloaded": "The server says that it is overloaded.",
    "same_as_made_up_url": "The host sends the same page for a made-up address.",
    "page_says_gone": "The page says that it is gone.",
    "error_page_redirect": "It redirects to an error page, {url}",
    "tombstone": "The repository says that it has been withdrawn.",
    "lfs_pointer": "A Git LFS or git-annex pointer comes in place of the file.",
    "does_not_start_as": "It does not start as a .{extension} file must.",
    "platform_has_item": "{platform}'s API says that it exists. The link itself was not fetched.",
    "platform_lacks_item": "{platform}'s API says that it does not exist.",
    "platform_item_private": "{platform}'s API says that it is not public.",
    "zarr_store": "It is a Zarr store, and its metadata is served.",
    "sparql_answers": "It answers a SPARQL query.",
    "not_iiif": "Its answer is not a IIIF manifest, collection or image description.",
    "manifest_empty": "The IIIF manifest has nothing to show.",
    "listed_files_fail": "Each that we tried fails, such as {url}",
    "works_with_account": "It works only with our account for its host.",
    "public_is_refused": "The public is refused it, rather than told that it is missing.",
    "account_refused": "Our account for its host is refused too.",
    "account_in_doubt": "It may be private, and nothing shows that our account for its host works. Check the account.",
    "account_missing": "It worked only with an account for its host, and we now have none. Check the configuration.",
    "account_needs_https": "Our account for its host is sent only over https.",
    "account_unusable": "Our account for its host cannot be used: {problem}.",
    "blank_page": "The page is blank.",
    "home_page_redirect": "It redirects to the home page, {url}",
}
