"""The rule image-unavailable, with real registries."""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from builders import account, deployment, make, webhook, workload
from harness import INCIDENTS, eventually
from registries import Gate, Registry, TokenService, closed_host, docker_config, silent_host
from scenario import Writes

RULE = "image-unavailable"
PATIENT = "--registry-timeout=60s"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with Registry(tmp_path_factory.mktemp("registry")) as server:
        server.add("app:1")
        server.add("app:arm", architecture="arm64")
        server.add("app:both", architecture=["amd64", "arm64"])
        yield server


@pytest.fixture(scope="module")
def locked(registry, tmp_path_factory):
    folder = tmp_path_factory.mktemp("locked")
    with TokenService(folder) as tokens, Registry(folder, registry.storage, tokens.auth) as door:
        yield door


@pytest.fixture
def plan(app):
    def run(*documents, flags=(PATIENT,)):
        return app.plan(*documents, flags=flags, code=None).findings(RULE)

    return run


@pytest.fixture
def node(api):
    """Registers a node, with no kubelet behind it."""
    names = []

    def add(architecture, images=()):
        name = f"{api.namespace}-{len(names)}"
        names.append(name)
        document = make("v1", "Node", name)
        document["metadata"]["labels"] = {"kubernetes.io/arch": architecture}
        api.apply(document)
        status = {"nodeInfo": {"architecture": architecture}, "images": [{"names": list(images)}]}
        api.patch(f"node/{name}", {"status": status}, "--subresource=status")
        api.patch(f"node/{name}", {"spec": {"taints": None}})

    yield add
    api.kubectl("delete", "node", *names)


def severities(findings):
    return [finding["severity"] for finding in findings]


def test_incident_1_is_stopped_before_any_write(refit, pods):
    incident = INCIDENTS / "1-airgap-hook"
    pods.push("dashboard:1.4.0", "dashboard:1.5.0")
    refit("apply", "platform", incident / "1.4.0", PATIENT)
    writes = Writes(pods)
    for command in ("plan", "apply"):
        [finding] = refit.json(command, "platform", incident / "1.5.0", PATIENT, code=1).findings(RULE)
        assert finding["severity"] == "error" and "localhost:5000/auto-provisioning:0.1.1" in finding["message"]
        assert finding["source"]["file"].endswith("auto-provisioning.yaml") and finding["source"]["line"] == 14
    assert not writes.real
    assert not refit.json("plan", "platform", incident / "1.5.0", "--set=autoProvisioning.enabled=false").findings(RULE)

    failed = refit.json("apply", "platform", incident / "1.5.0", "--allow", RULE, code=1)
    assert "auto-provisioning:0.1.1" in failed.out
    [hook] = pods.list("pods", "--selector=job-name=auto-provisioning-setup")
    assert hook["status"]["containerStatuses"][0]["state"]["waiting"]["reason"] in ("ErrImagePull", "ImagePullBackOff")


def test_one_finding_for_an_image_and_none_for_one_that_is_there(plan, registry):
    missing = f"{registry.host}/app:2"
    setup = {"initContainers": [{"name": "setup", "image": missing}]}
    [finding] = plan(deployment("web", f"{registry.host}/app:1", pod=setup), deployment("worker", missing))
    assert finding["severity"] == "error" and finding["field"] == "spec.template.spec.initContainers[0].image"
    assert "worker" in finding["evidence"][0]


def test_what_may_never_be_pulled_is_no_error(plan, registry):
    there, missing = f"{registry.host}/app:1", f"{registry.host}/app:2"
    assert severities(plan(deployment("web", there, container={"args": [f"--agent-image={missing}"]}))) == ["warning"]
    assert severities(plan(deployment("web", missing, replicas=0))) == ["warning"]
    assert not plan(deployment("web", missing, container={"imagePullPolicy": "Never"}))
    assert not plan(deployment("web", missing), flags=["--no-image-check"])


def test_only_new_images_are_asked_about(refit, app, plan, registry):
    with Gate(registry) as gate:
        image = f"{gate.host}/app:2"
        app.write(deployment("web", image), flags=["--no-image-check"])
        assert not plan(deployment("web", image, replicas=2))
        refit("check", app.path)
        refit("check", app.path, "--from", app.path, "--check-images")
        assert not gate.requests


def test_a_copy_on_a_node_makes_it_a_warning(plan, registry, node):
    missing = f"{registry.host}/app:2"
    node("amd64", [missing])
    assert severities(plan(deployment("web", missing))) == ["warning"]
    assert severities(plan(deployment("web", missing, container={"imagePullPolicy": "Always"}))) == ["error"]


def test_architectures_of_the_nodes(plan, registry, node):
    arm = f"{registry.host}/app:arm"
    node("amd64")
    [finding] = plan(deployment("web", arm))
    assert finding["severity"] == "error" and "linux/amd64" in finding["message"]
    node("arm64")
    assert severities(plan(deployment("web", arm))) == ["warning"]
    assert severities(plan(workload("DaemonSet", "agent", arm))) == ["error"]
    assert not plan(deployment("web", arm, pod={"nodeSelector": {"kubernetes.io/arch": "arm64"}}))
    assert not plan(workload("DaemonSet", "agent", f"{registry.host}/app:both"))


def test_an_index_whose_image_was_not_mirrored(plan, registry, node):
    image = registry.add("hollow:1", architecture=["amd64", "arm64"])
    registry.call(
        "DELETE", f"/v2/hollow/manifests/{json.loads(registry.manifest('hollow:1'))['manifests'][0]['digest']}"
    )
    node("amd64")
    assert severities(plan(deployment("web", image))) == ["error"]


def pull_secret(config):
    return make("v1", "Secret", "pull", type="kubernetes.io/dockerconfigjson", stringData={".dockerconfigjson": config})


def test_pull_secrets_of_the_release_and_of_the_account(api, plan, locked):
    named = {"imagePullSecrets": [{"name": "pull"}]}
    missing = f"{locked.host}/app:2"
    good = pull_secret(docker_config(locked.host))
    assert severities(plan(deployment("web", missing))) == ["note"]
    assert severities(plan(good, deployment("web", missing, pod=named))) == ["error"]
    assert not plan(good, deployment("web", f"{locked.host}/app:1", pod=named))
    [stale] = plan(pull_secret(docker_config(locked.host, "stale")), deployment("web", missing, pod=named))
    assert stale["severity"] == "warning" and "pull secrets" in stale["message"]
    api.apply(good, {**account("default"), **named})
    assert severities(plan(deployment("web", missing))) == ["error"]


def test_a_registry_out_of_reach(api, plan, registry):
    with closed_host() as host:
        outside = [deployment("agent", f"{host}/agent:1"), deployment("other", f"{host}/other:1")]
        assert severities(plan(*outside)) == ["warning"]
        assert not plan(*outside, flags=["--skip-registry", host])
        beside_a_mirror = plan(deployment("web", f"{registry.host}/app:1"), *outside)
        assert severities(beside_a_mirror) == ["error", "error"]
        assert f"--mirror {host}={registry.host}" in beside_a_mirror[0]["fix"].replace("'", "")

        api.apply(account("default"), make("v1", "Pod", "old", spec=outside[0]["spec"]["template"]["spec"]))
        api.patch("pod/old", {"status": {"phase": "Running"}}, "--subresource=status")
        assert severities(plan(deployment("web", f"{registry.host}/app:1"), *outside)) == ["note"]
        api.kubectl("delete", "pod/old")


def test_silent_registries_are_tried_at_once_and_make_one_note(refit, write):
    with contextlib.ExitStack() as stack:
        hosts = [stack.enter_context(silent_host()) for _ in range(100)]
        path = write("app.yaml", *(deployment(f"web-{index}", f"{host}/app:1") for index, host in enumerate(hosts)))
        # One after another, they would outlast the harness's patience.
        [note] = refit.json("check", path, "--check-images").findings(RULE)
    assert note["severity"] == "note" and note["message"].startswith("100 new images could not be checked")


def test_an_invalid_reference_needs_no_registry(refit, write, pods):
    path = write("app.yaml", deployment("web", "localhost:5000/App:1"), deployment("meshed", "auto", replicas=0))
    [finding] = refit.json("check", path, code=1).findings(RULE)
    assert "not a valid reference" in finding["message"]
    pods.kubectl("apply", "-f", path)
    eventually(lambda: "InvalidImageName" in json.dumps(pods.list("pods")), "the kubelet to refuse it")


def test_required_registry(refit, write):
    inside = deployment("web", "site.example/team/app:1", container={"args": ["--agent-image=quay.io/org/agent:v1"]})
    path = write("app.yaml", inside, deployment("cache", "redis:7"), deployment("near", "site.example/teams/app:1"))
    found = refit.json("check", path, "--registry", "site.example/team", code=1).findings(RULE)
    assert {finding["object"]["name"]: finding["severity"] for finding in found} == {
        "cache": "error",
        "near": "error",
        "web": "warning",
    }
    assert not refit.json("check", path, "--registry=site.example/team", "--mirror=*=site.example/team").findings(RULE)


def test_a_webhook_that_rewrites_images_is_followed(api, plan, registry):
    class Rewriter(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            image = review["request"]["object"]["spec"]["containers"][0]["image"].replace("/upstream/", "/")
            patch = json.dumps([{"op": "replace", "path": "/spec/containers/0/image", "value": image}]).encode()
            answer = {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch).decode()}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review | {"response": {"uid": review["request"]["uid"], **answer}}).encode())

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(api.folder / "server.crt", api.folder / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Rewriter) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        authority = base64.b64encode((api.folder / "ca.crt").read_bytes()).decode()
        backend = {"url": f"https://127.0.0.1:{server.server_port}", "caBundle": authority}
        web = deployment("web", f"{registry.host}/upstream/app:1")
        assert severities(plan(web)) == ["error"]
        rewriter = webhook(api.namespace, api.namespace, ["pods"], "Mutating", clientConfig=backend, timeoutSeconds=30)
        api.apply(account("default"), rewriter)
        eventually(lambda: plan(web) == [], "the webhook to take effect")
        [finding] = plan(deployment("web", f"{registry.host}/upstream/app:2"))
        assert f"{registry.host}/app:2" in finding["message"]
        server.shutdown()
