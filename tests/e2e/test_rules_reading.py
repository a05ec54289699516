"""Rules about one release. The API server confirms each fault, and accepts each look-alike."""

import base64
import copy
import random

import pytest
import yaml

from builders import annotated, claim, config, custom, definition, deployment, group_of, job, make, service, workload
from charts import chart, config_map
from harness import to_yaml
from mutations import Server


def container(**fields):
    return deployment("web", container=fields)


def edited(document, path, value):
    holder = document = copy.deepcopy(document)
    *steps, last = path.split(".")
    for step in steps:
        holder = holder[step]
    holder[last] = value
    return document


def cron_job(schedule):
    return make("batch/v1", "CronJob", "tick", spec={"schedule": schedule, "jobTemplate": {"spec": job("x")["spec"]}})


def variables(*pairs):
    return container(env=[{"name": name, "value": value} for name, value in pairs])


MOUNT = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
PORTS = [{"name": "a", "port": 53}, {"name": "b", "port": 53}]
TYPES = ["ClusterIP", "NodePort"]
SIZES = [{"description": "How large."}, {"x-kubernetes-int-or-string": True}]
# The rule, the field that it names, the fault, and its look-alike.
CASES = [
    ("schema", "spec.replica", deployment("web", replica=2), deployment("web", replicas=2)),
    ("schema", "spec.replicas", deployment("web", replicas="2"), deployment("web", replicas=None)),
    ("schema", "containers[0].image", deployment("web", image=""), deployment("web", image="a")),
    ("schema", "imagePullPolicy", container(imagePullPolicy="always"), container(imagePullPolicy="")),
    ("schema", "metadata.name", config("Settings"), config("settings.v1")),
    ("schema", "metadata.name", service("web.one"), make("rbac.authorization.k8s.io/v1", "Role", "Web:one")),
    ("schema", "labels.a", *[edited(config("a"), "metadata.labels", {"a": text}) for text in ("1+b", "1_b")]),
    ("schema", "limits.memory", *[container(resources={"limits": {"memory": text}}) for text in ("1GB", "1G")]),
    (
        "schema",
        "requests.cpu",
        *[container(resources={"limits": {"cpu": 1}, "requests": {"cpu": text}}) for text in ("1001m", "1000m")],
    ),
    (
        "schema",
        "spec.selector",
        *[edited(deployment("web"), "spec.template.metadata.labels", {"app": app, "b": "c"}) for app in ("x", "web")],
    ),
    (
        "schema",
        "volumeMounts[0].name",
        container(**MOUNT),
        workload("StatefulSet", "web", container=MOUNT, volumeClaimTemplates=[claim("data")]),
    ),
    ("schema", "targetPort", *[service("web", [{"port": 80, "targetPort": port}]) for port in ("8080", "http")]),
    ("schema", "spec.schedule", cron_job("* * * *"), cron_job("@daily")),
    ("schema", "spec.schedule", cron_job("0 24 * * *"), cron_job("*/5 0-23 ? JAN mon-fri")),
    ("schema", "externalTrafficPolicy", *[service("web", externalTrafficPolicy="Local", type=kind) for kind in TYPES]),
    ("schema", "limits.gpu", *[container(resources={"limits": {name: 1}}) for name in ("gpu", "example.com/gpu")]),
    (
        "schema",
        "size.type",
        *[definition("example.com", spec={"type": "object", "properties": {"size": size}}) for size in SIZES],
    ),
    ("schema", "data.a", *[make("v1", "Secret", "a", data={"a": text}) for text in ("plain!", "b25l")]),
    ("yaml-typing", "env[0].value", variables(("A", 8080)), variables(("A", "8080"))),
    ("yaml-typing", "data.a", config("a", a=True), config("a", a="v1.10")),
    ("yaml-typing", "annotations.a", *[annotated(config("a"), {"a": value}) for value in (1.5, "1.5")]),
    ("merge-invalid", "env[1]", variables(("A", "1"), ("A", "2")), variables(("A", "1"), ("a", "2"))),
    ("merge-invalid", "ports[1]", service("dns", PORTS), service("dns", [PORTS[0], {**PORTS[1], "protocol": "UDP"}])),
]


@pytest.mark.parametrize(("rule", "field", "fault", "harmless"), CASES, ids=[f"{c[0]}-{c[1]}" for c in CASES])
def test_what_the_server_refuses_is_found_and_its_look_alike_is_not(check, api, rule, field, fault, harmless):
    server = Server(api)
    assert server.refusal_to_apply(fault)
    assert server.refusal_to_apply(harmless) is None
    [finding] = check(fault).findings(severity="error")
    assert finding["rule"] == rule and finding["field"].endswith(field) and finding["fix"]
    assert check(harmless).rules() == []


def test_a_slip_gets_a_suggestion(check):
    def message(document):
        return check(document).findings("schema")[0]["message"]

    assert message(container(imagePulPolicy="Always")).endswith("did you mean imagePullPolicy?")
    assert "one level up" in message(container(volumes=[]))
    assert "belongs under resources" in message(container(limits={}))
    assert message(edited(deployment("web"), "kind", "Deploymnet")).endswith("did you mean Deployment?")
    assert message(edited(deployment("web"), "apiVersion", "v1")).endswith("did you mean apps/v1?")


def test_fields_are_judged_by_the_version_of_kubernetes(check):
    gated = deployment("web", pod={"schedulingGates": [{"name": "a"}]})
    assert check(gated, flags=["--kube-version=1.30"]).rules() == []
    assert "too old" in check(gated, flags=["--kube-version=1.22"]).findings("schema", "error")[0]["message"]
    assert check(deployment("web", novelty=1), flags=["--kube-version=1.99"]).rules("warning") == ["schema"]


def test_custom_resources_are_held_to_the_crd_of_the_release_the_flag_or_the_cluster(check, app, api, write):
    group = group_of(api)
    fields = {"size": {"type": "integer", "maximum": 9}, "mode": {"type": "string", "default": "a", "enum": ["a"]}}
    crd = definition(group, spec={"type": "object", "properties": fields, "required": ["size", "mode"]})
    good = custom(group, "one", size=9)
    api.apply(crd)
    api.kubectl("wait", "--for=condition=Established", f"crd/widgets.{group}")
    api.apply(good, flags=["--dry-run=server"])
    assert check(crd, good).rules() == app.plan(good).rules() == []
    for spec in ({"size": 10}, {"sise": 1}, {"size": "1"}, {"size": 1, "mode": "b"}, {}):
        bad = custom(group, "one", **spec)
        assert Server(api).refusal_to_apply(bad)
        assert check(bad).rules() == []
        assert check(crd, bad).rules() == check(bad, flags=["--crds", write("crd.yaml", crd)]).rules() == ["schema"]
        assert app.plan(bad, code=1).rules() == ["schema"]


def test_a_version_that_yaml_shortens_in_an_untyped_field_is_a_warning(check, api):
    group = group_of(api)
    text = f"apiVersion: {group}/v1\nkind: Widget\nmetadata: {{name: a}}\nspec: {{version: 1.10, ratio: 0.50}}\n"
    api.apply(definition(group))
    api.kubectl("wait", "--for=condition=Established", f"crd/widgets.{group}")
    api.apply(text)
    assert api.get(f"widgets.{group}/a")["spec"]["version"] == 1.1
    assert [finding["field"] for finding in check(text).findings("yaml-typing", "warning")] == ["spec.version"]
    assert check(text.replace("1.10", '"1.10"')).rules() == []


def test_what_helm_3_let_through_is_a_warning_in_its_release(refit, helm3, api, tmp_path):
    sloppy = chart(tmp_path / "app", {"web.yaml": edited(variables(("A", "1"), ("A", "2")), "spec.replica", 2)})
    assert refit.json("plan", "app", sloppy, code=1).rules("error") == ["merge-invalid", "schema"]
    helm3("install", "app", sloppy)
    template = sloppy / "templates" / "web.yaml"
    template.write_text(to_yaml(edited(yaml.safe_load(template.read_text()), "spec.minReadySeconds", 1)))
    assert {"merge-invalid", "schema"} <= set(refit.json("plan", "app", sloppy).rules("warning"))


def test_an_api_is_deprecated_and_then_removed(check, app, api):
    old = edited(cron_job("@daily"), "apiVersion", "batch/v1beta1")
    assert "no matches for kind" in api.kubectl("apply", "-f", "-", stdin=to_yaml(old), code=1).err
    for result in (check(old), check(old, flags=["--kube-version=1.25"]), app.plan(old, code=1)):
        assert result.rules() == ["removed-api"] and "batch/v1" in result.findings()[0]["fix"]
    assert check(old, edited(old, "metadata.name", "b"), flags=["--kube-version=1.24"]).rules() == ["deprecated-api"]
    assert check(old, flags=["--kube-version=1.20"]).rules() == []
    assert check(cron_job("@daily"), flags=["--kube-version=1.20"]).rules("error") == ["removed-api"]


def test_a_kind_with_no_crd_is_not_served(app, api):
    group = group_of(api)
    api.kubectl("apply", "-f", "-", stdin=to_yaml(custom(group, "one")), code=1)
    assert app.plan(custom(group, "one"), code=1).rules() == ["removed-api"]
    assert app.plan(definition(group), custom(group, "one")).rules("error") == []
    assert app.plan(definition(group), make(f"{group}/v2", "Widget", "one"), code=1).rules("error") == ["removed-api"]


def test_a_deprecated_crd_version_warns_where_it_is_used(check, api):
    group = group_of(api)
    crd = definition(group)
    crd["spec"]["versions"].append({**crd["spec"]["versions"][0], "name": "v0", "storage": False, "deprecated": True})
    old = make(f"{group}/v0", "Widget", "one")
    api.apply(crd)
    api.kubectl("wait", "--for=condition=Established", f"crd/widgets.{group}")
    assert "deprecated" in api.apply(old).err
    assert check(crd, old).rules("warning") == ["deprecated-api"]
    assert check(crd, custom(group, "one")).rules() == []


@pytest.mark.parametrize(
    ("build", "limit"),
    [(lambda text: config("big", a=text), 1 << 20), (lambda text: annotated(config("big"), {"a": text[1:]}), 1 << 18)],
    ids=["data", "annotations"],
)
def test_sizes_are_limited_to_the_byte(app, api, build, limit):
    server = Server(api)
    assert "Too long" in server.refusal_to_apply(build("x" * (limit + 1)))
    assert server.refusal_to_apply(build("x" * limit)) is None
    assert app.plan(build("x" * (limit + 1)), code=1).rules() == ["size-limit"]
    assert app.plan(build("x" * (limit - 1000))).rules("warning") == ["size-limit"]
    assert app.plan(build("x" * (limit // 2))).rules() == []


def test_only_client_side_apply_fails_on_a_large_object(check, app, api):
    large, larger = config("big", a="x" * 300_000), config("big", a="x" * 310_000)
    assert "Too long" in api.kubectl("apply", "-f", "-", stdin=to_yaml(large), code=1).err
    assert check(large, old=[config("big")]).rules("warning") == ["size-limit"]
    assert check(larger, old=[large]).rules() == app.write(large).rules() == []


def test_helms_record_is_measured_compressed(refit, helm4, api, tmp_path):
    noise = base64.b64encode(random.Random(1).randbytes(900_000))
    heavy = chart(tmp_path / "heavy", {"a.yaml": config_map(a="b")}, files={"stray": noise})
    light = chart(tmp_path / "light", {"a.yaml": config_map(a="b")}, files={"stray": b"x" * 2_000_000})
    assert "Too long" in helm4("install", "heavy", heavy, code=1).err
    helm4("install", "light", light)
    assert refit.json("check", heavy, code=1).rules() == ["size-limit"]
    assert refit.json("check", light).rules() == []
