"""`why` on failures that a real cluster produces, live and from a support bundle."""

import http.server
import json
import secrets
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

import builders as b
from failures import FAILURES, FOREIGN_IMAGE, IMAGE, Site
from harness import PATIENCE, Cluster, eventually

APPLIED_AT_ONCE = 30
CLUSTER_KINDS = {
    "ValidatingWebhookConfiguration",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "StorageClass",
    "PersistentVolume",
    "RuntimeClass",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
}


class RefusingRegistry(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(int(self.path.split("/")[2]))
        self.send_header("WWW-Authenticate", 'Basic realm="registry"')
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


def push_foreign_image():
    """An index whose only entry is for another architecture."""
    manifests = "http://localhost:5000/v2/why/manifests"
    single = "application/vnd.docker.distribution.manifest.v2+json"
    several = "application/vnd.docker.distribution.manifest.list.v2+json"
    with urllib.request.urlopen(urllib.request.Request(f"{manifests}/1", headers={"Accept": single})) as answer:
        entry = {"mediaType": single, "digest": answer.headers["Docker-Content-Digest"], "size": len(answer.read())}
    entry["platform"] = {"os": "linux", "architecture": "s390x"}
    index = json.dumps({"schemaVersion": 2, "mediaType": several, "manifests": [entry]}).encode()
    address = f"{manifests}/{FOREIGN_IMAGE.rpartition(':')[2]}"
    urllib.request.urlopen(urllib.request.Request(address, index, {"Content-Type": several}, method="PUT")).close()


@pytest.fixture(scope="module")
def sites(pods_lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("why")
    mark = secrets.token_hex(2)
    registry = http.server.ThreadingHTTPServer(("127.0.0.1", 0), RefusingRegistry)
    threading.Thread(target=registry.serve_forever, daemon=True).start()
    found = {
        failure.name: Site(
            Cluster(pods_lab, f"{failure.name}-{mark}", folder / failure.name), f"localhost:{registry.server_port}"
        )
        for failure in FAILURES
    }
    admin = found["healthy"].cluster
    admin.push(IMAGE.removeprefix("localhost:5000/"))
    push_foreign_image()
    namespaces = [b.namespace(site.name) for site in found.values()]
    minor = admin.minor
    possible = [failure for failure in FAILURES if failure.since <= minor]
    objects = [b.within(found[one.name].name, item) for one in possible for item in one.objects(found[one.name])]
    for document in namespaces + objects:
        document["metadata"].setdefault("labels", {})["failures"] = mark
    admin.apply(
        *namespaces,
        *[b.within(site.name, b.account("default")) for site in found.values()],
        flags=["--server-side", "--namespace="],
    )
    for start in range(0, len(objects), APPLIED_AT_ONCE):
        admin.apply(*objects[start : start + APPLIED_AT_ONCE], flags=["--namespace="])
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda failure: failure.then and failure.then(found[failure.name]), possible))
    yield found
    kinds = ",".join({document["kind"] for document in objects} & CLUSTER_KINDS)
    admin.kubectl("delete", f"{kinds},namespaces", f"--selector=failures={mark}", "--wait=false")
    registry.shutdown()


def disagreement(failure, site, result):
    """Says what is wrong with an answer, or nothing."""
    findings = result.json["findings"]
    if not failure.rule:
        return "it found a fault" if findings or result.code else None
    if not findings or findings[0]["rule"] != failure.rule or result.code != 1:
        return f"the first finding is not {failure.rule}"
    first = findings[0]
    text = "\n".join([first["message"], *first["evidence"], first["fix"]])
    lacking = [phrase for phrase in failure.says if phrase.format(name=site.name) not in text]
    if lacking or len(findings) > 1:
        return f"it lacks {lacking}" if lacking else "one cause has several findings"
    return None if first["chain"][-1]["name"] == first["object"]["name"] else "the chain ends elsewhere"


def await_answer(failure, site, ask):
    deadline = time.monotonic() + PATIENCE
    while fault := disagreement(failure, site, result := ask()):
        assert time.monotonic() < deadline, f"{fault}\n{result}"
        time.sleep(0.5)
    return result.json["findings"]


def test_there_are_enough_kinds_of_failure():
    assert len([failure for failure in FAILURES if failure.rule]) >= 30


@pytest.mark.parametrize("failure", FAILURES, ids=lambda failure: failure.name)
def test_names_the_cause_live_and_from_the_bundle(refit, sites, tmp_path, failure):
    site = sites[failure.name]
    if failure.since and site.cluster.minor < failure.since:
        pytest.skip(f"it needs Kubernetes 1.{failure.since}")
    connection = ["--kubeconfig", site.cluster.kubeconfig]
    bundle = tmp_path / "bundle.tar.gz"
    collected = []

    def from_bundle():
        collected[:] = refit.json("support", "--to", bundle, *connection).findings()
        return refit.json("why", "--from", bundle, code=None)

    await_answer(failure, site, lambda: refit.json("why", *connection, code=None))
    saved = await_answer(failure, site, from_bundle)
    # What `support` saw in the cluster is, word for word, what the bundle gives.
    assert [(one["message"], one["chain"], one["fix"]) for one in saved] == [
        (one["message"], one["chain"], one["fix"]) for one in collected
    ]


def settled(refit, sites, name):
    site = sites[name]
    connection = ["--kubeconfig", site.cluster.kubeconfig]
    failure = next(failure for failure in FAILURES if failure.name == name)
    await_answer(failure, site, lambda: refit.json("why", *connection, code=None))
    return site, connection


@pytest.mark.parametrize("target", [["deployment/web"], ["deploy", "web"], ["web"]])
def test_the_chain_runs_from_the_object_asked_about_to_the_one_at_fault(refit, sites, target):
    _, connection = settled(refit, sites, "storage-class-missing")
    [finding] = refit.json("why", *target, *connection, code=1).findings()
    assert [link["kind"] for link in finding["chain"]] == ["Deployment", "ReplicaSet", "Pod", "PersistentVolumeClaim"]


def test_a_service_is_traced_to_what_ails_its_pods(refit, sites):
    _, connection = settled(refit, sites, "storage-class-missing")
    [finding] = refit.json("why", "svc/web", *connection, code=1).findings()
    assert (finding["rule"], finding["chain"][0]["kind"]) == ("volume-unavailable", "Service")


def test_a_healthy_namespace_gets_one_line(refit, sites):
    site, connection = settled(refit, sites, "healthy")
    [line] = refit("why", *connection).text.splitlines()
    assert f"nothing is wrong with namespace {site.name}" in line


def test_the_whole_cluster_in_one_answer(refit, sites):
    names = ["image-not-found", "quota-exceeded", "finalizer", "custom-resource-condition", "healthy"]
    asked = [settled(refit, sites, name) for name in names]
    findings = refit.json("why", "-A", *asked[0][1], code=1).findings()
    rules = [[one["rule"] for one in findings if one["chain"][0]["namespace"] == site.name] for site, _ in asked]
    assert rules == [["image-unavailable"], ["quota"], ["stuck-finalizer"], ["not-ready"], []]


@pytest.mark.parametrize("form", ["json", "yaml"])
@pytest.mark.parametrize(
    ("name", "kinds", "rule"),
    [
        ("image-not-found", "pods", "image-unavailable"),
        ("image-not-found", "deployments,pods", "image-unavailable"),
        ("secret-missing", "all", "dangling-reference"),
        ("secret-key-missing", "all", "dangling-reference"),
        ("config-volume-missing", "all,events", "dangling-reference"),
        ("storage-class-missing", "all,pvc,events", "volume-unavailable"),
        ("quota-exceeded", "deployments", "quota"),
        ("too-much-cpu", "all", "unschedulable"),
        ("healthy", "all", None),
        ("healthy", "services", None),
        ("healed", "all,events", None),
    ],
)
def test_reads_a_dump_and_takes_no_absence_from_it(refit, sites, name, kinds, rule, form):
    site, _ = settled(refit, sites, name)
    dump = site.cluster.kubectl("get", kinds, "-o", form).out
    assert refit.json("why", "--from", "-", stdin=dump, code=1 if rule else 0).rules() == ([rule] if rule else [])


def test_a_user_who_may_only_read_pods_gets_the_cause_and_what_was_not_read(refit, sites):
    site, connection = settled(refit, sites, "secret-missing")
    subject = {"kind": "User", "name": "viewer", "apiGroup": "rbac.authorization.k8s.io"}
    site.cluster.apply(b.role("viewer", ["pods"], ["get", "list"]), b.binding("viewer", "viewer", subject))
    eventually(lambda: not site.cluster.kubectl("get", "pods", "--as=viewer", code=None).code, "the role")
    result = refit.json("why", "--as", "viewer", *connection, code=1)
    assert "databse" in result.findings("dangling-reference")[0]["message"]
    assert {"Secret", "Deployment"} <= {entry["kind"] for entry in result.json["unread"]}
    assert "Could not read" in refit("why", "--as", "viewer", *connection, code=1).out
    assert "forbidden" in refit("why", "--as", "stranger", *connection, code=2).err
