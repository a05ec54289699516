"""Machine rollouts of Cluster API, in both its versions, with cluster_api.Controller in the managers' place.

REFIT_MACHINE_DEFINITIONS names a folder with v1beta1.yaml and v1beta2.yaml, to use in place of the small definitions.
"""

import base64
import os
import signal
from pathlib import Path

import pytest
import yaml

from builders import make
from cluster_api import (
    CLONED_FROM,
    CORE,
    Controller,
    Dialect,
    at,
    condition,
    install,
    is_running,
    name_of,
    nested,
    version_of,
)
from harness import INCIDENTS, eventually, kubectl, to_yaml
from scenario import Writes, assert_waiting, on_terminal, set_status

OLD, NEW = "v1.33.4", "v1.34.1"
IMAGE = ["--template-set", f"template=kube-{NEW}"]
UPGRADE = ["nodes", "upgrade", "tenant", "--to", NEW]
IMPATIENT = "--stuck-after=1s"

# For what does not depend on the version of the API.
once = pytest.mark.parametrize("dialect", ["v1beta2"], indirect=True)


@pytest.fixture(scope="module", params=["v1beta2", "v1beta1"])
def dialect(request, api_lab):
    chosen = Dialect(request.param)
    definitions = list(chosen.definitions())
    if folder := os.environ.get("REFIT_MACHINE_DEFINITIONS"):
        definitions = list(yaml.load_all(Path(folder, f"{request.param}.yaml").read_text(), yaml.CSafeLoader))
    kubeconfig = api_lab.folder / "kubeconfig"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(kubeconfig))
        install(definitions)
    yield chosen
    kubectl("--kubeconfig", kubeconfig, "delete", "crd", *map(name_of, definitions))


class Tenant:
    def __init__(self, refit, cluster, controller):
        self.refit = refit
        self.cluster = cluster
        self.controller = controller

    def create(self, *documents):
        self.cluster.apply(*documents)
        self.refit("nodes", "status", "--watch", "-o", "json")
        self.controller.forget()

    def machines(self):
        return self.cluster.list("machines")

    def kubelets(self):
        return [at(machine, "status.nodeInfo.kubeletVersion") for machine in self.machines()]

    def unready(self):
        """The name of a machine that does not run, once there is one."""
        return eventually(lambda: [name_of(one) for one in self.machines() if not is_running(one)], "a machine")[0]

    def diagnosis(self, words, command=("nodes", "status")):
        """The only error, once it has these words."""

        def probe():
            errors = self.refit.json(*command, IMPATIENT, code=None).findings(severity="error")
            return len(errors) == 1 and words in errors[0]["message"] and errors[0]

        return eventually(probe, words)

    def refused(self, words, *flags, command=UPGRADE):
        writes = Writes(self.cluster)
        (finding,) = self.refit.json(*command, *flags, code=1).findings(severity="error")
        assert words in finding["message"]
        assert writes.real == []
        return finding


@pytest.fixture
def controller(api, dialect):
    with Controller(api.folder, api.namespace, dialect) as running:
        yield running


@pytest.fixture
def tenant(refit, api, controller):
    return Tenant(refit, api, controller)


def written(writes):
    """The names of what refit has written among Cluster API's objects, in order."""
    targets = [event["objectRef"] for event in writes.requests() if "dryRun=" not in event["requestURI"]]
    return [f"{target['resource']}/{target['name']}" for target in targets if CORE in target.get("apiGroup", "")]


def incident(dialect, version):
    workers, template = yaml.safe_load_all((INCIDENTS / "5-node-rollout" / f"{version}.yaml").read_text())
    workers["apiVersion"] = f"{CORE}/{dialect.version}"
    workers["spec"]["template"]["spec"]["infrastructureRef"] = dialect.reference(template["kind"], name_of(template))
    return workers, {**template, "apiVersion": f"infrastructure.{CORE}/{dialect.version}"}


def test_incident_5(refit, api, app, dialect, controller, tenant):
    app.apply(*incident(dialect, "1.21.8"))
    assert tenant.kubelets() == ["v1.21.8"] * 2

    controller.stall()
    writes = Writes(api)
    process = app.start(*incident(dialect, "1.22.9"))
    stall = tenant.diagnosis("has not been picked up", ["why"])
    assert stall["rule"] == "controller-stalled"
    assert "capi-controller-manager" in stall["fix"]
    assert written(writes) == ["vcdmachinetemplates/workers-1-22-9", "machinedeployments/workers"]

    controller.faults = ["hangs"]
    controller.stalled = False
    stuck = tenant.diagnosis("is stuck", ["why"])
    assert stuck["rule"] == "node-rollout"
    assert [link["kind"] for link in stuck["chain"]] == ["MachineDeployment", "Machine"]
    table = refit("nodes", "status", IMPATIENT, code=1).out
    assert "0 of 2 machines up to date" in table
    assert table.count("to be replaced") == 2
    assert_waiting(refit, process)

    refit("nodes", "replace", stuck["object"]["name"])
    refit.finish(process)
    assert tenant.kubelets() == ["v1.22.9"] * 2
    assert controller.most["workers"] == 3
    assert [name_of(template) for template in api.list("vcdmachinetemplates")] == ["workers-1-22-9"]

    controller.forget()
    image = "--template-set=template=ubuntu-2004-kube-v1.23.17"
    result = refit.json("nodes", "upgrade", "tenant", "--to=1.23.17", image, "--max-surge=0")
    assert result.json["mostMachines"] == 2
    assert tenant.kubelets() == ["v1.23.17"] * 2
    assert controller.most["workers"] == 2
    assert [event for event, _, _ in controller.journal] == ["gone", "made", "gone", "made"]


def assert_control_plane_went_first(controller):
    pools = [pool for _, pool, _ in controller.journal]
    assert pools == sorted(pools)
    assert set(pools) == {"control-plane", "workers"}


def test_upgrade_plans_then_moves_the_control_plane_and_then_the_workers(refit, api, dialect, controller, tenant):
    tenant.create(*dialect.tenant(OLD))
    before = sorted(map(name_of, tenant.machines()))
    writes = Writes(api)
    plan = refit.json(*UPGRADE, *IMAGE, "--dry-run").json
    assert [name for step in plan["steps"] for name in step["replaces"]] == before
    assert plan["mostMachines"] == 4
    assert writes.real == []

    result = refit(*UPGRADE, *IMAGE)
    assert f"Every machine of tenant runs {NEW}" in result.out
    assert written(writes) == [
        "vcdmachinetemplates/nodes-1-34-1",
        "kubeadmcontrolplanes/control-plane",
        "machinedeployments/workers",
    ]
    assert_control_plane_went_first(controller)
    assert tenant.kubelets() == [NEW] * 3
    assert at(api.get("vcdmachinetemplate/nodes-1-34-1"), "spec.template.spec.catalog") == "images"

    writes = Writes(api)
    refit(*UPGRADE, *IMAGE)
    assert writes.real == []


def test_apply_moves_the_control_plane_and_then_the_workers(app, dialect, controller, tenant):
    app.apply(*dialect.tenant(OLD))
    controller.forget()
    app.apply(*dialect.tenant(NEW))
    assert_control_plane_went_first(controller)
    assert tenant.kubelets() == [NEW] * 3
    app.run("status")


@once
def test_apply_refuses_what_cannot_work_and_names_a_stall(app, dialect, controller):
    app.apply(*dialect.tenant(OLD))
    workers, plane, cluster, template = dialect.tenant(OLD)
    newer = dialect.tenant(NEW)
    for words, documents in {
        "still pins the image": [workers, dialect.control_plane(NEW, name_of(template)), cluster, template],
        "ahead of the control plane": [newer[0], plane, cluster, template, newer[3]],
        "one minor at a time": dialect.tenant("v1.35.0"),
        "does not exist": [workers, dialect.control_plane(NEW, "nodes-typo"), cluster, template],
    }.items():
        (finding,) = app.plan(*documents, code=1).findings(severity="error")
        assert (finding["rule"], words in finding["message"]) == ("node-rollout", True), finding

    controller.stall()
    assert app.apply(*newer, flags=["--timeout=2s"], code=1).rules("error") == ["controller-stalled"]


def test_no_extra_machine_needs_three_in_the_control_plane(refit, api, dialect, controller, tenant):
    tenant.create(*dialect.tenant(OLD, workers=1))
    tenant.refused("quorum", *IMAGE, "--max-surge=0")
    tenant.create(*dialect.tenant(OLD, masters=3, workers=1))
    assert refit.json(*UPGRADE, *IMAGE, "--max-surge=0").json["mostMachines"] == 4
    assert controller.most == {"control-plane": 3, "workers": 1}


@once
def test_upgrade_refuses_before_any_write(refit, api, dialect, tenant):
    tenant.create(*dialect.tenant(OLD))
    errors = refit.json(*UPGRADE, code=1).findings(severity="error")
    assert {"--template-set template=IMAGE" in error["fix"] for error in errors} == {True}
    tenant.refused("ahead of the control plane", *IMAGE, "--pool=workers")
    tenant.refused("both 0", *IMAGE, "--max-surge=0", "--max-unavailable=0", "--control-plane-max-surge=1")
    for version, words in [("v1.35.0", "one minor at a time"), ("v1.32.9", "does not go back")]:
        command = ["nodes", "upgrade", "tenant", "--to", version]
        tenant.refused(words, f"--template-set=template=kube-{version}", command=command)
    api.patch("machinedeployment/workers", {"spec": {"paused": True}})
    tenant.refused("is paused", *IMAGE)
    for flags, words in {
        "--pool=other": "no MachineDeployment other",
        "--max-surge=many": "a number or a percentage",
        "--template-set=image": "PATH=VALUE",
        "--template-set=other:template=x": "no pool other",
        "--to=1.34": "such as v1.33.4",
        "--watch": "takes no --watch",
    }.items():
        assert words in refit(*UPGRADE, flags, code=2).err


@once
def test_an_interrupted_upgrade_goes_on(refit, api, dialect, controller, tenant):
    tenant.create(*dialect.tenant(OLD))
    controller.faults = ["hangs"]
    process = refit.start(*UPGRADE, *IMAGE)
    stuck = tenant.unready()
    process.send_signal(signal.SIGINT)
    assert "so does the same command" in refit.finish(process, code=1).out
    assert version_of(api.get("machinedeployment/workers")) == OLD

    writes = Writes(api)
    refit(*UPGRADE, *IMAGE, "--replace-stuck=3s")
    assert written(writes)[0] == f"machines/{stuck}"
    assert not [name for name in written(writes) if name.startswith(("vcd", "kubeadm"))]
    assert tenant.kubelets() == [NEW] * 3


@once
def test_one_pool_waits_for_the_control_plane_too(refit, api, dialect, controller, tenant):
    tenant.create(*dialect.tenant(OLD, workers=1))
    controller.faults = ["hangs"]
    api.apply(*reversed(dialect.tenant(NEW)[1:]))
    stuck = tenant.unready()
    process = refit.start(*UPGRADE, *IMAGE, "--pool=workers")
    assert_waiting(refit, process)
    assert version_of(api.get("machinedeployment/workers")) == OLD
    refit("nodes", "replace", stuck)
    refit.finish(process)
    assert_control_plane_went_first(controller)


@pytest.fixture
def workers(dialect, tenant):
    """Two workers alone, as under a hosted control plane."""
    tenant.create(dialect.template("nodes", f"kube-{OLD}"), dialect.workers(OLD, "nodes"))
    return tenant


@once
def test_pool_limits_the_upgrade(refit, api, dialect, workers):
    workers.create(dialect.workers(OLD, "nodes", name="gpu", replicas=1))
    refit(*UPGRADE, *IMAGE, "--pool=gpu")
    assert workers.kubelets() == [NEW, OLD, OLD]


@once
def test_a_full_quota_leaves_only_a_rollout_with_no_extra_machine(refit, api, workers):
    full = {f"count/machines.{CORE}": "2"}
    api.apply(make("v1", "ResourceQuota", "machines", spec={"hard": full}))
    set_status(api, "resourcequota/machines", hard=full, used=full)
    workers.refused("needs an extra machine", *IMAGE)
    refit(*UPGRADE, *IMAGE, "--max-surge=0", "--dry-run")


@once
def test_replacing_stuck_machines_is_bounded(refit, api, controller, workers):
    controller.faults = ["hangs"] * 9
    writes = Writes(api)
    result = refit.json(*UPGRADE, *IMAGE, "--replace-stuck=1s", code=1)
    assert len([name for name in written(writes) if name.startswith("machines/")]) == 3
    assert "is stuck" in result.findings("node-rollout", "error")[0]["message"]
    assert workers.kubelets().count(OLD) == 2


@once
def test_a_timeout_names_the_machine_that_was_awaited(refit, app, dialect, controller):
    app.apply(dialect.template("nodes", f"kube-{OLD}"), dialect.workers(OLD, "nodes"))
    controller.faults = ["never-joins"]
    newer = dialect.template("newer", f"kube-{NEW}"), dialect.workers(NEW, "newer")
    app.write(*newer)
    eventually(lambda: not controller.faults and controller.journal[-1] == ("made", "workers", NEW))
    for result in (app.apply(*newer, flags=["--timeout=2s"], code=1), refit.json(*UPGRADE, "--timeout=2s", code=1)):
        (finding,) = result.findings("node-rollout", "error")
        assert "its node has not joined" in finding["message"]


def start_rollout(tenant, dialect, *faults, image=f"kube-{NEW}"):
    tenant.controller.faults = list(faults)
    tenant.cluster.apply(dialect.template("newer", image), dialect.workers(NEW, "newer"))


def test_a_slow_machine_is_not_stuck_and_watch_ends_with_the_rollout(refit, dialect, workers):
    start_rollout(workers, dialect, "never-joins")
    name = workers.unready()
    (cluster,) = eventually(
        lambda: (
            (result := refit.json("nodes", "status", "--stuck-after=1h", code=None)).code == 0
            and result.json["clusters"]
        )
    )
    assert (cluster["health"], cluster["done"], cluster["total"]) == ("progressing", 0, 2)
    assert cluster["secondsLeft"] > 0
    workers.diagnosis("its node has not joined")
    watch = refit.start("nodes", "status", "--watch")
    assert_waiting(refit, watch)
    refit("nodes", "replace", name)
    assert "2 of 2 machines up to date (100%)" in refit.finish(watch).out
    code, screen = on_terminal(refit, "nodes", "status", "--watch")
    assert (code, NEW in screen) == (0, True)


def test_replace_refuses_where_the_error_would_repeat(refit, api, dialect, workers):
    start_rollout(workers, dialect, "fails", "lacks-image")
    first = workers.diagnosis("host esx-7 did not answer")["chain"][-1]
    assert first["kind"] == "VCDMachine"
    refit("nodes", "replace", first["name"])
    second = workers.diagnosis("image not found in catalog")["chain"][-1]
    workers.refused("fail the same way", command=["nodes", "replace", second["name"]])


@once
def test_replace_guards_quorum_and_sound_machines(refit, dialect, tenant):
    tenant.create(*dialect.tenant(OLD, workers=1))
    master, worker = map(name_of, tenant.machines())
    tenant.refused("quorum", command=["nodes", "replace", master])
    tenant.refused("running and ready", command=["nodes", "replace", worker])
    assert "there is no Machine" in refit("nodes", "replace", "other", code=2).err


@once
def test_a_node_of_the_wrong_version_fails_the_upgrade(refit, workers):
    result = refit.json(*UPGRADE, "--template-set=template=kube-v1.31.0", "--allow=node-rollout", code=1)
    assert "its node runs v1.31.0" in result.findings("node-rollout", "error")[-1]["message"]


@once
def test_a_machine_from_the_wrong_template_is_named(api, dialect, workers):
    start_rollout(workers, dialect, "never-joins", image=f"kube-{OLD}")
    name = workers.diagnosis(f"has the image of {OLD}")["object"]["name"]
    workers.refused("fail the same way", command=["nodes", "replace", name])
    api.patch(f"vcdmachine/{name}", nested("metadata.annotations", {CLONED_FROM: "nodes"}))
    workers.diagnosis("made from the wrong template: nodes")


def test_a_missing_template_a_held_drain_and_a_pause_are_named(api, dialect, controller, workers):
    api.apply(dialect.workers(NEW, "newer"))
    workers.diagnosis(f"VCDMachineTemplate {api.namespace}/newer, does not exist")
    controller.holds_drain = True
    start_rollout(workers, dialect)
    assert "shop/db-0" in str(workers.diagnosis("the disruption budget db holds its drain")["evidence"])
    api.apply(dialect.make("Cluster", "tenant", spec={"paused": True}))
    assert workers.diagnosis("is paused")["object"]["kind"] == "Cluster"


@once
def test_giving_up_the_extra_machine_of_a_stuck_rollout_is_warned_of(refit, dialect, workers):
    start_rollout(workers, dialect, "hangs")
    workers.unready()
    (warning,) = refit.json(*UPGRADE, "--max-surge=0", "--dry-run").findings(severity="warning")
    assert "a working machine" in warning["message"]


def managed(dialect, version, image="looked-up-by-version"):
    workers, plane, _, template = dialect.tenant(version, image=image)
    workers["metadata"]["labels"] = {f"topology.{CORE}/owned": ""}
    return template, plane, workers, dialect.cluster(topology=dialect.topology(version))


def test_a_topology_is_upgraded_through_its_cluster(refit, api, dialect, controller, tenant):
    tenant.create(*managed(dialect, OLD))
    tenant.refused("one minor at a time", command=["nodes", "upgrade", "tenant", "--to=v1.35.0"])
    assert "managed topology" in refit(*UPGRADE, *IMAGE, code=2).err
    writes = Writes(api)
    refit(*UPGRADE, "--max-surge=0")
    assert written(writes) == ["clusters/tenant"]
    assert tenant.kubelets() == [NEW] * 3
    assert controller.most["workers"] == 2
    assert_control_plane_went_first(controller)


@once
def test_apply_waits_for_the_machines_of_a_topology(api, app, dialect, tenant):
    *pools, cluster = managed(dialect, OLD)
    api.apply(*pools)
    app.apply(cluster)
    app.apply(dialect.cluster(topology=dialect.topology(NEW)))
    assert tenant.kubelets() == [NEW] * 3


@once
def test_a_class_that_pins_the_image_is_refused_in_both_commands(app, dialect, tenant):
    reference = {"templateRef": {"apiVersion": f"infrastructure.{CORE}/v1beta2", "kind": "Template", "name": "any"}}
    parts = {"infrastructure": reference, "controlPlane": reference}
    *pools, cluster = managed(dialect, OLD, image=f"kube-{OLD}")
    tenant.cluster.apply(dialect.make("ClusterClass", "standard", spec=parts), *pools)
    app.apply(cluster)
    tenant.refused("would keep the image")
    (finding,) = app.plan(dialect.cluster(topology=dialect.topology(NEW)), code=1).findings(severity="error")
    assert "would keep the image" in finding["message"]

    # A class that knows its versions, and picks the image by them, may be sent further ahead.
    patches = [{"name": "image", "external": {"generatePatchesExtension": "images"}}]
    tenant.cluster.patch(
        "clusterclass/standard", {"spec": {"patches": patches, "kubernetesVersions": [NEW, "v1.35.0"]}}
    )
    app.plan(dialect.cluster(topology=dialect.topology("v1.35.0")))


@once
def test_an_image_in_a_variable_has_to_move_with_the_version(refit, api, dialect, tenant):
    *pools, cluster = managed(dialect, OLD, image=f"kube-{OLD}")
    cluster["spec"]["topology"]["variables"] = [{"name": "image", "value": {"name": f"kube-{OLD}", "size": 20}}]
    tenant.create(*pools, cluster)
    assert "--set-variable" in tenant.refused("would keep the image")["fix"]
    tenant.controller.stall()
    result = refit.json(*UPGRADE, f"--set-variable=image.name=kube-{NEW}", "--timeout=1s", code=1)
    assert "controller-stalled" in result.rules()
    (variable,) = api.get("cluster/tenant")["spec"]["topology"]["variables"]
    assert variable == {"name": "image", "value": {"name": f"kube-{NEW}", "size": 20}}


@once
def test_the_workload_cluster_is_checked_through_its_secret(refit, api, workers, tmp_path):
    def offer(user):
        authority = base64.b64encode((api.folder / "ca.crt").read_bytes()).decode()
        cluster = {"name": "tenant", "cluster": {"server": api.server, "certificate-authority-data": authority}}
        context = {"name": "tenant", "context": {"cluster": "tenant", "user": "admin"}}
        config = {"clusters": [cluster], "users": [{"name": "admin", "user": user}], "contexts": [context]}
        value = to_yaml({**config, "current-context": "tenant"})
        api.apply(make("v1", "Secret", "tenant-kubeconfig", stringData={"value": value}))
        return refit.json(*UPGRADE, *IMAGE, "--dry-run", code=None)

    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [str(tmp_path / "ran")]}
    for user in ({"exec": plugin}, {"tokenFile": str(api.kubeconfig)}):
        assert "were not checked" in offer(user).findings(severity="note")[0]["message"]
    assert not (tmp_path / "ran").exists()

    pod = {"nodeName": name_of(workers.machines()[0]), "automountServiceAccountToken": False}
    pod["containers"] = [{"name": "main", "image": "registry.invalid/app:1"}]
    api.apply(make("v1", "ServiceAccount", "default"), make("v1", "Pod", "bare", spec=pod))
    files = {"client-certificate-data": "admin.crt", "client-key-data": "admin.key"}
    result = offer({key: base64.b64encode((api.folder / name).read_bytes()).decode() for key, name in files.items()})
    assert f"{api.namespace}/bare" in result.findings("drain-blocked")[0]["message"]


def test_check_finds_the_order_of_incident_5_with_no_cluster(refit):
    old, new = (INCIDENTS / "5-node-rollout" / f"{version}.yaml" for version in ("1.21.8", "1.22.9"))
    (finding,) = refit.json("check", new, "--from", old).findings("node-rollout", "warning")
    assert "is applied before its new template" in finding["message"]


def test_an_error_of_the_bootstrap_is_named(refit, write):
    dialect = Dialect("v1beta2")
    machine = dialect.make("Machine", "one", spec=dialect.machine_spec(NEW, "VCDMachine", "one"))
    machine["metadata"]["labels"] = {f"{CORE}/deployment-name": "workers"}
    machine["spec"]["bootstrap"] = {
        "configRef": {"apiGroup": f"bootstrap.{CORE}", "kind": "KubeadmConfig", "name": "one"}
    }
    fault = condition("DataSecretAvailable", False, "DataSecretGenerationFailed", 'secret "audit-policy" not found')
    bootstrap = make(f"bootstrap.{CORE}/v1beta2", "KubeadmConfig", "one", status={"conditions": [fault]})
    saved = write("saved.yaml", dialect.template("nodes", ""), dialect.workers(NEW, "nodes"), machine, bootstrap)
    (finding,) = refit.json("nodes", "status", "--from", saved, code=1).findings()
    assert "of the bootstrap provider" in finding["message"]
    assert "audit-policy" in finding["message"]


def test_a_hook_that_holds_a_topology_is_named(refit, write):
    dialect = Dialect("v1beta2")
    _, plane, _, cluster = managed(dialect, OLD)
    plane["status"] = {"replicas": 1, "upToDateReplicas": 1, "readyReplicas": 1}
    cluster["spec"]["topology"]["version"] = NEW
    said = f"Cluster is upgrading to {NEW}\n  * Following hooks are blocking upgrade: BeforeClusterUpgrade: backup"
    cluster["status"] = {"conditions": [condition("TopologyReconciled", False, "ClusterUpgrading", said)]}
    (finding,) = refit.json("nodes", "status", "--from", write("saved.yaml", plane, cluster), code=1).findings()
    assert "BeforeClusterUpgrade" in finding["evidence"][0]
