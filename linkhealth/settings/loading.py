"""Reads the configuration from its file and the environment."""

import os
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from linkhealth.errors import UsageError
from linkhealth.settings.account import Account
from linkhealth.settings.root import PREFIX, Settings, sections

PATH_VARIABLE = PREFIX + "CONFIG"
DEFAULT_PATH = Path("linkhealth.toml")


def config_path(given: Path | str | None = None) -> Path | None:
    if named := given or os.environ.get(PATH_VARIABLE):
        return Path(named).absolute()
    return DEFAULT_PATH.absolute() if DEFAULT_PATH.exists() else None


def load_settings(given: Path | str | None = None) -> Settings:
    path = config_path(given)
    values = _read(path) if path else {}
    _refuse_unread_variables(values, ())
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
        return tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.{_hint(text, str(error))}") from None


def _hint(text: str, error: str) -> str:
    """What the parser stopped at, if that is easy to overlook. The line is not quoted, as it may hold a secret."""
    if not (place := re.search(r"line (\d+), column (\d+)", error)):
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    if not (character := line[int(place[2]) - 1 :][:1]).isascii():
        return f" It has a {unicodedata.name(character, 'special character').lower()} there."
    return " Put a value with backslashes, such as a Windows path, in 'single quotes'." if "\\" in line else ""


def _refuse_unread_variables(value: object, steps: tuple[Any, ...]) -> None:
    """Only the credentials of sources and hosts expand `${NAME}`. Elsewhere it would be taken as it is written."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if not (steps[:1] in (("sources",), ("hosts",)) and key in Account.model_fields):
                _refuse_unread_variables(inner, (*steps, key))
    elif isinstance(value, list):  # of tables; a URL pattern may well be meant to match such a text
        for index, inner in enumerate(value):
            if isinstance(inner, dict):
                _refuse_unread_variables(inner, (*steps, index))
    elif re.search(r"\$\{\w+\}", str(value)):
        advice = f"Leave it out, and set {_variable(steps)}."
        raise UsageError(f"The configuration is wrong: {_key(steps)} cannot hold ${{…}}. {advice}")


def _key(steps: Sequence[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")


def _variable(steps: Sequence[str | int]) -> str:
    return PREFIX + "__".join(map(str, steps)).upper()


def _describe(problem: ErrorDetails) -> str:
    steps = [step for step in problem["loc"] if isinstance(step, int) or "[" not in step]  # drops a union's arms
    key = _key(steps)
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
    variable = next((name for name in os.environ if f"{name}__".startswith(f"{_variable(steps)}__")), None)
    message = f"the variable {variable} names no setting." if variable else f"there is no setting {key}."
    return message + (f" Did you mean {close[0]}?" if close else "")


def _places_by_key() -> dict[str, list[str]]:
    """Where in the file each key may be written."""
    places = {key: ["at the top, before any section"] for key in Settings.model_fields}
    for name, section in sections().items():
        repeats = get_origin(Settings.model_fields[name].annotation) is tuple
        for key in section.model_fields:
            variable = _variable((name, key))
            places.setdefault(key, []).append(f"under [[{name}]]" if repeats else f"under [{name}] ({variable})")
    return places
