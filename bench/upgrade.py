"""Upgrades 1,000 objects on an API server alone, with refit, Helm and kubectl, and finds the server's floor."""

import itertools
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from timing import REFIT, ROOT, Command, Timing, measure, print_table, run_once

OBJECTS_PER_KIND = 250
RUNS = 3
REQUESTS_IN_FLIGHT = 32


def objects(revision: int) -> Iterator[dict[str, Any]]:
    """Every object differs from one revision to the next."""
    for index in range(OBJECTS_PER_KIND):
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

    def __init__(self, folder: Path, lab: Path) -> None:
        self.lab = lab
        self.server = yaml.safe_load((lab / "kubeconfig").read_text())["clusters"][0]["cluster"]["server"]
        self.chart = folder / "chart"
        self.manifest = self.chart / "templates" / "objects.yaml"
        self.requests = folder / "requests"
        self.checked_requests = folder / "checked-requests"
        self.revisions = itertools.count()
        self.manifest.parent.mkdir(parents=True)
        (self.chart / "Chart.yaml").write_text("apiVersion: v2\nname: workload\nversion: 1.0.0\n")

    def request(self, document: dict[str, Any], query: str) -> str:
        group = "api/v1" if document["apiVersion"] == "v1" else f"apis/{document['apiVersion']}"
        path = f"{group}/namespaces/curl/{document['kind'].lower()}s/{document['metadata']['name']}"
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

    def change(self) -> None:
        documents = list(objects(next(self.revisions)))
        # Through JSON, so that shared labels do not become YAML aliases.
        self.manifest.write_text(yaml.dump_all(json.loads(json.dumps(documents)), Dumper=yaml.CSafeDumper))
        writes = [self.request(document, "") for document in documents]
        dry_runs = [self.request(document, "&dryRun=All") for document in documents]
        self.requests.write_text("next\n".join(writes))
        self.checked_requests.write_text("next\n".join(dry_runs + writes))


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


def compare(workload: Workload) -> None:
    refit: Command = [REFIT, "apply", "workload", workload.manifest, "-n", "refit", "--no-wait"]
    helm: Command = [os.environ["HELM4"], "upgrade", "--install", "workload", workload.chart, "-n", "helm"]
    kubectl: Command = ["kubectl", "apply", "--server-side", "-f", workload.manifest, "-n", "kubectl"]
    curl: Command = [
        "curl",
        "--silent",
        "--fail-early",
        "--parallel",
        "--parallel-max",
        str(REQUESTS_IN_FLIGHT),
        "--config",
    ]
    floor: Command = [*curl, workload.requests]

    def changed(command: Command) -> Timing:
        return measure(command, RUNS, prepare=workload.change)

    workload.change()
    for name, command in {"refit": refit, "helm": helm, "kubectl": kubectl, "curl": floor}.items():
        run_once(["kubectl", "create", "namespace", name])
        run_once(command)
    peers = {"refit": refit, "Helm 4": helm, "kubectl": kubectl}
    print_table("none changed", {name: measure(command, RUNS) for name, command in peers.items()})
    print_table(
        "all changed, refit with its dry run",
        {
            "refit": changed(refit),
            "Helm 4": changed(helm),
            "floor: a dry run and a write each": changed([*curl, workload.checked_requests]),
        },
    )
    print_table(
        "all changed, --no-server-check",
        {
            "refit": changed([*refit, "--no-server-check"]),
            "kubectl": changed(kubectl),
            "floor: a write each": changed(floor),
        },
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, api_server() as lab_folder:
        compare(Workload(Path(scratch), lab_folder))
