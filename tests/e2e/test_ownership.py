"""Whose objects and fields are whose: takeover, drift, conflicts and autoscalers."""

import pytest

from builders import autoscaler, config, deployment, secret, service
from harness import to_yaml
from scenario import Release, Writes, finish_rollout

CONTROLLER = "--field-manager=tuning-controller"


def with_variables(*names, **spec):
    return deployment("web", container={"env": [{"name": name, "value": "1"} for name in names]}, **spec)


def variables(cluster):
    return [item["name"] for item in cluster.get("deployment/web")["spec"]["template"]["spec"]["containers"][0]["env"]]


def scale(cluster, replicas, manager):
    cluster.patch(
        "deployment/web", {"spec": {"replicas": replicas}}, "--subresource=scale", f"--field-manager={manager}"
    )


def replicas(cluster):
    return cluster.get("deployment/web")["spec"]["replicas"]


def test_objects_are_applied_server_side_and_marked(app, cluster):
    app.apply(config("settings"))
    metadata = cluster.get("configmap/settings")["metadata"]
    assert [(entry["manager"], entry["operation"]) for entry in metadata["managedFields"]] == [("refit", "Apply")]
    assert metadata["labels"]["refit.dev/release"] == "app"
    assert metadata["annotations"]["refit.dev/release-name"] == "app"
    assert metadata["annotations"]["refit.dev/release-namespace"] == cluster.namespace


def test_only_what_changed_is_written(app, cluster):
    app.apply(config("same"), config("changed", key="1"))
    writes = Writes(cluster)
    app.apply(config("same"), config("changed", key="2"))
    assert writes.objects == ["configmaps/changed"]


def test_a_field_that_leaves_the_release_leaves_the_object(app, cluster):
    app.write(with_variables("KEPT", "STALE"), secret("login", kept="1", stale="1"))
    app.write(with_variables("KEPT"), secret("login", kept="1"))
    assert variables(cluster) == ["KEPT"]
    assert list(cluster.get("secret/login")["data"]) == ["kept"]


@pytest.mark.parametrize("verb", ["apply", "apply --server-side", "create --save-config"])
@pytest.mark.parametrize("is_same_at_first", [False, True], ids=["at-once", "a-revision-later"])
def test_taking_over_from_kubectl_leaves_no_stale_field(app, cluster, verb, is_same_at_first):
    old = [with_variables("KEPT", "STALE"), config("settings", kept="1", stale="1")]
    cluster.kubectl(*verb.split(), "-f", "-", stdin=to_yaml(*old))
    before = cluster.get("deployment/web")
    identity = before["metadata"]["uid"]
    if is_same_at_first:
        app.write(*old)
        assert cluster.get("deployment/web")["spec"]["template"] == before["spec"]["template"]
    new = [with_variables("KEPT"), config("settings", kept="2")]
    assert "data.stale" in [field["path"] for field in app.plan(*new).changes["ConfigMap/settings"]["fields"]]
    app.write(*new)
    assert variables(cluster) == ["KEPT"]
    assert cluster.get("deployment/web")["metadata"]["uid"] == identity
    settings = cluster.get("configmap/settings")
    assert settings["data"] == {"kept": "2"}
    assert "stale" not in str(settings["metadata"])
    assert set(app.plan(*new).actions.values()) == {"unchanged"}


def test_taking_over_keeps_what_others_added(app, cluster):
    cluster.apply(config("settings"), service("web"))
    cluster.patch("configmap/settings", {"data": {"injected": "1"}}, CONTROLLER)
    address = cluster.get("service/web")["spec"]["clusterIP"]
    app.apply(config("settings"), service("web"))
    assert cluster.get("configmap/settings")["data"] == {"key": "value", "injected": "1"}
    assert cluster.get("service/web")["spec"]["clusterIP"] == address


@pytest.mark.parametrize(
    "edit",
    [
        "set image deployment/web main=registry.invalid/app:hot",
        "scale deployment/web --replicas=5",
        "set env deployment/web KEPT=2",
        "set env deployment/web OTHER-",
        'patch deployment/web -p {"spec":{"replicas":4}}',
        "delete deployment/web",
    ],
)
def test_a_hand_edit_is_drift_and_is_overwritten(app, cluster, edit):
    wanted = with_variables("KEPT", "OTHER", replicas=2)
    app.write(wanted)
    finish_rollout(cluster, "deployment/web")
    before = cluster.get("deployment/web")["spec"]
    assert app.run("status").findings("drift") == []
    cluster.kubectl(*edit.split())
    assert app.run("status", code=1).findings("drift")
    assert app.write(wanted).rules("warning") == ["drift"]
    assert cluster.get("deployment/web")["spec"] == before
    assert app.plan(wanted).findings("drift") == []


def test_a_hand_edit_of_a_secret_is_drift(app, cluster):
    app.apply(secret("login", password="one"))
    cluster.patch("secret/login", {"stringData": {"password": "two"}})
    assert app.apply(secret("login", password="one")).rules("warning") == ["drift"]
    assert cluster.get("secret/login")["data"] == {"password": "b25l"}


def test_fields_that_the_release_does_not_set_are_not_drift(app, cluster):
    app.write(deployment("web"))
    cluster.kubectl("rollout", "restart", "deployment/web")
    cluster.kubectl("label", "deployment/web", "team=blue")
    result = app.plan(deployment("web"))
    assert result.actions == {"Deployment/web": "unchanged"}
    assert result.findings("drift") == []


@pytest.mark.parametrize("flags", [[], ["--no-server-check"]], ids=["dry-run", "predicted"])
def test_a_controllers_field_is_a_conflict_until_forced(app, cluster, flags):
    app.apply(config("settings", size="1"))
    cluster.patch("configmap/settings", {"data": {"size": "7"}}, CONTROLLER)
    [finding] = app.apply(config("settings", size="2"), config("other"), flags=flags, code=1).findings(severity="error")
    assert (finding["rule"], finding["field"]) == ("ownership-conflict", "data.size")
    assert "tuning-controller" in finding["message"] and "--force-conflicts" in finding["fix"]
    assert cluster.get("configmap/other") is None
    app.apply(config("settings", size="2"), flags=["--force-conflicts", *flags])
    assert cluster.get("configmap/settings")["data"] == {"size": "2"}


def test_a_hand_edit_does_not_open_a_controllers_field_to_force(app, cluster):
    app.apply(config("settings", size="1", mode="a"))
    cluster.patch("configmap/settings", {"data": {"size": "7"}}, CONTROLLER)
    cluster.patch("configmap/settings", {"data": {"mode": "b"}})
    assert app.apply(config("settings", size="1", mode="a"), code=1).rules("error") == ["ownership-conflict"]


def test_a_value_that_a_controller_agrees_on_is_no_conflict(app, cluster):
    app.apply(config("settings", size="1"))
    cluster.patch("configmap/settings", {"data": {"size": "7"}}, CONTROLLER)
    app.apply(config("settings", size="7", mode="a"))
    assert cluster.get("configmap/settings")["data"] == {"size": "7", "mode": "a"}


def test_another_releases_object_is_a_conflict(app, refit, cluster, tmp_path):
    Release(refit, cluster, tmp_path, "first").apply(config("shared"))
    [finding] = app.apply(config("shared"), code=1).findings(severity="error")
    assert finding["rule"] == "ownership-conflict" and "first" in finding["message"]


def test_a_release_of_the_same_name_in_another_namespace_is_another_release(app, cluster):
    shared = config("shared")
    shared["metadata"]["namespace"] = cluster.namespace
    app.apply(shared)
    flags = ["-n", f"{cluster.namespace}-new", "--create-namespace"]
    assert app.apply(shared, flags=flags, code=1).rules("error") == ["ownership-conflict"]


def test_an_object_of_a_helm_release_is_a_conflict(app, helm4, write):
    write("chart/templates/shared.yaml", config("shared"))
    helm4("install", "charted", write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}").parent)
    [finding] = app.apply(config("shared"), code=1).findings(severity="error")
    assert finding["rule"] == "ownership-conflict" and "charted" in finding["message"]


def test_an_object_that_another_release_has_taken_is_not_pruned(app, refit, cluster, tmp_path):
    app.apply(config("moved"), config("stays"))
    cluster.kubectl("delete", "configmap/moved")
    Release(refit, cluster, tmp_path, "second").apply(config("moved"))
    app.apply(config("stays"))
    assert cluster.get("configmap/moved")


@pytest.mark.parametrize("is_in_release", [True, False], ids=["its-own", "outside"])
def test_an_autoscalers_replica_count_is_left_alone(app, cluster, is_in_release):
    scaler = [autoscaler("web")] if is_in_release else []
    if not is_in_release:
        cluster.apply(autoscaler("web"))
    app.write(deployment("web", replicas=2), *scaler)
    scale(cluster, 6, "kube-controller-manager")
    assert app.plan(deployment("web", replicas=2), *scaler).actions["Deployment/web"] == "unchanged"
    result = app.write(deployment("web", "registry.invalid/app:2", replicas=2), *scaler)
    assert result.findings("drift") == []
    assert replicas(cluster) == 6


def test_handing_the_count_to_an_autoscaler_does_not_reset_it(app, cluster):
    app.write(deployment("web", replicas=4))
    app.write(deployment("web"), autoscaler("web"))
    assert replicas(cluster) == 4


def test_the_count_returns_to_the_release_when_its_autoscaler_leaves(app, cluster):
    app.write(deployment("web"), autoscaler("web"))
    scale(cluster, 6, "kube-controller-manager")
    app.write(deployment("web", replicas=3))
    assert replicas(cluster) == 3


def test_switching_to_the_recreate_strategy_clears_the_defaulted_rolling_update(app, cluster):
    app.write(deployment("web"))
    app.write(deployment("web", strategy={"type": "Recreate"}))
    assert cluster.get("deployment/web")["spec"]["strategy"] == {"type": "Recreate"}


def test_a_new_api_version_is_the_same_object(app, cluster):
    app.write(deployment("web"), {**autoscaler("web"), "apiVersion": "autoscaling/v1"})
    identity = cluster.get("hpa/web")["metadata"]["uid"]
    app.write(deployment("web"), autoscaler("web"))
    assert cluster.get("hpa/web")["metadata"]["uid"] == identity


@pytest.mark.parametrize("deployer", ["kubectl", "refit"])
def test_an_object_with_no_managed_fields_loses_its_stale_ones(app, cluster, deployer):
    def variables():
        return [
            entry["name"] for entry in cluster.get("deployment/web")["spec"]["template"]["spec"]["containers"][0]["env"]
        ]

    (cluster.apply if deployer == "kubectl" else app.write)(with_variables("KEPT", "LATER", "STALE"))
    cluster.kubectl("annotate", "deployment/web", "added=by-hand")
    cluster.patch("deployment/web", {"metadata": {"managedFields": [{}]}})
    assert "managedFields" not in cluster.get("deployment/web")["metadata"]
    app.write(with_variables("KEPT", "LATER"))
    assert variables() == ["KEPT", "LATER"]
    app.write(with_variables("KEPT"))
    assert variables() == ["KEPT"]
    assert cluster.get("deployment/web")["metadata"]["annotations"]["added"] == "by-hand"
