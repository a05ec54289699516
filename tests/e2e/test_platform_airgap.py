"""Whole platforms carried to a site that reaches only its own registry."""

import shutil

import pytest

from builders import annotated, deployment, job
from harness import INCIDENTS
from platforms import Platform, messages, shown
from registries import Registry, skopeo, source_files
from repositories import Repository
from scenario import Writes

PATIENT = "--registry-timeout=60s"


@pytest.fixture
def platform(tmp_path):
    return Platform(tmp_path / "platform")


def test_a_pack_has_nothing_of_the_sites(refit, platform, write, tmp_path):
    write("platform/web.yaml", {"size": 1})
    write("platform/secret.yaml", {"token": "from-a-file"})
    platform.save({"web": {"values": "web.yaml", "requires": ["token", "key"]}, "extra": {"optional": True}})
    site = write("platform/site.yaml", {"components": {"web": {"values": ["secret.yaml", {"more": "from-the-site"}]}}})
    pack = tmp_path / "pack.tar"
    result = refit.json(
        "pack", platform.folder, "-f", site, "--set=web.flag=from-a-flag", "--without=extra", "--to", pack
    )
    assert result.json["componentsLeftOut"] == ["extra"]
    assert b"from-" not in b"".join(source_files(pack).values())
    shutil.rmtree(platform.folder)
    assert len(refit.json("check", pack, code=1).findings("required-setting")) == 2
    given = "--set=web.token=a,web.key=b"
    assert shown(refit("render", pack, given)) == {"web": {"size": 1, "token": "a", "key": "b"}}
    assert "left out of the pack" in messages(refit.json("check", pack, given, "--with=extra", code=1))[0]


def test_a_kots_component_gets_its_answers_at_the_site(refit, platform, write, tmp_path):
    incident = INCIDENTS / "2-same-name"
    shutil.copytree(incident, platform.folder / "app")
    platform.save({"app": {"source": "app/release", "configValues": "app/config-values.yaml"}})
    pack = tmp_path / "pack.tar"
    refit("pack", platform.path, "--to", pack)
    assert refit.json("check", pack, code=1).rules() == ["required-setting"] * 2
    site = write("site.yaml", {"components": {"app": {"configValues": str(incident / "config-values.yaml")}}})
    assert len(refit("render", pack, "-f", site).documents) == 6


def test_a_secret_in_the_platforms_own_values_is_pointed_out(refit, platform, tmp_path):
    platform.save({"web": {"values": {"db": {"password": "hunter2-hunter2", "existingSecret": "login"}}}})
    result = refit("pack", platform.path, "--to", tmp_path / "pack.tar")
    assert "db.password of web" in result.err and "existingSecret" not in result.err and "hunter2" not in result.text


def test_a_platform_is_packed_pushed_installed_upgraded_and_rolled_back(refit, helm4, pods, platform, write, tmp_path):
    pods.push("seed:1")
    charts = Repository(needs_login=False)
    first, delta = tmp_path / "1.tar", tmp_path / "2.tar"
    with Registry(tmp_path / "vendor") as vendor:

        def image(name):
            unverified = ["--src-tls-verify=false", "--dest-tls-verify=false"]
            skopeo("copy", "-q", *unverified, "docker://localhost:5000/seed:1", f"docker://{vendor.host}/{name}")
            return f"{vendor.host}/{name}"

        def publish(name, version, *more):
            workload = deployment(name, image(f"{name}:{version}"))
            charts.publish(platform.folder / platform.chart(name, version, workload, *more))

        hook = annotated(job("migrate", image=image("migrate:1")), {"helm.sh/hook": "pre-install,pre-upgrade"})
        publish("db", "1.0.0", hook)
        publish("web", "1.0.0")
        write("platform/agent.yaml", deployment("agent", image("agent:1")))
        followed = {"repository": charts.url, "channel": "1.x"}
        components = {
            "base": {},
            "agent": {"source": "agent.yaml", "needs": ["base"]},
            "db": {"source": "db", **followed, "needs": ["base"], "requires": ["password"]},
            "web": {"source": "web", **followed, "needs": ["db"]},
            "docs": {"optional": True},
        }
        platform.save(components, versions=[{"same": ["db", "web"]}])
        refit("update", platform.path)
        refit("pack", platform.path, "--to", first)
        publish("db", "1.1.0", hook)
        publish("web", "1.1.0")
        refit("update", platform.path)
        carried = refit.json("pack", platform.path, "--from", first, "--to", delta).json["images"]
        assert [entry["image"] for entry in carried] == [f"{vendor.host}/{name}:1.1.0" for name in ("db", "web")]
    charts.stop()
    shutil.rmtree(platform.folder)
    place = f"localhost:5000/{pods.namespace}"
    elsewhere = {"XDG_CACHE_HOME": tmp_path / "empty"}

    def running():
        workloads = pods.list("deployments")
        assert all(item["status"]["readyReplicas"] >= 1 for item in workloads)
        return [item["spec"]["template"]["spec"]["containers"][0]["image"].removeprefix(place) for item in workloads]

    site = write("site.yaml", {"components": {"db": {"values": {"password": "open-sesame"}}}})
    refit("push", first, place)
    refit("apply", "platform", first, "-f", site, "--mirror", f"*={place}", "--registry", place, env=elsewhere)
    assert running() == ["/agent:1", "/db:1.0.0", "/web:1.0.0"]
    assert (
        refit.json("apply", "platform", delta, PATIENT, env=elsewhere, code=1).rules("error")
        == ["image-unavailable"] * 2
    )
    refit("push", delta, place)
    refit("apply", "platform", delta, env=elsewhere)
    assert running() == ["/agent:1", "/db:1.1.0", "/web:1.1.0"]
    refit("rollback", "platform")
    assert running() == ["/agent:1", "/db:1.0.0", "/web:1.0.0"]
    assert [entry["state"] for entry in refit.json("status", "platform").json["components"]] == ["ready"] * 5
    assert helm4("get", "values", "db", "-o", "json").json == {"password": "open-sesame"}


def test_incident_1_as_a_platform(refit, pods, platform):
    incident = INCIDENTS / "1-airgap-hook"
    pods.push("dashboard:1.4.0")
    dashboard = {"source": str(incident / "1.4.0")}
    platform.save({"dashboard": dashboard})
    refit("apply", "platform", platform.path, PATIENT)
    shutil.copytree(incident / "1.5.0", platform.folder / "new", ignore=shutil.ignore_patterns("dashboard.yaml"))
    platform.save({"dashboard": dashboard, "auto-provisioning": {"source": "new", "optional": True}})
    writes = Writes(pods)
    stopped = refit.json("apply", "platform", platform.path, PATIENT, code=1)
    assert stopped.rules() == ["image-unavailable", "new-component"] and not writes.real
    assert "localhost:5000/auto-provisioning:0.1.1" in messages(stopped, "new-component", "note")[0]
    failed = refit.json(
        "apply", "platform", platform.path, "--allow=image-unavailable", "--rollback-on-failure", code=1
    )
    assert failed.json["rollback"]["succeeded"]
    assert "auto-provisioning:0.1.1" in refit("history", "platform").out
    refit("apply", "platform", platform.path, "--without=auto-provisioning")
    assert not refit.json("apply", "platform", platform.path).findings()
    assert not pods.get("job/auto-provisioning-setup")


def test_incident_4_at_run_time_in_a_platform(refit, pods, platform):
    pods.push("addon-manager:1.19.4")
    addons = {"source": str(INCIDENTS / "4-required-setting" / "at-run-time.yaml"), "needs": ["control-plane"]}
    platform.save({"control-plane": {}, "addons": addons})
    for command in (["apply", "platform", platform.path], ["why", "platform"], ["status", "platform"]):
        assert "MissingSetting: cephfs-mounter is required" in refit(*command, code=1).out
