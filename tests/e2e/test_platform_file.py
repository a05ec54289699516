"""refit.yaml with no cluster: how it is read, a site's overrides, version rules, the lock file and update."""

import json
import shutil

import pytest

from builders import claim, config, custom, definition, deployment, secret
from charts import archive, chart, config_map
from harness import INCIDENTS, ROOT
from operators import bundle_files, csv, push_files
from platforms import Platform, messages, shown
from registries import Registry
from repositories import Repository


@pytest.fixture
def platform(tmp_path):
    return Platform(tmp_path / "platform")


@pytest.fixture
def repository(platform):
    server = Repository(needs_login=False)
    server.release = lambda *arguments, **metadata: server.publish(
        platform.folder / platform.chart(*arguments, **metadata)
    )
    yield server
    server.stop()


def test_incident_4_is_skewed_and_lacks_a_setting(refit):
    result = refit.json("check", INCIDENTS / "4-required-setting" / "refit.yaml", code=1)
    assert result.rules() == ["required-setting", "version-skew"]
    [skew] = result.findings("version-skew")
    assert "control-plane is 1.19.3 and addons is 1.19.4" in skew["message"] and skew["source"]["line"] == 3
    assert "--set addons.cephfs.mounter=VALUE" in result.findings("required-setting")[0]["fix"]


def test_it_is_known_by_its_name_its_folder_or_its_content(refit, platform, write):
    other = shutil.copy(platform.save({"web": {}}), platform.folder / "stack.yml")
    assert refit("render", platform.path).out == refit("render", platform.folder).out == refit("render", other).out
    assert refit("render", write("job/refit.yaml", config("runs-refit"))).documents == [config("runs-refit")]
    assert "not a platform" in refit("render", platform.folder / "1.0.0/web", "--without=web", code=2).err


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("components:\n  web:\n    source: web\n    neds: [db]\n", 4, "did you mean needs?"),
        ("name: a\ncomponets: {}\n", 2, "did you mean components?"),
        ("components:\n  web:\n    source: web\n    optional: maybe\n", 4, "boolean"),
        ("components:\n  web: web\n  db:\n    needs: web\n", 3, "db has no source"),
        ("components:\n  web: web\n  db:\n    source: db\n    needs: [weeb]\n", 5, "did you mean web?"),
        ("components:\n  a: {source: a, needs: b}\n  b: {source: b, needs: a}\n", 3, "a needs b needs a"),
        ("components:\n  a: {source: a}\n  b: {source: b, release: a}\n", 3, "two components make"),
        ("components:\n  Web: web\n", 2, "not an allowed name"),
        ("components:\n  a: {source: a, version: 1.0.0, channel: 1.x}\n", 2, "both a version and a channel"),
        ("components:\n  a: {source: a, values: none.yaml}\n", 2, "none.yaml"),
        ("components: {web: web}\nversions:\n  - same: [web, db]\n", 3, "db, which is no component"),
        ("components: {web: web}\nversions:\n  - sane: [web, db]\n", 3, "did you mean same?"),
        ("components: {web: web}\nversions:\n  - {steps: web, through: [soon]}\n", 3, "a step is a version"),
        ("components: {web: web}\nmirrors:\n  docker.io: hub\n", 3, "is not a registry"),
        ("components:\n  inner: .\n", 2, "cannot be a component"),
        ("components:\n  web: [\n", 3, ""),
        ("", 1, "no components"),
    ],
)
def test_a_mistake_is_a_finding_with_its_line(refit, platform, text, line, words):
    platform.path.write_text(text)
    [finding] = refit.json("check", platform.path, code=1).findings()
    assert words in finding["message"] and finding["source"]["line"] == line


def test_a_missing_source_is_named_with_its_line(refit, platform):
    platform.path.write_text("components:\n  web: ./web\n")
    assert "refit.yaml:2: the component web" in refit("check", platform.path, code=2).err


def test_the_documented_examples_meet_the_schema(refit, platform):
    text = (ROOT / "docs" / "platforms.md").read_text().split("```yaml\n")[1].split("```")[0]
    platform.path.write_text(text)
    assert not refit.json("check", platform.path, code=1).findings("schema")


def test_values_come_from_the_file_then_the_site_then_the_command(refit, platform, write):
    write("platform/web.yaml", {"a": "file", "b": "file", "c": "file", "d": "file", "list": [{"x": 1, "z": 2}]})
    platform.save({"web": {"values": ["web.yaml", {"b": "inline"}], "namespace": "front"}, "db": {}})
    write("site/web.yaml", {"c": "site"})
    site = write("site/site.yaml", {"components": {"web": {"values": "web.yaml"}}, "db": {"size": 3}})
    result = refit("render", platform.path, "-f", site, "--set", "web.d=set,web.list[0].x=9", "-n", "home")
    web = {"a": "file", "b": "inline", "c": "site", "d": "set", "list": [{"x": 9, "z": 2}]}
    assert shown(result) == {"web": web, "db": {"size": 3}}
    assert [item["metadata"]["namespace"] for item in result.documents] == ["front", "home"]
    assert "did you mean web?" in refit("render", platform.path, "--set=wbe.a=1", code=2).err
    typo = write("typo.yaml", {"components": {"wbe": {"values": {"password": "hunter2-hunter2"}}}})
    refused = refit("check", platform.path, "-f", typo, code=1)
    assert "did you mean web?" in refused.out and "hunter2" not in refused.text


@pytest.mark.parametrize(
    "fields",
    [
        {"requires": ["db.host", "token"]},
        {"required": {"db.host": "where the database is", "token": None}},
        {"settings": [{"name": "db.host", "description": "where"}, {"token": "any"}]},
    ],
)
def test_all_that_the_site_must_supply_is_listed(refit, platform, fields):
    platform.save({"web": fields})
    missing = refit.json("check", platform.path, "--allow=required-setting", code=None).findings("required-setting")
    assert [finding["field"] for finding in missing] == ["db.host", "token"]
    refit("check", platform.path, "--set=web.db.host=here,web.token=1")
    refit("images", platform.path)


def test_what_one_component_provides_counts_for_another(refit, platform, write):
    kind = definition("example.com", spec={"type": "object", "properties": {"size": {"type": "integer"}}})
    kind["spec"]["scope"] = "Cluster"
    write("platform/base.yaml", kind, secret("login", password="open-sesame"))
    asks = config_map(
        "asks",
        kind='{{ .Capabilities.APIVersions.Has "example.com/v1/Widget" | quote }}',
        found='{{ (lookup "v1" "Secret" .Release.Namespace "login").data.password | b64dec | len | quote }}',
    )
    web = platform.chart("web", "1.0.0", asks, custom("example.com", "one", size="large"))
    platform.save({"web": {"source": web, "needs": "base"}, "base": {"source": "base.yaml"}})
    objects = {item["metadata"]["name"]: item for item in refit("render", platform.path).documents}
    assert objects["asks"]["data"] == {"kind": "true", "found": "11"}
    assert "namespace" not in objects["one"]["metadata"]
    assert [finding["field"] for finding in refit.json("check", platform.path, code=1).findings()] == ["spec.size"]


def test_only_what_is_optional_and_not_needed_can_be_off(refit, platform, write):
    optional = {"optional": True}
    platform.save({"base": {}, "db": optional, "web": {**optional, "needs": ["db"]}, "extra": {"enabled": False}})
    assert list(shown(refit("render", platform.path, "--without=web,db", "--with=extra"))) == ["base", "extra"]
    assert messages(refit.json("check", platform.path, "--without=db", code=1)) == ["web needs db, which is turned off"]
    site = write("site.yaml", {"components": {"base": {"enabled": False}}})
    for flags in (["--without=base"], ["-f", site]):
        assert "not optional" in messages(refit.json("check", platform.path, *flags, code=1))[0]
    assert "did you mean extra?" in refit("check", platform.path, "--with=extar", code=2).err


def test_a_new_component_is_announced_and_one_that_leaves_is_judged(refit, platform, tmp_path):
    old = Platform(tmp_path / "old")
    old.save({"web": {}, "db": {"source": old.chart("db", "1.0.0", claim("data"))}})
    platform.save(
        {"web": {}, "scan": {"source": platform.chart("scan", "1.0.0", deployment("scan", "scan:2")), "optional": True}}
    )
    result = refit.json("check", platform.path, "--from", old.path, code=1)
    assert result.rules() == ["data-loss", "new-component"]
    assert messages(result, "new-component", "note") == ["the component scan is new, and runs docker.io/library/scan:2"]
    assert refit("images", platform.path, "--from", old.path, "--without=scan").out == ""


@pytest.mark.parametrize(
    ("rule", "version", "passes"),
    [
        ({"same": ["base", "web"]}, "1.30.0", True),
        ({"same": ["base", "web"]}, "1.30.1", False),
        ({"same": ["base", "web"], "of": "appVersion"}, "2.0.0", True),
        ({"same": ["cluster", "web"]}, "1.31.7", True),
        ({"skew": ["base", "web"]}, "1.31.9", True),
        ({"skew": ["base", "web"]}, "2.30.0", False),
        ({"skew": ["base", "web"], "minors": 0}, "1.31.0", False),
        ({"skew": {"between": ["base", "web"], "max": 2}}, "1.28.0", True),
        ({"skew": {"components": ["web", "cluster"], "minors": 2}}, "1.28.0", False),
        ({"components": ["web", "kubernetes"], "skew": 3}, "1.28.0", True),
        ({"steps": "web"}, "1.10.3", True),
        ({"steps": "web"}, "1.11.0", False),
        ({"steps": "web"}, "2.0.1", True),
        ({"steps": "web"}, "2.1.0", False),
        ({"steps": "web", "through": ["1.12.x"]}, "1.12.4", True),
        ({"steps": {"web": ["1.12", "1.9"]}}, "1.13.0", False),
        ({"steps": {"component": "web", "versions": ["1.9.2"]}}, "1.9.3", False),
        ({"component": "web", "steps": ["1.9.0"]}, "3.0.0", True),
    ],
    ids=str,
)
def test_version_rules(refit, platform, tmp_path, rule, version, passes):
    old = Platform(tmp_path / "old")
    old.save({"web": {"source": old.chart("web", "1.9.0")}})
    sources = {"base": "1.30.0", "web": version}
    platform.save(
        {name: {"source": platform.chart(name, own, appVersion="v7.0.0")} for name, own in sources.items()},
        versions=[rule],
    )
    result = refit.json("check", platform.path, "--from", old.path, "--kube-version=1.31", code=0 if passes else 1)
    assert result.rules("error") == ([] if passes else ["version-skew"])


def test_a_number_is_read_as_it_was_typed(refit, platform):
    shutil.copytree(platform.folder / platform.chart("web", "1.10.0"), platform.folder / "1.10")
    platform.path.write_text("components:\n  - name: web\n    source: 1.10\n    channel: 1.10\n")
    refit("update", platform.path)
    assert platform.pins() == {"web": {"source": "1.10", "channel": "1.10", "version": "1.10.0"}}


def test_nothing_moves_until_update(refit, platform, repository, home):
    repository.release("web", "1.19.3")
    platform.save({"web": {"source": "web", "repository": repository.url, "channel": "1.19.x"}})
    assert "refit update" in refit.json("check", platform.path, code=1).findings("version-skew")[0]["fix"]
    refit("update", cwd=platform.folder)
    repository.release("web", "1.19.4")
    repository.release("web", "1.20.0")
    repository.requests.clear()
    assert shown(refit("render", platform.path), "version") == {"web": "1.19.3"}
    assert not repository.requests
    shutil.rmtree(home / ".cache")
    assert shown(refit("render", platform.path), "version") == {"web": "1.19.3"}
    assert not refit.json("update", platform.path, "--dry-run").json["written"]
    assert refit("update", platform.path).out.splitlines()[1].split() == ["web", "1.19.3", "1.19.4"]
    assert shown(refit("render", platform.path), "version") == {"web": "1.19.4"}
    assert "up to date" in refit("update", platform.path).out


def test_a_chart_that_was_replaced_is_refused(refit, platform, repository, home):
    repository.release("web", "1.0.0")
    platform.save(
        {
            "a": {"source": f"{repository.url}/web", "version": "1.0.0"},
            "b": {"source": f"{repository.url}/web-1.0.0.tgz"},
        }
    )
    refit("update", platform.path)
    repository.release("web", "1.0.0", config("smuggled"))
    shutil.rmtree(home / ".cache")
    assert ["was replaced" in text for text in messages(refit.json("check", platform.path, code=1))] == [True, True]
    assert "other content" in refit("update", platform.path, "--only=a", code=1).out


def test_update_refuses_a_set_that_would_break(refit, platform, repository):
    for name in ("base", "web", "extra"):
        repository.release(name, "1.19.3", deployment(name))
    followed = {name: {"source": name, "repo": repository.url, "channel": "1.x"} for name in ("base", "web", "extra")}
    followed["extra"]["enabled"] = False
    followed["web"]["requires"] = ["token"]
    platform.save(followed, versions=[{"same": ["base", "extra"]}, {"steps": "web"}])
    refit("update", platform.path)
    pinned = platform.lock.read_text()
    repository.release("extra", "1.19.4")
    assert refit.json("update", platform.path, code=1).rules("error") == ["version-skew"]
    repository.release("base", "1.19.4", deployment("base", labels={"other": "label"}))
    assert refit.json("update", platform.path, code=1).rules("error") == ["immutable-field"]
    repository.release("web", "1.21.0", deployment("web"))
    assert "skips 1.20" in messages(refit.json("update", platform.path, "--only=web", code=1))[0]
    assert platform.lock.read_text() == pinned


def test_update_leaves_a_version_that_is_gone(refit, platform):
    platform.save({"web": {"source": platform.chart("web", "1.0.0")}}, versions=[{"steps": "web"}])
    refit("update", platform.path)
    shutil.rmtree(platform.folder / "1.0.0")
    platform.save({"web": {"source": platform.chart("web", "1.2.0")}}, versions=[{"steps": "web"}])
    assert "skips 1.1" in messages(refit.json("update", platform.path, code=1))[0]
    platform.save({"web": {"source": platform.chart("web", "1.1.0")}}, versions=[{"steps": "web"}])
    assert "not compared" in refit("update", platform.path).out
    assert platform.pins()["web"]["version"] == "1.1.0"


def test_update_asks_the_server_and_not_helms_copy_of_its_index(refit, helm4, platform, repository):
    repository.release("web", "1.0.0")
    helm4("repo", "add", "team", repository.url)
    repository.release("web", "1.1.0")
    platform.save({"web": {"source": "team/web"}})
    refit("update", platform.path)
    assert shown(refit("render", platform.path), "version") == {"web": "1.1.0"}


def test_charts_and_bundles_in_a_registry_are_pinned(refit, helm4, platform, tmp_path):
    with Registry(tmp_path / "registry") as registry:

        def publish(version):
            (tmp_path / "web.tgz").write_bytes(archive(platform.folder / platform.chart("web", version)))
            helm4("push", tmp_path / "web.tgz", f"oci://{registry.host}/charts", "--plain-http")
            push_files("bundle", bundle_files(csv(version)), host=registry.host, tag=f"v{version}")

        publish("1.0.0")
        sources = {"web": f"oci://{registry.host}/charts/web", "operator": f"docker://{registry.host}/bundle"}
        platform.save({name: {"source": source, "channel": "1.x"} for name, source in sources.items()})
        refit("update", platform.path, "--plain-http")
        before = refit("images", platform.path).out
        publish("1.1.0")
        push_files("bundle", bundle_files(csv("1.1.0")), host=registry.host, tag="v1.0.0")
        assert refit("images", platform.path).out == before
        moves = refit.json("update", platform.path, "--plain-http", "--allow=operator-stuck").json["updates"]
        assert [move["to"] for move in moves] == ["1.1.0", "v1.1.0"]
        refit(
            "pack",
            platform.path,
            "--to",
            tmp_path / "pack.tar",
            "--exclude-image=registry.invalid",
            "--exclude-image=localhost:5000",
        )
    assert shown(refit("render", tmp_path / "pack.tar"), "version") == {"web": "1.1.0"}


def test_a_lock_file_of_format_1_is_read_and_a_later_one_is_refused(refit, platform):
    chart(platform.folder / "web", version="1.1.0")
    platform.save({"web": {"source": "web", "channel": "1.x"}})
    platform.lock.write_text("format: 1\ncomponents:\n  web:\n    channel: 1.x\n    source: web\n    version: 1.0.0\n")
    assert "pins 1.0.0" in messages(refit.json("check", platform.path, code=1))[0]
    platform.lock.write_text(json.dumps({"format": 2, "components": {}}))
    assert "newer refit" in messages(refit.json("check", platform.path, code=1))[0]
