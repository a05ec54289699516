"""Upgrades 1,000 objects on an API server alone, with refit, Helm and kubectl, and finds the server's floor.

CASES names the parts to run: near (no delay), far (20 ms of round trip) and large (ten times the size).
"""

import itertools
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from delay import delayed_kubeconfig
from timing import REFIT, ROOT, Command, Timing, measure, print_table, run_once

OBJECTS = 1000
UNRELATED_OBJECTS = 50_000
RUNS = 3
REQUESTS_IN_FLIGHT = 32


def objects(count: int, revision: int) -> Iterator[dict[str, Any]]:
    """Every object differs from one revision to the next."""
    for index in range(count // 4):
        name = f"part-{index}"
        labels = {"app": name}
        head = {"apiVersion": "v1", "metadata": {"name": name, "annotations": {"revision": str(revision)}}}
        settings = {"envFrom": [{"configMapRef": {"name": name}}], "ports": [{"containerPort": 80}]}
        container: dict[str, Any] = {"name": "main", "image": f"registry.invalid/app:{revision}", **settings}
        pod = {"serviceAccountName": name, "containers": [container]}
        spec = {
            "replicas": 0,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        yield {**head, "kind": "ServiceAccount"}
        yield {**head, "kind": "ConfigMap", "data": {f"key-{key}": f"value-{key}-{revision}" for key in range(10)}}
        yield {**head, "kind": "Service", "spec": {"clusterIP": "None", "selector": labels, "ports": [{"port": 80}]}}
        yield {**head, "apiVersion": "apps/v1", "kind": "Deployment", "spec": spec}


class Workload:
    """The same objects as a manifest, as a chart, and as bare requests for curl."""

    def __init__(self, folder: Path, lab: Path, count: int, runs: int = RUNS) -> None:
        self.lab = lab
        self.count = count
        self.runs = runs
        self.documents: list[dict[str, Any]] = []
        self.server = yaml.safe_load((lab / "kubeconfig").read_text())["clusters"][0]["cluster"]["server"]
        self.chart = folder / "chart"
        self.manifest = self.chart / "templates" / "objects.yaml"
        self.requests = folder / "requests"
        self.checked_requests = folder / "checked-requests"
        self.revisions = itertools.count()
        self.manifest.parent.mkdir(parents=True)
        (self.chart / "Chart.yaml").write_text("apiVersion: v2\nname: workload\nversion: 1.0.0\n")

    def request(self, document: dict[str, Any], query: str = "", namespace: str = "curl") -> str:
        group = "api/v1" if document["apiVersion"] == "v1" else f"apis/{document['apiVersion']}"
        path = f"{group}/namespaces/{namespace}/{document['kind'].lower()}s/{document['metadata']['name']}"
        options = {
            "url": f"{self.server}/{path}?fieldManager=curl{query}",
            "request": "PATCH",
            "header": "Content-Type: application/apply-patch+yaml",
            "data-raw": json.dumps(document),
            "cacert": f"{self.lab}/ca.crt",
            "cert": f"{self.lab}/admin.crt",
            "key": f"{self.lab}/admin.key",
        }
        return "".join(f"{name} = {json.dumps(value)}\n" for name, value in options.items()) + "fail\n"

    def change(self, share: int = 1) -> None:
        """Changes one object in `share`."""
        fresh = list(objects(self.count, next(self.revisions)))
        # An odd step reaches every kind.
        step = share | 1
        self.documents = [new if index % step == 0 else self.documents[index] for index, new in enumerate(fresh)]
        # Through JSON, so that shared labels do not become YAML aliases.
        self.manifest.write_text(yaml.dump_all(json.loads(json.dumps(self.documents)), Dumper=yaml.CSafeDumper))
        writes = [self.request(document) for document in self.documents]
        dry_runs = [self.request(document, "&dryRun=All") for document in self.documents]
        self.requests.write_text("next\n".join(writes))
        self.checked_requests.write_text("next\n".join(dry_runs + writes))

    def refit(self, command: str, namespace: str, *flags: str) -> Command:
        source = [self.manifest] if command in ("plan", "apply") else []
        wait = ["--no-wait"] if command in ("apply", "rollback") else []
        return [REFIT, command, "workload", *source, "-n", namespace, *wait, *flags]

    def kubectl(self, *flags: str) -> Command:
        """At its fastest: its own validation takes several times as long as the apply."""
        return ["kubectl", "apply", "--server-side", "--validate=false", "-f", self.manifest, "-n", "kubectl", *flags]

    def helm(self, command: str, *flags: str) -> Command:
        chart: Command = [self.chart, "--install"] if command == "upgrade" else []
        return [os.environ["HELM4"], command, "workload", *chart, "-n", "helm", *flags]

    def install(self, commands: Mapping[str, Command]) -> None:
        """Runs each in the namespace that is its key."""
        self.change()
        for namespace, command in commands.items():
            run_once(["kubectl", "create", "namespace", namespace])
            run_once(command)

    def measure(self, command: Command, share: int = 1) -> Timing:
        """With one object in `share` changed before each run, or none for 0."""
        return measure(command, self.runs, prepare=lambda: self.change(share) if share else None)


def curl(requests: Path) -> Command:
    parallel = ["--parallel", "--parallel-max", str(REQUESTS_IN_FLIGHT)]
    return ["curl", "--silent", "--fail-early", *parallel, "--config", requests]


def alternate(undo: Command, command: Command) -> Timing:
    """Times a command that only has work to do after another, which may find none."""
    return measure(command, runs=1, prepare=lambda: run_once(undo, codes=range(3)))


@contextmanager
def api_server() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp())
    os.environ.update(LAB_DIR=str(folder), KUBECONFIG=str(folder / "kubeconfig"))
    cluster = ROOT / "lab" / "cluster"
    try:
        subprocess.run([cluster, "up", "--api-only", "--this-network", "--until", str(os.getpid())], check=True)
        yield folder
    finally:
        subprocess.run([cluster, "down"], check=True)


def near(folder: Path, lab: Path) -> None:
    workload = Workload(folder, lab, OBJECTS)
    refit, helm, kubectl = workload.refit("apply", "refit"), workload.helm("upgrade"), workload.kubectl()
    floor = curl(workload.requests)
    workload.install({"refit": refit, "helm": helm, "kubectl": kubectl, "curl": floor})

    def compare(title: str, commands: Mapping[str, Command], share: int = 1) -> None:
        print_table(title, {name: workload.measure(command, share) for name, command in commands.items()})

    compare("none changed", {"refit": refit, "Helm 4": helm, "kubectl": kubectl}, share=0)
    # Nothing here reports a Deployment as rolled out, so `status` exits with 1.
    status = measure(workload.refit("status", "refit"), RUNS, codes=(0, 1))
    print_table("status", {"refit": status, "Helm 4": workload.measure(workload.helm("status"), share=0)})
    compare("10 changed", {"refit": refit, "kubectl": kubectl}, share=100)
    compare(
        "all changed, refit with its dry run",
        {"refit": refit, "Helm 4": helm, "floor: a dry run and a write each": curl(workload.checked_requests)},
    )
    compare(
        "all changed, --no-server-check",
        {"refit": [*refit, "--no-server-check"], "kubectl": kubectl, "floor: a write each": floor},
    )
    compare("preview", {"refit": workload.refit("plan", "refit"), "kubectl": workload.kubectl("--dry-run=server")})
    compare("history", {"refit": workload.refit("history", "refit"), "Helm 4": workload.helm("history")}, share=0)
    compare("rollback", {"refit": workload.refit("rollback", "refit"), "Helm 4": workload.helm("rollback")}, share=0)
    compare("list", {"refit": [REFIT, "list", "-A"], "Helm 4": [os.environ["HELM4"], "list", "-A"]}, share=0)
    removals = {"refit": workload.refit("uninstall", "refit"), "Helm 4": workload.helm("uninstall")}
    installs = {"refit": refit, "Helm 4": helm}
    print_table("uninstall", {name: alternate(installs[name], removals[name]) for name in installs})
    print_table("install", {name: alternate(removals[name], installs[name]) for name in installs})


def far(folder: Path, lab: Path) -> None:
    workload = Workload(folder, lab, OBJECTS, runs=1)
    workload.install({"refit": workload.refit("apply", "refit"), "kubectl": workload.kubectl()})
    delayed = f"--kubeconfig={delayed_kubeconfig(lab / 'kubeconfig')}"
    commands = {"refit": workload.refit("apply", "refit", delayed), "kubectl": workload.kubectl(delayed)}
    for title, share in {"none changed": 0, "10 changed": 100, "all changed": 1}.items():
        timings = {name: workload.measure(command, share) for name, command in commands.items()}
        print_table(f"{title}, 20 ms of round trip", timings)


def large(folder: Path, lab: Path) -> None:
    usual, tenfold = Workload(folder / "usual", lab, OBJECTS), Workload(folder / "tenfold", lab, 10 * OBJECTS, runs=1)
    unchanged, changed = {}, {}

    def time_both(name: str, workload: Workload, namespace: str) -> None:
        unchanged[name] = workload.measure(workload.refit("apply", namespace), share=0)
        changed[name] = workload.measure(workload.refit("apply", namespace))

    usual.install({"usual": usual.refit("apply", "usual")})
    time_both("1,000 objects", usual, "usual")
    tenfold.install({"tenfold": tenfold.refit("apply", "tenfold")})
    time_both("10,000 objects", tenfold, "tenfold")
    # The hardest place for them: of the release's own kinds, and in its namespace.
    strangers = list(objects(UNRELATED_OBJECTS, 0))
    for document in strangers:
        document["metadata"] = {"name": f"other-{document['metadata']['name']}"}
    usual.requests.write_text("next\n".join(usual.request(document, namespace="usual") for document in strangers))
    run_once(curl(usual.requests))
    time_both("1,000 among 50,000 others", usual, "usual")
    print_table("refit, none changed", unchanged)
    print_table("refit, all changed", changed)


if __name__ == "__main__":
    peers: dict[str, Command] = {"refit": [REFIT, "--version"], "Helm 4": [os.environ["HELM4"], "version"]}
    print_table("start-up", {name: measure(command, runs=101) for name, command in peers.items()})
    cases = {"near": near, "far": far, "large": large}
    for case in os.environ.get("CASES", " ".join(cases)).split():
        with tempfile.TemporaryDirectory() as scratch, api_server() as lab_folder:
            cases[case](Path(scratch), lab_folder)
