"""Runs `why --from` on the recordings of real OLM controllers, in any olm/ folder below the folders given."""

import json
import os
import subprocess
import sys
from pathlib import Path

SELECTOR = ("immutable-field", "error", "hub.v2.4.0 changes the selector of Deployment hub/hub-operator")
IMAGE = ("image-unavailable", "error", "hub-operator:2.4.2")
# The one finding's rule, severity and words; None where all looks well.
DIAGNOSES = {
    "succeeded": None,
    "immutable-selector": SELECTOR,
    "immutable-selector-pending": SELECTOR,
    "immutable-selector-installready": SELECTOR,
    "immutable-selector-fix-published": SELECTOR,
    "immutable-selector-recovered": None,
    "failed-csv-deleted": ("operator-stuck", "error", "hub.v2.4.0, which is gone"),
    "image-missing-installing": IMAGE,
    "image-missing": IMAGE,
    "crd-stored-version-removed": ("crd-incompatible", "error", "removes version v1beta1"),
    "manual-approval": ("operator-stuck", "warning", "install-rtx4h (hub.v2.4.2) waits for approval"),
    "channel-missing": ("operator-stuck", "error", "no channel release-2.9"),
    "no-upgrade-path": None,
    "dependency-missing-upgrade": None,
    "dependency-missing-install": ("operator-stuck", "error", "storage.example, version: v1, kind: Store"),
    "catalog-unreachable": ("operator-stuck", "error", "hub-2-4 cannot be reached"),
    "no-operator-group": ("operator-stuck", "error", "no OperatorGroup"),
}


def is_right(findings, diagnosis):
    if not diagnosis:
        return not findings
    rule, severity, words = diagnosis
    return [(each["rule"], each["severity"], words in each["message"]) for each in findings] == [(rule, severity, True)]


def main():
    found = [path for folder in sys.argv[1:] for path in sorted(Path(folder).resolve().rglob("*.json"))]
    recordings = [path for path in found if path.parent.name == "olm" and path.stem in DIAGNOSES]
    wrong = 0
    for path in recordings:
        command = [os.environ["REFIT"], "why", "--from", path, "-o", "json"]
        findings = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["findings"]
        if not is_right(findings, DIAGNOSES[path.stem]):
            wrong += 1
            print(f"{path}: expected {DIAGNOSES[path.stem]}, got {[each['message'] for each in findings]}")
    print(f"{len(recordings) - wrong} of {len(recordings)} recordings of OLM have the right diagnosis")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
