"""When each built-in kind is served, deprecated and removed."""

import re
from dataclasses import dataclass, field

from servers import Json

# Minors with no server package are filled in from their neighbours. What the neighbours cannot tell
# comes from Kubernetes' deprecation guide and release notes, by API version or by "API version Kind".
INTRODUCED = {
    "flowcontrol.apiserver.k8s.io/v1beta1": 20,
    "node.k8s.io/v1": 20,
    "authentication.k8s.io/v1 SelfSubjectReview": 28,
    "flowcontrol.apiserver.k8s.io/v1": 29,
}
DEPRECATED = {"flowcontrol.apiserver.k8s.io/v1beta2": 26}
REMOVED = {
    "apps/v1beta1": 16,
    "apps/v1beta2": 16,
    "extensions/v1beta1 DaemonSet": 16,
    "extensions/v1beta1 Deployment": 16,
    "extensions/v1beta1 NetworkPolicy": 16,
    "extensions/v1beta1 PodSecurityPolicy": 16,
    "extensions/v1beta1 ReplicaSet": 16,
    "flowcontrol.apiserver.k8s.io/v1beta2": 29,
}


@dataclass
class Kind:
    api_version: str
    resource: Json
    served: set[int] = field(default_factory=set)
    available: set[int] = field(default_factory=set)
    deprecated: int = 0
    removed: int = 0

    def fact(self, facts: dict[str, int], otherwise: int) -> int:
        return facts.get(f"{self.api_version} {self.resource['kind']}", facts.get(self.api_version, otherwise))


def with_gaps_filled(minors: set[int], known: list[int]) -> set[int]:
    """A minor with no server gets whatever either neighbour has, so that it never causes a false error."""
    filled = set(minors)
    for before, after in zip(known, known[1:], strict=False):
        if before in minors or after in minors:
            filled.update(range(before + 1, after))
    return filled


def announced(warning: str, word: str, otherwise: int) -> int:
    match = re.search(rf"{word} in v1\.(\d+)\+", warning)
    return int(match[1]) if match else otherwise


def settle(kind: Kind, known: list[int]) -> None:
    last_seen = max(kind.available)
    if last_seen < known[-1]:
        first_without = known[known.index(last_seen) + 1]
        if not last_seen < kind.removed <= first_without:
            kind.removed = first_without
    kind.removed = kind.fact(REMOVED, kind.removed)
    kind.deprecated = kind.fact(DEPRECATED, kind.deprecated)
    life = set(range(kind.fact(INTRODUCED, 0), kind.removed or known[-1] + 1))
    kind.served = with_gaps_filled(kind.served, known) & life | kind.served
    kind.available = with_gaps_filled(kind.available, known) & life | kind.available


def preference(kind: Kind) -> tuple[str, int, int, int, str]:
    """By group, and within one as the server orders versions: stable, beta, alpha, each the newest first."""
    group, _, version = kind.api_version.rpartition("/")
    match = re.fullmatch(r"v(\d+)(?:(alpha|beta)(\d+))?", version)
    assert match, version
    stage = [None, "beta", "alpha"].index(match[2])
    return group, stage, -int(match[1]), -int(match[3] or 0), kind.resource["kind"]


def collect_kinds(servers: dict[int, Json]) -> list[Kind]:
    kinds: dict[tuple[str, str], Kind] = {}
    known = sorted(servers)
    for minor in known:
        for source in ("available", "served"):
            for resource in servers[minor][source]:
                api_version = resource["apiVersion"]
                kind = kinds.setdefault((api_version, resource["kind"]), Kind(api_version, resource))
                kind.resource = resource
                kind.available.add(minor)
                if source == "served":
                    kind.served.add(minor)
                kind.deprecated = announced(resource["warning"], "deprecated", kind.deprecated)
                kind.removed = announced(resource["warning"], "unavailable", kind.removed)
    for kind in kinds.values():
        settle(kind, known)
    return sorted(kinds.values(), key=preference)
