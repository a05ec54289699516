"""The order of writes comes from references and annotations, never from the file."""

import threading
import time

import pytest

from builders import (
    account,
    annotated,
    binding,
    claim,
    config,
    custom,
    definition,
    deployment,
    group_of,
    namespace,
    role,
    secret,
    service,
    within,
)
from scenario import Writes, assert_waiting, await_object, finish_rollout


@pytest.fixture
def slow_relay(relay):
    """Holds each write back, so that two writes which do not wait for each other overlap."""
    relay.before = lambda exchange: time.sleep(0.1 if exchange.is_write and not exchange.is_record else 0)
    return relay


def assert_order(relay, *resources):
    for earlier, later in zip(resources, resources[1:], strict=False):
        assert relay.write_of(earlier).answered < relay.write_of(later).started, f"{later} did not wait for {earlier}"


def test_what_a_workload_uses_is_written_before_it(app, cluster, slow_relay):
    fresh = f"{cluster.namespace}-new"
    container = {"envFrom": [{"secretRef": {"name": "login"}}]}
    volumes = [
        {"name": "a", "configMap": {"name": "settings"}},
        {"name": "b", "persistentVolumeClaim": {"claimName": "data"}},
    ]
    objects = [
        deployment("web", container=container, pod={"serviceAccountName": "web", "volumes": volumes}),
        binding("web", "web", {"kind": "ServiceAccount", "name": "web", "namespace": fresh}),
        *[role("web"), account("web"), secret("login"), config("settings"), claim("data")],
    ]
    result = app.write(*[within(fresh, item) for item in objects], namespace(fresh), flags=[slow_relay.flag])
    for used in ("serviceaccounts/web", "secrets/login", "configmaps/settings", "persistentvolumeclaims/data"):
        assert_order(slow_relay, f"namespaces/{fresh}", used, "deployments/web")
    # A pod that starts before its account's rights exist crashes on its first request.
    assert_order(slow_relay, "roles/web", "rolebindings/web", "deployments/web")
    listed = list(result.changes)
    assert (listed[0], listed[-1]) == (f"Namespace/{fresh}", "Deployment/web")


def test_custom_resources_follow_their_definition_and_what_they_name(app, cluster, slow_relay):
    group = group_of(cluster)
    template = {"apiVersion": f"{group}/v1", "kind": "Template", "name": "large"}
    objects = [
        custom(group, "workers", "Pool", template={"spec": {"infrastructureRef": template}}),
        custom(group, "large", "Template", secretRef={"name": "cloud"}),
        *[secret("cloud"), definition(group, "Pool"), definition(group, "Template")],
    ]
    app.apply(*objects, flags=[slow_relay.flag])
    assert_order(slow_relay, f"/templates.{group}", "templates/large", "pools/workers")
    assert_order(slow_relay, "secrets/cloud", "templates/large")


def test_resources_that_name_each_other_are_still_written(app, cluster):
    group = group_of(cluster)
    pair = [custom(group, name, peerRef={"kind": "Widget", "name": peer}) for name, peer in ("ab", "ba")]
    app.apply(definition(group), *pair)
    assert app.objects(f"widgets.{group}") == ["a", "b"]


def test_independent_objects_are_written_in_parallel(app, relay):
    together = threading.Barrier(4, timeout=30)
    relay.before = lambda exchange: exchange.is_write and "/configmaps/" in exchange.path and together.wait()
    app.apply(*[config(name) for name in "abcd"], flags=[relay.flag])
    assert not together.broken


@pytest.mark.parametrize("annotation", ["refit.dev/order", "argocd.argoproj.io/sync-wave"])
def test_waves_go_by_number(app, slow_relay, annotation):
    waves = [
        annotated(config(name), {annotation: wave}) for name, wave in (("ten", "10"), ("two", "2"), ("early", "-1"))
    ]
    result = app.apply(*waves, config("plain"), flags=[slow_relay.flag])
    expected = ["early", "plain", "two", "ten"]
    assert_order(slow_relay, *[f"configmaps/{name}" for name in expected])
    assert list(result.changes) == [f"ConfigMap/{name}" for name in expected]


@pytest.mark.parametrize(
    "annotations", [{"argocd.argoproj.io/sync-wave": "1"}, {"refit.dev/after": "Deployment/db"}], ids=str
)
def test_an_explicit_order_waits_for_the_earlier_object_to_be_ready(app, refit, cluster, annotations):
    process = app.start(annotated(config("late"), annotations), deployment("db"))
    await_object(refit, process, cluster, "deployment/db")
    assert_waiting(refit, process)
    assert cluster.get("configmap/late") is None
    finish_rollout(cluster, "deployment/db")
    refit.finish(process)
    assert cluster.get("configmap/late")


def test_after_takes_several_objects(app, slow_relay):
    last = annotated(config("last"), {"refit.dev/after": "configmap/first, Secret/second"})
    app.apply(last, config("first"), secret("second"), flags=[slow_relay.flag])
    assert_order(slow_relay, "configmaps/first", "configmaps/last")
    assert_order(slow_relay, "secrets/second", "configmaps/last")


def test_a_namespace_precedes_its_objects_whatever_their_wave(app, cluster):
    fresh = f"{cluster.namespace}-new"
    app.apply(annotated(within(fresh, config("early")), {"refit.dev/order": "-5"}), namespace(fresh))
    assert cluster.get("configmap/early", "-n", fresh)


@pytest.mark.parametrize(
    "annotations",
    [{"refit.dev/order": "soon"}, {"refit.dev/after": "ConfigMap/misspelt"}, {"refit.dev/after": "ConfigMap/second"}],
    ids=["not-a-number", "no-such-object", "cycle"],
)
def test_an_order_that_cannot_be_followed_is_an_error(app, cluster, annotations):
    second = annotated(config("second"), {"refit.dev/after": "ConfigMap/first"})
    writes = Writes(cluster)
    findings = app.apply(annotated(config("first"), annotations), second, code=1).findings(severity="error")
    assert findings[0]["source"]["file"] == str(app.path)
    assert writes.real == []


@pytest.mark.parametrize(
    ("ports", "spec"),
    [([{"port": 80, "nodePort": 30071}], {"type": "NodePort"}), ([{"port": 80}], {"clusterIP": "10.96.0.71"})],
    ids=["node-port", "cluster-ip"],
)
def test_a_departing_service_frees_what_the_new_one_needs(app, cluster, ports, spec):
    app.apply(service("old", ports, **spec))
    plan = app.plan(service("new", ports, **spec))
    assert list(plan.actions.items()) == [("Service/old", "delete"), ("Service/new", "create")]
    assert str(ports[0].get("nodePort") or spec["clusterIP"]) in plan.changes["Service/old"]["note"]
    app.apply(service("new", ports, **spec))
    assert app.objects("services") == ["new"]
    cluster.kubectl("delete", "service/new")


def test_a_node_port_moves_between_two_services_that_stay(app, cluster):
    def release(first, second):
        ports = (("a", first), ("b", second))
        return [service(name, [{"port": 80, "nodePort": port}], type="NodePort") for name, port in ports]

    app.apply(*release(30072, 30073))
    app.apply(*release(30073, 30074))
    assert [item["spec"]["ports"][0]["nodePort"] for item in cluster.list("services")] == [30073, 30074]
    cluster.kubectl("delete", "services", "--all")


def test_uninstall_removes_a_resource_before_its_operator(app, refit, cluster):
    group = group_of(cluster)
    cluster.apply(definition(group))
    cluster.kubectl("wait", "--for=condition=Established", f"crd/widgets.{group}")
    app.write(deployment("operator"), custom(group, "one"))
    cluster.patch(f"widgets.{group}/one", {"metadata": {"finalizers": ["example.com/clean-up"]}})
    process = refit.start("uninstall", "app")
    await_object(refit, process, cluster, f"widgets.{group}/one", generation=2)
    assert_waiting(refit, process)
    assert cluster.get("deployment/operator")
    cluster.patch(f"widgets.{group}/one", {"metadata": {"finalizers": None}})
    refit.finish(process)
    assert cluster.get("deployment/operator") is None
