"""`why` on faults of the cluster itself and of releases, where the test plays the missing controllers."""

import json
from contextlib import contextmanager

import pytest

import builders as b
from harness import eventually
from scenario import set_status

LONG_AGO = "2020-01-01T00:00:00Z"


@contextmanager
def briefly(cluster, document):
    """For what would disturb other tests if it stayed."""
    cluster.apply(document)
    try:
        yield f"{document['kind']}/{document['metadata']['name']}"
    finally:
        cluster.kubectl("delete", "-f", "-", stdin=json.dumps(document))


def live_and_saved(refit, tmp_path, *target, scope=()):
    bundle = tmp_path / "bundle.tar.gz"
    refit("support", "--to", bundle, *scope)
    live = refit.json("why", *target, code=1).findings()
    saved = refit.json("why", *target, "--from", bundle, code=1).findings()
    assert [finding["message"] for finding in live] == [finding["message"] for finding in saved]
    return live


def test_pods_are_folded_under_their_silent_node(refit, api, tmp_path):
    with briefly(api, b.make("v1", "Node", api.namespace)) as node:
        silence = {"type": "Ready", "status": "Unknown", "message": "Kubelet stopped posting node status."}
        set_status(api, node, conditions=[{**silence, "lastTransitionTime": LONG_AGO}])
        spec = b.pod_spec(pod={"nodeName": api.namespace})
        api.apply(b.account("default"), *[b.make("v1", "Pod", name, spec=spec) for name in "ab"])
        [finding] = live_and_saved(refit, tmp_path)
    assert (finding["rule"], finding["object"]["kind"]) == ("node-not-ready", "Node")
    assert "Kubelet stopped" in finding["message"]
    assert finding["evidence"][-1] == f"it also holds back Pod {api.namespace}/b"


def test_a_dead_api_service(refit, api, tmp_path):
    group = b.group_of(api)
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1}
    spec["service"] = {"namespace": api.namespace, "name": "metrics"}
    with briefly(api, b.make("apiregistration.k8s.io/v1", "APIService", f"v1.{group}", spec=spec)) as name:
        eventually(lambda: api.get(name)["status"].get("conditions"), "its condition")
        [finding] = live_and_saved(refit, tmp_path, name)
        assert finding["message"] in [one["message"] for one in refit.json("why", "-A", code=1).findings()]
    assert finding["rule"] == "stale-apiservice"
    assert f"Service {api.namespace}/metrics does not exist" in finding["message"]


def test_a_deployment_that_no_controller_picks_up_becomes_an_error_with_time(refit, api, tmp_path):
    api.apply(b.deployment("web"))
    [finding] = live_and_saved(refit, tmp_path, "deployment/web")
    assert finding["rule"] == "controller-stalled"
    created = api.get("deployment/web")["metadata"]["creationTimestamp"]
    for time, severity in [(created, "warning"), ("2999-01-01T00:00:00Z", "error")]:
        result = refit.json("why", "--from", tmp_path / "bundle.tar.gz", "--at", time, code=1)
        assert result.rules(severity) == ["controller-stalled"]


def test_a_helm_release_with_a_deleted_object(refit, api, helm4, write, tmp_path):
    write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n")
    write("chart/templates/all.yaml", b.config("settings"), b.account("runner"))
    helm4("install", "shop", tmp_path / "chart")
    assert "nothing is wrong with release shop" in refit("why", "shop").out
    api.kubectl("delete", "configmap/settings")
    [finding] = live_and_saved(refit, tmp_path, "shop", scope=["shop"])
    assert (finding["rule"], finding["object"]["name"]) == ("drift", "settings")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["nothing"], "there is no release or workload named nothing in namespace"),
        (["deployment/nothing"], "there is no deployment/nothing in namespace"),
        (["gadget/one"], 'the cluster has no kind "gadget"'),
        (["deployment/"], "expected NAME or KIND/NAME"),
        (["-n", "nowhere"], "there is no namespace nowhere"),
        (["web", "-A"], "-A takes no name"),
        (["--at", LONG_AGO], "--at needs --from"),
    ],
)
def test_a_question_about_nothing_is_no_clean_bill(refit, api, arguments, complaint):
    assert complaint in refit("why", *arguments, code=2).err


def test_one_silent_controller_is_one_finding(refit, api):
    api.apply(*[b.deployment(f"web-{index}") for index in range(3)])

    def stalled():
        return refit.json("why", code=1).findings("controller-stalled")

    # Those that are very new are told apart, for a moment.
    assert len(stalled()) in (1, 2)
    eventually(lambda: len(stalled()) == 1, "one finding")
