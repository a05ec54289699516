"""The page in Chromium during real rollouts: of pods, of a platform, and of machines."""

import builders as b
from cluster_api import Controller, Dialect, install, name_of
from harness import Cluster
from platforms import Platform
from scenario import await_object, finish_rollout

PASSWORD = "correct-horse-battery"


def web(version, script="touch /ready; sleep 9999"):
    container = {
        "command": ["sh", "-c", script],
        "envFrom": [{"secretRef": {"name": "login"}}],
        "readinessProbe": {"exec": {"command": ["cat", "/ready"]}, "periodSeconds": 1},
    }
    return [b.deployment("web", f"localhost:5000/page:{version}", container=container), b.secret("login", KEY=PASSWORD)]


def test_a_failing_upgrade_shows_its_cause_live_and_in_a_bundle(refit, pods, app, ui, browser, tmp_path):
    pods.push("page:1", "page:2")
    browser.visit(ui().url)
    app.apply(*web(1))
    browser.shows("h1", "Everything has finished")

    process = app.start(
        *web(2, 'echo "error: the database refuses $KEY"; exit 3'), flags=["--no-fail-fast", "--timeout=10m"]
    )
    browser.shows(".evidence", "the database refuses ***HIDDEN***")
    browser.shows("h1", "Not finished: app is stuck")
    browser.shows(".chain .kind", "Deployment\nReplicaSet\nPod")
    browser.shows(".command code", "kubectl logs pod/web-")
    browser.click("a.row")
    browser.shows(".span:has(.failing)", "Deployment web")

    process.terminate()
    refit.finish(process, code=1)
    browser.shows("h1", "app has failed")
    refit("support", "--to", tmp_path / "bundle.tgz")
    app.run("rollback")
    browser.shows("h1", "app was rolled back")
    browser.shows(".history", "Revision 1")
    assert PASSWORD not in browser.text()
    assert browser.complaints() == []

    browser.visit(ui("--from", tmp_path / "bundle.tgz").url)
    browser.shows("h1", "Not finished: app has failed")
    assert "exits with code 3" in browser.text(".finding")
    assert browser.text(".status").startswith("As of")
    browser.click("a.row")
    browser.shows(".history", "Revision 2 failed")
    assert browser.complaints() == []


def test_a_platform_shows_which_of_its_releases_holds_it_up(refit, api, ui, browser, tmp_path):
    platform = Platform(tmp_path / "platform")
    elsewhere = f"{api.namespace}-data"
    api.kubectl("create", "namespace", elsewhere)
    database = {"source": platform.chart("db", "1.0.0", b.deployment("db")), "namespace": elsewhere}
    platform.save({"base": {}, "db": {**database, "needs": ["base"]}, "shop": {"needs": ["db"]}})
    browser.visit(ui().url)
    process = refit.start("apply", "suite", platform.path, "--timeout=10m")
    browser.shows(".reason", "db: Deployment db")
    assert browser.text("h1") == "Not finished: suite is installing"
    browser.shows(".figures", "1 of 3 releases ready")
    browser.click("a.row")
    browser.shows(".timeline", "Release db")
    browser.shows("main", "waits for db")
    assert browser.texts("a.row b") == ["base", "db", "shop"]
    assert browser.texts("a.row")[2] == "shop waits for db Queued"

    data = Cluster(api.lab, elsewhere, tmp_path / "kubeconfig")
    await_object(refit, process, data, "deployment/db")
    finish_rollout(data, "deployment/db")
    refit.finish(process)
    browser.shows("h1", "suite has finished")
    browser.shows(".figures", "3 of 3 releases ready")

    platform.save({"base": {"values": {"size": 2}}, "db": {**database, "needs": ["base"]}})
    refit("apply", "suite", platform.path)
    browser.shows(".history", "Revision 2 deployed")
    browser.click("summary", "Changes")
    browser.shows(".changes", "data.values")
    changes = browser.texts(".change summary, .change .heading")
    assert [change.split(" ·")[0] for change in changes] == [
        "update ConfigMap base release base",
        "delete ConfigMap shop release shop",
    ]
    assert browser.complaints() == []


def test_a_node_rollout_shows_the_machine_that_is_stuck(refit, own_api, ui, browser):
    dialect = Dialect("v1beta2")
    install(list(dialect.definitions()))
    with Controller(own_api.folder, own_api.namespace, dialect) as controller:
        own_api.apply(*dialect.tenant("v1.33.4"))
        refit("nodes", "status", "--watch", "-o", "json")
        browser.visit(f"{ui().url}#cluster/{own_api.namespace}/tenant")
        browser.shows("h1", "tenant has finished")

        controller.faults = [None, "fails"]
        process = refit.start("nodes", "upgrade", "tenant", "--to=v1.34.1", "--template-set=template=kube-v1.34.1")
        browser.shows(".finding", "host esx-7 did not answer")
        browser.shows("h1", "tenant is stuck")
        assert "1 of 3 machines up to date" in browser.text(".figures")
        assert browser.text(".pool").count("to be replaced") == 2
        stuck = browser.texts(".pool .row:has(.failing) .object")
        assert len(stuck) == 1 and stuck[0] in map(name_of, own_api.list("machines"))

        own_api.kubectl("delete", "machine", stuck[0])
        browser.shows("h1", "tenant has finished")
        process.terminate()
        refit.finish(process, code=None)
        assert browser.text(".pool .row").count("v1.34.1") == 3
        assert browser.complaints() == []
