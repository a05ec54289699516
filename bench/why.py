"""Times `why -A` on 5,000 pods of an API server alone, against kubectl only listing them and their events."""

import copy
import http.client
import json
import ssl
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from timing import REFIT, measure, print_table
from upgrade import api_server

NAMESPACES = 50
DEPLOYMENTS_PER_NAMESPACE = 20
REPLICAS = 5
# One Deployment in so many has an image that does not exist.
BROKEN_EVERY = 50
WRITERS = 8

Json = dict[str, Any]


class Client:
    def __init__(self, lab: Path) -> None:
        server = urlsplit(yaml.safe_load((lab / "kubeconfig").read_text())["clusters"][0]["cluster"]["server"])
        context = ssl.create_default_context(cafile=lab / "ca.crt")
        context.load_cert_chain(lab / "admin.crt", lab / "admin.key")
        self.connection = http.client.HTTPSConnection(server.netloc, context=context)

    def send(self, method: str, path: str, body: Json) -> Json:
        self.connection.request(method, path, json.dumps(body), {"Content-Type": "application/json"})
        response = self.connection.getresponse()
        answer: Json = json.load(response)
        if response.status >= http.HTTPStatus.BAD_REQUEST:
            raise SystemExit(f"{method} {path}: {answer['message']}")
        return answer

    def create(self, collection: str, body: Json, status: Json | None = None) -> Json:
        made = self.send("POST", collection, body)
        if status:
            self.send("PUT", f"{collection}/{made['metadata']['name']}/status", {**made, "status": status})
        return made


def template(name: str) -> Json:
    container = {
        "name": "main",
        "image": f"registry.invalid/{name}:1.0.0",
        "env": [{"name": f"SETTING_{index}", "value": f"value-{index}"} for index in range(10)],
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
    }
    labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "bench"}
    return {"metadata": {"labels": labels}, "spec": {"containers": [container]}}


def pod_status(image: str, is_broken: bool) -> Json:
    waiting = {"waiting": {"reason": "ErrImagePull", "message": f"{image}: not found"}}
    state = waiting if is_broken else {"running": {"startedAt": "2025-01-01T00:00:00Z"}}
    container = {"name": "main", "image": image, "imageID": "", "ready": not is_broken, "restartCount": 0}
    kinds = ["PodScheduled", "Initialized", "PodReadyToStartContainers", "ContainersReady", "Ready"]
    return {
        "phase": "Pending" if is_broken else "Running",
        "conditions": [{"type": kind, "status": str(not (is_broken and kind.endswith("Ready")))} for kind in kinds],
        "containerStatuses": [{**container, "state": state}],
    }


def owned_by(owner: Json) -> list[Json]:
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **names}]


def events(pod: Json, is_broken: bool) -> Iterator[Json]:
    about = {"kind": "Pod", **{key: pod["metadata"][key] for key in ("name", "namespace", "uid")}}
    for reason in ("Scheduled", "Failed" if is_broken else "Started"):
        kind = "Warning" if reason == "Failed" else "Normal"
        name = f"{about['name']}.{reason.lower()}"
        yield {"metadata": {"name": name}, "involvedObject": about, "reason": reason, "type": kind, "message": reason}


def create_workload(client: Client, namespace: str, name: str, is_broken: bool) -> None:
    core, apps = f"/api/v1/namespaces/{namespace}", f"/apis/apps/v1/namespaces/{namespace}"
    pods = template(name)
    spec = {"replicas": REPLICAS, "selector": {"matchLabels": pods["metadata"]["labels"]}, "template": pods}
    available = 0 if is_broken else REPLICAS
    status = {"observedGeneration": 1, "replicas": REPLICAS, "readyReplicas": available, "availableReplicas": available}
    owner = client.create(
        f"{apps}/deployments", {"metadata": {"name": name}, "spec": spec}, {**status, "updatedReplicas": REPLICAS}
    )
    metadata = {"name": f"{name}-1", "ownerReferences": owned_by(owner)}
    owner = client.create(f"{apps}/replicasets", {"metadata": metadata, "spec": spec}, status)
    service = {"selector": pods["metadata"]["labels"], "ports": [{"port": 80, "targetPort": "http"}]}
    client.create(f"{core}/services", {"metadata": {"name": name}, "spec": service})
    for replica in range(REPLICAS):
        pod = copy.deepcopy(pods)
        pod["metadata"].update(name=f"{name}-1-{replica}", ownerReferences=owned_by(owner))
        pod["spec"]["nodeName"] = "node"
        made = client.create(f"{core}/pods", pod, pod_status(pod["spec"]["containers"][0]["image"], is_broken))
        for event in events(made, is_broken):
            client.create(f"{core}/events", event)


def create_namespace(lab: Path, number: int) -> None:
    client = Client(lab)
    namespace = f"team-{number}"
    client.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
    client.create(f"/api/v1/namespaces/{namespace}/serviceaccounts", {"metadata": {"name": "default"}})
    for index in range(number * DEPLOYMENTS_PER_NAMESPACE, (number + 1) * DEPLOYMENTS_PER_NAMESPACE):
        create_workload(client, namespace, f"app-{index}", index % BROKEN_EVERY == 0)


def populate(lab: Path) -> None:
    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    Client(lab).create("/api/v1/nodes", {"metadata": {"name": "node"}}, ready)
    with ThreadPoolExecutor(WRITERS) as writers:
        list(writers.map(lambda number: create_namespace(lab, number), range(NAMESPACES)))


def compare(bundle: Path) -> None:
    timings = {
        "refit why -A": measure([REFIT, "why", "-A"], 3, codes=(1,)),
        "kubectl get pods,events -A -o json": measure(["kubectl", "get", "pods,events", "-A", "-o", "json"], 3),
        "refit support -A": measure([REFIT, "support", "-A", "--to", bundle], 1),
        "refit why --from": measure([REFIT, "why", "--from", bundle], 3, codes=(1,)),
    }
    print_table(f"{NAMESPACES * DEPLOYMENTS_PER_NAMESPACE * REPLICAS:,} pods", timings)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, api_server() as lab_folder:
        populate(lab_folder)
        compare(Path(scratch) / "bundle.tar.gz")
