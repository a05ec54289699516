"""`nodes check` on an ordinary cluster. It reads every namespace, so each test has a cluster of its own."""

import base64
import gzip
import json

from builders import config, deployment, make, pod_spec
from charts import chart
from harness import eventually, to_yaml
from scenario import set_status


def old_release(name, namespace, *documents):
    """The record that Helm left when the cluster still served these objects."""
    head = {"apiVersion": "v2", "name": name, "version": "1.0.0"}
    record = {"name": name, "namespace": namespace, "version": 1, "info": {"status": "deployed"}}
    record |= {"chart": {"metadata": head}, "manifest": to_yaml(*documents)}
    packed = base64.b64encode(gzip.compress(json.dumps(record).encode())).decode()
    secret = make("v1", "Secret", f"sh.helm.release.v1.{name}.v1", type="helm.sh/release.v1")
    secret["metadata"]["labels"] = {"owner": "helm", "name": name, "status": "deployed", "version": "1"}
    return {**secret, "stringData": {"release": packed}}


def test_versions_and_stored_releases(refit, helm4, own_api, tmp_path):
    minor = own_api.minor
    check = ["nodes", "check", "--to", f"1.{minor + 1}"]
    assert f"is ready for v1.{minor + 1}" in refit(*check).out
    for target, words in [(minor + 2, "one minor at a time"), (minor - 1, "does not go back")]:
        (finding,) = refit.json("nodes", "check", f"--to=v1.{target}.0", code=1).findings("version-skew")
        assert words in finding["message"]
    assert "such as v1.33.4" in refit("nodes", "check", "--to=latest", code=2).err

    for name, wanted in {"narrow": f"<1.{minor + 1}.0-0", "wide": f"~1.{minor}.0 || >=1.{minor + 1}.2"}.items():
        helm4("install", name, chart(tmp_path / name, {"a.yaml": config(name)}, kubeVersion=wanted))
    jobs = [make("batch/v1beta1", "CronJob", name) for name in ("nightly", "weekly")]
    own_api.apply(old_release("legacy", own_api.namespace, *jobs))
    most_skew = 3 if minor + 1 >= 28 else 2
    for name, lag in {"old": most_skew, "recent": most_skew - 1}.items():
        own_api.apply(make("v1", "Node", name))
        set_status(own_api, f"node/{name}", nodeInfo={"kubeletVersion": f"v1.{minor - lag}.5-eks-4f2d"})

    result = refit.json(*check, code=1)
    node, narrow = (finding["message"] for finding in result.findings("version-skew"))
    assert node.startswith("Node old runs")
    assert f"release {own_api.namespace}/narrow has kubeVersion" in narrow
    (removed,) = result.findings("removed-api", "error")
    assert f"nightly of the release {own_api.namespace}/legacy uses batch/v1beta1" in removed["message"]
    assert "weekly" in removed["evidence"][0]
    assert "batch/v1" in removed["fix"]

    # What may not be read is neither a pass in silence nor an error.
    (note,) = refit.json(*check, "--as=nobody").findings("rbac-gap", "note")
    assert "the stored releases" in note["message"]


def budget(name, app, **spec):
    return make("policy/v1", "PodDisruptionBudget", name, spec={"selector": {"matchLabels": {"app": app}}, **spec})


def test_what_blocks_a_drain_is_what_the_server_refuses_to_evict(refit, own_pods):
    own_pods.push("app:1")
    image = "localhost:5000/app:1"
    own_pods.apply(
        *(deployment(name, image) for name in ("closed", "open", "twice")),
        budget("closed", "closed", minAvailable=1),
        budget("open", "open", maxUnavailable=1),
        budget("one", "twice", maxUnavailable=1),
        budget("two", "twice", maxUnavailable=1),
        budget("empty", "nothing", maxUnavailable=0),
        make("v1", "Pod", "bare", spec=pod_spec(image)),
    )

    def are_counted():
        # The controller keeps only one of a pod's two budgets current.
        healthy = [own_pods.get(f"pdb/{name}")["status"].get("currentHealthy") for name in ("closed", "open")]
        return healthy == [1, 1] and [pod["status"]["phase"] for pod in own_pods.list("pods")] == ["Running"] * 4

    eventually(are_counted, "the budgets")
    result = refit.json("nodes", "check", "--to", f"1.{own_pods.minor + 1}", code=1)
    errors = " ".join(finding["message"] for finding in result.findings("drain-blocked", "error"))
    (warning,) = result.findings("drain-blocked", "warning")
    assert warning["message"].endswith(f"{own_pods.namespace}/bare")

    verdicts = {}
    for pod in own_pods.list("pods", "--selector=app"):
        name = pod["metadata"]["name"]
        path = f"/api/v1/namespaces/{own_pods.namespace}/pods/{name}/eviction?dryRun=All"
        eviction = json.dumps(make("policy/v1", "Eviction", name))
        is_refused = own_pods.kubectl("create", "--raw", path, "-f", "-", stdin=eviction, code=None).code != 0
        verdicts[pod["metadata"]["labels"]["app"]] = (is_refused, name in errors)
    assert verdicts == {"closed": (True, True), "open": (False, False), "twice": (True, True)}
