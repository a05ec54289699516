"""Rules about what the API server will refuse halfway. Each failure really happens once the rule is allowed."""

import pytest

from builders import (
    account,
    binding,
    config,
    custom,
    definition,
    deployment,
    group_of,
    make,
    namespace,
    role,
    service,
    webhook,
)
from harness import eventually, to_yaml

USER = {"kind": "User", "name": "dev"}
WRITES = ["get", "list", "watch", "create", "update", "patch", "delete"]


def refuses(cluster, document):
    return cluster.kubectl("create", "--dry-run=server", "-f", "-", stdin=to_yaml(document), code=None).err


def test_a_dead_webhook_is_one_finding_for_all_that_it_refuses(app, api):
    api.apply(webhook(api.namespace, api.namespace))
    eventually(lambda: refuses(api, config("probe")), "the webhook to take effect")
    assert app.write(account("a")).rules() == []
    faulty = account("a"), config("a"), config("b")
    assert app.plan(*faulty, code=1).rules() == app.plan(*faulty, flags=["--no-server-check"], code=1).rules()
    assert app.plan(*faulty, code=1).rules() == ["webhook-unavailable"]
    assert "failed calling webhook" in app.write(*faulty, flags=["--allow=webhook-unavailable"], code=1).out


def test_a_webhook_that_comes_without_its_backend_refuses_everyone(app, api):
    assert app.write(webhook(api.namespace, api.namespace, failurePolicy="Ignore")).rules() == []
    assert app.plan(webhook(api.namespace, api.namespace), code=1).rules() == ["webhook-unavailable"]
    app.write(webhook(api.namespace, api.namespace), flags=["--allow=webhook-unavailable"])
    eventually(lambda: "failed calling webhook" in refuses(api, config("a")), "the webhook to refuse")


def test_a_conversion_webhook_loses_its_backend(app, own_api):
    group = group_of(own_api)
    crd = definition(group)
    crd["spec"]["versions"].append({**crd["spec"]["versions"][0], "name": "v2", "storage": False})
    backend = {"clientConfig": {"service": {"namespace": own_api.namespace, "name": "guard"}}}
    crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": {**backend, "conversionReviewVersions": ["v1"]}}
    assert app.write(crd, service("guard", [{"port": 443}])).rules() == []
    assert app.plan(crd, code=1).rules() == ["webhook-unavailable"]
    app.write(crd, flags=["--allow=webhook-unavailable"])
    newer = {**custom(group, "a"), "apiVersion": f"{group}/v2"}
    eventually(lambda: 'service "guard" not found' in refuses(own_api, newer), "the conversion to fail")


def test_an_aggregated_api_has_no_server(app, own_api):
    group = group_of(own_api)
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec |= {"service": {"namespace": own_api.namespace, "name": "gone"}, "insecureSkipTLSVerify": True}
    assert app.write(config("a"), namespace("spare")).rules() == []
    own_api.apply(make("apiregistration.k8s.io/v1", "APIService", f"v1.{group}", spec=spec))
    own_api.kubectl("wait", "--for=condition=Available=false", f"apiservice/v1.{group}")
    changed = config("b"), namespace("spare")
    assert eventually(lambda: app.plan(*changed).rules("warning")) == ["stale-apiservice"]
    assert app.plan(config("a"), code=1).rules("error") == ["data-loss", "stale-apiservice"]
    assert app.plan(*changed, custom(group, "a"), code=1).rules() == ["stale-apiservice"]
    failed = app.write(*changed, custom(group, "a"), flags=["--allow=stale-apiservice"], code=1)
    assert "does not serve" in failed.out


def allow(cluster, **verbs):
    """Lets the user keep a release's record, and do this much to each resource."""
    rights = role("dev", ["secrets"], WRITES)
    rights["rules"] += [{"apiGroups": ["*"], "resources": [name], "verbs": each} for name, each in verbs.items()]
    cluster.apply(rights, binding("dev", "dev", USER))
    eventually(lambda: not cluster.kubectl("auth", "can-i", "get", "secrets", "--as=dev", code=None).code)


@pytest.mark.parametrize(
    ("lacking", "faulty"),
    [
        ("create", [config("a"), config("b")]),
        ("patch", [config("a", key="new")]),
        ("delete", [account("a")]),
    ],
)
def test_the_user_lacks_one_verb(app, api, lacking, faulty):
    app.write(config("a"))
    allow(api, serviceaccounts=WRITES, configmaps=[verb for verb in WRITES if verb != lacking])
    assert app.write(config("a"), account("a"), flags=["--as=dev"]).rules("error") == []
    for flags in [], ["--no-server-check"]:
        [finding] = app.plan(*faulty, flags=["--as=dev", *flags], code=1).findings(severity="error")
        assert finding["rule"] == "rbac-gap" and f"may not {lacking} configmaps" in finding["message"]
    assert "forbidden" in app.write(*faulty, flags=["--as=dev", "--allow=rbac-gap"], code=1).out


def test_the_user_cannot_grant_more_than_it_holds(app, api):
    allow(api, roles=WRITES)
    assert app.write(role("a", ["secrets"]), flags=["--as=dev"]).rules("error") == []
    assert app.plan(role("a", ["pods"]), flags=["--as=dev"], code=1).rules("error") == ["rbac-gap"]
    app.write(role("a", ["pods"]), flags=["--as=dev", "--allow=rbac-gap"], code=1)
    assert api.get("role/a")["rules"][0]["resources"] == ["secrets"]


def test_what_the_user_may_not_read_is_one_note(app, api):
    allow(api, deployments=WRITES)
    web = deployment("web", container={"envFrom": [{"configMapRef": {"name": "unseen"}}]})
    [note] = app.plan(web, flags=["--as=dev"]).findings()
    assert (note["rule"], note["severity"]) == ("rbac-gap", "note")


def test_an_account_loses_a_right(app, api):
    def release(*verbs):
        rights = role("a", verbs=verbs), binding("a", "a", {"kind": "ServiceAccount", "name": "web"})
        return account("web"), *rights, deployment("web", pod={"serviceAccountName": "web"})

    def may_list():
        user = f"--as=system:serviceaccount:{api.namespace}:web"
        return not api.kubectl("auth", "can-i", "list", "configmaps", user, code=None).code

    app.write(*release("list"))
    assert app.write(*release("get", "list")).rules() == []
    eventually(may_list)
    assert app.write(*release("get")).rules("warning") == ["rbac-gap"]
    eventually(lambda: not may_list())


def test_a_finalizer_loses_its_controller(app, api):
    group = group_of(api)
    rights = [role("a", ["widgets"], ["update"], [group]), binding("a", "a", {"kind": "ServiceAccount", "name": "web"})]
    stays = [definition(group), account("web"), *rights]
    controller = deployment("web", pod={"serviceAccountName": "web"})
    app.write(*stays, controller, custom(group, "a"))
    api.patch(f"widgets.{group}/a", {"metadata": {"finalizers": ["example.com/cleanup"]}})
    assert app.plan(*stays, controller).rules() == []
    assert app.plan(*stays).rules("warning") == ["stuck-finalizer"]
    assert "example.com/cleanup" in app.apply(*stays, flags=["--timeout=2s"], code=1).out
