"""Ways to fail, each produced for real in a namespace of its own. test_why.py starts them all together."""

import json
from collections.abc import Callable
from dataclasses import dataclass

import builders as b
from harness import eventually

IMAGE = "localhost:5000/why:1"
FOREIGN_IMAGE = "localhost:5000/why:s390x"


@dataclass
class Failure:
    """`says` must all be in the first finding. `objects` and `then` get the Site; `then` runs once all are applied."""

    name: str
    rule: str | None
    says: list
    objects: Callable
    then: Callable | None = None
    since: int = 0  # the first minor version of Kubernetes that can fail in this way


@dataclass
class Site:
    """`registry` is a server that refuses every pull, with the status that the repository is named after."""

    cluster: object
    registry: str

    @property
    def name(self):
        return self.cluster.namespace


FAILURES = []


def fails(rule, *says, then=None, since=0):
    def register(objects):
        FAILURES.append(Failure(objects.__name__.replace("_", "-"), rule, list(says), objects, then, since))

    return register


def web(script=None, image=IMAGE, pod=None, name="web", kind="Deployment", spec=None, **container):
    command = {"command": ["sh", "-c", script]} if script else {}
    return b.workload(kind, name, image, container={**command, **container}, pod=pod, **(spec or {}))


def crash(*lines):
    """Logs the lines amid noise, and exits."""
    quoted = " ".join("'" + line.replace("'", "'\\''") + "'" for line in lines)
    noise = "for step in $(seq 40); do echo INFO step $step has no error; done"
    return [web(f"{noise}; printf '%s\\n' {quoted}; {noise}; exit 1")]


def with_volume(volume, *more):
    mounts = [{"name": "data", "mountPath": "/data"}]
    return [*more, web(pod={"volumes": [{"name": "data", **volume}]}, volumeMounts=mounts)]


def with_claim(*more):
    return with_volume({"persistentVolumeClaim": {"claimName": "data"}}, *more)


def variable(source, name, key):
    return [{"name": "SETTING", "valueFrom": {source: {"name": name, "key": key}}}]


def set_status(name, **status):
    return lambda site: site.cluster.patch(name, {"status": status}, "--subresource=status")


def unscheduled_pod(name="web", **container):
    """No kubelet takes it, so the test can write the status that this node cannot produce."""
    return b.make("v1", "Pod", name, spec=b.pod_spec(IMAGE, container, {"schedulerName": "nobody"}))


def in_this_namespace(site):
    return {"matchLabels": {"kubernetes.io/metadata.name": site.name}}


def pod_webhook(site):
    webhook = {
        "name": "guard.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 1,
        "clientConfig": {"service": {"namespace": site.name, "name": "guard"}},
        "namespaceSelector": in_this_namespace(site),
        "objectSelector": {"matchLabels": {"app": "web"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
    }
    return b.make("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", site.name, webhooks=[webhook])


def start_once_refused(site):
    """A webhook or policy takes a moment to apply."""
    pod = b.make("v1", "Pod", "probe", spec=b.pod_spec(IMAGE))
    pod["metadata"]["labels"] = {"app": "web"}
    attempt = ["create", "--dry-run=server", "-f", "-"]
    eventually(lambda: site.cluster.kubectl(*attempt, stdin=json.dumps(pod), code=None).code, "a refusal")
    site.cluster.apply(web())


def widgets(site):
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    return [b.definition(b.group_of(site.cluster), status=anything)]


def widget_with(**status):
    def create(site):
        group = b.group_of(site.cluster)
        widget = json.dumps(b.custom(group, "hub"))
        eventually(lambda: not site.cluster.kubectl("apply", "-f", "-", stdin=widget, code=None).code, "the kind")
        set_status(f"widgets.{group}/hub", **status)(site)

    return create


def held(document):
    document["metadata"]["finalizers"] = ["example.com/cleanup"]
    return document


def delete(name):
    return lambda site: site.cluster.kubectl("delete", name, "--wait=false")


# Images.


@fails("image-unavailable", "localhost:5000/why:missing", "does not exist", "3 pods")
def image_not_found(site):
    return [web(image="localhost:5000/why:missing", spec={"replicas": 3})]


@fails("image-unavailable", "not authorised", "Secret {name}/login, does not exist")
def image_not_authorised(site):
    return [web(image=f"{site.registry}/401:1", pod={"imagePullSecrets": [{"name": "login"}]})]


@fails("image-unavailable", "rate limit")
def image_rate_limit(site):
    return [web(image=f"{site.registry}/429:1")]


@fails("image-unavailable", "unreachable", "connection refused")
def registry_unreachable(site):
    return [web(image="localhost:1/why:1")]


@fails("image-unavailable", "architecture")
def image_for_another_platform(site):
    return [web(image=FOREIGN_IMAGE)]


@fails("image-unavailable", "not a valid image name")
def image_name_invalid(site):
    return [web(image="localhost:5000/Why:1")]


@fails("image-unavailable", "imagePullPolicy is Never")
def image_never_pulled(site):
    return [web(image="localhost:5000/why:local", imagePullPolicy="Never", kind="DaemonSet")]


# References.


@fails("dangling-reference", "Secret {name}/databse, which does not exist", "did you mean database?")
def secret_missing(site):
    return [b.secret("database"), web(env=variable("secretKeyRef", "databse", "key"))]


@fails("dangling-reference", "the key pasword", "did you mean password?")
def secret_key_missing(site):
    return [b.secret("database", password="s3cr3t-value"), web(env=variable("secretKeyRef", "database", "pasword"))]


@fails("dangling-reference", "ConfigMap {name}/settings, which does not exist")
def config_volume_missing(site):
    return with_volume({"configMap": {"name": "settings"}})


@fails("dangling-reference", "the key app.ini")
def config_volume_key_missing(site):
    return with_volume(
        {"configMap": {"name": "settings", "items": [{"key": "app.ini", "path": "a"}]}}, b.config("settings")
    )


@fails("dangling-reference", "ServiceAccount {name}/runner, which does not exist")
def account_missing(site):
    return [web(pod={"serviceAccountName": "runner"})]


@fails("dangling-reference", "PriorityClass urgent, which does not exist")
def priority_class_missing(site):
    return [web(pod={"priorityClassName": "urgent"}, kind="StatefulSet")]


@fails("dangling-reference", "PersistentVolumeClaim {name}/data, which does not exist")
def claim_missing(site):
    return with_claim()


@fails("dangling-reference", "its selector app=wbe matches no pod", "app=web")
def service_selects_nothing(site):
    return [web(), b.service("web", selector={"app": "wbe"})]


@fails("dangling-reference", 'targetPort "htpp"')
def service_port_unnamed(site):
    ports = [{"name": "http", "containerPort": 80}]
    return [web(ports=ports), b.service("web", [{"port": 80, "targetPort": "htpp"}], selector={"app": "web"})]


@fails("dangling-reference", "Service {name}/front, which does not exist")
def ingress_backend_missing(site):
    backend = {"service": {"name": "front", "port": {"number": 80}}}
    return [b.make("networking.k8s.io/v1", "Ingress", "web", spec={"defaultBackend": backend})]


@fails("dangling-reference", "the port 8080, which Service {name}/web does not have")
def ingress_port_missing(site):
    backend = {"service": {"name": "web", "port": {"number": 8080}}}
    ingress = b.make("networking.k8s.io/v1", "Ingress", "web", spec={"defaultBackend": backend})
    return [b.service("web"), ingress]


# Containers.


@fails("container-crash", "exits with code 1: KeyError: 'DATABASE_URL'", 'File "app.py", line 3')
def python_traceback(site):
    return crash("Traceback (most recent call last):", '  File "app.py", line 3', "    f()", "KeyError: 'DATABASE_URL'")


@fails("container-crash", "code 1: panic: assignment to entry in nil map", "/src/main.go:12")
def go_panic(site):
    return crash(
        "panic: assignment to entry in nil map", "", "goroutine 1 [running]:", "main.main()", "\t/src/main.go:12"
    )


@fails("container-crash", "code 1: Caused by: java.io.FileNotFoundException: app.yml")
def java_cause(site):
    return crash(
        'Exception in thread "main" java.lang.IllegalStateException: cannot start',
        "\tat App.main(App.java:5)",
        "Caused by: java.io.FileNotFoundException: app.yml",
        "\t... 3 more",
    )


@fails("container-crash", "code 1: cannot migrate: column exists")
def json_record(site):
    return crash('{"level":"fatal","msg":"cannot migrate","error":"column exists"}', '{"level":"info","msg":"bye"}')


@fails("container-crash", "init container migrate", "code 3: ERROR: schema is newer")
def init_container_crash(site):
    migrate = {"name": "migrate", "image": IMAGE, "command": ["sh", "-c", "echo ERROR: schema is newer; exit 3"]}
    return [web(pod={"initContainers": [migrate]})]


@fails("container-crash", "cannot start", '"serve": executable file not found')
def command_missing(site):
    return [web(command=["serve"])]


@fails("container-crash", "code 0, though it is meant to keep running")
def exits_at_once(site):
    return [web("echo done")]


@fails("container-crash", "postStart hook fails")
def post_start_hook(site):
    return [web(lifecycle={"postStart": {"exec": {"command": ["false"]}}})]


@fails("rbac-gap", "may not list leases.coordination.k8s.io", "--verb=list --resource=leases.coordination.k8s.io")
def forbidden_in_log(site):
    return crash(
        'E0104 10:00:00.000000 1 reflector.go:1] "Unhandled Error" err="leases.coordination.k8s.io is forbidden: User '
        f'\\"system:serviceaccount:{site.name}:default\\" cannot list resource \\"leases\\" in API group '
        f'\\"coordination.k8s.io\\" in the namespace \\"{site.name}\\""'
    )


def refused_controller(site):
    user = f"system:serviceaccount:{site.name}:default"
    line = f'pods is forbidden: User "{user}" cannot list resource "pods" in API group "" at the cluster scope'
    return web(f"echo '{line}'; sleep 999")


@fails("rbac-gap", "may not list pods across the cluster", "kubectl create clusterrolebinding")
def forbidden_yet_ready(site):
    return [refused_controller(site)]


@fails("image-unavailable", "localhost:5000/why:db", "Deployment {name}/app fails for want of Service {name}/db")
def crash_for_want_of_a_database(site):
    app = web("echo 'FATAL: cannot connect to db:5432'; exit 1", name="app")
    return [app, web(name="db", image="localhost:5000/why:db"), b.service("db", selector={"app": "db"})]


@fails("container-crash", "FATAL: bad data folder", "Deployment {name}/app fails for want of Service {name}/store")
def crash_that_names_no_host(site):
    app = web("echo Error: connect ECONNREFUSED; exit 1", name="app", env=[{"name": "DB_HOST", "value": "store"}])
    store = web("echo FATAL: bad data folder; exit 1", name="store", readinessProbe={"tcpSocket": {"port": 1}})
    return [app, store, b.service("store", selector={"app": "store"})]


@fails("dangling-reference", "Deployment {name}/db has no pods", "Deployment {name}/web fails for want of")
def database_scaled_to_zero(site):
    app = web(f"echo dial tcp db.{site.name}.svc.cluster.local:5432: connection refused; exit 1")
    return [app, web(name="db", spec={"replicas": 0}), b.service("db", selector={"app": "db"})]


@fails("container-crash", "there is no Service {name}/postgres: did you mean postgresql?")
def host_misspelt(site):
    return [web("echo Error: getaddrinfo ENOTFOUND postgres; exit 1"), b.service("postgresql")]


@fails("rbac-gap", "may not list pods", "nor may it get secrets", "log: FATAL: cannot start")
def refused_twice_and_then_fatal(site):
    user = f"system:serviceaccount:{site.name}:default"
    lines = [
        f'it is forbidden: User "{user}" cannot {verb} resource "{resource}" in API group "" at the cluster scope'
        for verb, resource in (("get", "secrets"), ("list", "pods"))
    ]
    return [web(f"echo '{lines[0]}'; echo '{lines[1]}'; echo FATAL: cannot start; exit 1")]


OUT_OF_MEMORY = {
    "name": "main",
    "image": IMAGE,
    "imageID": "",
    "ready": False,
    "restartCount": 2,
    "state": {"waiting": {"reason": "CrashLoopBackOff"}},
    "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}},
}


@fails("out-of-memory", "limit of 64Mi", then=set_status("pod/web", containerStatuses=[OUT_OF_MEMORY]))
def out_of_memory(site):
    return [unscheduled_pod(resources={"limits": {"memory": "64Mi"}})]


EVICTION = {
    "phase": "Failed",
    "reason": "Evicted",
    "message": 'Usage of EmptyDir volume "cache" exceeds the limit "1Mi".',
}


@fails("pod-evicted", "EmptyDir", then=set_status("pod/web", **EVICTION))
def evicted(site):
    return [unscheduled_pod()]


@fails("probe-failing", "fails its readiness probe (GET /ready on port 8080)", "connection refused", "it has http=80")
def readiness_probe(site):
    probe = {"httpGet": {"path": "/ready", "port": 8080}, "periodSeconds": 5}
    return [web(readinessProbe=probe, ports=[{"name": "http", "containerPort": 80}])]


@fails("probe-failing", "killed for failing its liveness probe", "gives it 3s", "log: running migrations")
def liveness_probe(site):
    probe = {"tcpSocket": {"port": 8080}, "periodSeconds": 3, "failureThreshold": 1}
    return [web("echo running migrations; sleep 999", livenessProbe=probe)]


@fails("probe-failing", "readiness gate example.com/registered")
def readiness_gate(site):
    return [web(pod={"readinessGates": [{"conditionType": "example.com/registered"}]})]


@fails("not-ready", "init container wait", "has not finished: waiting for the queue")
def init_container_waits(site):
    wait = {"name": "wait", "image": IMAGE, "command": ["sh", "-c", "echo waiting for the queue; sleep 999"]}
    return [web(pod={"initContainers": [wait]})]


@fails("pod-sandbox", 'no runtime for "gvisor"')
def runtime_missing(site):
    return [
        b.make("node.k8s.io/v1", "RuntimeClass", site.name, handler="gvisor"),
        web(pod={"runtimeClassName": site.name}),
    ]


# Jobs.


@fails("job-failed", "exits with code 2: ERROR: relation users exists", "BackoffLimitExceeded")
def job_fails(site):
    return [b.job("migrate", "echo ERROR: relation users exists; echo closing; exit 2", IMAGE)]


@fails("job-failed", "ran out of time", "activeDeadlineSeconds is 2")
def job_too_slow(site):
    return [b.job("migrate", "sleep 999", IMAGE, activeDeadlineSeconds=2)]


@fails("unschedulable", "no node fitted Job {name}/migrate", "DeadlineExceeded")
def job_never_starts(site):
    job = b.job("migrate", image=IMAGE, activeDeadlineSeconds=20)
    job["spec"]["template"]["spec"]["nodeSelector"] = {"disk": "ssd"}
    return [job]


@fails("not-ready", "its container main has ended, but proxy keeps running")
def job_held_by_a_sidecar(site):
    job = b.job("migrate", image=IMAGE)
    job["spec"]["template"]["spec"]["containers"].append({"name": "proxy", "image": IMAGE})
    return [job]


# Scheduling.


@fails("unschedulable", "the nearest, lab,", "short of the 4000 requested")
def too_much_cpu(site):
    return [web(resources={"requests": {"cpu": "4000"}})]


@fails("unschedulable", "lacks the label disk=ssd")
def node_selector(site):
    return [web(pod={"nodeSelector": {"disk": "ssd"}})]


@fails("unschedulable", "anti-affinity")
def anti_affinity(site):
    term = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "kubernetes.io/hostname"}
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    return [web(pod={"affinity": affinity}, spec={"replicas": 2})]


@fails("unschedulable", "it must run beside a pod with app=cache")
def pod_affinity(site):
    term = {"labelSelector": {"matchLabels": {"app": "cache"}}, "topologyKey": "kubernetes.io/hostname"}
    return [web(pod={"affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}})]


@fails("unschedulable", "has given host port 18765 to Pod {name}/web-")
def host_port_taken(site):
    return [web(ports=[{"containerPort": 18765}], pod={"hostNetwork": True}, spec={"replicas": 2})]


@fails("unschedulable", "scheduling gate example.com/approval", since=27)
def scheduling_gate(site):
    return [web(pod={"schedulingGates": [{"name": "example.com/approval"}]})]


# Volumes.


@fails("volume-unavailable", "StorageClass fast-ssd does not exist", "also holds back Service {name}/web")
def storage_class_missing(site):
    return with_claim(b.claim("data", storageClassName="fast-ssd"), b.service("web", selector={"app": "web"}))


@fails("volume-unavailable", "it has no storage class")
def no_default_class(site):
    return with_claim(b.claim("data", resources={"requests": {"storage": "9Ti"}}))


@fails("volume-unavailable", "no free PersistentVolume of class", "holds 1Mi, less than the 1Gi requested")
def local_volume_too_small(site):
    claim = b.claim("data", storageClassName=site.name, resources={"requests": {"storage": "1Gi"}})
    return with_claim(
        b.storage_class(site.name, "WaitForFirstConsumer"), b.volume(site.name, storageClassName=site.name), claim
    )


@fails("volume-unavailable", "no free PersistentVolume of class", "lacks the access mode ReadWriteMany")
def volume_made_by_hand_does_not_fit(site):
    claim = b.claim("data", storageClassName=site.name, accessModes=["ReadWriteMany"])
    return with_claim(b.volume(site.name, storageClassName=site.name), claim)


@fails("volume-unavailable", "the provisioner disks.example.com")
def provisioner_missing(site):
    absent = b.make("storage.k8s.io/v1", "StorageClass", site.name, provisioner="disks.example.com")
    return with_claim(absent, b.claim("data", storageClassName=site.name))


@fails("volume-unavailable", "cannot mount", "/no/such/folder is not a directory")
def host_path_missing(site):
    return with_volume({"hostPath": {"path": "/no/such/folder", "type": "Directory"}})


# Refusals, where no pod exists.


def start_once_counted(site):
    eventually(lambda: site.cluster.get("resourcequota/small").get("status", {}).get("used"), "the quota")
    site.cluster.apply(web(resources={"requests": {"memory": "3Gi"}}))


@fails("quota", "ResourceQuota small is 2Gi short of requests.memory", then=start_once_counted)
def quota_exceeded(site):
    return [b.make("v1", "ResourceQuota", "small", spec={"hard": {"requests.memory": "1Gi"}})]


@fails("quota", "minimum memory usage per Pod", then=start_once_refused)
def limit_range(site):
    limit = {"type": "Pod", "min": {"memory": "8Mi"}}
    return [b.make("v1", "LimitRange", "bounds", spec={"limits": [limit]})]


@fails("pod-admission", 'violates PodSecurity "restricted', then=start_once_refused)
def pod_security(site):
    namespace = b.namespace(site.name)
    namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    return [namespace]


@fails("pod-admission", "image will run as root")
def runs_as_root(site):
    return [web(securityContext={"runAsNonRoot": True})]


@fails("pod-admission", "every pod needs an owner label", then=start_once_refused, since=30)
def admission_policy(site):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": in_this_namespace(site)},
        "validations": [{"expression": "false", "message": "every pod needs an owner label"}],
    }
    binding = {"policyName": site.name, "validationActions": ["Deny"]}
    return [
        b.make("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", site.name, spec=policy),
        b.make("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", site.name, spec=binding),
    ]


@fails("webhook-unavailable", "guard.example.com", "Service {name}/guard does not exist", then=start_once_refused)
def webhook_without_backend(site):
    return [pod_webhook(site)]


@fails("image-unavailable", "why:guard", "so the webhook guard.example.com refuses", then=start_once_refused)
def webhook_backend_broken(site):
    backend = web(name="guard", image="localhost:5000/why:guard")
    return [backend, b.service("guard", [{"port": 443}], selector={"app": "guard"}), pod_webhook(site)]


# Objects that stay, and controllers.


def correct_the_template(site):
    eventually(lambda: site.cluster.get("pod/web-0"), "the first pod")
    site.cluster.apply(web(kind="StatefulSet"))


@fails("statefulset-stuck-pod", "kubectl delete pod/web-0 -n {name}", then=correct_the_template)
def old_pod_holds_the_set(site):
    return [web(kind="StatefulSet", image="localhost:5000/why:old")]


@fails("stuck-finalizer", "ConfigMap {name}/settings", "example.com/cleanup", then=delete("configmap/settings"))
def finalizer(site):
    return [held(b.config("settings"))]


def delete_the_namespace(site):
    delete(f"namespace/{site.name}")(site)


@fails("stuck-finalizer", "Secret {name}/token", "Namespace {name} stays Terminating", then=delete_the_namespace)
def namespace_terminating(site):
    return [held(b.secret("token"))]


NOT_READY = {"type": "Ready", "status": "False", "reason": "IssuerNotFound", "message": "no issuer is called acme"}


@fails("not-ready", "Widget {name}/hub", "no issuer is called acme", then=widget_with(conditions=[NOT_READY]))
def custom_resource_condition(site):
    return widgets(site)


UNRESOLVED = {"type": "ResolvedRefs", "status": "False", "message": "no backend is called shop"}


@fails("not-ready", "no backend is called shop", then=widget_with(parents=[{"conditions": [UNRESOLVED]}]))
def route_condition(site):
    return widgets(site)


@fails(
    "controller-stalled", "observedGeneration 0", "Pod {name}/widget-operator-", then=widget_with(observedGeneration=0)
)
def controller_stalled(site):
    return [*widgets(site), web(name="widget-operator")]


LAGGING = {"search": {"reason": "WrongVersion", "message": "expected 2.4.0"}, "console": {"reason": "Available"}}


@fails("component-behind", "says Succeeded, but search is", then=widget_with(phase="Succeeded", components=LAGGING))
def component_behind(site):
    return widgets(site)


# What only looks like a failure.


@fails(None)
def healthy(site):
    idle = web(name="idle", spec={"replicas": 0})
    services = [b.service(name, selector={"app": name}) for name in ("web", "idle")]
    waiting = [b.storage_class(site.name, "WaitForFirstConsumer"), b.claim("later", storageClassName=site.name)]
    optional = [{"secretRef": {"name": "absent", "optional": True}}]
    return [web(envFrom=optional), idle, *services, *waiting, b.job("done", image=IMAGE)]


@fails(None)
def granted_since(site):
    subject = {"kind": "ServiceAccount", "name": "default", "namespace": site.name}
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": site.name}
    binding = b.make(
        "rbac.authorization.k8s.io/v1", "ClusterRoleBinding", site.name, roleRef=reference, subjects=[subject]
    )
    return [b.role(site.name, ["pods"], ["list"], kind="ClusterRole"), binding, refused_controller(site)]


def supply_the_secret(site):
    eventually(lambda: site.cluster.list("events", "--field-selector=reason=Failed"), "a warning")
    site.cluster.apply(b.secret("late"))


@fails(None, then=supply_the_secret)
def healed(site):
    return [web(env=variable("secretKeyRef", "late", "key"))]
