"""Plays OLM's controllers and its catalog server, step by step, on a real API server."""

import base64
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc

import builders
from harness import eventually, to_yaml
from operators import OLM, crd

KINDS = ["Subscription", "InstallPlan", "ClusterServiceVersion", "CatalogSource", "OperatorGroup"]


def field(number, content):
    content = content.encode() if isinstance(content, str) else content
    size, length = len(content), b""
    while size >= 0x80:
        size, length = size >> 7, length + bytes([size & 0x7F | 0x80])
    return bytes([number << 3 | 2]) + length + bytes([size]) + content


def bundle_message(blob, channel, entry):
    message = field(1, blob["name"]) + field(2, blob["package"]) + field(3, channel)
    for each in blob["properties"]:
        if each["type"] == "olm.bundle.object":
            message += field(5, base64.b64decode(each["value"]["data"]))
        else:
            message += field(12, field(1, each["type"]) + field(2, json.dumps(each["value"])))
    return message + field(10, entry.get("skipRange", "")) + field(13, entry.get("replaces", ""))


@contextmanager
def serving(blobs):
    """Gives the address of a gRPC server of this catalog."""
    bundles = {blob["name"]: blob for blob in blobs if blob["schema"] == "olm.bundle"}
    messages = [
        bundle_message(bundles[entry["name"]], blob["name"], entry)
        for blob in blobs
        for entry in blob.get("entries", [])
    ]
    methods = {
        "ListBundles": grpc.unary_stream_rpc_method_handler(lambda *_: iter(messages)),
        "GetPackage": grpc.unary_unary_rpc_method_handler(lambda *_: field(3, blobs[0]["defaultChannel"])),
    }
    server = grpc.server(ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("api.Registry", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(0).wait()


class Olm:
    """The Subscription `hub` on channel `old`, with one version installed from the CatalogSource `hub`."""

    def __init__(self, cluster, version):
        self.cluster = cluster
        self.installed = version["metadata"]["name"]
        definitions = [crd(OLM, ["v1alpha1"], kind=kind) for kind in KINDS]
        cluster.apply(*definitions)
        cluster.kubectl("wait", "--for=condition=Established", "--timeout=120s", "-f", "-", stdin=to_yaml(*definitions))
        (described,) = version["spec"]["install"]["spec"]["deployments"]
        running = builders.make("apps/v1", "Deployment", described["name"], spec=described["spec"])
        spec = {"name": "hub", "channel": "old", "source": "hub", "sourceNamespace": cluster.namespace}
        status = {"state": "AtLatestKnown", "installedCSV": self.installed, "currentCSV": self.installed}
        cluster.apply(
            running,
            builders.account("hub-operator"),
            self.with_phase(version, "Succeeded"),
            self.make("OperatorGroup", "hub"),
            self.make("CatalogSource", "hub", spec={}, status={"connectionState": {"lastObservedState": "READY"}}),
            self.make("Subscription", "hub", spec=spec, status=status),
        )

    @staticmethod
    def make(kind, name, **fields):
        return builders.make(f"{OLM}/v1alpha1", kind, name, **fields)

    def with_phase(self, version, phase, **status):
        marked = builders.annotated(version, {"olm.targetNamespaces": self.cluster.namespace})
        return {**marked, "status": {"phase": phase, **status}}

    @property
    def subscription(self):
        return self.cluster.get("subscription/hub")

    def await_manual(self):
        eventually(lambda: self.subscription["spec"].get("installPlanApproval") == "Manual", "Manual approval")

    def plan(self, *versions, unpacked=False):
        """Proposes the versions, of which the first is the Subscription's."""
        names = [version["metadata"]["name"] for version in versions]
        manifests = dict(zip(names, versions, strict=True))
        if unpacked:
            packed = base64.b64encode(base64.b64encode(gzip.compress(to_yaml(versions[0]).encode()))).decode()
            self.cluster.apply(builders.make("v1", "ConfigMap", "unpacked", binaryData={"csv.yaml": packed}))
            manifests[names[0]] = {"kind": "ConfigMap", "name": "unpacked", "namespace": self.cluster.namespace}
        steps = [
            {"resolving": key, "resource": {"kind": "ClusterServiceVersion", "name": key, "manifest": json.dumps(each)}}
            for key, each in manifests.items()
        ]
        spec = {"approved": False, "clusterServiceVersionNames": names}
        self.cluster.apply(
            self.make("InstallPlan", names[0], spec=spec, status={"phase": "RequiresApproval", "plan": steps})
        )
        self.cluster.patch(
            "subscription/hub", {"status": {"currentCSV": names[0], "installPlanRef": {"name": names[0]}}}
        )

    def is_approved(self, version):
        return self.cluster.get(f"installplan/{version['metadata']['name']}")["spec"]["approved"]

    def install(self, version, phase="Succeeded", **status):
        name = version["metadata"]["name"]
        eventually(lambda: self.is_approved(version), "the approval")
        self.cluster.apply(self.with_phase(version, phase, **status))
        self.cluster.patch(f"installplan/{name}", {"status": {"phase": "Complete"}})
        self.cluster.patch("subscription/hub", {"status": {"installedCSV": name}})
        if phase == "Succeeded":
            self.cluster.kubectl("delete", "clusterserviceversion", self.installed)
            self.installed = name
