"""Checks that the folders of src/ include one another one way only, and each library from one module."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

# A layer may also use whatever these may use.
USES: dict[str, list[str]] = {
    "base": [],
    "value": ["base"],
    "template": ["value"],
    "kube": ["value"],
    "check": ["kube"],
    "explain": ["kube"],
    "net": ["kube"],
    "report": ["kube"],
    "store": ["net"],
    "source": ["template", "store"],
    "rollout": ["source", "check", "explain"],
    "cli": ["rollout", "report"],
}
LIBRARIES = re.compile(r"(yaml|curl|archive|libdeflate|re2|utf8proc|crypt|nettle|microhttpd)[./_]")
INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)')


def allowed(layer: str) -> set[str]:
    return {layer}.union(*map(allowed, USES[layer]))


def includes(path: Path) -> Iterator[tuple[str, bool, str]]:
    """Yields the place of each include, whether it is one of ours, and its name."""
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if match := INCLUDE.match(line):
            yield f"{path}:{number}", match[1] == '"', match[2]


def faults(source: Path) -> Iterator[str]:
    users: dict[str, set[str]] = defaultdict(set)
    for path in sorted(path for path in source.rglob("*") if path.suffix in (".c", ".cc", ".h")):
        layer = path.relative_to(source).parts[0]
        if layer not in USES:
            yield f"{path}: {layer} is not a layer; add it to {Path(__file__).name}"
            continue
        for place, is_ours, name in includes(path):
            if is_ours and (name.split("/")[0] not in allowed(layer) or ".." in name):
                yield f"{place}: {layer} may not include {name}"
            elif not is_ours and (library := LIBRARIES.match(name)):
                users[library[1]].add(str(path.with_suffix("")))
    for name, modules in users.items():
        # The files of one module share a prefix, as http.c and http_stream.c do.
        if not all(module.startswith(min(modules)) for module in modules):
            yield f"the library {name} is included by several modules: {', '.join(sorted(modules))}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
