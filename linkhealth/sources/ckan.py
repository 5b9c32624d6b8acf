"""CKAN portals, through the action `package_search`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote

from linkhealth.domain.urls import below, path_of, query_of, with_query, without_query
from linkhealth.errors import InputError
from linkhealth.records.json_fields import first_object, inner, objects, text, texts
from linkhealth.records.parsing import count_in
from linkhealth.records.readers import records_in_json
from linkhealth.records.syntax import Syntax, syntax_of
from linkhealth.settings.sources import Source
from linkhealth.sources.client import Client, FetchError, Request, parsed
from linkhealth.sources.events import HarvestError, HarvestEvent, RecordTotal
from linkhealth.sources.kinds import CatalogueKind, Harvest, HomePage, try_fetch
from linkhealth.sources.offset_paginator import OffsetPage, OffsetPaginator, PageEntry, RefusedError

_JSON = "application/json"
_ROWS = 1000  # the most that CKAN gives by default. Its robots.txt asks for 10 s between requests
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OWN_PARAMETERS = ("q", "fq", "include_private", "include_drafts", "ext_bbox")
_FACETS = ("organization", "groups", "tags", "res_format", "license_id")
_PAGE_FIELDS = {"organization": "organization", "group": "groups", "dataset": "name"}
_PORTAL_PAGE = re.compile(r"/(organization|group|dataset)(?:/([^/]+))?/?$")
_API = re.compile(r"/api(?:/3)?(/action(?:/(?:package_search|package_list|current_package_list\w*|status_show))?)?/?$")


def _by_url(client: Client, url: str) -> Harvest | None:
    if not (api := _API.search(without_query(url))):
        return None
    if api[1] and "package_list" in api[1]:
        return _search_or_list(client, url[: api.start()])
    return (harvest_ckan if api[1] else _try)(client, url[: api.start()])


def _search_or_list(client: Client, root: str) -> Harvest:
    """DKAN 1 has no search. It lists its datasets' names, and the datasets themselves in one answer."""
    if (harvest := _try(client, root)) or client.source.filter:
        yield from harvest or harvest_ckan(client, root)
        return
    names = _action(client, root, "package_list", {})
    if not isinstance(names, list):
        raise InputError("it has no search, and its package_list is not a list")
    yield RecordTotal(len(names))
    try:
        listed = _action(client, root, "current_package_list_with_resources", {})
    except FetchError:  # a large portal times out
        listed = []
    packages = {
        text(package, "name"): package
        for part in (listed if isinstance(listed, list) else ())
        for package in objects(part)
    }
    for name in texts(names):
        found = packages.pop(name, None) or _action(client, root, "package_show", {"id": name})
        yield from records_in_json(found, root)


def _action(client: Client, root: str, action: str, query: dict[str, str]) -> Any:
    fetched = client.ask(Request(with_query(below(root, f"api/3/action/{action}"), query), _JSON))
    return first_object(fetched.json).get("result")


def _by_page(client: Client, page: HomePage) -> Harvest | None:
    if not page.tree.css_first("meta[name=generator i][content^=ckan i]"):
        return None
    root = page.root
    if stated := page.tree.css_first("[data-site-root], meta[name=site-root]"):
        with suppress(FetchError):
            root = (
                parsed(page.url).origin
                + parsed(stated.attrs.get("data-site-root") or stated.attrs.get("content") or "").path
            )
    return harvest_ckan(client, root.rstrip("/"))


def _try(client: Client, root: str) -> Harvest | None:
    fetched = try_fetch(client, Request(_search_url(root)), _is_from_ckan)
    return harvest_ckan(client, root) if fetched and _is_from_ckan(fetched.body) else None


def _is_from_ckan(body: bytes) -> bool:
    return syntax_of(body) is Syntax.JSON and b'"success"' in body and (b'"help"' in body or b'"count"' in body)


def _search_url(root: str) -> str:
    return below(root, "api/3/action/package_search?rows=0")


def harvest_ckan(client: Client, root: str) -> Iterator[HarvestEvent]:
    client.credentials.send_token_bare()
    search = with_query(_search_url(root), _query(client, root))
    try:
        total = _page(client, root, search, 0, 0, False).total
    except RefusedError as error:
        raise InputError(f"CKAN's search failed: {error}") from None
    yield RecordTotal(total)
    paginator = OffsetPaginator(partial(_page, client, root, search), total, _ROWS)
    yield from paginator.records()
    if paginator.shortfall:
        yield HarvestError(paginator.shortfall)
    # CKAN answers a bad token with the public datasets alone.
    if _sends_token(client.source) and not _action(client, root, "organization_list_for_user", {"permission": "read"}):
        yield HarvestError(
            "its token opens no organisation's private datasets, so it may have expired; renew or remove it"
        )


def _sends_token(source: Source) -> bool:
    """A token may also be given in one of CKAN's headers. With a scheme, such as Basic, that is for a proxy."""
    values = (value for name, value in source.headers.items() if name.lower() in ("authorization", "x-ckan-api-key"))
    return bool(source.token) or any(" " not in value.get_secret_value() for value in values)


def _query(client: Client, root: str) -> dict[str, str]:
    """The source's filter, and the search or page that its location names."""
    given = parse_qsl(query_of(client.location))
    wanted = [(name, value) for name, value in given if name in _OWN_PARAMETERS + _FACETS]
    if (page := _PORTAL_PAGE.search(path_of(client.location))) and page[2]:
        wanted.append((_PAGE_FIELDS[page[1]], unquote(page[2])))
    query = {"include_private": "true"} if client.credentials else {}
    terms = []
    for name, value in [*wanted, *client.source.filter.items()]:
        if name == "fq":
            terms.append(_clause(value))
        elif name in _OWN_PARAMETERS:
            query[name] = value
        else:
            if name in ("organization", "groups") and _UUID.fullmatch(value):  # the index has only their names
                show = "group_show" if name == "groups" else "organization_show"
                value = "".join(text(found, "name") for found in objects(_action(client, root, show, {"id": value})))
            terms.append('+{}:"{}"'.format(name, re.sub(r'(["\\])', r"\\\1", value)))
    return query | ({"fq": " ".join(terms)} if terms else {})


def _clause(fq: str) -> str:
    """CKAN joins clauses to its own. Within brackets, one that only excludes matches nothing, so it starts from all."""
    fq = re.sub(r"^[\s(]*+(?=[-!]|NOT\s)", r"\g<0>*:* AND ", fq)
    return f"+({fq})"


def _page(client: Client, root: str, search: str, offset: int, size: int, backwards: bool) -> OffsetPage:
    """One page, sorted by id. CKAN's default order is by the last change, so it would shift while we read."""
    paging = {"sort": "id desc" if backwards else "id asc", "start": offset, "rows": size}
    fetched = client.ask(Request(with_query(search, paging), _JSON))
    try:
        answer = first_object(fetched.json)
        result = inner(answer, "result")
        total, packages = count_in(text(result, "count")), result.get("results")
        if answer.get("success") is False or total is None or not isinstance(packages, list):
            raise InputError(text(inner(answer, "error"), "message", "__type") or "its answer is not a search result")
        entries = [PageEntry(text(p, "id", "name"), list(records_in_json(p, root))) for p in objects(packages)]
    except InputError as error:
        raise RefusedError(str(error)) from None
    for package, entry in zip(objects(packages), entries, strict=True):
        for record in entry.records:
            record.landing_page = below(root, f"dataset/{text(package, 'name', 'id')}")
    return OffsetPage(entries, total)


CKAN = CatalogueKind(by_url=_by_url, by_page=_by_page, at_page=lambda client, page: _try(client, page.root))
