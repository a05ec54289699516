"""Who can read the page, what it may do in a browser, and what it never shows."""

import base64
import json
import re
import socket

import pytest

import builders as b
from harness import Program, eventually, to_yaml
from relay import Refusal
from scenario import Writes, set_status

MARKUP = '</script></pre><img src="data:," onerror="document.title=1"><b id="made">{{script}}&amp;'
PASSWORD = "correct-horse-battery"


@pytest.fixture
def site(ui, write):
    return ui("--from", write("dump.yaml", b.within("shop", b.deployment("hidden-name"))))


def test_it_listens_on_loopback_alone(site):
    sockets = Program("ss")("--listening", "--numeric", "--processes", "--tcp", "--udp", "--no-header").out
    own = [line.split()[4] for line in sockets.splitlines() if f"pid={site.process.pid}," in line]
    assert own == [f"127.0.0.1:{site.port}"]
    assert site.stop() == 0


def test_every_path_needs_the_token(site, ui, write):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{32}", site.url)
    other = ui("--from", write("other.yaml", b.config("settings")))
    wrong = ["", "?token=", "?token", f"?token={site.token[:-1]}", f"?token={site.token}0", f"?token={other.token}"]
    for path in ("/", "/board", "/changes", "/other"):
        for query in wrong:
            answer = site.request(path + query)
            assert (answer.status, "with its token" in answer.text) == (403, True), path + query
    assert "hidden-name" in site.get("/board").text
    assert site.get("/other").status == 404


def test_it_answers_only_to_the_names_of_loopback(site):
    def status(host):
        return site.request(f"/board?token={site.token}", headers={"Host": host}).status

    for host in (f"127.0.0.1:{site.port}", "localhost:9000", "LOCALHOST", "[::1]:9000"):
        assert status(host) == 200, host
    for host in ("", "example.test", f"example.test:{site.port}", "127.0.0.1.example.test", "localhost:1@example.test"):
        assert status(host) == 403, host


def test_it_is_read_only(api, app, ui):
    app.write(b.config("settings"))
    writes = Writes(api)
    site = ui()
    identity = f"manifests/{api.namespace}/app"
    eventually(lambda: site.subject(identity), "the release")
    assert site.get("/changes", of=identity, revision=1).status == 200
    for method in ("POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
        assert site.request(f"/board?token={site.token}", method).status == 405
    assert writes.requests() == []


def test_the_policy_allows_the_page_and_nothing_else(site, browser):
    for answer in (site.get("/"), site.get("/board"), site.request("/")):
        policy = dict(rule.split(" ", 1) for rule in answer.headers["Content-Security-Policy"].split("; "))
        assert policy["default-src"] == policy["frame-ancestors"] == policy["base-uri"] == "'none'"
        assert re.fullmatch(r"'sha256-\S+'", policy["script-src"]) and re.fullmatch(
            r"'sha256-\S+'", policy["style-src"]
        )
        assert (policy["connect-src"], policy["img-src"]) == ("'self'", "data:")
        assert (answer.headers["Referrer-Policy"], answer.headers["Cache-Control"]) == ("no-referrer", "no-store")
        assert "Access-Control-Allow-Origin" not in answer.headers
    browser.visit(site.url)
    eventually(lambda: "hidden-name" in browser.text(), "the page")
    assert browser.complaints() == []
    loaded = browser.run("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert {url.split("?")[0] for url in loaded} == {f"http://127.0.0.1:{site.port}/board"}
    assert browser.run("try { document.body.innerHTML = '<b>' } catch (error) { return error.name }") == "TypeError"


def test_bad_arguments_are_refused_before_it_listens(refit, site, write, tmp_path):
    dump = write("more.yaml", b.config("settings"))
    assert "cannot listen on 127.0.0.1:" in refit("ui", "--from", dump, "--port", site.port, code=2).err
    assert "--port takes" in refit("ui", "--from", dump, "--port=70000", code=2).err
    assert refit("ui", "--from", tmp_path / "missing.tgz", code=2).out == ""
    assert refit("ui", "--kubeconfig", tmp_path / "missing", code=2).out == ""


def test_a_client_that_stalls_or_talks_nonsense_holds_up_nobody(site):
    with socket.create_connection(("127.0.0.1", site.port)) as stalled:
        stalled.sendall(b"GET / HT")
        with socket.create_connection(("127.0.0.1", site.port)) as garbled:
            garbled.sendall(b"\0\xff\r\n\r\n")
        assert site.get("/board", open="chart/\0/%", have="x" * 1000).status == 200


def fail_job(cluster, name, message):
    moment = "2025-01-01T00:00:00Z"
    reason = {"status": "True", "reason": "BackoffLimitExceeded", "message": message, "lastTransitionTime": moment}
    conditions = [{"type": kind, **reason} for kind in ("FailureTarget", "Failed")]
    set_status(cluster, name, startTime=moment, failed=1, conditions=conditions)


def assert_inert(browser):
    assert browser.run("return document.querySelectorAll('img, #made').length") == 0
    assert browser.run("return document.title").endswith("refit")
    assert browser.complaints() == []


def test_text_from_the_cluster_stays_text(api, app, ui, browser):
    app.write(b.config("settings", page="plain"), b.job("migrate"))
    app.write(
        b.config("settings", page=f"{MARKUP}\n\u202ereversed\n"), b.job("migrate"), flags=["--description", MARKUP]
    )
    fail_job(api, "job/migrate", MARKUP)
    browser.visit(f"{ui().url}#manifests/{api.namespace}/app")
    eventually(lambda: MARKUP in browser.text(".finding") and browser.text(".history"), "the finding")
    browser.click("summary", "Changes")
    eventually(lambda: browser.texts(".added span") == [MARKUP, "\ufffdreversed"], "the change")
    assert MARKUP in browser.text(".description")
    assert_inert(browser)


def test_text_in_a_plan_stays_text(refit, api, app, browser, tmp_path):
    app.write(b.config("settings", page="plain"))
    page = tmp_path / "plan.html"
    page.write_text(refit("plan", "app", app.save(b.config("settings", page=f"{MARKUP}\n")), "-o", "html").out)
    browser.visit(page.as_uri())
    assert browser.texts(".added span") == [MARKUP]
    assert_inert(browser)


def with_secrets(version):
    """Each way in which a value reaches a diff: its Secret, a copy elsewhere, and credentials that no Secret holds."""
    env = [{"name": "COPY", "value": f"{PASSWORD}-{version}"}, {"name": "DB_PASSWORD", "value": f"pw{version}x"}]
    return [
        b.secret("login", key=f"{PASSWORD}-{version}"),
        b.config(
            "settings", url=f"postgres://app:{PASSWORD}-url{version}@db/app", other=f"{PASSWORD}-foreign {version}"
        ),
        b.deployment("web", container={"env": env}),
        b.job("migrate"),
    ]


def assert_no_secret(text):
    for value in (PASSWORD, base64.b64encode(PASSWORD.encode()).decode(), "pw1x", "pw2x"):
        assert value not in text


def test_no_answer_holds_a_secret(api, app, ui):
    api.apply(b.secret("foreign", key=f"{PASSWORD}-foreign"))
    app.write(*with_secrets(1))
    app.write(*with_secrets(2))
    fail_job(api, "job/migrate", f"cannot log in with {PASSWORD}-1, {PASSWORD}-2 or {PASSWORD}-foreign")
    site = ui()
    identity = f"manifests/{api.namespace}/app"

    def diagnosed():
        board = site.get("/board", open=identity).text
        assert_no_secret(board + site.get("/changes", of=identity, revision=2).text)
        return "cannot log in with ***HIDDEN***" in board

    eventually(diagnosed, "the diagnosis")
    changes = json.loads(site.get("/changes", of=identity, revision=2).text)
    assert_no_secret(json.dumps(changes))
    assert [len(change.get("fields", [])) for change in changes] == [1, 2, 2, 0]


def test_nothing_is_quoted_while_the_secrets_cannot_be_listed(api, app, relay, ui):
    def refuse(exchange):
        if exchange.path.endswith("/secrets") and "fieldSelector" in exchange.url:
            raise Refusal(400)

    api.apply(b.secret("foreign", key=PASSWORD))
    app.write(b.job("migrate"))
    fail_job(api, "job/migrate", f"cannot log in with {PASSWORD}")
    relay.before = refuse
    site = ui(relay.flag)
    eventually(lambda: site.board()["failure"].startswith("Secret: "), "the failure")
    assert site.board()["subjects"] == []
    relay.before = lambda exchange: None
    eventually(lambda: "cannot log in with ***HIDDEN***" in site.get("/board").text, "the diagnosis")


def test_neither_a_plan_nor_a_dump_shows_a_secret(refit, api, app, ui, tmp_path):
    objects = [b.secret("foreign", key=f"{PASSWORD}-foreign")]
    app.write(*objects, *with_secrets(1))
    page = refit("plan", "app", app.save(*objects, *with_secrets(2)), "-o", "html").out
    assert "env[name=DB_PASSWORD].value" in page
    assert_no_secret(page)

    fail_job(api, "job/migrate", f"cannot log in with {PASSWORD}-1")
    (tmp_path / "dump.yaml").write_text(to_yaml(*api.list("secrets,jobs")))
    board = ui("--from", tmp_path / "dump.yaml").get("/board").text
    assert "cannot log in with ***HIDDEN***" in board
    assert_no_secret(board)
