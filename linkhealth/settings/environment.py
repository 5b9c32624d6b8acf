"""Lays the LINKHEALTH_ variables over the values of the configuration file."""

import os
import re
import tomllib
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import create_model
from pydantic_settings import BaseSettings, SettingsConfigDict

from linkhealth.errors import UsageError
from linkhealth.settings.root import PREFIX, Settings, sections
from linkhealth.settings.section import Section

# Kubernetes describes each service to every container: a service named linkhealth gives LINKHEALTH_PORT=tcp://...
_SERVICE_VARIABLE = re.compile(r"_SERVICE_(HOST|PORT)|_PORT_\d+_(TCP|UDP|SCTP)|_PORT=(tcp|udp|sctp)://")


class _Variables(BaseSettings):
    """Collects the variables as text. `Settings` is no BaseSettings, so building one in code reads no environment."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_nested_delimiter="__", enable_decoding=False)


def with_variables(values: dict[str, Any]) -> dict[str, Any]:
    """LINKHEALTH_CRAWL__HOST_DELAY sets host_delay in [crawl]. A list is written as in TOML."""
    fields: dict[str, Any] = dict.fromkeys(Settings.model_fields, (dict[str, Any] | str | None, None))
    variables = create_model("Variables", __base__=_Variables, **fields)().model_dump(exclude_none=True)
    merged: dict[str, Any] = _merge(values, variables | _misspelt(values), Settings, PREFIX)
    return merged


def _misspelt(values: dict[str, Any]) -> dict[str, Any]:
    """The variables that name no setting but look meant for one. Validation then explains them."""
    ours = {name: text for name, text in os.environ.items() if name.startswith(PREFIX)}
    credentials = re.findall(r"\$\{(\w+)\}", f"{values} {ours}")
    keys = list(Settings.model_fields)
    for section, model in sections().items():
        keys += [spelling for key in model.model_fields for spelling in (key, f"{section}_{key}")]
    found: dict[str, Any] = {}
    for name, text in ours.items():
        key = name.removeprefix(PREFIX).lower()
        first, nested, rest = key.partition("__")
        if first in Settings.model_fields or name in credentials or _SERVICE_VARIABLE.search(f"{name}={text}"):
            continue
        if get_close_matches(key, keys, cutoff=0.85) or (nested and get_close_matches(first, keys, cutoff=0.7)):
            found[first] = {rest: text} if nested else text
    return found


def _merge(old: Any, new: Any, annotation: Any, prefix: str) -> Any:
    """Only a setting that is a list is parsed as one, so a token may start with a bracket."""
    try:
        if isinstance(new, str):
            is_list = get_origin(annotation) is tuple and new.startswith("[")
            return tomllib.loads(f"list = {new}")["list"] if is_list else new
        merged = {} if old is None else old
        for key, value in new.items():
            index = int(key) if isinstance(merged, list) else key
            inner = merged[index] if isinstance(merged, list) else merged.get(key)
            merged[index] = _merge(inner, value, _annotation_of(annotation, key), f"{prefix}{key.upper()}__")
    except (ValueError, IndexError, AttributeError):
        variable = min((name for name in os.environ if f"{name}__".startswith(prefix)), default=prefix[:-2])
        raise UsageError(f"{variable} names no setting, or holds a list that is not valid TOML.") from None
    return merged


def _annotation_of(parent: Any, key: str) -> Any:
    inner = next(iter(get_args(parent)), parent)
    if get_origin(parent) is tuple:
        return inner
    field = inner.model_fields.get(key) if isinstance(inner, type) and issubclass(inner, Section) else None
    return field and field.annotation
