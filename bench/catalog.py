"""Times `operator path` on generated file-based catalogs of 100 MB."""

import base64
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

from timing import REFIT, measure, print_table

SIZE = 100_000_000
Blob = dict[str, object]


def manifests(package: str, version: str) -> list[Blob]:
    """About 50 kB once encoded, most of it a CRD, as in published bundles."""
    fields = {f"field{number}": {"type": "string", "description": "What it is for. " * 8} for number in range(200)}
    schema = {"openAPIV3Schema": {"type": "object", "properties": fields}}
    definition = {
        "group": f"{package}.example",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    pod = {"metadata": {"labels": {"app": package}}, "spec": {"containers": [{"name": "a", "image": f"a:{version}"}]}}
    deployment = {"name": package, "spec": {"selector": {"matchLabels": {"app": package}}, "template": pod}}
    return [
        {
            "apiVersion": "operators.coreos.com/v1alpha1",
            "kind": "ClusterServiceVersion",
            "metadata": {"name": f"{package}.v{version}"},
            "spec": {"version": version, "install": {"spec": {"deployments": [deployment]}}},
        },
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"widgets.{package}.example"},
            "spec": definition,
        },
    ]


def blobs(package: str, count: int) -> Iterator[Blob]:
    entries = [{"name": f"{package}.v1.{at}.0", "replaces": f"{package}.v1.{at - 1}.0"} for at in range(1, count + 1)]
    yield {"schema": "olm.package", "name": package, "defaultChannel": "stable"}
    yield {"schema": "olm.channel", "package": package, "name": "stable", "entries": entries}
    for version in (f"1.{at}.0" for at in range(1, count + 1)):
        encoded = [base64.b64encode(json.dumps(each).encode()).decode() for each in manifests(package, version)]
        properties = [
            {"type": "olm.package", "value": {"packageName": package, "version": version}},
            *({"type": "olm.bundle.object", "value": {"data": data}} for data in encoded),
        ]
        yield {"schema": "olm.bundle", "package": package, "name": f"{package}.v{version}", "properties": properties}


def as_json(blob: Blob) -> str:
    return json.dumps(blob, indent=4) + "\n"


def as_yaml(blob: Blob) -> str:
    return f"---\n{yaml.dump(blob, Dumper=yaml.CSafeDumper)}"


def generate(path: Path, encode: Callable[[Blob], str], versions: int) -> str:
    """Returns the name of the last package."""
    number = 0
    with path.open("w") as file:
        while file.tell() < SIZE:
            number += 1
            file.writelines(map(encode, blobs(f"operator-{number}", versions)))
    return f"operator-{number}"


def main() -> None:
    timings = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, encode in (("JSON", as_json), ("YAML", as_yaml)):
            for versions in (40, 2000):
                path = Path(folder) / f"catalog.{name.lower()}"
                command = [REFIT, "operator", "path", str(path), generate(path, encode, versions), "--from=1.1.0"]
                timings[f"{name}, {versions} versions a package"] = measure([*command, "--no-check"], runs=3)
                timings[f"{name}, {versions} versions, every step checked"] = measure(command, runs=3)
    print_table("path in a catalog of 100 MB", timings)


if __name__ == "__main__":
    main()
