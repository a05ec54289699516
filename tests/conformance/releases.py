"""Real upgrades of plain manifests: each pair is checked offline, then performed on an empty API server.

Reads FOLDER/releases/NAME/{old,new}. The images are not here, so nothing is waited for.
"""

import os
import sys
import tempfile
import traceback
from contextlib import contextmanager
from pathlib import Path

from harness import Cluster, Lab, Program, label

refit = Program(os.environ["REFIT"])


def errors(result):
    return sorted((finding["rule"], label(finding["object"])) for finding in result.findings(severity="error"))


def expect(actual, expected):
    assert actual == expected, f"expected {expected}\n     got {actual}"


class Pair:
    def __init__(self, folder):
        self.old = folder / "old"
        self.new = folder / "new"

    def check(self, expected=(), flags=()):
        result = refit.json("check", self.new, "--from", self.old, *flags, code=1 if expected else 0)
        expect(errors(result), sorted(expected))
        return result

    @contextmanager
    def installed(self, namespace):
        with tempfile.TemporaryDirectory() as folder:
            lab = Lab(Path(folder) / "lab").up("--api-only", "--this-network")
            try:
                cluster = Cluster(lab, namespace, Path(folder) / "kubeconfig")
                os.environ["KUBECONFIG"] = str(cluster.kubeconfig)
                self.apply(self.old, "--create-namespace")
                yield cluster
            finally:
                del os.environ["KUBECONFIG"]
                lab.run("down")

    def apply(self, source, *flags, code=0):
        return refit.json("apply", "release", source, "--no-wait", "--no-image-check", *flags, code=code)

    def upgrade(self, *flags):
        result = self.apply(self.new, *flags)
        plan = refit.json("plan", "release", self.new, "--no-image-check")
        expect({name: action for name, action in plan.actions.items() if action != "unchanged"}, {})
        expect(plan.findings("drift"), [])
        return result


def safe(pair, namespace):
    pair.check()
    with pair.installed(namespace):
        pair.upgrade()


def selectors_change(pair):
    deployments = ["grafana", "kube-state-metrics", "prometheus-adapter", "prometheus-operator"]
    workloads = ["DaemonSet/node-exporter", *[f"Deployment/{name}" for name in deployments]]
    result = pair.check([("immutable-field", name) for name in workloads], ["--kube-version", "1.21"])
    assert all(finding["field"].startswith("spec.selector") for finding in result.findings("immutable-field", "error"))


def finished_jobs_change(pair):
    jobs = ["Job/ingress-nginx-admission-create", "Job/ingress-nginx-admission-patch"]
    pair.check([("immutable-field", name) for name in jobs])
    with pair.installed("ingress-nginx") as cluster:
        conditions = [{"type": name, "status": "True"} for name in ("SuccessCriteriaMet", "Complete")]
        times = dict.fromkeys(["startTime", "completionTime"], "2025-01-01T00:00:00Z")
        for name in jobs:
            cluster.patch(name, {"status": {"conditions": conditions, "succeeded": 1, **times}}, "--subresource=status")
        actions = pair.upgrade().actions
        expect([name for name, action in actions.items() if action == "replace"], jobs)


def jobs_delete_themselves(pair):
    pair.check()
    with pair.installed("ingress-nginx") as cluster:
        cluster.kubectl("delete", "jobs", "--all")
        expect(pair.upgrade().findings("drift"), [])


def definition_is_removed(pair):
    name = "CustomResourceDefinition/addresspools.metallb.io"
    pair.check([("data-loss", name)])
    with pair.installed("metallb-system") as cluster:
        expect(errors(pair.apply(pair.new, code=1)), [("data-loss", name)])
        expect(pair.upgrade("--keep-data").actions[name], "keep")
        assert cluster.get(name)


def definition_outgrows_client_side_apply(pair):
    findings = refit.json("check", pair.new, "--from", pair.old, "-n", "argocd", code=None).findings()
    serious = [(finding["rule"], finding["object"]["name"]) for finding in findings if finding["severity"] != "note"]
    expect(serious, [("size-limit", "applicationsets.argoproj.io")])
    with pair.installed("argocd"):
        expect(pair.upgrade().findings("size-limit"), [])


OUTCOMES = {
    "kube-prometheus-v0.7.0_v0.8.0": selectors_change,
    "kube-prometheus-v0.17.0_v0.18.0": lambda pair: safe(pair, "default"),
    "ingress-nginx-v1.11.2_v1.11.3": finished_jobs_change,
    "ingress-nginx-v1.15.0_v1.15.1": jobs_delete_themselves,
    "metallb-v0.13.12_v0.14.3": definition_is_removed,
    "metallb-v0.15.2_v0.15.3": lambda pair: safe(pair, "metallb-system"),
    "argo-cd-v3.2.12_v3.3.0": definition_outgrows_client_side_apply,
}


def passes(folder):
    try:
        OUTCOMES[folder.name](Pair(folder))
    except AssertionError:
        print(f"FAILED {folder.name}\n{traceback.format_exc()[:6000]}", flush=True)
        return False
    print(f"ok     {folder.name}", flush=True)
    return True


def main(roots):
    folders = [Path(root) / "releases" / name for root in roots for name in OUTCOMES]
    results = [passes(folder) for folder in folders if folder.is_dir()]
    if not results:
        print("none of the folders has releases/ with a known pair")
        return 0
    print(f"releases: {results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
