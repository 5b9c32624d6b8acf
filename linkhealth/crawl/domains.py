"""Which hosts are related. Hosts of one registered domain tend to fail together, so they count as one."""

import secrets
from functools import cache, lru_cache

from publicsuffixlist import PublicSuffixList

from linkhealth.net.ssrf import literal_ip


@lru_cache(10_000)
def registered_domain(host: str) -> str:
    """An IP address, or a name that is itself a public suffix, stands for itself."""
    return host if literal_ip(host.strip("[]")) else _suffixes().privatesuffix(host) or host


def made_up_neighbours(host: str) -> list[str]:
    """A name beside the host's domain, if it has one. No cache holds it, so only a resolver that works can answer."""
    suffix = _suffixes().publicsuffix(host)
    return [f"linkhealth-{secrets.token_hex(8)}.{suffix}."] if suffix and suffix != host else []


@cache
def _suffixes() -> PublicSuffixList:
    # Without the list's private section, a cloud provider's customers count as one, as they share its outages.
    return PublicSuffixList(only_icann=True)
