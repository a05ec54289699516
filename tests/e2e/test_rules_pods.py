"""Rules about pods that never start. The harmless release rolls out in silence; the faulty one, allowed, does not."""

import pytest

from builders import account, claim, config, deployment, hook, job, limit_range, make, quota, secret, volume, workload
from charts import chart
from harness import eventually

IMAGE = "localhost:5000/rules/app:1"
CONFINED = {
    "runAsNonRoot": True,
    "runAsUser": 1000,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
ONE_AT_A_TIME = {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}


def web(version=1, pod=None, spec=None, kind="Deployment", **container):
    return workload(kind, "web", IMAGE, {"workingDir": f"/{version * './'}", **container}, pod, **(spec or {}))


def reading(key, **reference):
    return {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "login", "key": key, **reference}}}]}


def memory(amount):
    return {"resources": {"limits": {"memory": amount}}}


def apart(**term):
    term |= {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": "web"}}}
    return {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}


def host_port(number):
    return {"ports": [{"containerPort": 80, "hostPort": number}]}


def require(cluster, minor):
    if cluster.minor < minor:
        pytest.skip(f"needs Kubernetes 1.{minor}")


def stalls(refit, cluster, process, words):
    """The cluster's own account of the failure, which does not depend on what refit makes of it."""

    def has_failed():
        has_ended = process.poll() is not None
        events = " ".join(event.get("message", "") for event in cluster.list("events"))
        assert words in events or not has_ended, refit.finish(process, code=None)
        return words in events

    try:
        eventually(has_failed, words)
    finally:
        process.kill()
        process.communicate()
    assert process.returncode != 0


@pytest.fixture
def prove(refit, app, pods):
    """Rolls out each release but the last, which must stall with an event that has these words."""

    def run(rule, words, *releases, severity="error"):
        pods.push("rules/app:1")
        *harmless, faulty = releases
        for release in harmless:
            assert app.apply(*release).rules() == []
        planned = app.plan(*faulty, code=severity == "error")
        assert planned.rules() == planned.rules(severity) == [rule], planned
        stalls(refit, pods, app.start(*faulty, flags=[f"--allow={rule}"]), words)

    return run


# The rule, the cluster's words, what is there already, and the releases.
CASES = {
    "renamed key": (
        ("dangling-reference", "couldn't find key pass ", []),
        [secret("login", password="x"), web(1, **reading("pass", optional=True))],
        [secret("login", password="x"), web(2, **reading("pass"))],
    ),
    "secret of others": (
        ("dangling-reference", 'secret "log-in" not found', [secret("login")]),
        [web(1, envFrom=[{"secretRef": {"name": "login"}}])],
        [web(2, envFrom=[{"secretRef": {"name": "log-in"}}])],
    ),
    "account": (
        ("dangling-reference", 'serviceaccount "new" not found', []),
        [account("old"), web(1, {"serviceAccountName": "old"})],
        [account("old"), web(2, {"serviceAccountName": "new"})],
    ),
    "more replicas": (
        ("quota", "exceeded quota", [quota(pods=2)]),
        [web(spec={"replicas": 2})],
        [web(spec={"replicas": 3})],
    ),
    "unstated limit": (
        ("quota", "must specify limits.memory", [quota(**{"limits.memory": "1Gi"})]),
        [web(1, **memory("64Mi"))],
        [web(2)],
    ),
    "limit range": (
        ("quota", "maximum memory usage", [limit_range(max={"memory": "64Mi"})]),
        [web(1)],
        [web(2, **memory("65Mi"))],
    ),
    "no quota for an extra pod": (
        ("surge-deadlock", "exceeded quota", [quota(pods=1)]),
        [web(1)],
        [web(2, spec={"strategy": {"type": "Recreate"}})],
        [web(3)],
    ),
    "host port": (
        ("surge-deadlock", "free ports", []),
        [web(1, **host_port(18080))],
        [web(2, **host_port(18081))],
        [web(3, **host_port(18081))],
    ),
    "anti-affinity": (
        ("surge-deadlock", "anti-affinity", []),
        [web(1, apart(matchLabelKeys=["pod-template-hash"]))],
        [web(2, apart(matchLabelKeys=["pod-template-hash"]))],
        [web(3, apart())],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_faulty_release_stalls_and_its_look_alike_does_not(prove, pods, case):
    (rule, words, outside), *releases = CASES[case]
    if outside:
        pods.apply(*outside)
        eventually(lambda: all(each["status"] for each in pods.list("quota")), "quotas to be counted")
    require(pods, 31 if case == "anti-affinity" else 0)
    prove(rule, words, *releases)


def offer_seats(cluster, count):
    """A resource of the test's own, so that it fills the node for no other test."""
    seat = f"example.com/{cluster.namespace}"
    cluster.patch("node/lab", {"status": {"capacity": {seat: str(count)}}}, "--subresource=status")
    eventually(lambda: seat in cluster.get("node/lab")["status"]["allocatable"], "the kubelet to offer the resource")
    return seat


def test_a_node_has_room_for_one_pod_alone(prove, pods):
    seat = offer_seats(pods, 3)
    releases = ([web(count, resources={"limits": {seat: count}})] for count in (1, 2, 3))
    prove("surge-deadlock", f"Insufficient {seat}", *releases)


@pytest.mark.parametrize("limit", ["quota", "node"])
def test_the_way_out_of_a_failed_rollout_is_no_deadlock(app, pods, limit):
    seat = offer_seats(pods, 2)
    asks = {"resources": {"limits": {seat: 1}}} if limit == "node" else {}
    pods.apply(quota(pods=2 if limit == "quota" else 9))
    pods.push("rules/app:1")
    app.apply(web(1, **asks))
    app.apply(web(2, command=["none"], **asks), code=1)
    assert app.apply(web(3, **asks)).rules() == []


def test_the_way_back_from_a_deadlock_is_none(app, pods):
    pods.push("rules/app:1")
    app.apply(web(1, **host_port(18082)))
    app.write(web(2, **host_port(18082)), flags=["--allow=surge-deadlock"])
    eventually(lambda: pods.get("deployment/web")["status"]["replicas"] == 2, "the extra pod")
    assert app.plan(web(3, **host_port(18082)), code=1).rules() == ["surge-deadlock"]
    assert app.run("rollback").rules() == []


def test_no_node_is_large_enough(prove):
    prove(
        "unschedulable",
        "Insufficient memory",
        [web(1, **memory("64Mi"))],
        [web(2, **memory("1Pi"))],
        severity="warning",
    )


def test_a_claim_for_one_pod_cannot_be_shared_with_the_next(prove, pods):
    require(pods, 27)
    modes = {"accessModes": ["ReadWriteOncePod"]}
    pods.apply(volume(pods.namespace, **modes))
    data = claim("data", volumeName=pods.namespace, storageClassName="", **modes)
    mounted = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}
    harmless = [data, web(2, mounted, {"strategy": ONE_AT_A_TIME})]
    prove("surge-deadlock", "ReadWriteOncePod", [data, web(1, mounted)], harmless, [data, web(3, mounted)])


def test_pod_security_refuses_an_init_container(prove, pods):
    pods.kubectl("label", "namespace", pods.namespace, "pod-security.kubernetes.io/enforce=restricted")
    setup = {"initContainers": [{"name": "setup", "image": IMAGE, "command": ["true"]}]}
    harmless, faulty = web(1, securityContext=CONFINED), web(2, setup, securityContext=CONFINED)
    prove("pod-admission", "violates PodSecurity", [harmless], [faulty])


def test_a_policy_refuses_the_pods_of_a_workload_that_it_admits(prove, pods):
    require(pods, 30)
    name, api = pods.namespace, "admissionregistration.k8s.io/v1"
    match = {
        "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}},
    }
    rule = {"expression": "!has(object.spec.hostname)", "message": "no names of their own"}
    pods.apply(
        make(api, "ValidatingAdmissionPolicy", name, spec={"matchConstraints": match, "validations": [rule]}),
        make(api, "ValidatingAdmissionPolicyBinding", name, spec={"policyName": name, "validationActions": ["Deny"]}),
    )
    probe = ["run", "a", "--image=a", "--dry-run=server", '--overrides={"spec":{"hostname":"a"}}']
    eventually(lambda: pods.kubectl(*probe, code=None).code, "the policy to take effect")
    prove("pod-admission", rule["message"], [web(1)], [web(2, {"hostname": "web"})])


@pytest.mark.parametrize("needed", [account("needed"), config("needed")], ids=lambda each: each["kind"])
def test_a_hook_waits_for_what_comes_after_it(refit, helm4, pods, tmp_path, needed):
    migration = hook(job("migrate", image=IMAGE), "pre-install")
    spec = migration["spec"]["template"]["spec"]
    if needed["kind"] == "ServiceAccount":
        spec["serviceAccountName"] = "needed"
    else:
        spec["containers"][0]["envFrom"] = [{"configMapRef": {"name": "needed"}}]
    faulty = chart(tmp_path / "faulty", {"job.yaml": migration, "needed.yaml": needed})
    pods.push("rules/app:1")
    assert refit.json("check", faulty, code=1).rules() == ["hook-deadlock"]
    assert refit.json("plan", "faulty", faulty, code=1).rules() == ["hook-deadlock"]
    stalls(helm4, pods, helm4.start("install", "faulty", faulty), '"needed" not found')
    harmless = chart(tmp_path / "harmless", {"job.yaml": migration, "needed.yaml": hook(needed, "pre-install", -1)})
    assert refit.json("check", harmless).rules() == refit.json("apply", "harmless", harmless).rules() == []


def test_a_service_loses_its_pods(app, pods):
    def release(tier, port):
        front = make(
            "v1", "Service", "web", spec={"selector": {"tier": "a"}, "ports": [{"port": 80, "targetPort": "a"}]}
        )
        server = deployment("web", IMAGE, container={"ports": [{"name": port, "containerPort": 80}]})
        server["spec"]["template"]["metadata"]["labels"]["tier"] = tier
        return front, server

    def is_served():
        return any(each["ports"] and each["endpoints"] for each in pods.list("endpointslices"))

    pods.push("rules/app:1")
    for faulty in release("b", "a"), release("a", "b"):
        assert app.apply(*release("a", "a")).rules() == []
        eventually(is_served)
        assert app.plan(*faulty, code=1).rules() == ["dangling-reference"]
        app.apply(*faulty, flags=["--allow=dangling-reference"])
        eventually(lambda: not is_served())


@pytest.mark.parametrize(("replicas", "is_blocked"), [(1, True), (2, False)])
def test_a_budget_blocks_evictions(app, pods, replicas, is_blocked):
    spec = {"minAvailable": "50%", "selector": {"matchLabels": {"app": "web"}}}
    pods.push("rules/app:1")
    result = app.apply(make("policy/v1", "PodDisruptionBudget", "web", spec=spec), web(spec={"replicas": replicas}))
    assert result.rules() == result.rules("warning") == ["drain-blocked"] * is_blocked
    eventually(lambda: pods.get("pdb/web")["status"]["currentHealthy"] == replicas, "the budget to be counted")
    name = pods.list("pods")[0]["metadata"]["name"]
    eviction = f'{{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {{"name": "{name}"}}}}'
    path = f"/api/v1/namespaces/{pods.namespace}/pods/{name}/eviction"
    answer = pods.kubectl("create", "--raw", path, "-f", "-", stdin=eviction, code=is_blocked)
    assert ("disruption budget" in answer.err) == is_blocked
