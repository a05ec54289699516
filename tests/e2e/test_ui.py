"""The page in Chromium, on an API server alone, where the test plays the controllers."""

import json
import time

import pytest
from selenium.webdriver.common.keys import Keys

import builders as b
from charts import chart, config_map
from harness import eventually
from relay import Refusal
from scenario import await_object, finish_rollout

NEXT = "registry.invalid/app:2"


def test_it_follows_a_release_from_nothing_to_its_uninstall(refit, api, app, ui, browser):
    browser.visit(ui().url)
    browser.shows("h1", "Nothing is installed here")
    process = app.start(b.deployment("web"), b.config("settings"))
    browser.shows("h1", "Not finished: app is installing")
    browser.shows(".card", "1 of 2 objects ready")
    browser.shows(".reason", "Deployment web: its controller has not seen")
    assert browser.run("return document.title") == "Not finished: app is installing · refit"

    finish_rollout(api, "deployment/web")
    refit.finish(process)
    browser.shows("h1", "Everything has finished")
    api.kubectl("delete", "configmap/settings")
    browser.shows(".finding", "settings is in the release, but not in the cluster")
    assert browser.text("h1") == "Not finished: app is unhealthy"
    app.run("uninstall", "--no-wait")
    browser.shows("h1", "Nothing is installed here")
    assert browser.complaints() == []


def test_history_has_each_revision_with_its_changed_lines(api, app, ui, browser):
    lines = [f"line {number}" for number in range(30)]
    app.write(b.config("settings", file="\n".join(lines)), b.config("old"))
    lines[20:21] = ["changed"]
    del lines[2]
    app.write(b.config("settings", file="\n".join(lines)), b.config("new"))
    app.run("rollback", "--no-wait")
    browser.visit(f"{ui().url}#manifests/{api.namespace}/app")
    eventually(lambda: browser.texts(".revision b") == ["Revision 3", "Revision 2", "Revision 1"], "the history")
    assert browser.text("h1") == "app was rolled back"
    browser.click(".revision:nth-child(2) summary")
    browser.shows(".changes", "data.file")
    assert browser.texts(".action") == ["update", "create", "delete"]
    assert (browser.texts(".removed span"), browser.texts(".added span")) == (["line 2", "line 20"], ["changed"])
    assert "line 10" not in browser.text(".changes")


def test_a_run_that_was_killed_is_not_shown_as_running(refit, api, app, ui):
    app.write(b.deployment("web"), b.deployment("last"))
    finish_rollout(api, "deployment/last")
    # The cluster's times are whole seconds, and those of the two revisions have to differ.
    time.sleep(1)
    site = ui()
    last = b.annotated(b.deployment("last", NEXT), {"argocd.argoproj.io/sync-wave": "1"})
    process = app.start(b.deployment("web", NEXT), last)
    await_object(refit, process, api, "deployment/web", generation=2)
    process.kill()
    process.communicate()
    identity = f"manifests/{api.namespace}/app"
    eventually(lambda: site.subject(identity).get("verdict") == "Interrupted", "the verdict")
    subject = site.subject(identity)
    assert subject["state"] == "failing"
    assert "its run has died" in subject["detail"]["findings"][-1]["fix"]
    assert subject["done"] == 0


def test_it_shows_the_releases_of_helm_and_the_workloads_of_nobody(api, helm4, ui, tmp_path):
    helm4("install", "db", chart(tmp_path / "postgres", {"settings.yaml": config_map(key="value")}))
    api.apply(b.deployment("loose"))
    site = ui()
    eventually(lambda: not site.board()["reading"], "the board")
    found = [(one["name"], one["version"], one["state"]) for one in site.board()["subjects"]]
    assert found == [("db", "postgres-1.0.0", "done"), ("other workloads", "", "rolling")]


def test_it_learns_of_kinds_that_an_upgrade_brings(api, app, ui):
    site = ui()
    eventually(lambda: not site.board()["reading"], "the board")
    group = b.group_of(api)
    app.apply(b.definition(group), b.custom(group, "first"))

    def states():
        subject = site.subject(f"manifests/{api.namespace}/app")
        return [(one["kind"], one["state"]) for one in subject.get("detail", {}).get("objects", [])]

    eventually(lambda: sorted(states()) == [("CustomResourceDefinition", "done"), ("Widget", "done")], "the widget")


def grant(api, user, resources):
    subject = {"kind": "User", "name": user, "apiGroup": "rbac.authorization.k8s.io"}
    api.apply(b.role(user, resources, ["get", "list", "watch"], ["*"]), b.binding(user, user, subject))
    eventually(lambda: not api.kubectl("get", "deployments", f"--as={user}", code=None).code, "the role")
    return f"--as={user}"


def test_rights_in_one_namespace_are_enough(api, app, ui, browser):
    app.write(b.deployment("web"), b.role(api.namespace, kind="ClusterRole"))
    tenant = grant(api, "tenant", ["*"])
    browser.visit(f"{ui(tenant).url}#manifests/{api.namespace}/app")
    browser.shows("h1", "app is in progress")
    finish_rollout(api, "deployment/web")
    browser.shows("h1", "app has finished")
    browser.shows("main", "no permission to read it")
    assert browser.texts(".caveat") == []

    browser.visit(ui(tenant, "-A").url)
    browser.shows("h1", "Nothing could be read")
    assert "name it with -n" in browser.text(".caveat")

    browser.visit(ui(grant(api, "viewer", ["deployments", "pods"])).url)
    browser.shows("main", "other workloads")
    browser.shows(".caveat", "Release records are Secrets")


def test_a_damaged_record_costs_only_its_own_release(api, app, ui):
    app.write(b.config("settings"))
    damaged = b.secret("sh.helm.release.v1.broken.v1", release="not a record")
    damaged["metadata"]["labels"] = {"owner": "helm", "name": "broken", "version": "1", "status": "deployed"}
    api.apply(damaged)
    site = ui("-A")
    broken = eventually(lambda: site.subject(f"chart/{api.namespace}/broken"), "the release")
    assert (broken["verdict"], "cannot be read" in broken["reason"]) == ("Unreadable", True)
    assert site.subject(f"manifests/{api.namespace}/app")["state"] == "done"
    api.kubectl("delete", "secret", damaged["metadata"]["name"])


def test_it_says_when_it_is_not_live_and_catches_up(api, app, relay, ui, browser):
    app.write(b.deployment("web"))
    site = ui(relay.flag)
    browser.visit(site.url)
    browser.shows("h1", "app is in progress")
    relay.cut()
    browser.shows(".caveat", "The cluster has not answered")
    assert browser.text(".status") == "Not live"
    finish_rollout(api, "deployment/web")
    relay.is_cut = False
    browser.shows("h1", "Everything has finished")
    browser.shows(".status", "Live")
    assert site.stop() == 0
    browser.shows(".caveat", "refit ui does not answer")


def test_a_list_that_is_refused_is_reported_and_tried_again(api, app, relay, ui):
    def refuse(exchange):
        if exchange.path.endswith("/configmaps"):
            raise Refusal(400)

    app.write(b.config("settings"))
    relay.before = refuse
    site = ui(relay.flag)
    eventually(lambda: site.board()["failure"] == "ConfigMap: refused by the relay", "the failure")
    assert site.subject(f"manifests/{api.namespace}/app")["state"] == "unknown"
    relay.before = lambda exchange: None
    eventually(lambda: site.subject(f"manifests/{api.namespace}/app")["state"] == "done", "the second try")
    assert site.board()["failure"] == ""


def test_the_keyboard_is_enough_and_updates_keep_its_place(api, app, ui, browser):
    app.write(b.deployment("web"), *(b.config(f"part-{number}") for number in range(40)))
    browser.visit(ui().url)
    browser.shows("h1", "app is in progress")
    browser.press("j", Keys.ENTER)
    browser.shows("main", "Show 29 more")
    browser.press("/", "part-3", "9")
    browser.shows("li.row", "part-39")
    finish_rollout(api, "deployment/web")
    browser.shows("h1", "app has finished")
    assert browser.texts("li.row") == ["ConfigMap part-39"]
    assert browser.run("return document.activeElement.value") == "part-39"
    browser.press(Keys.ESCAPE, Keys.ESCAPE, "j", Keys.ENTER)
    assert len(browser.texts("li.row")) == 41
    browser.press("j", Keys.ENTER)
    browser.shows(".changes", "part-0")
    browser.press(Keys.ESCAPE)
    browser.shows("h1", "Everything has finished")


CONTRASTS = """
const channel = value => (value /= 255) <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
const light = name => {
    const color = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
    return [1, 3, 5].map(at => channel(parseInt(color.slice(at, at + 2), 16)))
        .reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0.05);
};
return ["ink", "soft", "done", "rolling", "held", "failing"].flatMap(
    ink => ["ground", "surface", "sunken"].map(ground => light(ground) / light(ink)));
"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_in_both_schemes_and_fits_a_phone(api, app, ui, browser, scheme):
    app.write(b.deployment("w" * 63), b.config("c" * 200))
    browser.visit(f"{ui().url}#manifests/{api.namespace}/app")
    browser.look(width=340, scheme=scheme)
    browser.shows(".history", "Revision 1")
    assert browser.run("return document.documentElement.scrollWidth") <= 340
    assert min(ratio if scheme == "light" else 1 / ratio for ratio in browser.run(CONTRASTS)) >= 4.5


def test_a_plan_is_one_file_that_also_reads_without_scripts(refit, api, app, browser, tmp_path):
    app.write(b.deployment("web"), b.config("old"), b.config("same"))
    page = tmp_path / "plan.html"
    page.write_text(refit("plan", "app", app.save(b.deployment("web", NEXT), b.config("same")), "-o", "html").out)
    browser.visit(page.as_uri())
    assert browser.text(".hero") == "The plan for app passes 1 to update, 1 to delete, 1 unchanged"
    assert browser.texts(".line") == [f"- {b.IMAGE}", f"+ {NEXT}"]
    assert browser.text(".command code") == f"refit apply app {app.path}"
    assert browser.run("return performance.getEntriesByType('resource')") == []
    assert browser.complaints() == []
    plain = page.read_text().split('<pre class="plain">')[1].split("</pre>")[0]
    assert f"+ {NEXT}" in plain and f"delete ConfigMap {api.namespace}/old" in plain

    moved = app.save(b.deployment("web", labels={"app": "other"}))
    page.write_text(refit("plan", "app", moved, "-o", "html", code=1).out)
    browser.visit(page.as_uri())
    assert browser.text("h1") == "The plan for app does not pass"
    assert browser.text(".rule") == "error immutable-field"
    assert f"{moved}:" in browser.text(".finding")
    assert "no output format" in refit("apply", "app", moved, "-o", "html", code=2).err
    assert json.dumps("delete") in refit("uninstall", "app", "--dry-run", "-o", "html").out
