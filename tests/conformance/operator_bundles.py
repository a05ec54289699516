"""Checks each consecutive pair of operator bundles in the folders given.

A pair is a bundle and the one that it replaces, or else the one before it by version. Nothing may crash or be
refused. Published bundles do have faults, so each error is held against a second reading of the files, made here;
and a changed selector that this reading finds must have been reported.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

REFIT = os.environ["REFIT"]
# The bundles of the real incident: only the first changes a selector.
KNOWN = {("multiclusterhub", "new"): ["immutable-field"], ("multiclusterhub", "fixed"): []}


def documents(path):
    try:
        return [each for each in yaml.load_all(path.read_bytes(), yaml.CBaseLoader) if isinstance(each, dict)]
    except yaml.YAMLError:
        return []


def find_shelves(folders):
    """The ClusterServiceVersion of each bundle, by the folder that the bundles stand in."""
    shelves = defaultdict(dict)
    paths = (path for folder in folders for path in sorted(Path(folder).rglob("*.y*ml")))
    for path in (path for path in paths if re.search(r"clusterserviceversion|\.csv\.", path.name)):
        bundle = path.parents[1] if path.parent.name == "manifests" else path.parent
        for document in documents(path):
            if document.get("kind") == "ClusterServiceVersion" and "install" in document.get("spec", {}):
                shelves[bundle.parent][bundle] = {"name": document["metadata"]["name"], **document["spec"]}
    return {shelf: bundles for shelf, bundles in shelves.items() if len(bundles) > 1}


def precedence(version):
    release, _, prerelease = version.partition("-")
    return [*map(int, re.findall(r"\d+", release))], not prerelease, [*map(int, re.findall(r"\d+", prerelease))]


def pairs_of(shelf, bundles):
    if (shelf.name, "new") in KNOWN:
        return [(shelf / "old", shelf / name) for name in ("new", "fixed")]
    named = {spec["name"]: bundle for bundle, spec in bundles.items()}
    ordered = sorted(bundles, key=lambda bundle: precedence(bundles[bundle].get("version", bundle.name)))
    return [(named.get(bundles[new].get("replaces"), ordered[at]), new) for at, new in enumerate(ordered[1:])]


def selector_of(deployment):
    selector = deployment["spec"].get("selector") or {}
    return selector.get("matchLabels"), selector.get("matchExpressions")


def changed_selectors(old, new):
    before, after = (
        {each["name"]: selector_of(each) for each in spec["install"]["spec"].get("deployments") or []}
        for spec in (old, new)
    )
    return {name for name in before.keys() & after.keys() if before[name] != after[name]}


def definition(bundle, name):
    """Its scope and kind, its versions, and the one that is stored."""
    found = (each for path in bundle.rglob("*.y*ml") for each in documents(path))
    spec = next(each for each in found if each.get("metadata", {}).get("name") == name)["spec"]
    versions = spec.get("versions") or [{"name": spec["version"], "storage": "true"}]
    stored = next(each["name"] for each in versions if each.get("storage") == "true")
    return (spec.get("scope") or "Namespaced", spec["names"]["kind"]), {each["name"] for each in versions}, stored


def is_real(error, old, new, selectors):
    about = error.get("object") or {}
    if about.get("kind") == "CustomResourceDefinition":
        before, after = definition(old, about["name"]), definition(new, about["name"])
        real = {"immutable-field": before[0] != after[0], "crd-incompatible": before[2] not in after[1]}
        return real.get(error["rule"], False)
    return error["rule"] == "immutable-field" and about.get("name") in selectors


def check(pair, *flags):
    """Returns the findings, or the text of a failure."""
    old, new = pair
    result = subprocess.run(
        [REFIT, "check", new, "--from", old, "-o", "json", *flags], capture_output=True, check=False
    )
    if result.returncode not in (0, 1):
        return f"exit status {result.returncode}: {result.stderr.decode(errors='replace')}"
    findings = json.loads(result.stdout)["findings"]
    # Many are older than Kubernetes 1.22, and are judged against a cluster of their time.
    if not flags and any(each["rule"] == "removed-api" for each in findings):
        return check(pair, "--kube-version=1.21")
    return findings


def faults_of(old, new, bundles, errors):
    selectors = changed_selectors(bundles[old], bundles[new])
    reported = {(error.get("object") or {}).get("name") for error in errors}
    faults = [f"not confirmed: {error['message']}" for error in errors if not is_real(error, old, new, selectors)]
    faults += [f"the selector of {name} changes unreported" for name in selectors - reported]
    expected = KNOWN.get((new.parent.name, new.name))
    return faults + ([] if expected in (None, [error["rule"] for error in errors]) else [f"expected {expected}"])


def main():
    shelves = find_shelves(sys.argv[1:])
    pairs = [pair for shelf, bundles in shelves.items() for pair in pairs_of(shelf, bundles)]
    counts = Counter()
    failures = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for (old, new), outcome in zip(pairs, pool.map(check, pairs), strict=True):
            title = f"{new.parent.name} {old.name} -> {new.name}"
            findings = [] if isinstance(outcome, str) else outcome
            errors = [finding for finding in findings if finding["severity"] == "error"]
            faults = [outcome] if isinstance(outcome, str) else faults_of(old, new, shelves[new.parent], errors)
            counts.update({f"{finding['severity']} {finding['rule']}" for finding in findings})
            failures += bool(faults)
            for error in errors:
                print(f"{title}: {error['rule']}: {error['message']}")
            for fault in faults:
                print(f"FAILED {title}: {fault}")
    operators = len({new.parent.name for _, new in pairs})
    print(f"{len(pairs)} pairs of {operators} operators, {failures} failed; pairs with findings: {dict(counts)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
