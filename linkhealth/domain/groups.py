"""Links die together. A group is a folder's links or a workspace's layers, and groups nest up to the host."""

import re
from typing import NamedTuple

from linkhealth.domain.reasons import Reason
from linkhealth.domain.verdicts import Verdict

FEW = 3  # the members that are tried for a whole group
_DEEPEST = 12
_WORKSPACE = re.compile(r".+?(?::|__)")
_LOST = frozenset(
    {
        *(Reason.NOT_FOUND, Reason.SOFT_404, Reason.LAYER_MISSING, Reason.WITHDRAWN_ACCESS),
        *(Reason.WRONG_CONTENT, Reason.EMPTY, Reason.DAMAGED, Reason.SERVICE_ERROR, Reason.REDIRECT_LOOP),
        *(Reason.CLIENT_ERROR, Reason.BLOCKED, Reason.NEEDS_LOGIN, Reason.TLS),
    }
)


class Group(NamedTuple):
    prefix: str  # of its members' URLs or, within a service, of their layers' names
    job: bytes | None = None  # the service


def groups_of(url: str, layer: str | None = None, job: bytes | None = None) -> list[Group]:
    """The groups that a target belongs to, from the narrowest to its origin."""
    workspace = _WORKSPACE.match(layer or "")
    groups = [Group(workspace[0], job)] if job and workspace else []
    path, has_query, _ = url.partition("?")
    if job or has_query:
        groups.append(Group("", job) if job else Group(path + "?"))
    steps = path.removesuffix("/").split("/")
    depths = range(min(max(len(steps) - 1, 3), _DEEPEST), 2, -1)
    return groups + [Group("/".join(steps[:depth]) + "/") for depth in depths]


def is_loss(verdict: Verdict) -> bool:
    """Whether the link is gone, wrong or refused. A server's trouble is no loss, as it calls for fewer requests."""
    return verdict.reason is Reason.LAYER_ERROR or (verdict.reason in _LOST and (verdict.evidence.status or 0) < 500)
