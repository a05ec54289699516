"""refit and Helm 3 or 4 take turns on one release, and refit gets through where Helm does not."""

import base64
import gzip
import json
import re
import secrets
from datetime import datetime, timedelta, timezone

import pytest

from builders import annotated, claim, config, definition, deployment, group_of, job, service
from charts import chart, config_map
from harness import eventually, to_yaml

SETTINGS = config_map(
    color="{{ .Values.color }}",
    size='"{{ .Values.size }}"',
    revision='"{{ .Release.Revision }}"',
    upgrade='"{{ .Release.IsUpgrade }}"',
)


@pytest.fixture(params=["helm3", "helm4"])
def helm(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def version(tmp_path):
    """version(2, object, ...) writes version 2 of the chart `app`."""

    def write(number, *documents, **options):
        templates = {f"{index}.yaml": document for index, document in enumerate(documents)}
        return chart(tmp_path / str(number) / "app", templates, version=f"{number}.0.0", **options)

    return write


@pytest.fixture
def apply(refit):
    return lambda path, *flags, code=0: refit.json("apply", "app", path, "--no-wait", *flags, code=code)


def web(number):
    """Each version has a label, a variable and a port that no other has."""
    container = {"env": [{"name": f"V{number}", "value": "x"}], "ports": [{"containerPort": 8000 + number}]}
    workload = annotated(deployment("web", container=container), {f"example.com/v{number}": "x"})
    return [
        workload,
        service("web", [{"port": 8000 + number}]),
        config(f"only-{number}"),
        config(name="data", **{f"v{number}": "x"}),
    ]


def assert_only(cluster, number):
    live = {
        f"{item['kind']}/{item['metadata']['name']}": item for item in cluster.list("deployments,services,configmaps")
    }
    assert sorted(live) == ["ConfigMap/data", f"ConfigMap/only-{number}", "Deployment/web", "Service/web"]
    [container] = live["Deployment/web"]["spec"]["template"]["spec"]["containers"]
    assert [variable["name"] for variable in container["env"]] == [f"V{number}"]
    assert [port["containerPort"] for port in container["ports"]] == [8000 + number]
    assert [port["port"] for port in live["Service/web"]["spec"]["ports"]] == [8000 + number]
    assert [key for key in live["Deployment/web"]["metadata"]["annotations"] if "example" in key] == [
        f"example.com/v{number}"
    ]
    assert live["ConfigMap/data"]["data"] == {f"v{number}": "x"}


def test_taking_turns_leaves_no_conflict_and_no_stale_field(refit, helm, api, version, apply):
    helm("install", "app", version(1, *web(1)))
    assert not apply(version(2, *web(2))).findings()
    assert_only(api, 2)
    helm("upgrade", "app", version(3, *web(3)))
    assert_only(api, 3)
    assert not apply(version(4, *web(4))).findings()
    assert_only(api, 4)
    helm("rollback", "app", 2)
    assert_only(api, 2)
    refit("rollback", "app", 1, "--no-wait")
    assert_only(api, 1)

    theirs = [(entry["revision"], entry["status"]) for entry in helm.json("history", "app").json]
    ours = [(entry["revision"], entry["status"]) for entry in refit.json("history", "app").json["revisions"]]
    assert ours == theirs == [(number, "deployed" if number == 6 else "superseded") for number in range(1, 7)]
    refit("uninstall", "app")
    assert not api.list("deployments,services,configmaps,secrets")


def test_helm_reads_upgrades_and_removes_what_refit_installed(helm, helm4, api, version, apply):
    hook = annotated(config("hook"), {"helm.sh/hook": "post-install", "helm.sh/hook-delete-policy": "hook-succeeded"})
    first = version(1, *web(1), hook, appVersion="7", values={"a": 1, "b": 2}, files={"templates/NOTES.txt": "Hello"})
    apply(first, "--set", "a=5", "--labels", "team=shop", "--description", "by refit")
    [listed] = helm.json("list", "--selector", "team=shop").json
    assert (listed["name"], listed["chart"], listed["app_version"], listed["status"]) == (
        "app",
        "app-1.0.0",
        "7",
        "deployed",
    )
    assert helm.json("history", "app").json[0]["description"] == "by refit"
    assert helm.json("get", "values", "app").json == {"a": 5}
    assert helm.json("get", "values", "app", "--all").json == {"a": 5, "b": 2}
    assert helm("get", "manifest", "app").out.strip() == helm4("template", "app", first, "--no-hooks").out.strip()
    assert helm("get", "hooks", "app").documents == [hook]
    assert "Hello" in helm("get", "notes", "app").out
    helm("status", "app")
    helm("upgrade", "app", version(2, *web(2)))
    assert_only(api, 2)
    helm("uninstall", "app")
    assert not api.list("deployments,services,configmaps,secrets")


def test_taking_over_an_unchanged_release_changes_nothing(refit, helm, api, version):
    helm("install", "app", version(1, *web(1)))
    result = refit.json("plan", "app", version(1, *web(1)))
    assert set(result.actions.values()) == {"unchanged"} and not result.findings()


@pytest.mark.parametrize(
    "flags",
    [[], ["--set=other=1"], ["--reset-values"], ["--reuse-values", "--set=other=1"], ["--reset-then-reuse-values"]],
    ids=str,
)
def test_values_carry_over_as_in_helm(refit, helm4, api, version, flags):
    template = SETTINGS.replace("name: settings", "name: {{ .Release.Name }}")
    old, new = (
        version(1, template, values={"color": "red", "size": 1}),
        version(2, template, values={"color": "tan", "size": 2}),
    )
    for name in ("ours", "theirs"):
        helm4("install", name, old, "--set", "color=blue")
    helm4("upgrade", "theirs", new, *flags)
    result = refit.json("apply", "ours", new, *flags)
    assert api.get("configmap/ours")["data"] == api.get("configmap/theirs")["data"]
    assert helm4.json("get", "values", "ours").json == helm4.json("get", "values", "theirs").json
    assert result.rules() == ["values-drift"] * ("--set=other=1" in flags)


def test_reuse_values_that_breaks_the_new_chart_is_named(refit, helm4, api, version):
    helm4("install", "app", version(1, config("a")))
    new = version(2, config_map("a", port='"{{ .Values.metrics.port }}"'), values={"metrics": {"port": 9}})
    assert "nil pointer" in helm4("upgrade", "app", new, "--reuse-values", code=1).err
    [finding] = refit.json("plan", "app", new, "--reuse-values", code=1).findings("values-drift", "error")
    assert "--reset-then-reuse-values" in finding["fix"]


def test_ignored_setting_is_found_from_helms_record(refit, helm4, api, version):
    library = {
        "charts/common/Chart.yaml": {"apiVersion": "v2", "name": "common", "version": "1.0.0", "type": "library"}
    }
    library["charts/common/templates/_all.tpl"] = '{{ define "show" }}{{ . | quote }}{{ end }}'
    old, new = (
        version(number, config_map(key=f'{{{{ include "show" .Values.{key} }}}}'), files=library)
        for number, key in ((1, "old"), (2, "new"))
    )
    helm4("install", "app", old, "--set", "old=1,never=1")
    assert [finding["field"] for finding in refit.json("plan", "app", new).findings("values-drift")] == ["old"]


def test_lookup_keeps_a_password_and_without_it_the_password_is_really_lost(refit, api, version, apply):
    head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\ndata:\n  password: "
    kept = head + '{{ dig "data" "password" (randAlphaNum 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "db") }}'
    apply(version(1, kept))
    before = api.get("secret/db")["data"]
    assert not apply(version(2, kept)).findings()
    assert api.get("secret/db")["data"] == before
    result = apply(version(3, head + "{{ randAlphaNum 9 | b64enc }}"))
    assert result.rules() == ["secret-regenerated"] and before["password"] not in result.text
    assert api.get("secret/db")["data"] != before


def test_what_helm_3_let_through_keeps_working(helm3, api, version, apply):
    def sloppy(last):
        variables = [{"name": "A", "value": "first"}, {"name": "A", "value": last}]
        return deployment("web", container={"env": variables, "imagePullPolicyy": "Always"})

    helm3("install", "app", version(1, sloppy("one")))
    for number, last in ((2, "two"), (3, "three")):
        result = apply(version(number, sloppy(last)))
        assert set(result.rules("warning")) == {"schema", "merge-invalid"}
        assert api.get("deployment/web")["spec"]["template"]["spec"]["containers"][0]["env"][-1]["value"] == last


def test_resource_policy_keeps_an_object(refit, api, version, apply):
    kept = [annotated(document, {"helm.sh/resource-policy": "keep"}) for document in (claim("data"), config("last"))]
    apply(version(1, *kept))
    assert apply(version(2, kept[1])).actions["PersistentVolumeClaim/data"] == "keep"
    refit("uninstall", "app")
    assert "deletionTimestamp" not in api.get("pvc/data")["metadata"] and api.get("configmap/last")


def test_history_max_and_take_ownership(helm4, api, version, apply):
    api.apply(config("a"))
    assert apply(version(1, config("a")), code=1).rules() == ["ownership-conflict"]
    for number in (1, 2, 3):
        apply(version(number, config("a", key=f"v{number}")), "--take-ownership", "--history-max", 2)
    assert [entry["revision"] for entry in helm4.json("history", "app").json] == [2, 3]


def hook(document, events, weight=0, policy=None):
    annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)}
    return annotated(document, annotations | ({"helm.sh/hook-delete-policy": policy} if policy else {}))


def test_hooks_run_at_the_events_and_in_the_order_of_helms(refit, helm4, api, version):
    def named(name):
        return config(f"{{{{ .Release.Name }}}}-{name}")

    def text(document):
        return re.sub(r"'(\{\{.*)'", r"\1", to_yaml(document))

    documents = [
        named("main"),
        hook(named("z-early"), "pre-install,pre-upgrade", -5),
        hook(named("b-late"), "pre-install,pre-upgrade", 10),
        hook(named("a-late"), "pre-install", 10),
        hook(named("after"), "post-install,post-upgrade"),
        hook(named("gone"), "pre-upgrade", policy="hook-succeeded"),
        hook(named("back"), "pre-rollback"),
        hook(named("farewell"), "post-delete"),
        hook(named("test"), "test"),
    ]
    old, new = (version(number, *map(text, documents)) for number in (1, 2))

    def in_order_of_writing(release):
        items = sorted(api.list("configmaps"), key=lambda item: int(item["metadata"]["resourceVersion"]))
        return [name.partition("-")[2] for item in items if (name := item["metadata"]["name"]).startswith(release)]

    steps = [
        ("install", "apply", [old]),
        ("upgrade", "apply", [new]),
        ("rollback", "rollback", [1]),
        ("uninstall", "uninstall", []),
    ]
    for helm_command, refit_command, arguments in steps:
        helm4(helm_command, "theirs", *arguments)
        refit(refit_command, "ours", *arguments)
        assert in_order_of_writing("ours") == in_order_of_writing("theirs"), helm_command
    refit("apply", "bare", old, "--no-hooks")
    assert in_order_of_writing("bare") == ["main"]


def test_hook_logs_are_shown_and_a_failed_hook_stops_the_upgrade(refit, helm4, pods, version):
    pods.push("migrate:1")

    def migration(script):
        return hook(job("migrate", script, "localhost:5000/migrate:1"), "pre-install,pre-upgrade")

    result = refit("apply", "app", version(1, config("a", key="old"), migration("echo tables $((6*7))")))
    assert "tables 42" in result.text
    result = refit("apply", "app", version(2, config("a", key="new"), migration("echo error $((6*7)); exit 3")), code=1)
    assert "job-failed" in result.text and "error 42" in result.text
    assert pods.get("configmap/a")["data"] == {"key": "old"}
    assert [entry["status"] for entry in helm4.json("history", "app").json] == ["deployed", "failed"]


def widgets(cluster, *fields):
    spec = {"type": "object", "properties": {field: {"type": "string"} for field in fields}}
    return {"crds/widgets.yaml": definition(group_of(cluster), spec=spec)}


def widget_fields(cluster):
    live = cluster.get(f"crd/widgets.{group_of(cluster)}")
    return live and sorted(live["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"])


def test_crds_are_upgraded_where_helm_leaves_them_but_never_deleted(refit, helm, api, version, apply):
    helm("install", "app", version(1, config("a"), files=widgets(api, "old")))
    second = version(2, config("a"), files=widgets(api, "old", "new"))
    helm("upgrade", "app", second)
    assert widget_fields(api) == ["old"]
    apply(second, "--skip-crds")
    assert widget_fields(api) == ["old"]
    apply(second)
    assert widget_fields(api) == ["new", "old"]

    third = version(3, config("b"), files=widgets(api, "old", "new", "other"))
    assert refit.json("apply", "second", third, code=1).rules("error") == ["ownership-conflict"]
    refit("apply", "second", version(4, config("b"), files=widgets(api, "old", "new")))
    refit("rollback", "app", 1)
    apply(version(5, config("a")))
    refit("uninstall", "app")
    assert widget_fields(api) == ["new", "old"]


def rewrite_record(cluster, revision, change):
    name = f"secret/sh.helm.release.v1.app.v{revision}"
    record = json.loads(gzip.decompress(base64.b64decode(base64.b64decode(cluster.get(name)["data"]["release"]))))
    labels = change(record) or {}
    packed = base64.b64encode(gzip.compress(json.dumps(record).encode())).decode()
    cluster.patch(name, {"metadata": {"labels": labels}, "stringData": {"release": packed}})


def test_release_that_a_killed_helm_left_pending(helm4, api, version, apply):
    helm4("install", "app", version(1, config("a")))
    # With no controller the Deployment never gets ready, so Helm is still waiting when it is killed.
    process = helm4.start("upgrade", "app", version(2, config("a"), deployment("web")), "--wait")
    eventually(lambda: api.get("deployment/web"), "Helm's upgrade")
    process.kill()
    process.communicate()
    third = version(3, config("a"))
    assert "another operation" in helm4("upgrade", "app", third, code=1).err
    assert apply(third, "--timeout=1s", code=1).rules("error") == ["release-locked"]
    apply(third, "--allow", "release-locked")
    assert [entry["status"] for entry in helm4.json("history", "app").json] == ["superseded", "failed", "deployed"]
    assert not api.get("deployment/web")


def test_pending_revision_over_an_hour_old_needs_no_flag(helm4, api, version, apply):
    helm4("install", "app", version(1, config("a")))
    helm4("upgrade", "app", version(2, config("a")))
    then = datetime.now(timezone.utc) - timedelta(hours=2)

    def leave_pending(record):
        record["info"] |= {"status": "pending-upgrade", "last_deployed": then.isoformat()}
        return {"status": "pending-upgrade", **dict.fromkeys(["createdAt", "modifiedAt"], str(int(then.timestamp())))}

    rewrite_record(api, 2, leave_pending)
    helm4("upgrade", "app", version(3, config("a")), code=1)
    apply(version(3, config("a")))
    assert helm4.json("list").json[0]["status"] == "deployed"


def test_removed_api_in_the_last_revision(helm4, api, version, apply):
    budget = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}}
    budget["spec"] = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    helm4("install", "app", version(1, budget))
    gone = "---\napiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata:\n  name: old\n"
    rewrite_record(api, 1, lambda record: record.update(manifest=record["manifest"].replace("/v1", "/v1beta1") + gone))
    identity = api.get("pdb/web")["metadata"]["uid"]
    assert "no matches for kind" in helm4("upgrade", "app", version(2, budget), code=1).err
    apply(version(2, budget))
    assert api.get("pdb/web")["metadata"]["uid"] == identity
    helm4("upgrade", "app", version(3, budget))


def test_record_over_a_mebibyte(refit, helm4, api, version, apply):
    def large(number):
        return version(number, *(config(f"part-{index}", key=secrets.token_urlsafe(450_000)) for index in range(2)))

    first = large(1)
    assert "Too long" in helm4("install", "app", first, code=1).err
    apply(first)
    before = api.get("configmap/part-1")["data"]
    apply(large(2))
    refit("rollback", "app")
    assert api.get("configmap/part-1")["data"] == before
    refit("uninstall", "app")
    assert not api.list("configmaps,secrets")


@pytest.mark.parametrize(
    ("helm_command", "refit_command"),
    [("upgrade", "apply"), ("install", "apply"), ("rollback", "rollback"), ("uninstall", "uninstall")],
)
def test_every_flag_of_helms_is_known(refit, helm, helm_command, refit_command):
    """A known flag is honoured, or refused with its reason. With no arguments, each run ends at the usage."""
    own_flags = helm(helm_command, "--help").out.partition("\nFlags:")[2].partition("Global Flags:")[0]
    names = set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", own_flags, re.MULTILINE)) - {"--help"}
    assert len(names) > 5
    assert not [name for name in names if "has no flag" in refit(refit_command, name, code=2).err]


def test_suggested_command_repeats_no_secret(refit, api, version, apply):
    apply(version(1, deployment("web")))
    changed = version(2, deployment("web", labels={"app": "other"}))
    result = refit("apply", "app", changed, "--set", "token=hunter-two", "--password", "open-sesame", code=1)
    assert "--recreate" in result.text and "hunter" not in result.text and "sesame" not in result.text


def test_helms_variables_choose_the_place(refit, helm4, api, version):
    other = f"{api.namespace}-other"
    environment = {"HELM_NAMESPACE": other, "HELM_MAX_HISTORY": 1}
    for number in (1, 2, 3):
        refit("apply", "app", version(number, config("a", key=f"v{number}")), "--create-namespace", env=environment)
    assert 1 not in [entry["revision"] for entry in helm4.json("history", "app", env=environment).json]
    assert api.get("configmap/a", "-n", other) and not api.get("configmap/a")
    refit("history", "app", "-n", api.namespace, env=environment, code=2)
    assert "elsewhere" in refit("list", env={"HELM_KUBECONTEXT": "elsewhere"}, code=2).err
    assert "stranger" in refit("list", env={"HELM_KUBEASUSER": "stranger", "HELM_KUBEASGROUPS": "a,b"}, code=2).err
    assert "HELM_DRIVER" in refit("list", env={"HELM_DRIVER": "configmap"}, code=2).err


def test_helm_4_can_change_what_refit_left_as_helm_3_wrote_it(helm3, helm4, api, version, apply):
    helm3("install", "app", version(1, config("a", key="one"), config("b", key="one")))
    apply(version(2, config("a", key="two"), config("b", key="one")))
    helm4("upgrade", "app", version(3, config("a", key="three"), config("b", key="three")))
    apply(version(4, config("a", other="four"), config("b", other="four")))
    assert [item["data"] for item in api.list("configmaps")] == [{"other": "four"}] * 2


def test_a_block_at_the_end_of_a_template_keeps_its_line_break(refit, helm4, api, version):
    clipped = [config_map(name, script="|\n    echo").rstrip() for name in "ab"]
    path = version(1, "\n---\n".join(clipped), config_map("c", script="|+\n    echo\n"))
    helm4("install", "app", path)
    assert set(refit.json("plan", "app", path).actions.values()) == {"unchanged"}


def test_an_old_copy_of_a_crd_does_not_set_back_what_helm_installed_for_another(refit, helm3, api, version, apply):
    helm3("install", "operator", version(1, config("a"), files=widgets(api, "old", "new")))
    dated = version(2, config("b"), files=widgets(api, "old"))
    assert apply(dated, code=1).rules("error") == ["ownership-conflict"]
    helm3("install", "app", dated)
    assert apply(dated, code=1).rules("error") == ["ownership-conflict"]
    apply(dated, "--skip-crds")
    assert widget_fields(api) == ["new", "old"]
    refit("apply", "operator", version(3, config("a"), files=widgets(api, "new")))
    assert widget_fields(api) == ["new"]
