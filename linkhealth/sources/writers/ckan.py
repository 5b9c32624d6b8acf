"""Writes to CKAN by `package_revise`, which compares and sets in one step."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from linkhealth.domain.changes import Edit, EditResult, conflict, manual
from linkhealth.domain.urls import below, with_query
from linkhealth.errors import InputError
from linkhealth.records.json_fields import first_object, inner, objects, text
from linkhealth.records.parsing import parse_json
from linkhealth.records.raw import RawRecord
from linkhealth.records.readers import records_in_json
from linkhealth.sources.client import Fetched, FetchError, Request
from linkhealth.sources.writers.base import NotWrittenError
from linkhealth.sources.writers.remote import RemoteWriter, WritingClient

_JSON = "application/json"
_HARVEST_FIELDS = {"harvest_object_id", "harvest_source_id"}
_MARK_FIELDS = ("link_health", "link_last_ok")


class CkanWriter(RemoteWriter):
    def load(self, name: str) -> bytes:
        answer = self.get_record(with_query(below(self.url, "api/3/action/package_show"), {"id": name}), _JSON).json
        if not (package := inner(first_object(answer), "result")):
            raise InputError("its answer is not a dataset")
        return json.dumps(package, ensure_ascii=False).encode(errors="backslashreplace")

    def read(self, data: bytes) -> Iterable[RawRecord]:
        return records_in_json(parse_json(data), self.url)

    def barred(self, data: bytes, edits: Collection[Edit]) -> dict[Edit, EditResult]:
        package = parse_json(data)
        if self._is_harvested(package):
            return dict.fromkeys(edits, manual("edit_harvested"))
        # CKAN makes up the URL of an upload, and would take a new one for the file's name.
        resources = list(objects(package.get("resources")))
        made_up = {text(resource, "url") for resource in resources if resource.get("url_type")}
        # Resources that share an address are one link, and would change together.
        uploads = {text(resource, "id") for resource in resources if text(resource, "url") in made_up}
        return {edit: manual("edit_uploaded") for edit in edits if edit.locator in uploads}

    def save(self, name: str, before: bytes, after: bytes) -> None:
        old, new = _fields(parse_json(before)), _fields(parse_json(after))
        changed = [path for path in old if old[path] != new[path]]
        matches = {f"match__{path}": old[path] for path in changed}
        self._revise(name, matches | {f"update__{path}": new[path] for path in changed})

    def mark(self, name: str, marks: Mapping[str, str | None]) -> None:
        """Give each of these resources the date on which it last worked, or with None remove its mark."""
        package = parse_json(self.load(name))
        present = {text(resource, "id") for resource in objects(package.get("resources"))}
        revision: dict[str, Any] = {}
        for resource in present.intersection(marks):
            if marks[resource] is None:
                revision.setdefault("filter", []).extend(f"-resources__{resource}__{field}" for field in _MARK_FIELDS)
            else:
                revision[f"update__resources__{resource}"] = dict(
                    zip(_MARK_FIELDS, ("broken", marks[resource]), strict=True)
                )
        if revision and not self._is_harvested(package):
            self._revise(name, revision)

    def _is_harvested(self, package: Mapping[str, Any]) -> bool:
        return not _HARVEST_FIELDS.isdisjoint([*package, *(text(e, "key") for e in objects(package.get("extras")))])

    def _revise(self, name: str, revision: Mapping[str, Any]) -> None:
        content = json.dumps({"match__id": name, **revision}).encode()
        request = Request(below(self.url, "api/3/action/package_revise"), _JSON, content, {"Content-Type": _JSON})
        try:
            self.client.send("POST", request)
        except FetchError as error:
            if error.status != 409:
                raise
            complaints = inner(first_object(parse_json(error.body)), "error")
            if "match" in complaints:
                raise NotWrittenError(conflict("edit_raced")) from None
            said = {field: complaint for field, complaint in complaints.items() if field != "__type"}
            raise InputError(f"CKAN finds the dataset invalid: {json.dumps(said, ensure_ascii=False)}") from None


def _fields(package: Mapping[str, Any]) -> dict[str, Any]:
    """The package's values by their paths in `package_revise`. A resource goes by its id, as its place may change."""
    values = {field: value for field, value in package.items() if field != "resources"}
    for resource in objects(package.get("resources")):
        values |= {f"resources__{resource.get('id')}__{field}": value for field, value in resource.items()}
    return values


def ckan_writer(client: WritingClient, page: Fetched) -> CkanWriter | None:
    root, is_ckan, _ = page.url.partition("/api/3/action/")
    return CkanWriter(client, root) if is_ckan else None
