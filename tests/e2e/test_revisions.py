"""The release record: `list`, `history`, `rollback` and `uninstall`."""

import random
import re

import pytest

from builders import config, deployment, namespace, within
from harness import INCIDENTS
from scenario import Release, Writes


def test_each_change_is_a_revision_in_a_secret(app, refit, cluster):
    for value in "122":
        app.apply(config("settings", key=value))
    records = {item["metadata"]["name"]: item["metadata"]["labels"] for item in cluster.list("secrets")}
    assert list(records) == ["refit.release.v1.app.v1", "refit.release.v1.app.v2"]
    assert (
        records["refit.release.v1.app.v2"].items()
        >= {"owner": "refit", "name": "app", "status": "deployed", "version": "2"}.items()
    )
    revisions = app.run("history").json["revisions"]
    assert [(entry["revision"], entry["status"]) for entry in revisions] == [(1, "superseded"), (2, "deployed")]
    assert all(entry["updated"] and entry["description"] for entry in revisions)
    assert re.search(r"^1 .*superseded.*\n2 .*deployed", refit("history", "app").out, re.MULTILINE)


def test_revisions_are_ordered_by_number(app, refit):
    for value in range(11):
        app.apply(config("settings", key=str(value)))
    numbers = [entry["revision"] for entry in app.run("history").json["revisions"]]
    assert numbers == list(range(numbers[0], 12))
    assert refit.json("list").json["releases"][0]["revision"] == 11


def test_list_shows_one_namespace_or_all(app, refit, cluster, tmp_path):
    def listed(*flags):
        releases = refit.json("list", *flags).json["releases"]
        return [(entry["namespace"], entry["name"], entry["revision"], entry["status"]) for entry in releases]

    assert listed() == []
    other = f"{cluster.namespace}-new"
    app.apply(config("one"))
    Release(refit, cluster, tmp_path, "second").apply(config("two"), flags=["-n", other, "--create-namespace"])
    assert listed() == [(cluster.namespace, "app", 1, "deployed")]
    assert {(cluster.namespace, "app", 1, "deployed"), (other, "second", 1, "deployed")} <= set(listed("-A"))
    assert "second" in refit("list", "-n", other).out


def test_a_missing_namespace_names_the_flag_that_creates_it(app, cluster):
    result = app.apply(config("one"), flags=["-n", f"{cluster.namespace}-new"], code=None)
    assert result.code != 0 and "--create-namespace" in result.text


def test_a_release_may_bring_the_namespace_that_holds_its_record(app, cluster):
    fresh = f"{cluster.namespace}-new"
    objects = [within(fresh, config("one")), namespace(fresh)]
    app.apply(*objects, flags=["-n", fresh])
    assert set(app.plan(*objects, flags=["-n", fresh]).actions.values()) == {"unchanged"}


@pytest.mark.parametrize("command", ["status", "history", "rollback", "uninstall"])
def test_an_unknown_release_is_named(refit, api, command):
    assert "ghost" in refit(command, "ghost", code=2).err


@pytest.mark.parametrize("name", ["Upper", "a/b", "a,owner=helm", "x" * 64, ""])
def test_a_bad_release_name_writes_nothing(app, refit, cluster, name):
    writes = Writes(cluster)
    refit("apply", name, app.save(config("one")), code=2)
    assert writes.real == []


def test_rollback_restores_a_revision_as_a_new_one(app, cluster):
    for value in "123":
        app.apply(config("settings", key=value), config(f"only-{value}"))
    assert app.run("rollback").actions == {
        "ConfigMap/settings": "update",
        "ConfigMap/only-2": "create",
        "ConfigMap/only-3": "delete",
    }
    app.run("rollback", "1")
    assert app.objects() == ["only-1", "settings"]
    assert cluster.get("configmap/settings")["data"] == {"key": "1"}
    assert app.statuses() == ["superseded"] * 4 + ["deployed"]
    assert "9" in app.run("rollback", "9", code=2).err


def test_rollback_passes_over_failed_revisions(app, cluster):
    app.apply(config("settings", key="good"))
    for value in ("bad", "worse"):
        app.apply(config("settings", key=value), deployment(value), flags=["--timeout=1s"], code=1)
    app.run("rollback")
    assert cluster.get("configmap/settings")["data"] == {"key": "good"}
    assert app.objects("deployments") == []


def test_rollback_goes_through_the_same_checks(app):
    app.write(deployment("web"))
    app.write(deployment("web", labels={"app": "new"}), flags=["--recreate", "deployment/web"])
    assert app.run("rollback", "--no-wait", code=1).rules("error") == ["immutable-field"]


def test_rollback_on_failure_restores_the_old_release_and_still_fails(app, cluster):
    app.apply(config("settings", key="1"))
    app.apply(config("settings", key="2"), deployment("web"), flags=["--rollback-on-failure", "--timeout=1s"], code=1)
    assert cluster.get("configmap/settings")["data"] == {"key": "1"}
    assert cluster.get("deployment/web") is None
    assert app.statuses()[1:] == ["failed", "deployed"]


def test_uninstall_removes_the_objects_and_the_record(app, refit, cluster):
    app.apply(config("one"))
    app.apply(config("two"), deployment("web"), flags=["--timeout=1s"], code=1)
    assert set(app.run("uninstall").actions.values()) == {"delete"}
    assert cluster.list("configmaps,deployments,secrets") == []
    assert refit.json("list").json["releases"] == []
    app.apply(config("one"))
    assert app.statuses() == ["deployed"]


def test_a_release_larger_than_a_secret_is_recorded_whole(app, cluster):
    generator = random.Random(1)
    old = [config(f"part-{index}", key=f"x{generator.randbytes(400_000).hex()}") for index in range(4)]
    app.apply(*old)
    app.apply(config("small"))
    app.run("rollback")
    assert [item["data"] for item in cluster.list("configmaps")] == [item["data"] for item in old]
    app.run("uninstall")
    assert cluster.list("secrets") == []


def test_the_same_name_incident_gives_six_objects_and_heals_a_deleted_one(app, own_api):
    template = (INCIDENTS / "2-same-name" / "release" / "objects.yaml").read_text()
    manifest = re.sub(r"'.*ConfigOption.*'", "a2V5", template)
    changes = app.apply(manifest).json["changes"]
    assert [change["object"]["kind"] for change in changes[:2]] == ["Namespace"] * 2
    assert len(changes) == 6
    assert len(own_api.list("namespaces,secrets,serviceaccounts", "-A", "--selector=refit.dev/release=app")) == 6

    own_api.kubectl("delete", "secret/shop-tls", "-n", "shop-data")
    [finding] = app.run("status", code=1).findings("drift")
    assert (finding["object"]["namespace"], finding["object"]["name"]) == ("shop-data", "shop-tls")
    assert app.apply(manifest).rules("warning") == ["drift"]
    assert own_api.get("secret/shop-tls", "-n", "shop-data")


def test_the_same_name_incident_writes_neither_copy(refit, api):
    result = refit.json("apply", "app", INCIDENTS / "2-same-name" / "twice.yaml", code=1)
    assert result.rules("error") == ["duplicate-object"]
    assert api.list("configmaps,secrets") == []


def test_a_damaged_record_is_named_and_deleting_it_is_a_way_out(app, cluster):
    app.apply(config("settings", version="1"))
    app.apply(config("settings", version="2"))
    cluster.patch("secret/refit.release.v1.app.v2", {"data": {"release": "Zm9v"}})
    refused = app.apply(config("settings", version="3"), code=2)
    assert "refit.release.v1.app.v2" in refused.err and "delete it" in refused.err
    cluster.kubectl("delete", "secret/refit.release.v1.app.v2")
    app.apply(config("settings", version="3"))
    assert cluster.get("configmap/settings")["data"] == {"version": "3"}
