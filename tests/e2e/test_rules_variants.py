"""Variants of each rule's fault and of its look-alikes, under `plan` and `check`.

test_rules_pods.py and test_rules_server.py show that the faults are real. "own-ns" stands for the test's namespace.
"""

import copy
from dataclasses import dataclass

import pytest

from builders import (
    account,
    annotated,
    autoscaler,
    binding,
    claim,
    claim_spec,
    config,
    definition,
    hook,
    job,
    limit_range,
    make,
    namespace,
    quota,
    role,
    secret,
    service,
    storage_class,
    webhook,
    within,
    workload,
)
from charts import chart
from harness import to_yaml

OWN = "own-ns"
SAME = object()


@dataclass
class Case:
    """A verdict is a severity, for one finding of the table's rule, or "" for silence. None is not asked."""

    plan: str
    new: list
    old: list = ()
    there: list = ()
    check: str = SAME


def web(version=1, pod=None, spec=None, kind="Deployment", name="web", **container):
    return workload(kind, name, container={"args": [str(version)], **container}, pod=pod, **(spec or {}))


def from_key(key="key", name="login", **more):
    return {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": name, "key": key, **more}}}]}


def mounting(version=1, spec=None, mount=None, **source):
    mounts = [{"name": "v", "mountPath": "/v", **(mount or {})}]
    return web(version, {"volumes": [{"name": "v", **source}]}, spec, volumeMounts=mounts)


def with_data(name="data", **options):
    return mounting(persistentVolumeClaim={"claimName": name}, **options)


def encoded(name, *keys):
    return make("v1", "Secret", name, data=dict.fromkeys(keys, "eA=="))


def ingress(name="web", **port):
    backend = {"service": {"name": name, "port": port or {"number": 80}}}
    return make("networking.k8s.io/v1", "Ingress", "web", spec={"defaultBackend": backend})


def task(pod=None, **container):
    document = job("task")
    document["spec"]["template"]["spec"] |= pod or {}
    document["spec"]["template"]["spec"]["containers"][0] |= container
    return document


def nightly(**container):
    return make(
        "batch/v1",
        "CronJob",
        "nightly",
        spec={"schedule": "@daily", "jobTemplate": {"spec": task(**container)["spec"]}},
    )


def cpu(amount):
    return {"resources": {"requests": {"cpu": amount}}}


def counted(document, **used):
    """A quota as its controller leaves it."""
    return document | {"status": {"hard": document["spec"]["hard"], "used": used}}


def budget(name="web", **spec):
    return make("policy/v1", "PodDisruptionBudget", name, spec={"selector": {"matchLabels": {"app": "web"}}, **spec})


def labelled(name=OWN, **labels):
    document = namespace(name)
    document["metadata"]["labels"] = labels
    return document


def enforcing(level, version="latest", mode="enforce", name=OWN):
    label = f"pod-security.kubernetes.io/{mode}"
    return labelled(name, **{label: level, f"{label}-version": version})


def defined(kind, group="own-ns.example.com", **spec):
    return [definition(group, kind), make(f"{group}/v1", kind, "web", spec=spec)]


LOGIN = encoded("login", "key")
RECREATE = {"strategy": {"type": "Recreate"}}
FRONT = service("web", selector={"app": "web"})
RUNS_AS = {"serviceAccountName": "web"}
SUBJECT = {"kind": "ServiceAccount", "name": "web"}
ROUTE = make("gateway.networking.k8s.io/v1", "HTTPRoute", "login", spec={})
MAKER = role("a", ["secrets"], ["create"])
MAKER["rules"].append(MAKER["rules"][0] | {"verbs": ["get"], "resourceNames": ["login"]})

DANGLING = {
    "secret pruned": Case("error", [web(**from_key())], [LOGIN, web(**from_key())]),
    "secret pruned beside a route": Case(None, [ROUTE, web(**from_key())], [LOGIN, web(**from_key())], check="error"),
    "secret kept": Case("", [web(**from_key())], [annotated(copy.deepcopy(LOGIN), {"refit.dev/keep": "true"})]),
    "secret of nobody": Case("error", [web(**from_key())], check=""),
    "secret of others": Case("", [web(**from_key())], there=[LOGIN]),
    "key of others": Case("error", [web(**from_key("other"))], there=[LOGIN], check=""),
    "key removed": Case("error", [encoded("login", "b"), web(**from_key())], [LOGIN, web(**from_key())]),
    "key leaves stringData": Case(
        "warning", [secret("login", b="x"), web(**from_key())], [secret("login"), web(**from_key())]
    ),
    "key added by others": Case("", [LOGIN, web(2, **from_key("b"))], [LOGIN], [encoded("login", "b")], check=None),
    "optional": Case("", [web(**from_key(optional=True))], [LOGIN]),
    "made by a certificate": Case("", [*defined("Certificate", secretName="login"), web(**from_key())]),
    "now made by an operator": Case("", [*defined("Vault", target="login"), web(**from_key())], [LOGIN]),
    "made by a controller": Case("", [MAKER, web(**from_key())]),
    "perhaps made by a controller": Case("warning", [role("a", ["secrets"], ["create"]), web(**from_key())], check=""),
    "made by a job": Case("", [account("web"), task(RUNS_AS, args=["--secret=login"]), web(**from_key())]),
    "in another namespace": Case(
        "error", [within("default", encoded(OWN, "key")), web(**from_key(name=OWN))], check="warning"
    ),
    "volume": Case("error", [mounting(configMap={"name": "a"})], [config("a")]),
    "volume item": Case(
        "error", [config("a"), mounting(configMap={"name": "a", "items": [{"key": "b", "path": "b"}]})]
    ),
    "projected": Case("error", [mounting(projected={"sources": [{"secret": {"name": "login"}}]})], [LOGIN]),
    "volume that nothing mounts": Case("", [web(pod={"volumes": [{"name": "v", "configMap": {"name": "a"}}]})]),
    "root certificate": Case("", [mounting(configMap={"name": "kube-root-ca.crt"})]),
    "claim": Case("error", [with_data()], check=""),
    "account": Case("error", [web(pod=RUNS_AS)], [account("web"), web(pod=RUNS_AS)]),
    "priority class": Case("error", [web(pod={"priorityClassName": "none"})], check=""),
    "system priority class": Case("", [web(pod={"priorityClassName": "system-node-critical"})]),
    "pull secret": Case("warning", [web(pod={"imagePullSecrets": [{"name": "none"}]})], check=""),
    "no replicas": Case("warning", [web(spec={"replicas": 0}, **from_key())], check=""),
    "cron job": Case("error", [nightly(**from_key())], [LOGIN, nightly(**from_key())]),
    "workload of others": Case("warning", [config("a")], [LOGIN], [web(**from_key())], check=""),
    "role": Case("error", [binding("a", "a", SUBJECT)], [role("a"), binding("a", "a", SUBJECT)]),
    "role that was empty": Case(
        "", [binding("a", "a", SUBJECT)], [role("a") | {"rules": []}, binding("a", "a", SUBJECT)]
    ),
    "headless port": Case(
        "", [service("web", [{"port": 1, "targetPort": "a"}], clusterIP="None", selector={"app": "web"}), web()]
    ),
    "autoscaler": Case("error", [web(name="new"), autoscaler("web")], [web(), autoscaler("web")]),
    "ingress backend": Case("error", [service("new"), ingress()], [service("web"), ingress()]),
    "ingress port": Case("error", [service("web", [{"port": 81}]), ingress()], [service("web"), ingress()]),
    "ingress port of a new service": Case("warning", [service("web"), ingress(number=81)]),
    "selector": Case("error", [service("web", selector={"app": "wbe"}), web()], [FRONT, web()]),
    "selector of a new service": Case("warning", [service("web", selector={"app": "wbe"}), web()]),
    "selected workload leaves": Case("error", [FRONT], [FRONT, web()]),
    "selector and pods move": Case("", [service("web", selector={"app": "b"}), web(name="b")], [FRONT, web()]),
    "pods of others": Case("", [FRONT]),
    "no selector": Case("", [service("web")], [FRONT, web()]),
}

QUOTA = {
    "others use it": Case("error", [web(**cpu("600m"))], there=[counted(quota(cpu=1), cpu="500m")], check=""),
    "fits exactly": Case("", [web(spec={"replicas": 5}, **cpu("100m"))], there=[counted(quota(cpu=1), cpu="500m")]),
    "two workloads": Case("error", [quota(cpu=1), web(**cpu("600m")), web(name="b", **cpu("600m"))]),
    "raised with the release": Case("", [quota(pods=3), web(spec={"replicas": 3})], [quota(pods=1), web()]),
    "default request": Case("error", [quota(cpu=1), limit_range(defaultRequest={"cpu": 2}), web()]),
    "default limit below the request": Case("error", [limit_range(default={"cpu": 1}), web(**cpu(2))]),
    "request supplied by a range": Case("", [quota(cpu=1), limit_range(defaultRequest={"cpu": 1}), web()]),
    "limit stands for the request": Case("", [quota(cpu=1), web(resources={"limits": {"cpu": 1}})]),
    "other scope": Case("", [quota(["Terminating"], pods=0), web()]),
    "init container": Case(
        "error",
        [
            quota(cpu=1),
            web(pod={"initContainers": [{"name": "a", "image": "registry.invalid/a:1", **cpu(2)}]}, **cpu(1)),
        ],
    ),
    "job": Case("error", [task(**cpu(1))], there=[counted(quota(cpu=1), cpu="1m")], check=""),
    "claims of a set": Case(
        "error",
        [
            quota(**{"requests.storage": "1Mi"}),
            web(kind="StatefulSet", spec={"replicas": 2, "volumeClaimTemplates": [claim("data")]}),
        ],
    ),
    "counted objects": Case(
        "error", [config("a"), config("b")], there=[counted(quota(configmaps=1), configmaps="0")], check=""
    ),
    "over it already": Case("", [web(2, spec=RECREATE)], [web()], [counted(quota(pods=1), pods="3")], check=None),
    "pod limit": Case(
        "error", [web(resources={"limits": {"cpu": 2}})], there=[limit_range(type="Pod", max={"cpu": 1})], check=""
    ),
}

FULL = [counted(quota(pods=4), pods="4")]
PORT = {"ports": [{"containerPort": 80, "hostPort": 80}]}
SURGING_SET = {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
ONE_POD = claim("data", accessModes=["ReadWriteOncePod"])


def rolled(plan, there=(), check=SAME, beside=(), build=web, **options):
    return Case(plan, [*beside, build(version=2, **options)], [*beside, build(version=1, **options)], there, check)


SURGE = {
    "three replicas": rolled("error", FULL, "", spec={"replicas": 3}),
    "four replicas": rolled("", FULL, spec={"replicas": 4}),
    "no replicas": rolled("", FULL, spec={"replicas": 0}),
    "one may go": rolled("", FULL, spec={"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}),
    "share rounds down": rolled("error", FULL, "", spec={"strategy": {"rollingUpdate": {"maxUnavailable": "99%"}}}),
    "stateful set": rolled("", FULL, kind="StatefulSet"),
    "same template": Case("", [web(spec={"minReadySeconds": 1})], [web()], FULL),
    "room for one": rolled("", [counted(quota(pods=4), pods="3")], spec={"replicas": 3}),
    "quota of the release": rolled("error", beside=[quota(pods=1)]),
    "claim for one pod": rolled("error", beside=[ONE_POD], build=with_data),
    "claim for one node": rolled(None, check="warning", beside=[claim("data")], build=with_data),
    "claim for many": rolled("", beside=[claim("data", accessModes=["ReadWriteMany"])], build=with_data),
    "claim and recreate": rolled("", beside=[ONE_POD], build=with_data, spec=RECREATE),
    "host port": rolled(None, check="warning", **PORT),
    "host network": rolled(None, check="warning", pod={"hostNetwork": True}, ports=[{"containerPort": 80}]),
    "daemon set": rolled("", kind="DaemonSet", **PORT),
    "daemon set that surges": rolled("error", kind="DaemonSet", spec=SURGING_SET, **PORT),
}

PRIVILEGED = {"securityContext": {"privileged": True}}
CONFINED = {"securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}}
INHERITED = {"securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}}
BASELINE = enforcing("baseline")
NEW = f"{OWN}-new"

ADMISSION = {
    "privileged": Case("error", [web(**PRIVILEGED)], there=[BASELINE], check=""),
    "job": Case("error", [task({"hostPID": True})], there=[BASELINE], check=""),
    "cron job": Case("error", [nightly(**PRIVILEGED)], there=[BASELINE], check=""),
    "new account": Case("error", [account("web"), web(pod=RUNS_AS, **PRIVILEGED)], there=[BASELINE], check=""),
    "new namespace": Case("error", [enforcing("restricted", name=NEW), within(NEW, web())]),
    "inherited": Case("", [enforcing("restricted", name=NEW), within(NEW, web(pod=INHERITED, **CONFINED))]),
    "only warns": Case("", [web()], there=[enforcing("restricted", mode="warn")]),
    "older version": Case(
        "",
        [
            enforcing("restricted", "v1.18", name=NEW),
            within(NEW, web(pod={"securityContext": {"runAsNonRoot": True}}, **CONFINED)),
        ],
    ),
    "tightened": Case("warning", [BASELINE, web(**PRIVILEGED)], [labelled(), web(**PRIVILEGED)]),
    "loosened": Case("", [enforcing("privileged"), web(2, **PRIVILEGED)], [BASELINE, web()]),
    "pods that stay": Case("", [web(spec={"minReadySeconds": 1}, **PRIVILEGED)], [web(**PRIVILEGED)], [BASELINE]),
}

GUARD = [service("guard", [{"port": 443}], selector={"app": "guard"}), web(name="guard")]
HOOK = webhook(OWN, OWN)


def trusting(bundle, **fields):
    backend = {"service": {"namespace": OWN, "name": "guard"}, **({"caBundle": bundle} if bundle else {})}
    return webhook(OWN, OWN, ["limitranges"], clientConfig=backend, **fields)


INJECTED = HOOK | {"webhooks": [{"name": "guard.example.com", "clientConfig": {"caBundle": "YQ=="}}]}

WEBHOOKS = {
    "no service": Case("error", [config("a")], there=[HOOK], check=""),
    "no ready pod": Case("error", [config("a")], there=[HOOK, GUARD[0]], check=""),
    "pods": Case("error", [web()], there=[webhook(OWN, OWN, ["pods"])], check=""),
    "mutating": Case("error", [config("a")], there=[webhook(OWN, OWN, kind="Mutating")], check=""),
    "ignored": Case("", [config("a")], there=[webhook(OWN, OWN, failurePolicy="Ignore")]),
    "other kind": Case("", [account("a")], there=[HOOK]),
    "other labels": Case("", [config("a")], there=[webhook(OWN, OWN, objectSelector={"matchLabels": {"a": "b"}})]),
    "condition": Case(
        "", [config("a")], there=[webhook(OWN, OWN, matchConditions=[{"name": "a", "expression": "false"}])]
    ),
    "unchanged object": Case("", [config("a"), account("a")], [config("a")], [HOOK]),
    "comes with its backend": Case("", [HOOK, *GUARD, config("a")], check="warning"),
    "comes with none": Case("error", [HOOK], check=""),
    "operator may bring one": Case("warning", [HOOK, role("a", ["services"], ["create"])], check=""),
    "wrong port": Case("error", [HOOK, service("guard", selector={"app": "guard"}), GUARD[1]]),
    "service leaves": Case("error", [HOOK, GUARD[1]], [HOOK, *GUARD]),
    "new certificate": Case("warning", [trusting("Yg=="), *GUARD], [trusting("YQ=="), *GUARD]),
    "new certificate and pods": Case(
        "", [trusting("Yg=="), GUARD[0], web(2, name="guard")], [trusting("YQ=="), *GUARD]
    ),
    "injected certificate overwritten": Case(
        "warning", [trusting("Yg=="), *GUARD], [trusting(None), *GUARD], [INJECTED], check=""
    ),
    "injected certificate": Case("", [trusting(None, timeoutSeconds=2), *GUARD], [trusting(None), *GUARD], [INJECTED]),
    "all leaves": Case("", [config("a")], [HOOK, *GUARD]),
    "its own pods": Case("warning", [*GUARD, webhook(OWN, OWN, ["pods"])]),
}

DRAIN = {
    "none unavailable": Case("warning", [budget(maxUnavailable=0), web(spec={"replicas": 3})]),
    "share rounds up": Case("warning", [budget(minAvailable="70%"), web(spec={"replicas": 3})]),
    "one to spare": Case("", [budget(minAvailable="66%"), web(spec={"replicas": 3})]),
    "small share": Case("", [budget(maxUnavailable="1%"), web()]),
    "autoscaler": Case("warning", [budget(minAvailable=1), web(), autoscaler("web")]),
    "two budgets": Case("warning", [budget(maxUnavailable=1), budget("b", maxUnavailable=1), web()]),
    "budget of others": Case(
        "warning", [web(spec={"replicas": 1})], [web(spec={"replicas": 2})], [budget(minAvailable=1)], check=""
    ),
    "daemon set": Case("", [budget(maxUnavailable=0), web(kind="DaemonSet")]),
    "no pods": Case("", [budget(maxUnavailable=0)]),
}


def controller(*roles):
    return [account("web"), web(pod=RUNS_AS), *roles, binding("a", "a", SUBJECT)]


GROUP = f"{OWN}.example.com"
WATCHES = role("a", ["widgets"], ["list", "watch"], [GROUP])

RIGHTS = {
    "lost verb": Case("warning", controller(role("a")), controller(role("a", verbs=["get", "list"]))),
    "now a wildcard": Case("", controller(role("a", verbs=["*"])), controller(role("a"))),
    "lost binding": Case("warning", controller(role("a"))[:-1], controller(role("a"))),
    "cluster-wide kind": Case("warning", controller(role("a", ["nodes"], ["list"]))),
    "new kind": Case(
        "warning",
        [*controller(WATCHES), definition(GROUP), definition(GROUP, "Gadget")],
        [*controller(WATCHES), definition(GROUP)],
    ),
}


def stateful(name="web", **spec):
    templates = [{"metadata": {"name": "v"}, "spec": claim_spec()}]
    mounts = [{"name": "v", "mountPath": "/v"}]
    return web(kind="StatefulSet", name=name, spec={"volumeClaimTemplates": templates, **spec}, volumeMounts=mounts)


DATA = [claim("data"), claim("other")]
SHRINKS = {"persistentVolumeClaimRetentionPolicy": {"whenScaled": "Delete"}}
DATABASE = defined("Database", storage={"size": "1Gi"})

LOSS = {
    "empty folder": Case("error", [*DATA, mounting(emptyDir={})], [*DATA, with_data()]),
    "other claim": Case("warning", [*DATA, with_data("other")], [*DATA, with_data()]),
    "other subPath": Case(
        "warning", [*DATA, with_data(spec=RECREATE, mount={"subPath": "a"})], [*DATA, with_data(spec=RECREATE)]
    ),
    "lost mount": Case("warning", [*DATA, web()], [*DATA, with_data()]),
    "renamed set": Case("warning", [stateful("new")], [stateful()]),
    "set that shrinks": Case("", [stateful(replicas=1)], [stateful(replicas=2)]),
    "set that sheds claims": Case("warning", [stateful(replicas=1, **SHRINKS)], [stateful(replicas=2, **SHRINKS)]),
    "key": Case("warning", [config("a")], [encoded("keys", "encryption-key")]),
    "database": Case("warning", DATABASE[:1], DATABASE),
    "other resource": Case("", defined("Widget")[:1], defined("Widget", size=1)),
}


def bound(size="2Mi", **spec):
    document = claim("data", resources={"requests": {"storage": size}}, volumeName="a", **spec)
    return document | {"status": {"phase": "Bound", "capacity": {"storage": size}}}


def sized(size, **spec):
    return claim("data", resources={"requests": {"storage": size}}, **spec)


def disk_class(**fields):
    return storage_class(OWN, "Immediate") | fields


def frozen(message, size):
    rules = {"x-kubernetes-validations": [{"rule": "self == oldSelf", "message": message}]}
    schema = {"type": "object", "properties": {"size": {"type": "integer", **rules}}}
    return [definition(GROUP, spec=schema), make(f"{GROUP}/v1", "Widget", "a", spec={"size": size})]


OF_CLASS = {"storageClassName": OWN}
FIXED, GROWS = disk_class(), disk_class(allowVolumeExpansion=True)

IMMUTABLE = {
    "claim shrinks": Case(
        "error", [GROWS, sized("1Mi", **OF_CLASS)], [GROWS, sized("2Mi", **OF_CLASS)], [bound(**OF_CLASS)]
    ),
    "claim grows": Case("", [GROWS, sized("3Mi", **OF_CLASS)], [GROWS, sized("2Mi", **OF_CLASS)], [bound(**OF_CLASS)]),
    "claim cannot grow": Case(
        "error", [FIXED, sized("3Mi", **OF_CLASS)], [FIXED, sized("2Mi", **OF_CLASS)], [bound(**OF_CLASS)]
    ),
    "same size": Case("", [sized("1024Mi")], [sized("1Gi")]),
    "becomes headless": Case("error", [service("a", clusterIP="None")], [service("a")]),
    "stays headless": Case("warning", [service("a")], [service("a", clusterIP="None")]),
    "headless node port": Case("error", [service("a", type="NodePort")], [service("a", clusterIP="None")]),
    "secret type": Case("error", [LOGIN | {"type": "example.com/a"}], [LOGIN]),
    "default secret type": Case("", [LOGIN | {"type": "Opaque"}], [LOGIN]),
    "frozen data": Case("error", [config("a", a="b") | {"immutable": True}], [config("a") | {"immutable": True}]),
    "frozen by a rule": Case("error", frozen("pick one", 2), frozen("pick one", 1)),
    "cron job": Case("", [nightly(args=["new"])], [nightly()]),
}

TABLES = {
    "immutable-field": IMMUTABLE,
    "dangling-reference": DANGLING,
    "quota": QUOTA,
    "surge-deadlock": SURGE,
    "pod-admission": ADMISSION,
    "webhook-unavailable": WEBHOOKS,
    "drain-blocked": DRAIN,
    "rbac-gap": RIGHTS,
    "data-loss": LOSS,
}


# What an older server lacks.
SINCE = {"ReadWriteOncePod": 27, "whenScaled": 27, "matchConditions": 28}


def assert_verdict(result, rule, severity):
    found = [(each["severity"], each["rule"]) for each in result.findings() if each["severity"] != "note"]
    # What is there already was made by hand, and may be drift.
    assert [each for each in found if each[1] != "drift"] == [(severity, rule)] * bool(severity), result


@pytest.mark.parametrize(("rule", "name"), [(rule, name) for rule, table in TABLES.items() for name in table])
def test_manifests(check, app, api, rule, name):
    case = TABLES[rule][name]
    old, new, there = (to_yaml(*each).replace(OWN, api.namespace) for each in (case.old, case.new, case.there))
    if (offline := case.plan if case.check is SAME else case.check) is not None:
        assert_verdict(check(new, old=[old] if old else None, flags=["-n", api.namespace]), rule, offline)
    if case.plan is None or any(word in old + new + there and api.minor < since for word, since in SINCE.items()):
        return
    if old:
        app.write(old)
    api.apply(account("default"), there, flags=["--server-side", "--force-conflicts"])
    if "status:" in there:
        api.apply(there, flags=["--server-side", "--force-conflicts", "--subresource=status"])
    assert_verdict(app.plan(new, code=case.plan == "error"), rule, case.plan)


NEEDY = task(**from_key())
UPGRADE = hook(NEEDY, "pre-upgrade")
MESHED = labelled(**{"istio-injection": "enabled"})
OPTS_OUT = hook(task(), "pre-install")
OPTS_OUT["spec"]["template"]["metadata"] = {"labels": {"sidecar.istio.io/inject": "false"}}
LEFT = hook(task(), "pre-install,pre-upgrade", policy="hook-failed")
WAITS = {"initContainers": [{"name": "wait", "image": "kubectl:1", "args": ["wait", "job/task"]}]}

HOOKS = {
    "new in the release": ("error", [UPGRADE, LOGIN], [config("a")]),
    "new key": ("error", [UPGRADE, LOGIN], [encoded("login", "old")]),
    "in the old release": ("", [UPGRADE, LOGIN], [LOGIN]),
    "hook of another event": ("error", [UPGRADE, hook(LOGIN, "pre-install", -1)], [config("a")]),
    "heavier hook": ("error", [UPGRADE, hook(LOGIN, "pre-upgrade", 1)], [config("a")]),
    "name sorts first": ("", [UPGRADE, hook(LOGIN, "pre-upgrade")], [config("a")]),
    "name sorts last": ("error", [hook(task(RUNS_AS), "pre-install"), hook(account("web"), "pre-install")], None),
    "claim": (
        "error",
        [hook(task({"volumes": with_data()["spec"]["template"]["spec"]["volumes"]}), "pre-install"), claim("data")],
        None,
    ),
    "not at an install": ("", [UPGRADE, LOGIN], None),
    "post hook": ("", [hook(NEEDY, "post-install"), LOGIN], None),
    "test": ("", [hook(NEEDY, "test"), LOGIN], None),
    "optional": ("", [hook(task(**from_key(optional=True)), "pre-install"), LOGIN], None),
    "outside the release": ("", [hook(NEEDY, "pre-install")], None),
    "mesh": ("warning", [MESHED, hook(task(), "post-install")], None),
    "mesh left out": ("", [MESHED, OPTS_OUT], None),
    "left from the install": ("error", [LEFT], [LEFT]),
    "deleted first": ("", [hook(task(), "pre-install,pre-upgrade")], [LEFT]),
    "awaited": ("warning", [hook(task(), "post-install"), web(pod=WAITS)], None),
}


@pytest.mark.parametrize("name", HOOKS)
def test_hooks(refit, tmp_path, name):
    severity, new, old = HOOKS[name]
    earlier = ["--from", chart(tmp_path / "old" / "app", {"all.yaml": to_yaml(*old)})] if old else []
    source = chart(tmp_path / "app", {"all.yaml": to_yaml(*new)})
    result = refit.json("check", source, *earlier, "-n", OWN, code=severity == "error")
    assert_verdict(result, "hook-deadlock", severity)


@pytest.mark.parametrize(
    ("there", "policy", "rule"),
    [
        ([], None, "hook-deadlock"),
        ([LOGIN], None, None),
        ([encoded("login", "old")], None, "hook-deadlock"),
        ([LOGIN, task()], "hook-succeeded", "hook-deadlock"),
    ],
)
def test_hooks_meet_what_the_cluster_has(refit, api, tmp_path, there, policy, rule):
    api.apply(account("default"), *there)
    source = chart(tmp_path / "app", {"all.yaml": to_yaml(hook(NEEDY, "pre-install", policy=policy), LOGIN)})
    assert_verdict(refit.json("plan", "app", source, "--take-ownership", code=bool(rule)), rule, "error" * bool(rule))
