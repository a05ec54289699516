"""Checks each consecutive pair of operator bundles in the folders given.

A pair is a bundle and the one that it replaces, or else the one before it in its folder. Nothing may crash or be
refused. Errors are listed for a reader to judge, since published bundles do have faults.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import yaml

REFIT = os.environ["REFIT"]
# The bundles of the real incident: only the first changes a selector.
KNOWN = {("multiclusterhub", "new"): ["immutable-field"], ("multiclusterhub", "fixed"): []}


def find_shelves(folders):
    """The ClusterServiceVersion of each bundle, by the folder that the bundles stand in."""
    shelves = defaultdict(dict)
    for path in (path for folder in folders for path in sorted(Path(folder).rglob("*clusterserviceversion.yaml"))):
        bundle = path.parents[1] if path.parent.name == "manifests" else path.parent
        try:
            document = next(yaml.load_all(path.read_bytes(), yaml.CBaseLoader))
        except yaml.YAMLError:
            continue
        if isinstance(document, dict) and "install" in document.get("spec", {}):
            shelves[bundle.parent][bundle] = {"name": document["metadata"]["name"], **document["spec"]}
    return {shelf: bundles for shelf, bundles in shelves.items() if len(bundles) > 1}


def precedence(version):
    release, _, prerelease = version.partition("-")
    return [*map(int, re.findall(r"\d+", release))], not prerelease, [*map(int, re.findall(r"\d+", prerelease))]


def pairs_of(shelf, bundles):
    if (shelf.name, "new") in KNOWN:
        return [(shelf / "old", shelf / name) for name in ("new", "fixed")]
    if any(spec.get("replaces") for spec in bundles.values()):
        named = {spec["name"]: bundle for bundle, spec in bundles.items()}
        return [(named[spec["replaces"]], new) for new, spec in bundles.items() if spec.get("replaces") in named]
    return list(pairwise(sorted(bundles, key=lambda bundle: precedence(bundle.name))))


def check(pair, *flags):
    """Returns the errors, and what to show if the outcome is a failure."""
    old, new = pair
    command = [REFIT, "check", new, "--from", old, "-o", "json", *flags]
    result = subprocess.run(command, capture_output=True, check=False)
    if result.returncode not in (0, 1):
        return [], f"exit status {result.returncode}: {result.stderr.decode(errors='replace')}"
    errors = [finding for finding in json.loads(result.stdout)["findings"] if finding["severity"] == "error"]
    # Many are older than Kubernetes 1.22, and are judged against a cluster of their time.
    if not flags and any(error["rule"] == "removed-api" for error in errors):
        return check(pair, "--kube-version=1.21")
    expected = KNOWN.get((new.parent.name, new.name))
    is_wrong = expected is not None and [error["rule"] for error in errors] != expected
    return errors, f"expected {expected}" if is_wrong else None


def main():
    shelves = find_shelves(sys.argv[1:])
    pairs = [pair for shelf, bundles in shelves.items() for pair in pairs_of(shelf, bundles)]
    rules = Counter()
    failures = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for (old, new), (errors, failure) in zip(pairs, pool.map(check, pairs), strict=True):
            title = f"{new.parent.name} {old.name} -> {new.name}"
            rules.update({error["rule"] for error in errors})
            for error in errors:
                print(f"{title}: {error['rule']}: {error['message']}")
            if failure:
                failures += 1
                print(f"FAILED {title}: {failure}")
    operators = len({new.parent.name for _, new in pairs})
    print(f"{len(pairs)} pairs of {operators} operators, {failures} failed; pairs with errors: {dict(rules)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
