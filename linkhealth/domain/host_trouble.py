"""The rule for a host that never serves anything: which links are tried, and which folders share their outcome."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from linkhealth.domain.reasons import WITHOUT_ANSWER, Reason

MOST_SAMPLES = 20
NIGHTS_BEFORE_SHARING = 3
ROOT = ""  # stands among the folders for the origin's root page
NOT_SERVED = WITHOUT_ANSWER | {Reason.UNAVAILABLE, Reason.THROTTLED, Reason.SERVER_ERROR}
_SAMPLES_PER_FOLDER = 3
_DEEPEST_FOLDER = 6


@dataclass
class HostTrouble:
    """What is remembered of an origin that stopped a crawl, by falling silent or by asking for a long pause."""

    origin: str
    asks_for_pauses: bool
    day: int  # the last on which it was tried
    nights: int = 1
    unserved: dict[str, int] = field(default_factory=dict)  # folders without a good answer, and when last tried

    def note(self, folder: str, is_served: bool, day: int) -> None:
        self.nights, self.day = self.nights + (day > self.day), day
        if is_served:
            self.unserved.pop(folder, None)
        else:
            self.unserved[folder] = day

    def is_conclusive(self, folders: int) -> bool:
        """Whether the unserved folders, of the origin's `folders`, now share their outcome without a request."""
        return self.nights >= NIGHTS_BEFORE_SHARING and ROOT in self.unserved and len(self.unserved) > min(folders, 2)


class Samples(NamedTuple):
    depth: int  # at which the origin's links are split into folders
    by_folder: dict[str, list[int]]  # targets; the first of each folder is the one that worked last


def folder_at_depth(url: str, depth: int) -> str:
    """The URL's folder, without its origin, and at most `depth` steps deep."""
    return "/".join(["", *url.partition("?")[0].split("/")[3:-1][:depth], ""])


def choose_samples(targets: Iterable[tuple[int, str, datetime | None]]) -> Samples:
    """Split targets (id, URL, last ok) into the deepest folders that one night's samples can cover, in one pass."""
    levels: list[dict[str, _Reservoir]] = [{} for _ in range(_DEEPEST_FOLDER + 1)]
    for target_id, url, last_ok_at in targets:
        for depth, folders in enumerate(levels):
            folder = folder_at_depth(url, depth)
            if folder not in folders and len(folders) == MOST_SAMPLES:
                del levels[depth:]
                break
            folders.setdefault(folder, _Reservoir()).add(target_id, last_ok_at)
    each = min(_SAMPLES_PER_FOLDER, MOST_SAMPLES // max(len(levels[-1]), 1))
    return Samples(len(levels) - 1, {folder: found.chosen()[:each] for folder, found in levels[-1].items()})


class _Reservoir:
    """Keeps the target that worked last, so that a folder with a working link is never missed, and a few at random."""

    def __init__(self) -> None:
        self._latest: tuple[float, int] = (-1, 0)
        self._random: list[tuple[float, int]] = []

    def add(self, target_id: int, last_ok_at: datetime | None) -> None:
        self._latest = max(self._latest, (last_ok_at.timestamp() if last_ok_at else random.random(), target_id))
        self._random = sorted([*self._random, (random.random(), target_id)])[:_SAMPLES_PER_FOLDER]

    def chosen(self) -> list[int]:
        return list(dict.fromkeys(target_id for _, target_id in (self._latest, *self._random)))
