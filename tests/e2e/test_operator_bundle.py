"""An operator's bundle as a source."""

import base64
import subprocess

import pytest

import builders
from harness import INCIDENTS
from operators import OLM, bundle_files, crd, csv, operator_deployment, push_files, save, webhook

BUNDLES = INCIDENTS / "3-immutable-selector" / "bundles"


@pytest.fixture
def bundle(tmp_path):
    return lambda version, *manifests: save(tmp_path / version["metadata"]["name"], bundle_files(version, *manifests))


def by_kind(result):
    return {document["kind"]: document for document in result.documents}


def test_incident_3_is_found_in_the_cluster_service_version(refit):
    result = refit.json("check", BUNDLES / "2.4.0", "--from", BUNDLES / "2.3.2", code=1)
    (finding,) = result.findings(severity="error")
    assert (finding["rule"], finding["field"]) == ("immutable-field", "spec.selector")
    with open(finding["source"]["file"]) as file:
        assert file.read().splitlines()[finding["source"]["line"] - 1].strip() == "control-plane: hub-operator"
    assert "new name" in finding["fix"]


def test_a_renamed_deployment_and_a_dropped_crd_are_fine(refit, bundle):
    old = bundle(csv("1.0.0", [crd()]), crd())
    new = bundle(csv("1.1.0", deployment=operator_deployment("1.1.0", "hub-manager")))
    assert refit.json("check", new, "--from", old).rules("error") == []


def test_crd_changes_that_olm_refuses_are_named(refit, bundle):
    def shaped(**size):
        return crd(schema={"type": "object", "properties": {"size": {"type": "integer", **size}}})

    old = bundle(csv("1.0.0", [crd()]), shaped(default=1))
    dropped = refit.json("check", bundle(csv("1.1.0"), crd(versions=["v2"])), "--from", old, code=1)
    assert dropped.rules("error") == ["crd-incompatible"]
    (finding,) = refit.json("check", bundle(csv("1.2.0"), shaped(default=2)), "--from", old).findings()
    assert (finding["rule"], finding["severity"]) == ("crd-incompatible", "warning")
    assert "OLM v1" in finding["message"]
    assert "size" in finding["message"]


@pytest.mark.parametrize(
    ("version", "manifests", "words"),
    [
        (csv("1.0.0", [crd()]), [], "not in its bundle"),
        (csv("1.0.0"), [builders.job("migrate")], "does not install"),
        (csv("1.0.0", webhookdefinitions=[webhook(deploymentName="other")]), [], 'no Deployment "other"'),
        (csv("1.0.0", webhookdefinitions=[webhook(group=OLM)]), [], "OLM's own objects"),
        (csv("1.0.0", webhookdefinitions=[webhook("ConversionWebhook")]), [], "only with AllNamespaces"),
        (csv("1.0"), [], "cannot read"),
    ],
)
def test_what_olm_would_refuse(refit, bundle, version, manifests, words):
    (finding,) = refit.json("check", bundle(version, *manifests), code=1).findings(severity="error")
    assert finding["rule"] == "operator-stuck"
    assert words in finding["message"]


def test_a_lost_install_mode_and_too_old_a_cluster(refit, bundle):
    new = bundle(csv("1.1.0", modes=["AllNamespaces"], minKubeVersion="1.33.0"))
    result = refit.json("check", new, "--from", bundle(csv("1.0.0")), "--kube-version=1.32", code=1)
    assert (result.rules("error"), result.rules("warning")) == (["version-skew"], ["operator-stuck"])


def test_what_olm_tolerates_is_no_error(refit, bundle):
    version = csv("1.0.0")
    version["spec"]["install"]["spec"]["deployments"][0]["spec"]["unheardOf"] = True
    service = builders.service("metrics")
    del service["apiVersion"]
    assert refit.json("check", bundle(version, service)).rules("error") == []


def test_an_unset_scope_of_an_old_crd_is_namespaced(refit, bundle):
    def old_style(scope):
        spec = {"group": "hub.example", "version": "v1", "scope": scope, "names": crd()["spec"]["names"]}
        return {**crd(), "apiVersion": "apiextensions.k8s.io/v1beta1", "spec": spec}

    old, new = bundle(csv("1.0.0"), old_style("")), bundle(csv("1.1.0"), old_style("Namespaced"))
    assert refit.json("check", new, "--from", old, "--kube-version=1.21").rules("error") == []


def test_permissions_follow_the_watched_namespaces(refit, bundle):
    path = bundle(csv("1.0.0"))
    assert "Role" not in by_kind(refit("render", path))
    result = refit("render", path, "-n", "hub", "--watch-namespace", "shop")
    assert [each["metadata"]["namespace"] for each in result.documents if each["kind"] == "Role"] == ["hub", "shop"]
    assert "ClusterRole" not in by_kind(result)
    assert (
        by_kind(result)["Deployment"]["spec"]["template"]["metadata"]["annotations"]["olm.targetNamespaces"] == "shop"
    )


def test_a_version_among_plain_manifests_stays_an_object(refit, write):
    write("plain/namespace.yaml", builders.namespace("hub"))
    path = write("plain/hub.clusterserviceversion.yaml", csv("1.0.0")).parent
    assert sorted(by_kind(refit("render", path))) == ["ClusterServiceVersion", "Namespace"]


def test_webhooks_trust_the_certificate_that_the_pods_mount(refit, bundle, tmp_path):
    hooks = [webhook(), webhook("ConversionWebhook", conversionCRDs=["observers.hub.example"])]
    made = by_kind(refit("render", bundle(csv("1.0.0", [crd()], webhookdefinitions=hooks), crd()), "-n", "hub"))
    client = made["ValidatingWebhookConfiguration"]["webhooks"][0]["clientConfig"]
    assert made["CustomResourceDefinition"]["spec"]["conversion"]["webhook"]["clientConfig"] == client
    assert made["Service"]["spec"]["ports"] == [{"name": "443", "port": 443, "targetPort": 9443}]
    volumes = made["Deployment"]["spec"]["template"]["spec"]["volumes"]
    assert {volume["secret"]["secretName"] for volume in volumes} == {made["Secret"]["metadata"]["name"]}
    (tmp_path / "ca").write_bytes(base64.b64decode(client["caBundle"]))
    verify = [
        "openssl",
        "verify",
        "-CAfile",
        tmp_path / "ca",
        "-verify_hostname",
        f"{client['service']['name']}.hub.svc",
    ]
    subprocess.run(verify, input=base64.b64decode(made["Secret"]["data"]["tls.crt"]), check=True)


def test_apply_keeps_certificates_crds_and_what_is_watched(refit, pods, bundle):
    group = builders.group_of(pods)
    pods.push("hub-operator:1.0.0", "hub-operator:1.1.0")
    hooks = [webhook(group=group, failurePolicy="Ignore")]
    first = bundle(csv("1.0.0", [crd(group)], webhookdefinitions=hooks), crd(group))
    refit("apply", "hub", first, "--watch-namespace", pods.namespace)
    certificate = pods.get("secret/hub-operator-service-cert")["data"]
    assert set(refit.json("apply", "hub", first).actions.values()) == {"unchanged"}
    result = refit.json("apply", "hub", bundle(csv("1.1.0", webhookdefinitions=hooks)))
    assert [name for name, action in result.actions.items() if action != "unchanged"] == ["Deployment/hub-operator"]
    assert pods.get("secret/hub-operator-service-cert")["data"] == certificate
    refit("uninstall", "hub")
    assert pods.get(f"crd/observers.{group}")


def test_apply_drops_unknown_fields_as_olm_does(refit, api, bundle):
    version = csv("1.0.0")
    version["spec"]["install"]["spec"]["deployments"][0]["spec"]["unheardOf"] = True
    result = refit.json("apply", "hub", bundle(version), "--no-image-check", "--no-wait")
    assert result.rules("warning") == ["schema"]
    assert api.get("deployment/hub-operator")


def test_incident_3_on_a_cluster_with_no_olm(refit, own_api):
    flags = ["--no-image-check", "--no-wait"]
    refit("apply", "hub", BUNDLES / "2.3.2", *flags)
    assert refit.json("apply", "hub", BUNDLES / "2.4.0", *flags, code=1).rules("error") == ["immutable-field"]
    refit("apply", "hub", BUNDLES / "2.4.0", *flags, "--recreate", "deployment/hub-operator")
    assert "control-plane" in own_api.get("deployment/hub-operator")["spec"]["selector"]["matchLabels"]


def test_apply_does_not_fight_olm(refit, api, bundle):
    running = builders.deployment("hub-operator", labels={"name": "hub-operator"})
    running["metadata"]["labels"] = {"olm.owner": "hub.v0.9.0"}
    api.apply(running)
    result = refit.json("apply", "hub", bundle(csv("1.0.0")), "--no-image-check", "--take-ownership", code=1)
    assert "managed by OLM" in result.findings("ownership-conflict", "error")[0]["message"]
    assert not api.get("serviceaccount/hub-operator")


def test_an_image_is_read_through_its_layers(refit, pods):
    lower = bundle_files(csv("1.0.0"), builders.config("deleted"))
    upper = {**bundle_files(csv("1.1.0")), "manifests/.wh.0.yaml": "", "../outside.yaml": "", "bin/tool": ""}
    made = by_kind(refit("render", push_files(pods.namespace, lower, upper)))
    assert made["Deployment"]["spec"]["template"]["spec"]["containers"][0]["image"].endswith(":1.1.0")
    assert "ConfigMap" not in made
    other = push_files(f"{pods.namespace}-other", {"bin/tool": ""})
    assert "not an operator's bundle" in refit("render", f"docker://{other}", code=2).err
