"""Holds refit to real Cluster API data in the folders given.

recordings/cluster-api has what the real controllers wrote; each file must get its diagnosis from `why` and from
`nodes status`. cluster-api has the real definitions, under which the rollout tests must pass too.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import ROOT, Program

REFIT = Program(os.environ["REFIT"])
DAY = "2027-01-02"
SKEW = ("node-rollout", "MachineDeployment", "version skew", "upgrade the control plane first")
NO_VM = ("node-rollout", "Machine", "workers-gk44h-65nzh", "has not started its VM", "2 other machines")

# When it was read, the state of its rollout, and the fault: rule, the object's kind, and words of the finding.
RECORDINGS = {
    "healthy": (None, "ready", None),
    "control-plane-rolling": (None, "progressing", None),
    "control-plane-upgraded-workers-untouched": (None, "ready", None),
    "workers-ahead-of-control-plane": (None, "progressing", SKEW),
    "workers-ahead-of-control-plane-v1beta1": (None, "progressing", SKEW),
    "paused": (None, "held", ("node-rollout", "MachineDeployment", "paused at v1.33.4, with no change pending")),
    "workers-rolling": ("17:43:46", "progressing", None),
    "workers-finished": ("17:45:43", "ready", None),
    "worker-stuck-provisioning": ("17:53:46", "progressing", NO_VM),
    "worker-stuck-provisioning-v1beta1": ("17:53:46", "progressing", NO_VM),
    "worker-stuck-provider-error": (
        "17:47:25",
        "progressing",
        ("node-rollout", "Machine", "workers-kwmc2-8vdg4", "InternalError", "read the log"),
    ),
    "worker-stuck-no-node": (
        "17:47:26",
        "progressing",
        ("node-rollout", "Machine", "workers-hjxt5-cwkxb", "its node has not joined"),
    ),
    "workers-no-surge-deleting": (
        "17:44:42",
        "progressing",
        ("node-rollout", "Machine", "workers-gd97q-bwp4w", "pre-terminate hook", "no room for its replacement"),
    ),
    "template-missing": (
        "17:47:26",
        "progressing",
        ("node-rollout", "MachineDeployment", "DevMachineTemplate tenant-e/workers-1-34-1, does not exist"),
    ),
    "controller-stopped": (
        "17:57:17",
        "progressing",
        ("controller-stalled", "MachineDeployment", "capi-controller-manager", "observedGeneration"),
    ),
}

PROVIDER = "cloud-director-v1.3.2"
RELEASES = {"v1beta1": "v1.10.0", "v1beta2": "v1.11.0"}
ROLLOUT_TESTS = "incident_5 or upgrade_plans or needs_three or topology_is_upgraded"


def check_diagnosis(result, fault):
    findings = [finding for finding in result.findings() if finding["severity"] != "note"]
    assert len(findings) == (1 if fault else 0), result
    if fault:
        rule, kind, *words = fault
        assert (findings[0]["rule"], findings[0]["object"]["kind"]) == (rule, kind), result
        assert all(part in str(findings[0]) for part in words), result


def check_recording(path):
    time, health, fault = RECORDINGS[path.stem]
    flags = ["--from", path, *(["--at", f"{DAY}T{time}Z"] if time else [])]
    check_diagnosis(REFIT.json("why", *flags, code=1 if fault else 0), fault)
    status = REFIT.json("nodes", "status", *flags, code=1 if fault else 0)
    check_diagnosis(status, fault)
    assert [cluster["health"] for cluster in status.json["clusters"]] == [health], status


def check_recordings(folder):
    paths = [path for path in sorted(folder.glob("*.json")) if path.stem in RECORDINGS]
    failed = 0
    for path in paths:
        try:
            check_recording(path)
        except AssertionError as failure:
            print(f"FAIL {path}\n{failure}\n")
            failed += 1
    print(f"recordings: {len(paths) - failed} passed, {failed} failed", flush=True)
    return not failed


def check_rollouts(folder):
    with tempfile.TemporaryDirectory() as gathered:
        for version, release in RELEASES.items():
            files = [
                *(folder / PROVIDER).glob("*_vcdmachine*.yaml"),
                *(folder / release).glob("*/*_kubeadmcontrolplanes.yaml"),
                *(folder / release).glob("core/cluster.x-k8s.io_*.yaml"),
            ]
            texts = [path.read_text().removeprefix("---\n") for path in files]
            Path(gathered, f"{version}.yaml").write_text("\n---\n".join(texts))
        command = [sys.executable, "-m", "pytest", "-q", "tests/e2e/test_nodes.py", "-k", ROLLOUT_TESTS]
        return (
            subprocess.run(command, cwd=ROOT, env={**os.environ, "REFIT_MACHINE_DEFINITIONS": gathered}).returncode == 0
        )


def main():
    outcomes = []
    for folder in map(Path, sys.argv[1:]):
        if (folder / "recordings" / "cluster-api").is_dir():
            outcomes.append(check_recordings(folder / "recordings" / "cluster-api"))
        if (folder / "cluster-api" / PROVIDER).is_dir():
            outcomes.append(check_rollouts(folder / "cluster-api"))
    if not outcomes:
        print("no Cluster API data in these folders")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
