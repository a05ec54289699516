"""`operator upgrade`, and `why` for OLM's kinds."""

import signal

import pytest

import builders
from harness import to_yaml
from olm import Olm, serving
from operators import bundle_blob, bundle_files, catalog, crd, csv, entry, operator_deployment, save
from scenario import Writes, assert_waiting

STORE = {"group": "storage.example", "version": "v1", "kind": "Store"}
BROKEN = csv("1.1.0", deployment=operator_deployment("1.1.0", labels={"name": "hub-operator", "tier": "new"}))
REFUSAL = 'Deployment.apps "hub-operator" is invalid: spec.selector: Invalid value: {}: field is immutable'
UPGRADE = ["operator", "upgrade", "hub", "--no-image-check", "--channel"]


@pytest.fixture
def olm(api):
    return Olm(api, csv("1.0.0"))


def test_what_only_the_catalog_shows_is_caught_before_any_write(refit, api, olm):
    channels = {
        "selector": [entry("1.1.0", "1.0.0")],
        "no-path": [entry("2.0.0", "1.5.0")],
        "dependency": [entry("1.2.0", "1.0.0")],
    }
    blobs = catalog(channels, bundle_blob("1.1.0", BROKEN), bundle_blob("1.2.0", csv("1.2.0"), requires=[STORE]))
    expected = {
        "selector": "its selector changes",
        "no-path": "nothing in channel no-path replaces hub.v1.0.0",
        "dependency": "needs the API storage.example/v1 Store",
        "missing": "has no channel missing",
    }
    writes = Writes(api)
    with serving(blobs) as address:
        api.patch("catalogsource/hub", {"spec": {"address": address}})
        for channel, words in expected.items():
            (finding,) = refit.json(*UPGRADE, channel, code=1).findings()
            assert words in finding["message"]
    assert "no CatalogSource" in refit(*UPGRADE, "selector", "--source=other", code=1).out
    assert writes.real == []


def test_live_resources_are_held_to_the_new_crd(refit, api, olm, write):
    group = builders.group_of(api)
    api.apply(crd(group))
    api.kubectl("wait", "--for=condition=Established", f"crd/observers.{group}")
    api.apply(builders.custom(group, "main", kind="Observer", size="large"))
    strict = crd(group, schema={"type": "object", "properties": {"spec": {"type": "object", "required": ["count"]}}})
    blobs = catalog({"new": [entry("1.1.0", "1.0.0")]}, bundle_blob("1.1.0", csv("1.1.0", [strict]), strict))
    result = refit.json(*UPGRADE, "new", "--catalog", write("catalog.yaml", *blobs), code=1)
    assert "/main" in result.findings("crd-incompatible", "error")[0]["message"]


def test_each_step_is_approved_and_the_approval_mode_restored(refit, olm, write):
    path = write("catalog.yaml", *catalog({"new": [entry("1.1.0", "1.0.0"), entry("1.2.0", "1.1.0")]}))
    refit(*UPGRADE, "new", "--catalog", path, "--dry-run")
    assert olm.subscription["spec"]["channel"] == "old"
    process = refit.start(*UPGRADE, "new", "--catalog", path, "-o", "json")
    olm.await_manual()
    for version, unpacked in ((csv("1.1.0"), False), (csv("1.2.0"), True)):
        olm.plan(version, unpacked=unpacked)
        olm.install(version)
    assert refit.finish(process).json["installed"] == "hub.v1.2.0"
    subscription = olm.subscription
    assert (subscription["spec"]["channel"], subscription["spec"]["installPlanApproval"]) == ("new", "Automatic")
    assert not [key for key in subscription["metadata"]["annotations"] if key.startswith("refit.dev/")]


@pytest.mark.parametrize(
    ("planned", "words"),
    [
        ([BROKEN], "its selector changes"),
        ([csv("1.3.0")], "installs hub.v1.3.0, and not hub.v1.1.0"),
        ([csv("1.1.0"), csv("2.0.0", package="store", deployment=operator_deployment("2", "store"))], "upgraded too"),
    ],
)
def test_a_plan_that_fails_its_check_is_not_approved(refit, api, olm, write, planned, words):
    api.apply(olm.with_phase(csv("1.0.0", package="store", deployment=operator_deployment("1", "store")), "Succeeded"))
    path = write("catalog.yaml", *catalog({"new": [entry("1.1.0", "1.0.0")]}))
    process = refit.start(*UPGRADE, "new", "--catalog", path, "-o", "json")
    olm.await_manual()
    olm.plan(*planned)
    (finding,) = refit.finish(process, code=1).findings(severity="error")
    assert words in finding["message"]
    assert not olm.is_approved(planned[0])
    assert olm.subscription["spec"]["channel"] == "old"


def test_a_failure_is_named_and_holds_the_subscription(refit, olm):
    process = refit.start(*UPGRADE, "new", "--allow=immutable-field", "-o", "json")
    olm.await_manual()
    olm.plan(BROKEN)
    olm.install(BROKEN, "Failed", reason="InstallComponentFailed", message=REFUSAL)
    result = refit.finish(process, code=1)
    assert "cannot be read from here" in result.findings(severity="warning")[0]["message"]
    assert any("kubectl delete deployment/hub-operator" in each["fix"] for each in result.findings("immutable-field"))
    assert olm.subscription["spec"]["installPlanApproval"] == "Manual"
    (cause,) = refit.json("why", "subscription/hub", code=1).findings()
    assert [link["kind"] for link in cause["chain"]] == ["Subscription", "ClusterServiceVersion", "Deployment"]


def test_an_interrupted_upgrade_goes_on_where_it_stopped(refit, api, olm, write):
    path = write("catalog.yaml", *catalog({"new": [entry("1.1.0", "1.0.0")]}))
    version = csv("1.1.0", replaces="hub.v1.0.0")
    process = refit.start(*UPGRADE, "new", "--catalog", path)
    olm.await_manual()
    olm.plan(version)
    olm.install(version, "Installing")
    process.send_signal(signal.SIGINT)
    assert "stays on Manual approval" in refit.finish(process, code=1).out
    process = refit.start(*UPGRADE, "new", "--catalog", path)
    assert_waiting(refit, process)
    olm.install(version)
    refit.finish(process)
    assert olm.subscription["spec"]["installPlanApproval"] == "Automatic"


def test_a_version_that_never_started_is_not_upgraded(refit, api, olm):
    refusal = 'retrying execution due to error: roles.rbac.authorization.k8s.io "hub" is forbidden'
    api.apply(olm.with_phase(csv("1.0.0"), "Pending", reason="RequirementsNotMet"))
    olm.plan(csv("1.0.0"))
    api.patch(
        "installplan/hub.v1.0.0", {"spec": {"approved": True}, "status": {"phase": "Installing", "message": refusal}}
    )
    writes = Writes(api)
    (finding,) = refit.json(*UPGRADE, "new", code=1).findings(severity="error")
    assert finding["chain"][-1]["kind"] == "InstallPlan"
    assert '"hub" is forbidden' in finding["message"]
    assert writes.real == []


def test_lagging_components_are_named_with_their_wait(refit, api, write):
    group = builders.group_of(api)
    api.apply(crd(group))
    Olm(api, csv("1.0.0", [crd(group)]))
    api.kubectl("wait", "--for=condition=Established", f"crd/observers.{group}")
    lagging = {"reason": "WrongVersion", "lastTransitionTime": "2020-01-01T00:00:00Z"}
    status = {"phase": "Running", "components": {"console": {"reason": "Available"}, "search": lagging}}
    api.apply({**builders.custom(group, "main", kind="Observer"), "status": status})
    flags = ["old", "--catalog", write("catalog.yaml", *catalog({"old": [entry("1.0.0")]}))]
    (finding,) = refit.json(*UPGRADE, *flags, "--timeout=2s", code=1).findings()
    assert (finding["rule"], "search" in finding["message"]) == ("component-behind", True)
    assert "has waited for" in finding["evidence"][0]
    api.patch(f"observers.{group}/main", {"status": {"components": {"search": None}}})
    refit(*UPGRADE, *flags)


@pytest.mark.usefixtures("olm")
def test_apply_leaves_a_subscribed_operator_to_olm(refit, tmp_path):
    path = save(tmp_path, bundle_files(csv("1.1.0", deployment=operator_deployment("1.1.0", "renamed"))))
    result = refit.json("plan", "hub", path, "--no-image-check", code=1)
    assert "refit operator upgrade hub" in result.findings("ownership-conflict")[0]["fix"]


@pytest.mark.parametrize(
    ("reason", "message", "rules"),
    [
        ("Succeeded", "desired state reached", []),
        ("Retrying", 'error upgrading from currently installed version "1.0.0": no bundles found', ["operator-stuck"]),
        ("Retrying", 'validating upgrade for CRD "observers.hub.example": required: size', ["crd-incompatible"]),
        ("Retrying", REFUSAL, ["immutable-field"]),
    ],
)
def test_why_reads_a_cluster_extension(refit, tmp_path, reason, message, rules):
    conditions = [
        {"type": "Installed", "status": "True", "reason": "Succeeded"},
        {"type": "Progressing", "status": "True", "reason": reason, "message": message},
    ]
    extension = builders.make("olm.operatorframework.io/v1", "ClusterExtension", "hub", spec={"namespace": "hub"})
    (tmp_path / "dump.yaml").write_text(to_yaml({**extension, "status": {"conditions": conditions}}))
    assert refit.json("why", "--from", tmp_path / "dump.yaml", code=1 if rules else 0).rules() == rules
