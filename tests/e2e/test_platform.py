"""Platforms on an API server: order, failure, choices that last, status, rollback and uninstall."""

import json

import pytest

from builders import claim, config, custom, definition, deployment, group_of, make, secret
from charts import archive, chart
from platforms import Platform, messages
from scenario import Writes, assert_waiting, await_object, finish_rollout, set_status


@pytest.fixture
def platform(tmp_path):
    return Platform(tmp_path / "platform")


@pytest.fixture
def apply(refit, api, platform):
    return lambda *flags, code=0: refit.json("apply", "platform", platform.path, *flags, code=code)


def standing(refit, code=0):
    components = refit.json("status", "platform", code=code).json["components"]
    return {entry["name"]: (entry["wanted"], entry["running"], entry["state"]) for entry in components}


def values(api, name):
    return json.loads(api.get(f"configmap/{name}")["data"]["values"])


def chain(platform, version, *objects):
    """web needs db, which needs base; db also has the objects."""
    return platform.save(
        {
            "web": {"source": platform.chart("web", version), "needs": ["db"]},
            "db": {"source": platform.chart("db", version, *objects), "needs": ["base"]},
            "base": {"source": platform.chart("base", version)},
        }
    )


def fail_and_roll_back(refit, api, platform):
    process = refit.start("apply", "platform", platform.path, "--rollback-on-failure", "-o", "json")
    await_object(refit, process, api, "deployment/db")
    stalled = {"type": "Progressing", "status": "False", "reason": "ProgressDeadlineExceeded"}
    set_status(api, "deployment/db", observedGeneration=1, conditions=[stalled])
    assert refit.finish(process, code=1).json["rollback"]["succeeded"]


def order_of(writes):
    names = [event["objectRef"] for event in writes.requests() if "dryRun" not in event["requestURI"]]
    return [name["name"] for name in names if name["resource"] == "configmaps"]


def test_each_waits_for_what_it_needs_and_for_nothing_else(refit, helm4, api, platform, apply):
    slow = {name: {"source": platform.chart(name, "1.0.0", deployment(name))} for name in ("db", "cache")}
    platform.save({**slow, "web": {"needs": ["db"]}, "other": {"release": "db", "namespace": f"{api.namespace}-other"}})
    process = refit.start("apply", "platform", platform.path, "--no-fail-fast")
    await_object(refit, process, api, "deployment/db")
    await_object(refit, process, api, "deployment/cache")
    assert_waiting(refit, process)
    assert not api.get("configmap/web")
    finish_rollout(api, "deployment/db")
    await_object(refit, process, api, "configmap/web")
    finish_rollout(api, "deployment/cache")
    refit.finish(process)
    assert {entry["name"]: entry["status"] for entry in helm4("list", "-o", "json").json} == dict.fromkeys(
        ["cache", "db", "web"], "deployed"
    )
    assert api.get("configmap/db", "-n", f"{api.namespace}-other")
    writes = Writes(api)
    assert set(apply().actions.values()) == {"unchanged"} and not writes.real


def test_all_is_planned_before_any_is_written(api, platform, apply, write):
    group = group_of(api)
    kind = definition(group)
    kind["spec"]["scope"] = "Cluster"
    write("platform/base.yaml", kind, secret("login"))
    user = deployment("web", replicas=0, container={"envFrom": [{"secretRef": {"name": "login"}}]})
    components = {
        "base": {"source": "base.yaml"},
        "web": {"source": platform.chart("web", "1.0.0", user, custom(group, "one")), "needs": "base"},
    }
    broken = platform.chart("late", "1.0.0", make("v1", "Service", "late", spec={"ports": [{"port": 99999}]}))
    platform.save({**components, "late": {"source": broken, "needs": "web"}})
    writes = Writes(api)
    assert [finding["object"]["name"] for finding in apply(code=1).findings(severity="error")] == ["late"]
    assert not writes.real
    platform.save(components)
    assert not apply("--no-wait").findings()
    assert api.get(f"widgets.{group}/one")


def test_the_next_run_goes_on_after_a_failure(refit, api, platform, apply):
    chain(platform, "1.0.0")
    apply()
    chain(platform, "1.1.0", deployment("db"))
    apply("--timeout=1s", code=1)
    assert standing(refit, code=1) == {
        "base": ("1.1.0", "1.1.0", "ready"),
        "db": ("1.1.0", "1.0.0", "failed"),
        "web": ("1.1.0", "1.0.0", "skewed"),
    }
    finish_rollout(api, "deployment/db")
    writes = Writes(api)
    apply()
    assert order_of(writes) == ["web"] and not [name for name in writes.real if ".base." in name]
    assert set(standing(refit).values()) == {("1.1.0", "1.1.0", "ready")}


def test_a_failed_first_install_shows_what_is_missing(refit, api, platform, apply):
    chain(platform, "1.0.0", deployment("db"))
    apply("--timeout=1s", code=1)
    assert [state for _, _, state in standing(refit, code=1).values()] == ["ready", "failed", "missing"]
    refit("uninstall", "platform")
    assert not api.list("configmaps,secrets,deployments")


def test_rollback_and_uninstall_go_in_reverse(refit, api, platform, apply):
    writes = Writes(api)
    for version in ("1.0.0", "1.1.0"):
        chain(platform, version)
        apply()
    refit("rollback", "platform")
    assert set(standing(refit).values()) == {("1.0.0", "1.0.0", "ready")}
    refit("uninstall", "platform")
    assert order_of(writes) == ["base", "db", "web"] * 2 + ["web", "db", "base"] * 2
    assert not api.list("configmaps,secrets")


def test_a_failure_rolls_the_whole_platform_back(refit, api, platform, apply):
    chain(platform, "1.0.0")
    apply()
    chain(platform, "1.1.0", deployment("db"))
    fail_and_roll_back(refit, api, platform)
    assert set(standing(refit).values()) == {("1.0.0", "1.0.0", "ready")} and not api.get("deployment/db")


def test_without_is_remembered_until_with(refit, helm4, api, platform, apply):
    platform.save({"base": {}, "db": {"optional": True}, "web": {"optional": True, "needs": ["db"]}})
    apply()
    assert messages(apply("--without=db", code=1)) == ["web needs db, which is turned off"]
    writes = Writes(api)
    apply("--without=db", "--without=web")
    assert [entry["name"] for entry in helm4("list", "--deployed", "-o", "json").json] == ["base"]
    assert set(apply().actions.values()) == {"unchanged"} and standing(refit)["db"] == ("", "", "off")
    refit("rollback", "platform")
    assert order_of(writes) == ["web", "db", "db", "web"]
    apply("--without=web")
    assert apply("--with=web").rules() == ["new-component"] and api.get("configmap/web")


def test_without_deletes_no_data_unasked(api, platform, apply):
    platform.save({"web": {}, "db": {"source": platform.chart("db", "1.0.0", claim("data")), "optional": True}})
    apply("--no-wait")
    assert apply("--without=db", code=1).rules("error") == ["data-loss"]


def test_the_sites_settings_last_until_others_are_given(refit, api, platform, apply, write):
    platform.save({"web": {"values": {"size": 1, "limit": 1}}})
    site = write("site.yaml", {"components": {"web": {"values": {"size": 2000000}}}})
    apply("-f", site, "--set=web.limit=3000000")
    assert set(apply().actions.values()) == {"unchanged"}
    apply("--set=web.more=yes")
    assert values(api, "web") == {"size": 2000000, "limit": 3000000, "more": "yes"}
    apply("-f", site)
    assert values(api, "web") == {"size": 2000000, "limit": 1}
    assert refit.json("plan", "platform", platform.path, "-f", write("empty.yaml")).rules() == ["values-drift"]
    apply("--reset-values")
    assert values(api, "web") == {"size": 1, "limit": 1}


def test_mirrors_of_the_command_go_over_those_of_the_file(api, platform, apply):
    def image(*flags):
        apply("--no-wait", "--no-image-check", *flags)
        return api.get("deployment/web")["spec"]["template"]["spec"]["containers"][0]["image"]

    components = {"web": {"source": platform.chart("web", "1.0.0", deployment("web", "a.invalid/web:1"))}}
    platform.save(components, mirrors={"a.invalid": "file.invalid"})
    assert image() == "file.invalid/web:1"
    assert image("--mirror=a.invalid=site.invalid") == image() == "site.invalid/web:1"
    assert image("--mirror=a.invalid=") == image() == "a.invalid/web:1"
    platform.save(components)
    assert image() == "a.invalid/web:1"


def test_helms_releases_are_taken_on_and_skew_shows_in_status(refit, helm4, api, platform, apply):
    platform.save({"base": {}, "web": {}, "free": {}}, versions=[{"same": ["base", "web"]}, {"steps": "web"}])
    helm4("install", "web", platform.folder / platform.chart("web", "0.8.0"))
    apply()
    for name in ("web", "free"):
        helm4("upgrade", name, platform.folder / platform.chart(name, "1.0.1"))
    assert messages(refit.json("status", "platform", code=1), "version-skew") == [
        "base runs 1.0.0 and web runs 1.0.1, but they must have the same version",
        "free runs 1.0.1, where the platform wants 1.0.0",
    ]
    assert "web        " in refit("status", "platform", code=1).out
    apply()
    assert standing(refit)["web"] == ("1.0.0", "1.0.0", "ready")


def test_undoing_never_uninstalls_what_was_there_before(refit, helm4, api, platform, apply):
    def versions():
        return {item["metadata"]["name"]: item["data"]["version"] for item in api.list("configmaps")}

    for name in ("db", "web"):
        helm4("install", name, platform.folder / platform.chart(name, "0.9.0"))
    chain(platform, "1.0.0", deployment("db"))
    fail_and_roll_back(refit, api, platform)
    assert versions() == {"db": "0.9.0", "web": "0.9.0"}
    platform.save({"base": {}})
    apply()
    chain(platform, "1.1.0")
    apply()
    refit("rollback", "platform")
    refit("uninstall", "platform")
    assert versions() == {"db": "0.9.0", "web": "0.9.0"}


def test_a_release_belongs_to_one_platform(refit, api, platform, apply):
    platform.save({"web": {}})
    apply()
    assert refit.json("apply", "other", platform.path, code=1).rules("error") == ["ownership-conflict"]
    refit("apply", "other", platform.path, "--take-ownership")
    refit("uninstall", "platform")
    assert api.get("configmap/web")


def test_an_object_moves_between_components(api, platform, apply):
    platform.save({"a": {"source": platform.chart("a", "1.0.0", config("shared"))}, "b": {}})
    apply()
    before = api.get("configmap/shared")["metadata"]["uid"]
    platform.save(
        {"a": {"source": platform.chart("a", "1.1.0")}, "b": {"source": platform.chart("b", "1.1.0", config("shared"))}}
    )
    apply()
    assert api.get("configmap/shared")["metadata"]["uid"] == before


def test_a_kots_release_leads_its_charts_as_a_component(refit, api, platform, apply, write, tmp_path):
    def kots(kind, version="v1beta1", **spec):
        return make(f"kots.io/{version}", kind, "app", spec=spec)

    settings = kots("Config", groups=[{"name": "main", "items": [{"name": "color", "type": "text", "required": True}]}])
    inner = kots("HelmChart", "v1beta2", chart={"name": "app", "chartVersion": "1.0.0"})
    write(
        "platform/app/all.yaml",
        settings,
        inner,
        deployment("front"),
        config("own", color='repl{{ ConfigOption "color" }}'),
    )
    (platform.folder / "app/app.tgz").write_bytes(archive(chart(tmp_path / "app", {"a.yaml": config("inner")})))
    write("platform/answers.yaml", kots("ConfigValues", values={"color": {"value": "red"}}))
    platform.save({"app": {"source": "app", "configValues": "answers.yaml"}, "after": {"needs": "app"}})
    process = refit.start("apply", "platform", platform.path, "--no-fail-fast")
    await_object(refit, process, api, "configmap/inner")
    assert_waiting(refit, process)
    assert api.get("configmap/own")["data"] == {"color": "red"} and not api.get("configmap/after")
    finish_rollout(api, "deployment/front")
    refit.finish(process)
    assert set(apply().actions.values()) == {"unchanged"}
    assert [state for _, _, state in standing(refit).values()] == ["ready", "ready"]
