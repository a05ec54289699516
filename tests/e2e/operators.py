"""Builds operator bundles, catalogs and their images."""

import base64
import gzip
import hashlib
import io
import json
import tarfile
import urllib.parse
import urllib.request

from harness import to_yaml

OLM = "operators.coreos.com"
MARK = "operators.operatorframework.io.bundle."
RULES = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]
ANY = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def crd(group="hub.example", versions=("v1",), schema=ANY, kind="Observer"):
    """The last version is the stored one."""
    listed = [
        {"name": name, "served": True, "storage": name == versions[-1], "schema": {"openAPIV3Schema": schema}}
        for name in versions
    ]
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": listed},
    }


def operator_deployment(version, name="hub-operator", labels=None, image=None):
    labels = labels or {"name": name}
    container = {"name": "operator", "image": image or f"localhost:5000/hub-operator:{version}"}
    pod = {"serviceAccountName": "hub-operator", "containers": [container]}
    template = {"metadata": {"labels": labels}, "spec": pod}
    return {"name": name, "spec": {"selector": {"matchLabels": labels}, "template": template}}


def csv(version, owns=(), package="hub", deployment=None, modes=("OwnNamespace", "AllNamespaces"), **spec):
    owned = [
        {"name": each["metadata"]["name"], "kind": each["spec"]["names"]["kind"], "version": served["name"]}
        for each in owns
        for served in each["spec"]["versions"]
    ]
    install = {
        "permissions": [{"serviceAccountName": "hub-operator", "rules": RULES}],
        "deployments": [deployment or operator_deployment(version)],
    }
    return {
        "apiVersion": f"{OLM}/v1alpha1",
        "kind": "ClusterServiceVersion",
        "metadata": {"name": f"{package}.v{version}"},
        "spec": {
            "displayName": package,
            "version": version,
            "installModes": [{"type": mode, "supported": True} for mode in modes],
            "customresourcedefinitions": {"owned": owned},
            "install": {"strategy": "deployment", "spec": install},
            **spec,
        },
    }


def webhook(kind="ValidatingAdmissionWebhook", group="hub.example", **fields):
    rules = [{"apiGroups": [group], "apiVersions": ["v1"], "resources": ["observers"], "operations": ["CREATE"]}]
    return {
        "type": kind,
        "generateName": "check.hub.example",
        "deploymentName": "hub-operator",
        "targetPort": 9443,
        "webhookPath": "/check",
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "rules": rules,
        **fields,
    }


def bundle_files(version_object, *manifests, channels="stable"):
    package = version_object["metadata"]["name"].split(".")[0]
    marks = {f"{MARK}mediatype.v1": "registry+v1", f"{MARK}package.v1": package, f"{MARK}channels.v1": channels}
    return {
        "metadata/annotations.yaml": to_yaml({"annotations": marks}),
        "manifests/operator.clusterserviceversion.yaml": to_yaml(version_object),
        **{f"manifests/{index}.yaml": to_yaml(manifest) for index, manifest in enumerate(manifests)},
    }


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def bundle_blob(version, *objects, package="hub", requires=(), provides=(), image=""):
    properties = [{"type": "olm.package", "value": {"packageName": package, "version": version}}]
    properties += [{"type": "olm.gvk.required", "value": api} for api in requires]
    properties += [{"type": "olm.gvk", "value": api} for api in provides]
    properties += [
        {"type": "olm.bundle.object", "value": {"data": base64.b64encode(json.dumps(each).encode()).decode()}}
        for each in objects
    ]
    name = f"{package}.v{version}"
    return {"schema": "olm.bundle", "package": package, "name": name, "image": image, "properties": properties}


def entry(version, replaces=None, skips=(), skip_range=None, package="hub"):
    edges = {
        "replaces": replaces and f"{package}.v{replaces}",
        "skips": [f"{package}.v{skipped}" for skipped in skips],
        "skipRange": skip_range,
    }
    return {"name": f"{package}.v{version}", **{key: value for key, value in edges.items() if value}}


def catalog(channels, *blobs, package="hub"):
    """The first channel is the default. An entry with no bundle among `blobs` gets one with no manifests."""
    names = {each["name"] for entries in channels.values() for each in entries} - {blob.get("name") for blob in blobs}
    return [
        {"schema": "olm.package", "name": package, "defaultChannel": next(iter(channels))},
        *({"schema": "olm.channel", "package": package, "name": key, "entries": channels[key]} for key in channels),
        *(bundle_blob(name.removeprefix(f"{package}.v"), package=package) for name in sorted(names)),
        *blobs,
    ]


def layer(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(archive.getvalue())


def push_files(name, *layers, labels=None, host="localhost:5000", tag="1"):
    """Pushes an image of these files, the lowest layer first, to the test cluster's registry or another."""
    base = f"http://{host}/v2/{name}"

    def send(url, method, body, media_type):
        request = urllib.request.Request(url, body, {"Content-Type": media_type}, method=method)
        with urllib.request.urlopen(request) as response:
            return response.headers

    def upload(media_type, body):
        digest = f"sha256:{hashlib.sha256(body).hexdigest()}"
        place = send(f"{base}/blobs/uploads/", "POST", b"", "application/octet-stream")["Location"]
        send(f"{urllib.parse.urljoin(base, place)}&digest={digest}", "PUT", body, "application/octet-stream")
        return {"mediaType": f"application/vnd.oci.image.{media_type}", "digest": digest, "size": len(body)}

    manifest = {
        "schemaVersion": 2,
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "config": upload("config.v1+json", json.dumps({"config": {"Labels": labels or {}}}).encode()),
        "layers": [upload("layer.v1.tar+gzip", layer(files)) for files in layers],
    }
    send(f"{base}/manifests/{tag}", "PUT", json.dumps(manifest).encode(), manifest["mediaType"])
    return f"{host}/{name}:{tag}"
