"""Cluster API for an API server alone: small definitions, builders, and a controller that rolls simulated machines.

The definitions keep whatever is written; every object here is also valid under the real ones, with which
tests/conformance/machines.py runs the same tests. To watch a rollout by hand, in the namespace `tenant`:

    lab/cluster run python3 tests/e2e/cluster_api.py [SECONDS_TO_BOOT [FAULT...]] &
    lab/cluster run build/refit nodes upgrade tenant -n tenant --to v1.34.1 --template-set template=kube-v1.34.1
"""

import copy
import hashlib
import http.client
import json
import os
import re
import secrets
import ssl
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import yaml

from builders import definition, make
from harness import eventually, kubectl, to_yaml

CORE = "cluster.x-k8s.io"
GROUPS = {
    **dict.fromkeys(["Cluster", "ClusterClass", "MachineDeployment", "MachineSet", "Machine"], CORE),
    "KubeadmControlPlane": f"controlplane.{CORE}",
    **dict.fromkeys(["VCDMachineTemplate", "VCDMachine"], f"infrastructure.{CORE}"),
}
CLUSTER = "tenant"
FINALIZER = "machine.cluster.x-k8s.io"
CLONED_FROM = f"{CORE}/cloned-from-name"
# What may befall a new machine: the provider's condition for it, if there is one.
FAULTS = {
    "hangs": None,
    "never-joins": None,
    "fails": {"reason": "PowerOnFailed", "message": "host esx-7 did not answer", "severity": "Error"},
    "lacks-image": {"reason": "VMCreationFailed", "message": "image not found in catalog", "severity": "Error"},
}
BUDGET_MESSAGE = (
    "Drain not completed yet:\n* Pod shop/db-0: cannot evict pod as it would violate the pod's disruption budget. "
    "The disruption budget db needs 1 healthy pods and has 1 currently"
)


def plural(kind):
    return kind.lower() + ("es" if kind.endswith("s") else "s")


def at(value, path, default=None):
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return default if value is None else value


def nested(path, value):
    for key in reversed(path.split(".")):
        value = {key: value}
    return value


def condition(kind, holds, reason="Reported", message="", **more):
    moment = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    state = {"status": str(holds), "reason": reason, "message": message or reason}
    return {"type": kind, **state, "lastTransitionTime": moment, **more}


class Dialect:
    """Builds objects in v1beta1 or v1beta2."""

    def __init__(self, version):
        self.version = version
        self.is_old = version == "v1beta1"

    def make(self, kind, name, **fields):
        return make(f"{GROUPS[kind]}/{self.version}", kind, name, **fields)

    def definitions(self):
        anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        for kind, group in GROUPS.items():
            made = definition(group, kind)
            made["metadata"]["name"] = f"{plural(kind)}.{group}"
            made["spec"]["names"]["plural"] = plural(kind)
            made["spec"]["versions"][0].update(
                name=self.version, schema={"openAPIV3Schema": anything}, subresources={"status": {}}
            )
            yield made

    def reference(self, kind, name):
        group = {"apiVersion": f"{GROUPS[kind]}/{self.version}"} if self.is_old else {"apiGroup": GROUPS[kind]}
        return {**group, "kind": kind, "name": name}

    def template(self, name, image):
        return self.make(
            "VCDMachineTemplate", name, spec={"template": {"spec": {"catalog": "images", "template": image}}}
        )

    def template_path(self, kind):
        if kind == "MachineDeployment":
            return "spec.template.spec.infrastructureRef"
        return "spec.machineTemplate" + (".infrastructureRef" if self.is_old else ".spec.infrastructureRef")

    def strategy_path(self, kind):
        older = "spec.strategy" if kind == "MachineDeployment" else "spec.rolloutStrategy"
        return older if self.is_old else "spec.rollout.strategy"

    def machine_spec(self, version, kind, name):
        return {
            "clusterName": CLUSTER,
            "version": version,
            "bootstrap": {"dataSecretName": "bootstrap"},
            "infrastructureRef": self.reference(kind, name),
        }

    def workers(self, version, template, name="workers", replicas=2):
        labels = {f"{CORE}/cluster-name": CLUSTER, "pool": name}
        machine = {"metadata": {"labels": labels}, "spec": self.machine_spec(version, "VCDMachineTemplate", template)}
        spec = {"clusterName": CLUSTER, "replicas": replicas, "selector": {"matchLabels": labels}, "template": machine}
        return self.make("MachineDeployment", name, spec=spec)

    def control_plane(self, version, template, replicas=1):
        kind = "KubeadmControlPlane"
        spec = nested(self.template_path(kind), self.reference("VCDMachineTemplate", template))["spec"]
        spec.update(version=version, replicas=replicas, kubeadmConfigSpec={"format": "cloud-config"})
        return self.make(kind, "control-plane", spec=spec)

    def cluster(self, **spec):
        reference = self.reference("KubeadmControlPlane", "control-plane")
        return self.make("Cluster", CLUSTER, spec={"controlPlaneRef": reference, **spec})

    def topology(self, version):
        named = {"class": "standard"} if self.is_old else {"classRef": {"name": "standard"}}
        workers = {"machineDeployments": [{"class": "worker", "name": "workers", "replicas": 2}]}
        return {**named, "version": version, "workers": workers}

    def tenant(self, version, masters=1, workers=2, image=None):
        """A whole cluster, in the worst order: whatever refers to something stands before it."""
        template = "nodes-" + version[1:].replace(".", "-")
        return [
            self.workers(version, template, replicas=workers),
            self.control_plane(version, template, masters),
            self.cluster(),
            self.template(template, f"kube-{version}" if image is None else image),
        ]


def install(definitions):
    """Creates definitions in the cluster of KUBECONFIG, and waits until discovery shows them."""
    kubectl("apply", "--server-side", "-f", "-", stdin=to_yaml(*definitions))
    names = {made["metadata"]["name"] for made in definitions}
    eventually(lambda: names <= set(kubectl("api-resources", "-o", "name", code=None).out.split()), "discovery")


class Overtaken(Exception):
    """Someone else has changed or deleted the object; the next turn sees that."""


class Client:
    def __init__(self, lab, version, namespace):
        server = yaml.safe_load((lab / "kubeconfig").read_text())["clusters"][0]["cluster"]["server"]
        context = ssl.create_default_context(cafile=lab / "ca.crt")
        context.load_cert_chain(lab / "admin.crt", lab / "admin.key")
        self.connection = http.client.HTTPSConnection(urlsplit(server).netloc, context=context)
        self.version = version
        self.namespace = namespace

    def send(self, method, kind, rest="", body=None):
        path = f"/apis/{GROUPS[kind]}/{self.version}/namespaces/{self.namespace}/{plural(kind)}{rest}"
        headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
        self.connection.request(method, path, body and json.dumps(body), {**headers, "User-Agent": "manager"})
        response = self.connection.getresponse()
        answer = json.load(response)
        if response.status in (404, 409):
            raise Overtaken(answer["message"])
        assert response.status < 300, f"{method} {path}: {answer['message']}"
        return answer

    def list(self, kind):
        return self.send("GET", kind)["items"]

    def create(self, made):
        return self.send("POST", made["kind"], body=made)

    def patch(self, live, patch, part=""):
        return self.send("PATCH", live["kind"], f"/{live['metadata']['name']}{part}", patch)

    def set_status(self, live, **status):
        if any(at(live, f"status.{key}") != value for key, value in status.items()):
            self.patch(live, {"status": status}, "/status")

    def delete(self, live):
        self.send("DELETE", live["kind"], f"/{live['metadata']['name']}")


def name_of(live):
    return live["metadata"]["name"]


def owned(made, owner, **metadata):
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True, **names}
    made["metadata"].update(ownerReferences=[reference], **metadata)
    return made


def is_leaving(machine):
    return "deletionTimestamp" in machine["metadata"]


def is_running(machine):
    return at(machine, "status.phase") == "Running" and not is_leaving(machine)


def version_of(pool):
    return at(pool, "spec.version") or at(pool, "spec.template.spec.version")


class Controller:
    """Stands in for Cluster API's managers and a provider, in one namespace. A node runs what its image names.

    stalled      while true, nothing is reconciled; use stall()
    faults       keys of FAULTS, one for each of the next machines; None is a sound one
    holds_drain  while true, a disruption budget keeps deleted machines
    most         for each pool, the most machines that it has had at once
    journal      ("made" | "gone" | "no template", pool, version), in order
    """

    def __init__(self, lab, namespace, dialect, boot=0.0):
        self.client = Client(lab, dialect.version, namespace)
        self.dialect = dialect
        self.boot = boot
        self.stalled = False
        self.faults = []
        self.holds_drain = False
        self.most = Counter()
        self.journal = []
        self.births = {}
        self.failure = None
        self.turn = threading.Lock()
        self.ended = threading.Event()
        self.thread = threading.Thread(target=self.run)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self.thread.join()
        for machine in self.client.list("Machine"):
            self.client.patch(machine, {"metadata": {"finalizers": None}})
        if self.failure:
            raise self.failure

    def stall(self):
        with self.turn:
            self.stalled = True

    def forget(self):
        with self.turn:
            self.most.clear()
            self.journal.clear()

    def run(self):
        try:
            while not self.ended.wait(0.1):
                with self.turn, suppress(Overtaken):
                    if not self.stalled:
                        self.reconcile()
        except Exception as failure:
            self.failure = failure
            raise

    def reconcile(self):
        pools = self.client.list("KubeadmControlPlane") + self.client.list("MachineDeployment")
        clusters = self.client.list("Cluster")
        machines = self.client.list("Machine")
        if any(at(cluster, "spec.paused") for cluster in clusters):
            return
        is_settled = True
        for pool in pools:
            own = [machine for machine in machines if at(machine, "metadata.labels.pool") == name_of(pool)]
            self.most[name_of(pool)] = max(self.most[name_of(pool)], len(own))
            if not at(pool, "spec.paused"):
                is_settled &= self.roll(pool, own)
        for machine in machines:
            self.advance(machine)
        for cluster in clusters:
            if at(cluster, "spec.topology") and is_settled:
                self.pass_version_on(cluster["spec"]["topology"], pools)
            self.client.set_status(cluster, observedGeneration=cluster["metadata"]["generation"])

    def pass_version_on(self, topology, pools):
        behind = next((pool for pool in pools if version_of(pool) != topology["version"]), None)
        if behind and behind["kind"] == "KubeadmControlPlane":
            self.client.patch(behind, {"spec": {"version": topology["version"]}})
        elif behind:
            (entry,) = topology["workers"]["machineDeployments"]
            strategy = {key: entry[key] for key in ("strategy", "rollout") if key in entry}
            self.client.patch(behind, {"spec": {**nested("template.spec.version", topology["version"]), **strategy}})

    def roll(self, pool, machines):
        """Takes one step, and says whether the pool is through."""
        replicas = pool["spec"]["replicas"]
        limits = at(pool, self.dialect.strategy_path(pool["kind"]) + ".rollingUpdate", {})
        surge = limits.get("maxSurge", 1)
        unavailable = limits.get("maxUnavailable", 0) if pool["kind"] == "MachineDeployment" else 1 - surge
        template = at(pool, self.dialect.template_path(pool["kind"]))["name"]
        revision = hashlib.sha256(f"{version_of(pool)} {template}".encode()).hexdigest()[:5]
        current = [machine for machine in machines if at(machine, "metadata.labels.revision") == revision]
        old = sorted((machine for machine in machines if machine not in current), key=is_running)
        running = sum(map(is_running, machines))
        if len(current) < replicas and len(machines) < replicas + surge:
            self.make_machine(pool, template, revision)
        elif old and not any(map(is_leaving, old)) and running - is_running(old[0]) >= replicas - unavailable:
            self.client.delete(old[0])
        counts = {"updatedReplicas" if self.dialect.is_old else "upToDateReplicas": len(current)}
        self.client.set_status(
            pool,
            observedGeneration=pool["metadata"]["generation"],
            replicas=len(machines),
            readyReplicas=running,
            **counts,
        )
        return not old and running == replicas

    def machine_set(self, pool, revision):
        name = f"{name_of(pool)}-{revision}"
        with suppress(Overtaken):
            return self.client.send("GET", "MachineSet", f"/{name}")
        spec = {key: copy.deepcopy(pool["spec"][key]) for key in ("clusterName", "selector", "template")}
        return self.client.create(owned(self.dialect.make("MachineSet", name, spec=spec), pool))

    def make_machine(self, pool, template, revision):
        version = version_of(pool)
        try:
            spec = self.client.send("GET", "VCDMachineTemplate", f"/{template}")["spec"]["template"]["spec"]
        except Overtaken:
            self.journal.append(("no template", name_of(pool), version))
            return
        is_master = pool["kind"] == "KubeadmControlPlane"
        name = f"{name_of(pool)}-{revision}-{secrets.token_hex(2)}"
        labels = {f"{CORE}/cluster-name": CLUSTER, "pool": name_of(pool), "revision": revision}
        made = self.dialect.make("Machine", name, spec=self.dialect.machine_spec(version, "VCDMachine", name))
        owner = pool if is_master else self.machine_set(pool, revision)
        machine = self.client.create(owned(made, owner, labels=labels, finalizers=[FINALIZER]))
        made = self.dialect.make("VCDMachine", name, spec=spec)
        server = self.client.create(owned(made, machine, annotations={CLONED_FROM: template}))
        fault = self.faults.pop(0) if self.faults else None
        if FAULTS.get(fault):
            self.client.set_status(server, conditions=[condition("Ready", False, **FAULTS[fault])])
        self.client.set_status(machine, phase="Provisioned" if fault == "never-joins" else "Provisioning")
        named = re.search(r"v1\.\d+\.\d+", spec["template"])
        if not fault:
            self.births[name] = (time.monotonic() + self.boot, named[0] if named else version)
        self.journal.append(("made", name_of(pool), version))

    def advance(self, machine):
        name = name_of(machine)
        if is_leaving(machine) and self.holds_drain:
            if at(machine, "status.phase") != "Deleting":
                stage = condition("Deleting", True, "DrainingNode", BUDGET_MESSAGE)
                if self.dialect.is_old:
                    stage = condition("DrainingSucceeded", False, "Draining", BUDGET_MESSAGE)
                self.client.set_status(machine, phase="Deleting", conditions=[stage])
        elif is_leaving(machine):
            self.journal.append(("gone", machine["metadata"]["labels"]["pool"], version_of(machine)))
            self.client.patch(machine, {"metadata": {"finalizers": None}})
            self.client.send("DELETE", "VCDMachine", f"/{name}")
        elif name in self.births and self.births[name][0] <= time.monotonic():
            self.client.set_status(machine, **running_status(name, self.births.pop(name)[1]))


def running_status(node, kubelet):
    unknown = "architecture bootID containerRuntimeVersion kernelVersion kubeProxyVersion machineID operatingSystem"
    info = {**dict.fromkeys([*unknown.split(), "osImage", "systemUUID"], ""), "kubeletVersion": kubelet}
    conditions = [condition("Ready", True), condition("NodeHealthy", True)]
    return {"phase": "Running", "nodeRef": {"name": node}, "nodeInfo": info, "conditions": conditions}


def main(boot="5", *faults):
    dialect = Dialect("v1beta2")
    install(list(dialect.definitions()))
    kubectl("create", "namespace", CLUSTER, code=None)
    kubectl("apply", "-n", CLUSTER, "-f", "-", stdin=to_yaml(*reversed(dialect.tenant("v1.33.4", workers=4))))
    with Controller(Path(os.environ["KUBECONFIG"]).parent, CLUSTER, dialect, float(boot)) as controller:
        eventually(lambda: len(controller.journal) >= 5, "the first machines")
        controller.faults = [fault if fault in FAULTS else None for fault in faults]
        controller.thread.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
