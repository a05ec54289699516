"""Rules about two releases. Each failure really happens, under Helm, kubectl or refit."""

import copy
import json

import pytest

from builders import (
    account,
    annotated,
    autoscaler,
    binding,
    claim,
    config,
    custom,
    definition,
    deployment,
    group_of,
    job,
    role,
    service,
    volume,
    workload,
)
from charts import chart
from harness import INCIDENTS, eventually, to_yaml

SERVER_SIDE = ["--server-side"]
TEXT = {"type": "string"}


def refusal(cluster, *documents):
    return cluster.kubectl("apply", *SERVER_SIDE, "--force-conflicts", "-f", "-", stdin=to_yaml(*documents), code=1).err


def crd_with(group, required=(), **fields):
    return definition(group, spec={"type": "object", "properties": fields, "required": list(required)})


def with_versions(crd, storage, *others):
    crd = copy.deepcopy(crd)
    [model] = crd["spec"]["versions"]
    crd["spec"]["versions"] = [{**model, "name": name, "storage": name == storage} for name in (storage, *others)]
    return crd


def test_a_changed_selector_stops_the_upgrade_before_any_write(refit, app, api):
    old, new = (INCIDENTS / "3-immutable-selector" / "manifests" / name for name in ("2.3.2.yaml", "2.4.0.yaml"))
    [finding] = refit.json("check", new, "--from", old, code=1).findings("immutable-field")
    assert finding["field"] == "spec.selector"
    assert "control-plane" in new.read_text().splitlines()[finding["source"]["line"] - 1]
    app.write(deployment("web"))
    changed = deployment("web", labels={"app": "web", "tier": "front"})
    assert app.plan(changed, code=1).rules() == ["immutable-field"]
    assert "immutable" in app.write(changed, flags=["--allow=immutable-field"], code=1).text


def test_a_field_that_a_crd_freezes_may_be_set_but_not_changed(check, api):
    group = group_of(api)
    crd = crd_with(group, size={**TEXT, "x-kubernetes-validations": [{"rule": "self == oldSelf"}]})
    unset, small, large = custom(group, "a"), custom(group, "a", size="s"), custom(group, "a", size="l")
    api.apply(crd)
    api.kubectl("wait", "--for=condition=Established", f"crd/widgets.{group}")
    api.apply(unset, flags=SERVER_SIDE)
    api.apply(small, flags=SERVER_SIDE)
    assert "oldSelf" in refusal(api, large)
    assert check(crd, large, old=[crd, small]).rules("error") == ["immutable-field"]
    assert check(crd, small, old=[crd, unset]).rules() == []


def test_a_version_in_a_selector_is_a_warning_from_the_first_release(check):
    assert check(deployment("web", labels={"app.kubernetes.io/version": "1.2"})).rules("warning") == ["immutable-field"]
    assert check(deployment("web", labels={"version": "v1"})).rules() == []


def test_a_stored_version_cannot_be_dropped(check, app, api):
    crd = definition(group_of(api))
    first, both, last = with_versions(crd, "v1", "v0"), with_versions(crd, "v2", "v1"), with_versions(crd, "v2")
    app.write(first)
    assert app.write(both).rules() == []
    assert "storedVersions" in refusal(api, last)
    assert app.plan(last, code=1).rules() == check(last, old=[first]).rules("error") == ["crd-incompatible"]
    assert check(last, old=[both]).rules("warning") == ["crd-incompatible"]
    assert check(both, old=[crd]).rules() == []


def test_live_resources_are_held_to_the_new_crd(app, api):
    group = group_of(api)
    name = f"widgets.{group}/theirs"
    app.apply(crd_with(group, size=TEXT, colour=TEXT, unused=TEXT, mode={**TEXT, "default": "a"}))
    api.apply(custom(group, "theirs", size="s", colour="red"))
    harmless = crd_with(group, ["size", "shape"], size=TEXT, colour=TEXT, shape={**TEXT, "default": "round"})
    assert app.plan(harmless).rules() == []
    demanding = crd_with(group, ["shape"], size=TEXT, colour=TEXT, shape=TEXT)
    [finding] = app.plan(demanding, code=1).findings()
    assert finding["rule"] == "crd-incompatible" and "theirs: spec.shape is required" in finding["message"]
    pruning = crd_with(group, size=TEXT)
    assert "spec.colour would be pruned" in app.plan(pruning, code=1).findings()[0]["message"]
    app.apply(pruning, flags=["--allow=crd-incompatible"])
    eventually(lambda: "colour" not in api.get(name)["spec"], "the field to be pruned")


@pytest.mark.parametrize(
    ("required", "field", "words"),
    [
        (["size"], {**TEXT, "enum": ["s", "l"]}, "is now required"),
        ([], {**TEXT, "enum": ["s"]}, 'no longer takes "l"'),
        ([], {"type": "integer"}, "now has the type integer"),
        (["size"], {**TEXT, "default": "s"}, None),
        ([], {**TEXT, "enum": ["l", "m", "s"], "description": "new"}, None),
    ],
)
def test_a_stricter_schema_is_a_warning_with_no_cluster(check, required, field, words):
    old = crd_with("example.com", size={**TEXT, "enum": ["s", "l"]})
    found = check(crd_with("example.com", required, size=field), old=[old]).findings("crd-incompatible", "warning")
    assert [words in finding["message"] for finding in found] == ([True] if words else [])


def test_helm_leaves_crds_behind_and_refit_does_not(refit, helm4, api, tmp_path):
    group = group_of(api)

    def version(name, crd, **spec):
        return chart(tmp_path / name / "app", {"a.yaml": custom(group, "a", **spec)}, files={"crds/a.yaml": crd})

    old = version("old", crd_with(group, size=TEXT), size="s")
    needing = version("needing", crd_with(group, size=TEXT, colour=TEXT), colour="red")
    offering = version("offering", crd_with(group, size=TEXT, colour=TEXT), size="s")
    reworded = version("reworded", crd_with(group, size={**TEXT, "description": "How large."}), size="s")
    helm4("install", "app", old)
    assert "colour" in helm4("upgrade", "app", needing, code=1).err
    assert refit.json("check", needing, "--from", old, code=1).rules() == ["crds-not-upgraded"]
    assert refit.json("check", offering, "--from", old).rules("warning") == ["crds-not-upgraded"]
    assert refit.json("check", reworded, "--from", old).rules() == []
    assert refit.json("apply", "app", needing).findings("crds-not-upgraded") == []


def test_a_field_set_by_hand_clashes_with_the_releases(app, api):
    def web(name):
        source = {"configMapKeyRef": {"name": "settings", "key": "key"}}
        return config("settings"), deployment("web", container={"env": [{"name": name, "valueFrom": source}]})

    app.write(*web("FIRST"))
    api.kubectl("set", "env", "deployment/web", "MODE=quick")
    [finding] = app.plan(*web("MODE"), code=1).findings(severity="error")
    assert finding["rule"] == "merge-invalid" and "remove value once" in finding["fix"]
    assert "valueFrom" in refusal(api, *web("MODE"))
    assert app.plan(*web("OTHER")).findings("merge-invalid") == []


@pytest.mark.parametrize(
    ("kind", "key", "wanted"), [("Deployment", "strategy", "Recreate"), ("StatefulSet", "updateStrategy", "OnDelete")]
)
def test_a_defaulted_rolling_update_stays_under_server_side_apply(check, app, api, kind, key, wanted):
    spelt_out = {"rollingUpdate": {"maxSurge": 1} if kind == "Deployment" else {"partition": 0}}
    api.apply(workload(kind, "plain"), workload(kind, "spelt", **{key: spelt_out}), flags=SERVER_SIDE)
    plain, spelt, ours = (workload(kind, name, **{key: {"type": wanted}}) for name in ("plain", "spelt", "ours"))
    assert "rollingUpdate" in refusal(api, plain)
    api.apply(spelt, flags=SERVER_SIDE)
    assert check(plain, old=[workload(kind, "plain")]).rules("warning") == ["merge-invalid"]
    assert check(spelt, old=[workload(kind, "spelt", **{key: spelt_out})]).rules() == []
    app.write(workload(kind, "ours"))
    assert app.write(ours).rules() == []


def test_client_side_merges_confuse_entries_that_share_a_key(check, api):
    tcp, udp = {"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP"}
    api.apply(service("dns", [tcp]))
    api.apply(service("dns", [tcp, udp]))
    assert len(api.get("service/dns")["spec"]["ports"]) == 1
    assert check(service("dns", [tcp, udp]), old=[service("dns", [tcp])]).rules("warning") == ["merge-invalid"]
    assert check(service("dns", [tcp, udp], selector={}), old=[service("dns", [tcp, udp])]).rules() == []


@pytest.mark.parametrize(("before", "after", "count"), [(2, 2, 2), (2, None, 1), (None, None, 7)])
def test_kubectl_resets_an_autoscaled_count_and_refit_keeps_it(check, app, api, before, after, count):
    def release(name, replicas, pause):
        fixed = {"replicas": replicas} if replicas else {}
        return [deployment(name, minReadySeconds=pause, **fixed), autoscaler(name)]

    old, new = release("web", before, 1), release("web", after, 2)
    api.apply(*old)
    app.write(*release("ours", before, 1))
    api.kubectl("scale", "deployment/web", "deployment/ours", "--replicas=7")
    api.apply(*new)
    ours = app.write(*release("ours", after, 2))
    assert [api.get(f"deployment/{name}")["spec"]["replicas"] for name in ("web", "ours")] == [count, 7]
    assert check(*new, old=old).rules() == ([] if count == 7 else ["replicas-reset"])
    assert ours.findings("replicas-reset") == []


def reader(container=None, **options):
    return deployment(
        "web", container=container, pod={"volumes": [{"name": "v", "configMap": {"name": "a"}}]}, **options
    )


def key_reader(key):
    return reader({"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": "a", "key": key}}}]})


def mounter(**mount):
    return reader({"volumeMounts": [{"name": "v", "mountPath": "/etc/a", **mount}]})


@pytest.mark.parametrize(
    ("consumer", "severity"),
    [
        (key_reader("mode"), "warning"),
        (mounter(subPath="mode"), "warning"),
        (mounter(), "note"),
        (key_reader("other"), None),
        (mounter(subPath="other"), None),
        (annotated(key_reader("mode"), {"reloader.stakater.com/auto": "true"}), None),
    ],
)
def test_changed_configuration_matters_by_how_it_is_read(check, consumer, severity):
    result = check(config("a", mode="new", other="x"), consumer, old=[config("a", mode="old", other="x"), consumer])
    assert [finding["severity"] for finding in result.findings("config-not-rolled")] == [severity] * bool(severity)


def test_pods_keep_configuration_until_their_template_changes(app, pods):
    def release(mode, checksum):
        shown = {"envFrom": [{"configMapRef": {"name": "a"}}], "command": ["sh", "-c", "echo $mode; sleep 999"]}
        web = deployment("web", "localhost:5000/rules/app:1", container=shown)
        annotated(web["spec"]["template"], {"checksum": checksum})
        return config("a", mode=mode), web

    pods.push("rules/app:1")
    app.apply(*release("old", "1"))
    assert app.apply(*release("new", "1")).rules() == ["config-not-rolled"]
    assert eventually(lambda: pods.kubectl("logs", "deployment/web").out) == "old\n"
    assert app.plan(*release("newer", "2")).findings("config-not-rolled") == []


def database(image, mount="data", **options):
    mounts = {"volumeMounts": [{"name": mount, "mountPath": "/data"}], **options.pop("container", {})}
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}, {"name": "scratch", "emptyDir": {}}]
    pod = {"volumes": volumes, **options.pop("pod", {})}
    return deployment("db", image, container=mounts, pod=pod, strategy={"type": "Recreate"}, **options)


@pytest.mark.parametrize(
    ("before", "after", "severity"),
    [
        ("postgres:15.4", "postgres:16-alpine", "error"),
        ("postgres:9.5", "postgres:9.6", "error"),
        ("bitnami/postgresql:16.4.0-debian-12-r0", "bitnamilegacy/postgresql:17.0.0-debian-12-r1", "error"),
        ("pgvector/pgvector:0.7.0-pg15", "pgvector/pgvector:0.7.0-pg16", "error"),
        ("mysql:5.7", "mysql:8.4", "error"),
        ("mysql:8.0.36", "mysql:5.7", "error"),
        ("mongo:4.4", "mongo:6.0", "error"),
        ("elasticsearch:6.8.0", "elasticsearch:8.1.0", "error"),
        ("rabbitmq:3.9", "rabbitmq:3.12", "warning"),
        ("postgres:15.4", "postgres:15.9", None),
        ("postgres:15", "postgres:15.9", None),
        ("postgres:15", "postgres:latest", None),
        ("postgres-exporter:0.9", "postgres-exporter:1.0", None),
        ("pgvector/pgvector:0.7.0-pg16", "pgvector/pgvector:1.0.0-pg16", None),
        ("mysql:5.7", "mysql:8.0", None),
        ("mongo:4.4", "mongo:5.0", None),
        ("mongo:7.0", "mongo:8.0", None),
        ("mariadb:10.6", "mariadb:11.4", None),
        ("redis:6", "redis:8.2", None),
    ],
)
def test_engines_open_only_some_older_data(check, before, after, severity):
    found = check(database(after), old=[database(before)]).findings("stored-data-incompatible")
    assert [finding["severity"] for finding in found] == [severity] * bool(severity)
    assert check(database(after, "scratch"), old=[database(before, "scratch")]).rules() == []


def test_a_new_user_cannot_read_the_old_users_files(check, app, pods):
    def release(user, **security):
        script = {"command": ["sh", "-c", "umask 77; echo row >>/data/rows && touch /dev/shm/up && sleep 999"]}
        script["readinessProbe"] = {"exec": {"command": ["cat", "/dev/shm/up"]}, "periodSeconds": 1}
        context = {"securityContext": {"runAsUser": user, **security}}
        return database("localhost:5000/rules/app:1", container=script, pod=context)

    pods.push("rules/app:1")
    pods.apply(volume(pods.namespace, hostPath={"path": f"/run/{pods.namespace}", "type": "DirectoryOrCreate"}))
    data = claim("data", volumeName=pods.namespace, storageClassName="")
    app.apply(data, release(0))
    failed = app.apply(data, release(1001), code=1)
    assert failed.findings("stored-data-incompatible", "warning") and "Permission denied" in failed.out
    assert check(release(1001, fsGroup=1001), old=[release(0)]).rules() == []


def test_a_liveness_probe_kills_a_migration(check, app, pods):
    def release(tag, script, **probes):
        alive = {"exec": {"command": ["cat", "/dev/shm/up"]}, "periodSeconds": 1}
        settings = {"command": ["sh", "-c", script], "livenessProbe": alive, "readinessProbe": alive, **probes}
        return deployment("web", f"localhost:5000/rules/app:{tag}", container=settings)

    migrating = "echo migrate; sleep 600; touch /dev/shm/up; sleep 999"
    pods.push("rules/app:2")
    [hint] = check(release(2, migrating), old=[release(1, migrating)]).findings()
    assert hint["rule"] == "probe-failing" and "3 s" in hint["message"]
    assert app.apply(release(2, migrating), code=1).rules("error") == ["probe-failing"]
    patient = {"startupProbe": {"tcpSocket": {"port": 80}, "failureThreshold": 90}}
    assert check(release(2, migrating, **patient), old=[release(1, migrating)]).rules() == []
    assert check(release(2, "serve"), old=[release(1, "serve")]).rules() == []


def test_a_new_component_is_noted_with_its_images_and_permissions(refit, check):
    incident = INCIDENTS / "1-airgap-hook"
    [note] = refit.json("check", incident / "1.5.0", "--from", incident / "1.4.0").findings("new-component", "note")
    assert "auto-provisioning:0.1.1" in note["message"]
    agent = deployment("agent", "agent:1", pod={"serviceAccountName": "agent"})
    rights = [account("agent"), role("a", ["secrets"]), binding("a", "a", {"kind": "ServiceAccount", "name": "agent"})]
    [note] = check(agent, *rights, old=[config("a")]).findings("new-component")
    assert "may get: secrets" in json.dumps(note["evidence"])
    assert check(job("setup-2", image="setup:2"), old=[job("setup-1", image="setup:1")]).rules() == []
