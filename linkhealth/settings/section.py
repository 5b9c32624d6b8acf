"""What all sections of the configuration share."""

import re
from os.path import expanduser
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo


class Section(BaseModel):
    # Building is deferred so that only the outermost model pays for it.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


def beside_config(path: Path | str, info: ValidationInfo) -> Path:
    """Relative paths start at the configuration file, so that any working folder gives the same result."""
    folder: Path = (info.context or {}).get("folder") or Path.cwd()
    return folder / expanduser(path)  # noqa: PTH111 (Path.expanduser raises on a name such as ~draft.csv)


def _host_pattern(text: str) -> str:
    if not re.fullmatch(r"[\w.*-]+|\[[0-9a-fA-F:]+\]", text):
        raise ValueError("should be a host name such as data.example.org or *.example.org, with no scheme or port")
    return text.encode("idna").decode()


def _patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    """A blank pattern, as a template leaves it, would match every URL."""
    return tuple(filter(None, map(str.strip, patterns)))


Patterns = Annotated[tuple[str, ...], AfterValidator(_patterns)]
LocalPath = Annotated[Path, AfterValidator(beside_config)]
HostPattern = Annotated[str, AfterValidator(_host_pattern)]
Days = Annotated[int, Field(gt=0, le=36_500)]  # a century is as good as for ever, and still a date
