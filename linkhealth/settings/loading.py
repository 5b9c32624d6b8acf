"""Reads the configuration from its file and the environment."""

import os
import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from linkhealth.errors import UsageError
from linkhealth.settings.root import PREFIX, Settings, sections

PATH_VARIABLE = PREFIX + "CONFIG"
DEFAULT_PATH = Path("linkhealth.toml")
_SECRETS = (
    *(
        "database_url",
        "server.token",
        "server.oidc.client_secret",
        "mail.smtp_url",
        "mail.password",
        "mail.webhook_url",
    ),
    *("mail.oauth_client_secret", "mail.oauth_refresh_token"),
)


def config_path(given: Path | str | None = None) -> Path | None:
    if named := given or os.environ.get(PATH_VARIABLE):
        return Path(named).absolute()
    return DEFAULT_PATH.absolute() if DEFAULT_PATH.exists() else None


def load_settings(given: Path | str | None = None) -> Settings:
    path = config_path(given)
    values = _read(path) if path else {}
    _refuse_unread_variables(values)
    if any(name.startswith(PREFIX) and name != PATH_VARIABLE for name in os.environ):
        from linkhealth.settings.environment import with_variables  # pydantic-settings is slow to import

        values = with_variables(values)
    try:
        settings = Settings.model_validate(values, context={"folder": path and path.parent})
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the more useful message.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise UsageError(f"The configuration is wrong: {_describe(first)}") from None
    settings._has_file = path is not None
    return settings


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None


def _refuse_unread_variables(values: dict[str, Any]) -> None:
    """Only the credentials of sources and hosts expand `${NAME}`. Elsewhere it would become the secret itself."""
    for key in _SECRETS:
        value: Any = values
        for name in key.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        if re.search(r"\$\{\w+\}", str(value)):
            variable = PREFIX + key.replace(".", "__").upper()
            raise UsageError(f"The configuration is wrong: {key} cannot hold ${{…}}. Leave it out, and set {variable}.")


def _describe(problem: ErrorDetails) -> str:
    steps = [step for step in problem["loc"] if isinstance(step, int) or "[" not in step]  # drops a union's arms
    key = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    if problem["type"] == "missing":
        return f"{key} is missing."
    if problem["type"] == "tuple_type" and isinstance(problem["input"], dict):
        return f"write [[{key}]], with double brackets."
    if problem["type"] == "tuple_type":
        return f"{key} should be a list, in square brackets."
    if problem["type"] != "extra_forbidden":
        return f"{key}: {problem['msg'].removeprefix('Value error, ')}."
    places_by_key = _places_by_key()
    if places := places_by_key.get(str(steps[-1])):
        return f"{key} is in the wrong section; it belongs {' or '.join(places)}."
    close = get_close_matches(str(steps[-1]), places_by_key, n=1)
    prefix = PREFIX + "__".join(map(str, steps)).upper() + "__"
    variable = next((name for name in os.environ if f"{name}__".startswith(prefix)), None)
    message = f"the variable {variable} names no setting." if variable else f"there is no setting {key}."
    return message + (f" Did you mean {close[0]}?" if close else "")


def _places_by_key() -> dict[str, list[str]]:
    """Where in the file each key may be written."""
    places = {key: ["at the top, before any section"] for key in Settings.model_fields}
    for name, section in sections().items():
        repeats = get_origin(Settings.model_fields[name].annotation) is tuple
        for key in section.model_fields:
            variable = f"{PREFIX}{name}__{key}".upper()
            places.setdefault(key, []).append(f"under [[{name}]]" if repeats else f"under [{name}] ({variable})")
    return places
