"""Pruning, replacing and uninstalling, and the data that none of them may take."""

import pytest

from builders import (
    annotated,
    binding,
    claim,
    claim_spec,
    config,
    custom,
    definition,
    deployment,
    group_of,
    job,
    namespace,
    role,
    service,
    storage_class,
    volume,
    workload,
)
from harness import INCIDENTS, eventually
from scenario import Writes

HUB = INCIDENTS / "3-immutable-selector" / "manifests"


def is_intact(cluster, name):
    found = cluster.get(name)
    return found is not None and "deletionTimestamp" not in found["metadata"]


def identity(cluster, name):
    return cluster.get(name)["metadata"]["uid"]


def owned_by(cluster, owner, document):
    live = cluster.get(owner)
    reference = {key: live[key] for key in ("apiVersion", "kind")} | {
        key: live["metadata"][key] for key in ("name", "uid")
    }
    document["metadata"]["ownerReferences"] = [reference]
    return document


def establish(cluster, *definitions):
    cluster.apply(*definitions)
    cluster.kubectl("wait", "--for=condition=Established", *[f"crd/{item['metadata']['name']}" for item in definitions])


def test_what_left_the_release_is_pruned_and_nothing_else(app, cluster):
    cluster.apply(config("stranger"))
    app.write(config("stays"), config("leaves"), deployment("leaves"), role(cluster.namespace, kind="ClusterRole"))
    app.write(config("stays"))
    assert [item["metadata"]["name"] for item in cluster.list("configmaps,deployments")] == ["stays", "stranger"]
    assert cluster.get(f"clusterrole/{cluster.namespace}") is None


def test_pruning_what_is_already_gone_is_no_fault(app, cluster):
    group = group_of(cluster)
    establish(cluster, definition(group))
    app.apply(config("stays"), config("leaves"), custom(group, "one"))
    cluster.kubectl("delete", "configmap/leaves", f"crd/widgets.{group}")
    assert app.apply(config("stays")).rules("error") == []


def test_pruning_a_job_takes_its_pods(app, pods):
    pods.push("deleting:1")
    app.apply(job("once", image="localhost:5000/deleting:1"), config("stays"))
    app.apply(config("stays"))
    eventually(lambda: pods.list("pods") == [], "the Job's pod to go")


@pytest.mark.parametrize("command", ["apply", "uninstall"])
def test_an_object_marked_keep_stays_and_is_accounted_for(app, cluster, command):
    app.write(config("stays"), annotated(claim("data"), {"refit.dev/keep": "true"}))
    result = app.apply(config("stays")) if command == "apply" else app.run("uninstall")
    assert result.actions["PersistentVolumeClaim/data"] == "keep"
    assert is_intact(cluster, "pvc/data")


HOLDERS = {
    "claim": lambda cluster: claim("data"),
    "volume": lambda cluster: volume(cluster.namespace),
    "definition": lambda cluster: definition(group_of(cluster)),
    "namespace": lambda cluster: namespace(f"{cluster.namespace}-new"),
}


@pytest.mark.parametrize("kind", HOLDERS)
def test_no_command_deletes_data_unless_allowed(app, cluster, kind):
    holder = HOLDERS[kind](cluster)
    name = f"{holder['kind']}/{holder['metadata']['name']}"
    app.write(config("settings", key="1"))
    app.write(config("settings", key="2"), holder)
    writes = Writes(cluster)
    for result in (
        app.write(config("settings", key="3"), code=1),
        app.write(config("settings", key="3"), flags=["--allow", "data-loss:ConfigMap/settings"], code=1),
        app.run("rollback", "--no-wait", code=1),
        app.run("uninstall", "--no-wait", code=1),
    ):
        assert result.rules("error") == ["data-loss"]
    assert writes.real == []
    app.write(config("settings", key="3"), flags=["--allow", f"data-loss:{name}"])
    assert not is_intact(cluster, name)
    assert "data-loss" in str(app.run("history").json["revisions"][-1])


@pytest.mark.parametrize("command", ["apply", "uninstall"])
def test_keep_data_goes_on_and_leaves_the_data(app, cluster, command):
    app.write(config("leaves"), claim("data"))
    result = app.write(config("new"), flags=["--keep-data"]) if command == "apply" else app.run(command, "--keep-data")
    assert result.actions["PersistentVolumeClaim/data"] == "keep"
    assert is_intact(cluster, "pvc/data") and cluster.get("configmap/leaves") is None


def test_rolling_back_after_a_failure_deletes_no_data(app, cluster):
    app.apply(config("settings", key="1"))
    app.apply(config("settings", key="2"), claim("data"), flags=["--atomic", "--timeout=1s"], code=1)
    assert is_intact(cluster, "pvc/data")
    assert cluster.get("configmap/settings")["data"] == {"key": "1"}


def test_recreate_does_not_delete_a_claim(app, cluster):
    app.write(claim("data", storageClassName="slow"))
    result = app.write(claim("data", storageClassName="fast"), flags=["--recreate", "pvc/data"], code=1)
    assert result.rules("error") == ["data-loss"]
    assert is_intact(cluster, "pvc/data")


@pytest.mark.parametrize("through", [None, "StatefulSet"])
def test_a_custom_resource_that_owns_a_claim_is_data(app, cluster, through):
    group = group_of(cluster)
    establish(cluster, definition(group))
    app.apply(config("stays"), custom(group, "database"), custom(group, "stateless"))
    owner = f"widgets.{group}/database"
    if through:
        cluster.apply(owned_by(cluster, owner, workload(through, "database")))
        owner = f"{through}/database"
    cluster.apply(owned_by(cluster, owner, claim("data")))
    [finding] = app.apply(config("stays"), code=1).findings(severity="error")
    assert (finding["rule"], finding["object"]["name"]) == ("data-loss", "database")


def test_a_custom_resource_that_owns_machines_is_data(app, own_api):
    group = "cluster.x-k8s.io"
    establish(own_api, *[definition(group, kind) for kind in ("MachineDeployment", "MachineSet", "Machine")])
    app.write(config("stays"), custom(group, "workers", "MachineDeployment"))
    own_api.apply(owned_by(own_api, "machinedeployment/workers", custom(group, "workers", "MachineSet")))
    own_api.apply(owned_by(own_api, "machineset/workers", custom(group, "worker", "Machine")))
    assert app.write(config("stays"), code=1).rules("error") == ["data-loss"]


def test_a_statefulset_that_takes_its_claims_with_it_is_data(app, cluster):
    policy = {"whenDeleted": "Delete"}
    database = workload(
        "StatefulSet", "db", volumeClaimTemplates=[claim("data")], persistentVolumeClaimRetentionPolicy=policy
    )
    app.write(config("stays"), database)
    cluster.apply(owned_by(cluster, "statefulset/db", claim("data-db-0")))
    assert app.write(config("stays"), code=1).rules("error") == ["data-loss"]


@pytest.mark.parametrize("text", ["", "---\n# nothing\n---\n", '{"apiVersion": "v1", "kind": "List", "items": []}'])
def test_an_empty_input_never_prunes(app, refit, cluster, text):
    app.apply(config("settings"))
    writes = Writes(cluster)
    assert refit.json("apply", "app", "-", stdin=text, code=1).rules("error") == ["data-loss"]
    assert "cannot get past" in refit("apply", "app", "-", "--allow=data-loss", stdin=text, code=1).out
    assert writes.real == []


def test_an_empty_folder_never_prunes(app, refit, tmp_path):
    app.apply(config("settings"))
    (tmp_path / "empty").mkdir()
    assert refit("apply", "app", tmp_path / "empty", code=None).code != 0
    assert app.objects() == ["settings"]


IMMUTABLE = {
    "selector": lambda value: [deployment("one", labels={"app": value})],
    "role": lambda value: [binding("one", value, {"kind": "User", "name": "reader"}), role("a"), role("b")],
    "data": lambda value: [{**config("one", key=value), "immutable": True}],
    "headless": lambda value: [service("one", **({"clusterIP": "None"} if value == "b" else {}))],
}


@pytest.mark.parametrize("field", IMMUTABLE)
def test_an_immutable_field_needs_recreate(app, cluster, field):
    old, new = map(IMMUTABLE[field], "ab")
    name = f"{old[0]['kind'].lower()}/one"
    app.write(*old)
    before = identity(cluster, name)
    [finding] = app.write(*new, code=1).findings(severity="error")
    assert finding["rule"] == "immutable-field" and f"--recreate {name}" in finding["fix"]
    assert app.write(*new, flags=["--recreate", name]).actions[f"{old[0]['kind']}/one"] == "replace"
    assert identity(cluster, name) != before
    assert set(app.plan(*new).actions.values()) == {"unchanged"}


def test_recreate_deletes_nothing_that_it_could_not_create_again(app, cluster):
    app.write(deployment("web"))
    container = {"resources": {"requests": {"cpu": "2"}, "limits": {"cpu": "1"}}}
    app.write(
        deployment("web", labels={"app": "new"}, container=container), flags=["--recreate", "deployment/web"], code=1
    )
    assert cluster.get("deployment/web")["spec"]["selector"]["matchLabels"] == {"app": "web"}


def test_recreate_of_a_misspelt_name_is_refused(app):
    assert "wbe" in app.write(deployment("web"), flags=["--recreate", "deployment/wbe"], code=2).err


def test_a_recreated_statefulset_keeps_its_pods_and_claims(app, pods):
    def release(policy):
        template = {"metadata": {"name": "data"}, "spec": claim_spec(storageClassName=pods.namespace)}
        spec = {"volumeClaimTemplates": [template], "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}
        return workload("StatefulSet", "db", "localhost:5000/deleting:1", podManagementPolicy=policy, **spec)

    pods.push("deleting:1")
    pods.apply(storage_class(pods.namespace, "Immediate"), volume(pods.namespace, storageClassName=pods.namespace))
    app.apply(release("OrderedReady"))
    before = [identity(pods, name) for name in ("pod/db-0", "pvc/data-db-0")]
    assert app.apply(release("Parallel"), code=1).rules("error") == ["immutable-field"]
    app.apply(release("Parallel"), flags=["--recreate", "statefulset/db"])
    assert pods.get("statefulset/db")["spec"]["podManagementPolicy"] == "Parallel"
    assert [identity(pods, name) for name in ("pod/db-0", "pvc/data-db-0")] == before
    assert is_intact(pods, "pod/db-0") and is_intact(pods, "pvc/data-db-0")


def test_a_finished_job_is_replaced_without_asking_and_a_running_one_is_not(app, pods):
    image = "localhost:5000/deleting:1"
    pods.push("deleting:1")
    app.apply(job("migrate", "echo 1", image))
    assert app.apply(job("migrate", "echo 1", image)).actions == {"Job/migrate": "unchanged"}
    assert app.write(job("migrate", "sleep 999", image)).actions == {"Job/migrate": "replace"}
    assert app.write(job("migrate", "echo 3", image), code=1).rules("error") == ["immutable-field"]


def test_the_selector_incident_is_found_with_no_cluster(refit):
    [finding] = refit.json("check", "2.4.0.yaml", "--from", "2.3.2.yaml", cwd=HUB, code=1).findings(severity="error")
    assert (finding["rule"], finding["object"]["name"]) == ("immutable-field", "hub-operator")
    assert (finding["source"]["file"], finding["source"]["line"]) == ("2.4.0.yaml", 21)


def test_the_selector_incident_changes_nothing_until_recreate(refit, pods):
    pods.push("hub-operator:2.3.2", "hub-operator:2.4.0")
    refit("apply", "hub", HUB / "2.3.2.yaml")
    result = refit("apply", "hub", HUB / "2.4.0.yaml", code=1)
    assert "error[immutable-field]" in result.out and "Nothing was changed" in result.out
    assert pods.get("configmap/hub-settings")["data"] == {"schema": "2.3.2"}
    refit("apply", "hub", HUB / "2.4.0.yaml", "--recreate", "deployment/hub-operator")
    assert pods.get("configmap/hub-settings")["data"] == {"schema": "2.4.0"}
    [pod] = pods.list("pods", "--selector=control-plane=hub-operator")
    assert pod["status"]["containerStatuses"][0]["ready"]
