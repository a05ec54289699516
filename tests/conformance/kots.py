"""Compares `refit render` with what replicatedhq/kots expects of its own render cases.

Usage: kots.py FOLDER...    (any checkout of that repository below a folder is used)

A case's base/ holds the objects before KOTS rewrites images and adds its labels and pull secrets, so that is what
is compared. For v1beta2 charts, which have no base, it is rendered/.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

REFIT = os.environ.get("REFIT", "build/refit")
OWN_GROUPS = {"kots.io", "troubleshoot.sh", "troubleshoot.replicated.com", "kustomize.config.k8s.io", "app.k8s.io"}
JOB_MARKS = {"kots.io/hook-delete-policy", "kots.io/app-sequence"}
# What the Go tests set, or KOTS leaves for a later step, and no flag of refit's can.
EXCUSED = {
    # refit counts versions for itself.
    "base/versioncontext": [".data.sequence"],
    # KOTS renders these charts with an empty .Release.Namespace.
    "pull/subcharts": [".subjects[].namespace"],
    "pull/airgap": [".subjects[].namespace", ".env[].value", "checksum/replicated-secret", ".support-bundle-spec"],
}


def is_object(document):
    return isinstance(document, dict) and "kind" in document and document["apiVersion"].split("/")[0] not in OWN_GROUPS


def identity(document):
    return document["kind"], document["metadata"]["name"]


def is_added_by_installer(document):
    kind, name = identity(document)
    if kind == "Namespace":
        return "refit.dev/keep" in (document["metadata"].get("annotations") or {})
    return kind == "Secret" and (name.endswith("-registry") or name.startswith("sh.helm.release."))


def normal(value):
    """KOTS passes some objects through Go's types, which adds empty fields, and marks Jobs that are Helm hooks."""
    if isinstance(value, list):
        return [normal(item) for item in value]
    if isinstance(value, dict):
        members = {key: normal(item) for key, item in value.items() if key not in JOB_MARKS}
        return {key: item for key, item in members.items() if item not in (None, {}, [])}
    return value


def objects(texts):
    found = []
    for text in texts:
        for document in yaml.load_all(text, yaml.CSafeLoader):
            if is_object(document) and not is_added_by_installer(document):
                document["metadata"].pop("namespace", None)
                found.append(normal(document))
    return found


def expected_files(results):
    patterns = ["base/**/*", "basehelm/**/*", "rendered/*/helm/*/all.yaml"]
    return [path for pattern in patterns for path in results.glob(pattern) if path.suffix in (".yaml", ".yml")]


def arguments(case, scratch):
    """The flags that say what the case's Go test tells KOTS."""
    settings = yaml.safe_load((case / "testcase.yaml").read_text())
    options = settings.get("PullOptions") or settings.get("RenderOptions") or {}
    version = {key[0].lower() + key[1:]: value for key, value in (settings.get("Upstream") or {}).items()}
    installation = scratch / "installation.yaml"
    installation.write_text(yaml.dump({"apiVersion": "kots.io/v1beta1", "kind": "Installation", "spec": version}))
    flags = ["--config-values", installation, "--namespace", options.get("Namespace") or "default"]
    registry = options.get("RewriteImageOptions") or {}
    if registry.get("Hostname"):
        flags += ["--local-registry", "/".join(filter(None, [registry["Hostname"], registry.get("Namespace")]))]
    return [*flags, *(["--airgap"] if options.get("IsAirgap") else [])]


def differences(expected, actual, path=""):
    if isinstance(expected, dict) and isinstance(actual, dict):
        keys = sorted(expected.keys() | actual.keys())
        return [line for key in keys for line in differences(expected.get(key), actual.get(key), f"{path}.{key}")]
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return [line for pair in zip(expected, actual, strict=True) for line in differences(*pair, f"{path}[]")]
    return [] if expected == actual else [f"{path}: expected {expected!r:.200}, got {actual!r:.200}"]


def render(upstream, flags):
    return subprocess.run([REFIT, "render", upstream, *flags], capture_output=True, text=True, check=False)


def compare(upstream, results, flags):
    """The number of objects, and what is wrong."""
    result = render(upstream, flags)
    expected = objects(path.read_text() for path in expected_files(results))
    if not (results / "base").exists():
        return 0, [] if "required-setting" in result.stderr else ["KOTS needs settings here, and refit does not"]
    if result.returncode:
        return 0, [result.stderr]
    actual = objects([result.stdout])
    again = objects([render(upstream, flags).stdout])
    random = {line.split(":")[0] for line in differences(actual, again)}
    faults = []
    for document in expected:
        rivals = [differences(document, other) for other in actual if identity(other) == identity(document)]
        lines = min(rivals, key=len, default=[" is missing"])
        faults += [f"{identity(document)}{line}" for line in lines if f"[]{line.split(':')[0]}" not in random]
    names = {identity(document) for document in expected}
    faults += [f"{identity(other)} is extra" for other in actual if identity(other) not in names]
    return len(expected), faults


def cases(folder, scratch):
    for case in sorted(path.parent for path in folder.glob("**/pkg/tests/*/cases/*/testcase.yaml")):
        upstream = next((path for path in (case / "upstream", case / "archiveDir/upstream") if path.exists()), None)
        if upstream:
            results = case / "wantResults" if (case / "wantResults").exists() else case
            yield f"{case.parents[1].name}/{case.name}", upstream, results, arguments(case, scratch)
    for case in sorted(path.parent for path in folder.glob("**/integration/replicated/tests/*/archive.tar.gz")):
        yield case.name, case / "archive.tar.gz", case / "expected", ["--license", case / "license.yaml"]


def main():
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for folder in sys.argv[1:]:
            for name, upstream, results, flags in cases(Path(folder), Path(scratch)):
                count, faults = compare(upstream, results, flags)
                faults = [fault for fault in faults if not fault.split(":")[0].endswith(tuple(EXCUSED.get(name, [])))]
                print(f"kots {name}: {'DIFFERS' if faults else f'{count} objects agree'}", *faults, sep="\n    ")
                failed += bool(faults)
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
