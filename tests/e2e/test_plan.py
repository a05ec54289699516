"""What `plan` shows, and the dry runs behind it."""

import base64

import pytest

from builders import (
    account,
    binding,
    claim,
    config,
    custom,
    definition,
    deployment,
    group_of,
    job,
    make,
    namespace,
    pod_spec,
    role,
    secret,
    service,
    within,
    workload,
)
from scenario import Release, Writes, on_terminal

OLD_PASSWORD = "old-Zq81-password"
NEW_PASSWORD = "new-Kx47-password"


def fields(change):
    return {field["path"]: (field.get("old"), field.get("new")) for field in change["fields"]}


def test_plan_lists_each_action_and_writes_nothing(app, cluster):
    app.apply(config("same"), config("changed", key="1"), config("gone"))
    writes = Writes(cluster)
    result = app.plan(config("same"), config("changed", key="2"), config("new"))
    assert result.actions == {
        "ConfigMap/same": "unchanged",
        "ConfigMap/changed": "update",
        "ConfigMap/new": "create",
        "ConfigMap/gone": "delete",
    }
    assert fields(result.changes["ConfigMap/changed"]) == {"data.key": ("1", "2")}
    assert writes.real == []
    assert {"configmaps/changed", "configmaps/new"} <= set(writes.dry_runs)
    assert "configmaps/same" not in writes.dry_runs


@pytest.mark.parametrize("flags", [[], ["--no-server-check"]], ids=["dry-run", "predicted"])
def test_the_diff_holds_the_changed_field_and_no_default(app, flags):
    container = {"ports": [{"containerPort": 80}], "resources": {"requests": {"cpu": "0.1", "memory": "1024Mi"}}}
    app.write(deployment("web", "registry.invalid/app:1", container=container))
    result = app.plan(deployment("web", "registry.invalid/app:2", container=container), flags=flags)
    [(path, values)] = fields(result.changes["Deployment/web"]).items()
    assert path.endswith("image")
    assert values == ("registry.invalid/app:1", "registry.invalid/app:2")


def test_what_the_server_rewrites_still_plans_as_unchanged(app, cluster):
    container = {
        "env": [{"name": "EMPTY", "value": ""}],
        "args": [],
        "ports": [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 53}],
        "resources": {"limits": {"cpu": 1, "memory": "0.5Gi"}, "requests": {"cpu": 0.1}},
    }
    exported = config("exported")
    exported["metadata"].update(creationTimestamp=None, labels={}, annotations=None)
    objects = [
        deployment("web", container=container, pod={"hostNetwork": False, "nodeSelector": {}}, paused=False),
        workload("StatefulSet", "db", volumeClaimTemplates=[claim("data")]),
        service("web", type="NodePort", clusterIP=""),
        secret("login", password="x"),
        binding("reader", "reader", {"kind": "User", "name": "reader"}),
        role("reader"),
        {**job("once"), "status": {}},
        exported,
    ]
    app.write(*objects)
    result = app.plan(*objects)
    assert set(result.actions.values()) == {"unchanged"}
    assert result.findings("drift") == []
    writes = Writes(cluster)
    app.write(*objects)
    assert writes.real == []


def test_plan_says_which_workloads_restart(app, refit):
    app.write(deployment("image"), deployment("scaled", replicas=1))
    result = app.plan(deployment("image", "registry.invalid/app:2"), deployment("scaled", replicas=2))
    assert [name for name, change in result.changes.items() if change.get("restarts")] == ["Deployment/image"]
    assert "restart" in refit("plan", "app", app.path).out


def test_the_diff_is_coloured_on_a_terminal_only(app, refit):
    app.apply(config("settings", mode="before"))
    path = app.save(config("settings", mode="after"))
    piped = refit("plan", "app", path).out
    assert "before" in piped and "after" in piped and "\x1b" not in piped
    assert "\x1b[3" in on_terminal(refit, "plan", "app", path)[1]
    assert "\x1b[3" not in on_terminal(refit, "plan", "app", path, env={"NO_COLOR": "1"})[1]


def test_control_characters_in_an_object_do_not_reach_the_terminal(app, refit):
    app.apply(config("settings", mode="plain"))
    shown = refit("plan", "app", app.save(config("settings", mode="\x1b]0;title\x07\x9b31m"))).text
    assert not {"\x1b", "\x07", "\x9b"} & set(shown)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize("output", ["text", "json"])
def test_no_command_shows_a_secret_value(app, refit, cluster, write, output):
    def secrets(password, **fields):
        data = {"password": encoded(password)}
        return {**secret("plain", password=password), **fields}, make("v1", "Secret", "coded", data=data, **fields)

    # kubectl keeps a copy of the values in an annotation.
    cluster.apply(*secrets(OLD_PASSWORD))
    old = write("old.yaml", *secrets(OLD_PASSWORD))
    new = write("new.yaml", *secrets(NEW_PASSWORD))
    head = "apiVersion: v1\nkind: Secret\nmetadata: {name: bad}\n"
    faulty = [
        write("type.yaml", *secrets(NEW_PASSWORD, type="example.com/other")),
        write("twice.yaml", *secrets(OLD_PASSWORD), *secrets(NEW_PASSWORD)),
        write("base64.yaml", f"{head}data:\n  password: {NEW_PASSWORD}\n"),
        write("key.yaml", f"{head}stringData:\n  bad key: {NEW_PASSWORD}\n"),
        write("list.yaml", f"{head}stringData:\n  password: [{NEW_PASSWORD}]\n"),
        write("syntax.yaml", f"{head}stringData:\n  password: {NEW_PASSWORD}: x\n"),
        write(
            "line.yaml", f"{{apiVersion: v1, kind: Secret, metadata: {{name: A}}, stringData: {{a: {NEW_PASSWORD}}}}}"
        ),
    ]
    results = [refit(command, "app", path, "-o", output) for path in (new, old, new) for command in ("plan", "apply")]
    results += [refit("apply", "app", path, "-o", output, code=1) for path in faulty]
    results += [refit("check", path, "--from", old, "-o", output, code=None) for path in faulty]
    cluster.patch("secret/plain", {"stringData": {"password": OLD_PASSWORD}})
    results += [
        refit(command, "app", "-o", output, code=None) for command in ("status", "history", "rollback", "uninstall")
    ]
    for result in results:
        for password in (OLD_PASSWORD, NEW_PASSWORD):
            assert password not in result.text and encoded(password) not in result.text, str(result)


def test_a_changed_secret_names_its_key(app):
    app.apply(secret("login", user="same", password=OLD_PASSWORD))
    change = app.plan(secret("login", user="same", password=NEW_PASSWORD)).changes["Secret/login"]
    assert [path.split(".")[-1] for path in fields(change)] == ["password"]


def test_every_refusal_is_collected_with_its_line_and_nothing_is_written(app, cluster):
    writes = Writes(cluster)
    addresses = ["192.0.2.1", "192.0.2.2"]
    outside = [service(name, clusterIP=address) for name, address in zip("ab", addresses, strict=True)]
    findings = app.apply(config("fine"), *outside, code=1).findings("server-refused", "error")
    assert [finding["source"] for finding in findings] == [
        {"file": str(app.path), "line": app.line_of(address)} for address in addresses
    ]
    assert "not in the valid range" in findings[0]["message"]
    assert writes.real == []


def test_an_object_for_a_new_namespace_is_checked_before_that_is_made(app, cluster):
    fresh = f"{cluster.namespace}-new"
    writes = Writes(cluster)
    refused = within(fresh, service("web", clusterIP="192.0.2.1"))
    assert app.apply(refused, namespace(fresh), code=1).rules("error") == ["server-refused"]
    assert writes.real == []


def test_text_that_yaml_would_refuse_or_fold_arrives_whole(app, cluster):
    text = "a\x85 b\x7f\x9b\ufeff\uffff\u2028\U0001f600"
    app.apply(config("settings", key=text))
    assert cluster.get("configmap/settings")["data"] == {"key": text}
    assert app.plan(config("settings", key=text)).actions == {"ConfigMap/settings": "unchanged"}


def test_a_misspelt_field_is_not_dropped_in_silence(app, cluster):
    [finding] = app.write(deployment("web", replica=3), code=1).findings(severity="error")
    assert finding["source"]["line"] == app.line_of("replica: 3")
    assert cluster.get("deployment/web") is None


def test_a_kind_that_nobody_defines_stops_the_apply(app, cluster):
    [finding] = app.apply(config("fine"), custom("absent.example.com", "one"), code=1).findings(severity="error")
    assert "Widget" in finding["message"]
    assert cluster.get("configmap/fine") is None


def test_no_server_check_sends_no_dry_run(app, cluster):
    writes = Writes(cluster)
    app.apply(config("settings"), flags=["--no-server-check"])
    assert writes.dry_runs == []
    assert writes.objects == ["configmaps/settings"]


@pytest.mark.parametrize("command", [["apply", "app", "-"], ["rollback", "app"], ["uninstall", "app"]], ids=" ".join)
def test_dry_run_only_plans(app, refit, cluster, command):
    app.apply(config("settings", key="1"))
    app.apply(config("settings", key="2"))
    manifest = app.save(config("settings", key="3")).read_text()
    writes = Writes(cluster)
    assert refit.json(*command, "--dry-run", stdin=manifest).actions["ConfigMap/settings"] in ("update", "delete")
    assert writes.real == []


def needs_namespace(cluster):
    return [within(f"{cluster.namespace}-new", config("late")), namespace(f"{cluster.namespace}-new")]


def needs_definition(cluster):
    return [custom(group_of(cluster), "late"), definition(group_of(cluster))]


def needs_account(cluster):
    return [make("v1", "Pod", "late", spec=pod_spec(pod={"serviceAccountName": "runner"})), account("runner")]


def needs_priority_class(cluster):
    spec = pod_spec(pod={"serviceAccountName": "runner", "priorityClassName": cluster.namespace})
    cluster.apply(account("runner"))
    return [
        make("v1", "Pod", "late", spec=spec),
        make("scheduling.k8s.io/v1", "PriorityClass", cluster.namespace, value=1),
    ]


@pytest.mark.parametrize("build", [needs_namespace, needs_definition, needs_account, needs_priority_class])
def test_a_dry_run_that_needs_an_earlier_step_is_deferred(app, refit, cluster, build):
    objects = build(cluster)
    deferred = [change["object"]["name"] for change in app.plan(*objects).json["changes"] if change.get("deferred")]
    assert deferred == ["late"]
    assert "defer" in refit("plan", "app", app.path).out.lower()
    app.write(*objects)
    assert set(app.plan(*objects).actions.values()) == {"unchanged"}


def test_a_resource_may_use_a_field_that_its_upgraded_definition_adds(app, cluster):
    group = group_of(cluster)

    def release(**spec):
        schema = {"type": "object", "properties": {name: {"type": "string"} for name in spec}}
        return custom(group, "one", **spec), definition(group, spec=schema)

    app.apply(*release(size="small"))
    app.apply(*release(size="small", colour="red"))
    assert cluster.get(f"widgets.{group}/one")["spec"] == {"size": "small", "colour": "red"}


def test_a_deferred_check_that_fails_says_what_was_already_written(app, refit, cluster):
    fresh = f"{cluster.namespace}-new"
    refused = within(fresh, service("web", [{"port": 80, "nodePort": 81}], type="NodePort"))
    # No dry run looks at the range of a node port.
    assert app.plan(refused, namespace(fresh)).rules("warning") == ["server-refused"]
    result = refit("apply", "app", app.path, code=1)
    assert "server-refused" in result.out and f"app.yaml:{app.line_of('nodePort')}" in result.out
    assert "Nothing was changed" not in result.text
    assert f"Namespace {fresh}" in result.out[result.out.index("server-refused") :]
    assert app.statuses() == ["failed"]


def test_a_user_with_rights_in_one_namespace_can_do_everything(refit, cluster, tmp_path, monkeypatch):
    kinds = ["configmaps", "secrets", "serviceaccounts", "services", "deployments", "roles", "rolebindings"]
    verbs = ["get", "list", "watch", "create", "update", "patch", "delete"]
    rights = role("tenant", kinds, verbs, groups=["", "apps", "rbac.authorization.k8s.io"])
    cluster.apply(account("tenant"), rights, binding("tenant", "tenant", {"kind": "ServiceAccount", "name": "tenant"}))
    token = cluster.kubectl("create", "token", "tenant").out.strip()
    app = Release(refit, cluster, tmp_path)
    settings = app.save({**cluster.config, "users": [{"name": "admin", "user": {"token": token}}]})
    monkeypatch.setenv("KUBECONFIG", str(settings.rename(tmp_path / "tenant")))
    # The server lets a user bind only a role that it can read, so the binding's dry run has to wait for the role.
    common = [binding("reader", "reader", {"kind": "ServiceAccount", "name": "tenant"}), role("reader")]

    app.write(*common, deployment("web"), service("web"), config("old"))
    assert app.apply(*common, config("new")).rules("warning") == []
    assert app.objects("configmaps,deployments,services") == ["new"]
    app.run("status")
    assert [release["name"] for release in refit.json("list").json["releases"]] == ["app"]
    app.run("rollback", "--no-wait")
    assert app.write(within("default", config("elsewhere")), code=1).findings(severity="error")
    app.run("uninstall")
    assert app.objects("configmaps,deployments,services,roles,rolebindings") == []
