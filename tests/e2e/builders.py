"""Small Kubernetes objects for tests. A keyword argument that is not named here goes into the spec."""

import copy

# Nothing pulls this one: it is for the API server alone. Pod tests use the cluster's registry.
IMAGE = "registry.invalid/app:1"


def make(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def within(namespace, document):
    document["metadata"]["namespace"] = namespace
    return document


def annotated(document, annotations):
    document["metadata"].setdefault("annotations", {}).update(annotations)
    return document


def namespace(name):
    return make("v1", "Namespace", name)


def account(name):
    return make("v1", "ServiceAccount", name)


def config(name, **data):
    return make("v1", "ConfigMap", name, data=data or {"key": "value"})


def secret(name, **data):
    return make("v1", "Secret", name, stringData=data or {"key": "value"})


def service(name, ports=({"port": 80},), **spec):
    return make("v1", "Service", name, spec={"ports": list(ports), **spec})


def claim_spec(**spec):
    return {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}, **spec}


def claim(name, **spec):
    return make("v1", "PersistentVolumeClaim", name, spec=claim_spec(**spec))


def volume(name, **spec):
    basics = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Mi"}, "hostPath": {"path": "/run"}}
    return make("v1", "PersistentVolume", name, spec={**basics, **spec})


def storage_class(name, mode):
    provisioner = "kubernetes.io/no-provisioner"
    return make("storage.k8s.io/v1", "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode)


def role(name, resources=("configmaps",), verbs=("get",), groups=("",), kind="Role"):
    rules = [{"apiGroups": list(groups), "resources": list(resources), "verbs": list(verbs)}]
    return make("rbac.authorization.k8s.io/v1", kind, name, rules=rules)


def binding(name, role_name, subject):
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": role_name}
    return make("rbac.authorization.k8s.io/v1", "RoleBinding", name, roleRef=reference, subjects=[subject])


def pod_spec(image=IMAGE, container=None, pod=None):
    containers = [{"name": "main", "image": image, **(container or {})}]
    return {"terminationGracePeriodSeconds": 1, "containers": containers, **(pod or {})}


def workload(kind, name, image=IMAGE, container=None, pod=None, labels=None, **spec):
    labels = labels or {"app": name}
    template = {"metadata": {"labels": dict(labels)}, "spec": pod_spec(image, container, pod)}
    return make("apps/v1", kind, name, spec={"selector": {"matchLabels": dict(labels)}, "template": template, **spec})


def deployment(name, image=IMAGE, **options):
    return workload("Deployment", name, image, **options)


def job(name, script="true", image=IMAGE, **spec):
    template = {"spec": pod_spec(image, {"command": ["sh", "-c", script]}, {"restartPolicy": "Never"})}
    return make("batch/v1", "Job", name, spec={"backoffLimit": 0, "template": template, **spec})


def autoscaler(name):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}
    return make("autoscaling/v2", "HorizontalPodAutoscaler", name, spec={"scaleTargetRef": target, "maxReplicas": 9})


def quota(scopes=(), **hard):
    return make("v1", "ResourceQuota", "quota", spec={"hard": hard, **({"scopes": list(scopes)} if scopes else {})})


def limit_range(**limits):
    return make("v1", "LimitRange", "range", spec={"limits": [{"type": "Container", **limits}]})


def webhook(name, namespace, resources=("configmaps",), kind="Validating", **fields):
    """It is served by the Service `guard`, and looks at that namespace alone."""
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": list(resources)}
    entry = {
        "name": "guard.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "timeoutSeconds": 1,
        "clientConfig": {"service": {"namespace": namespace, "name": "guard"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [rule],
    }
    return make("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", name, webhooks=[entry | fields])


def hook(document, events, weight=0, policy=None):
    """A copy of the object, as a Helm hook."""
    marks = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)}
    return annotated(copy.deepcopy(document), marks | ({"helm.sh/hook-delete-policy": policy} if policy else {}))


def group_of(cluster):
    """An API group of the test's own, so that its definitions meet no other test's."""
    return f"{cluster.namespace}.example.com"


def definition(group, kind="Widget", spec=None, status=None):
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec or anything}}}
    if status:
        version["subresources"] = {"status": {}}
        version["schema"]["openAPIV3Schema"]["properties"]["status"] = status
    plural = f"{kind.lower()}s"
    fields = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]}
    return make("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=fields)


def custom(group, name, kind="Widget", **spec):
    return make(f"{group}/v1", kind, name, spec=spec)
