"""`operator path` on file-based catalogs, their images and folders of bundles."""

import json

import pytest

from harness import INCIDENTS, to_yaml
from operators import bundle_blob, bundle_files, catalog, csv, entry, operator_deployment, push_files, save

STORE = {"group": "storage.example", "version": "v1", "kind": "Store"}
LINE = {"stable": [entry("1.0.0"), entry("1.1.0", "1.0.0"), entry("1.2.0", "1.1.0")]}


def versions(result, key="hops"):
    return [hop["version"] for hop in result.json[key]]


def messages(result, severity):
    return [finding["message"] for finding in result.findings(severity=severity)]


@pytest.fixture
def path(refit, write):
    def find(blobs, start="1.0.0", *flags, code=0):
        return refit.json("operator", "path", write("catalog.yaml", *blobs), "hub", "--from", start, *flags, code=code)

    return find


@pytest.mark.parametrize(
    "encode",
    [
        lambda blobs: to_yaml(*blobs),
        lambda blobs: "\ufeff---\r\n" + to_yaml(*blobs).replace("\n", "\r\n"),
        lambda blobs: "".join(map(json.dumps, blobs)),
        lambda blobs: "\n".join(json.dumps({"note": 'a "}" \\', **blob}, indent=4) for blob in blobs),
        lambda blobs: "\n---\n".join(map(json.dumps, blobs)),
    ],
)
def test_every_encoding_gives_the_same_path(refit, tmp_path, encode):
    blobs = catalog({"stable": [entry("9.0.0", package="hub-two")]}, package="hub-two") + catalog(LINE)
    (tmp_path / "index.yaml").write_bytes(encode(blobs).encode())
    assert versions(refit.json("operator", "path", tmp_path, "hub", "--from", "1.0.0")) == ["1.1.0", "1.2.0"]


def test_each_kind_of_edge(path):
    entries = [
        entry("1.1.0", skip_range=">=0.9.0 <1.1.0"),
        entry("1.2.0", "1.1.0"),
        entry("1.3.0", "1.2.0"),
        entry("1.4.0", "1.3.0", skips=["1.2.0"]),
    ]
    hops = path(catalog({"stable": entries[:2]}), "1.0.0-rc.1").json["hops"]
    assert [(hop["version"], hop["edge"]) for hop in hops] == [("1.1.0", "skipRange"), ("1.2.0", "replaces")]
    assert [hop["edge"] for hop in path(catalog({"stable": entries}), "hub.v1.2.0").json["hops"]] == ["skips"]


def test_v0_and_v1_differ_on_a_skipped_successor(path):
    entries = [entry("1.0.0"), entry("1.1.0", "1.0.0"), entry("1.5.0", "1.0.0"), entry("2.0.0", "1.1.0", ["1.5.0"])]
    result = path(catalog({"stable": entries}))
    assert (versions(result), versions(result, "v1Hops")) == (["1.1.0", "2.0.0"], ["1.5.0", "2.0.0"])
    assert "OLM v0 and v1 take different paths" in messages(result, "note")


def test_a_dead_end_names_the_channel_to_go_through(path):
    result = path(catalog({**LINE, "next": [entry("2.0.0", "1.2.0")]}), "1.0.0", "--channel=next", code=1)
    (finding,) = result.findings("operator-stuck", "error")
    assert "nothing in channel next replaces hub.v1.0.0" in finding["message"]
    assert "channel stable first" in finding["fix"]
    with open(finding["source"]["file"]) as file:
        assert "hub.v2.0.0" in file.read().splitlines()[finding["source"]["line"] - 1]


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ([entry("1.0.0"), entry("1.1.0", skip_range="<1.1.0")], "2 heads"),
        ([entry("1.0.0", "1.1.0"), entry("1.1.0", "1.0.0")], "in a circle"),
        ([entry("1.0.0", "1.1.0"), entry("1.1.0", "1.0.0"), entry("1.2.0", "1.1.0")], "in a circle"),
        ([entry("1.0.0"), entry("1.1.0", "1.0.0"), entry("1.2.0", "1.1.0", ["1.1.0"])], "no path"),
    ],
)
def test_broken_channels(path, entries, words):
    (message,) = messages(path(catalog({"stable": entries}), code=1), "error")
    assert words in message


def test_the_head_and_mistakes_of_the_user(refit, path, tmp_path):
    assert path(catalog(LINE), "v1.2.0").json["hops"] == []
    assert "stable" in path(catalog(LINE), "1.0.0", "--channel=stabel", code=1).findings()[0]["fix"]
    assert "--from takes a version" in path(catalog(LINE), "newest", code=2).err
    assert "did you mean hub?" in refit("operator", "path", tmp_path, "hbu", "--from=1.0.0", code=2).err
    assert "catalog.yaml:" in path([*catalog(LINE), "package: hub\nentries: [\n"], code=2).err


def test_deprecations_and_dependencies(path):
    references = [{"schema": "olm.channel", "name": "stable"}, {"schema": "olm.bundle", "name": "hub.v1.1.0"}]
    entries = [{"reference": reference, "message": "move on"} for reference in references]
    blobs = catalog(LINE, bundle_blob("1.2.0", requires=[STORE]))
    assert (
        len(
            path([*blobs, {"schema": "olm.deprecations", "package": "hub", "entries": entries}]).findings(
                "deprecated-api"
            )
        )
        == 2
    )
    assert "storage.example/v1 Store" in messages(path(blobs), "warning")[0]
    assert not messages(path([*blobs, bundle_blob("3.0.0", package="store", provides=[STORE])]), "warning")


def test_every_readable_hop_is_checked(path):
    changed = csv("1.2.0", deployment=operator_deployment("1.2.0", labels={"name": "other"}))
    result = path(catalog(LINE, bundle_blob("1.1.0", csv("1.1.0")), bundle_blob("1.2.0", changed)), code=1)
    assert [hop["checked"] for hop in result.json["hops"]] == [False, True]
    assert result.findings("immutable-field")[0]["message"].startswith("in 1.2.0, ")
    assert "hub.v1.0.0" in result.findings(severity="note")[0]["evidence"][0]


def test_each_step_that_breaks_is_named(path):
    steps = ("1.0.0", "1.1.0", "1.2.0")
    blobs = [bundle_blob(at, csv(at, deployment=operator_deployment(at, labels={"version": at}))) for at in steps]
    assert [text[:8] for text in messages(path(catalog(LINE, *blobs), code=1), "error")] == ["in 1.1.0", "in 1.2.0"]


def test_incident_3_as_a_folder_of_bundles(refit):
    result = refit.json(
        "operator", "path", INCIDENTS / "3-immutable-selector" / "bundles", "hub", "--from=2.3.2", code=1
    )
    assert (versions(result), result.rules("error")) == (["2.4.0"], ["immutable-field"])


def test_folders_ordered_by_version(refit, tmp_path):
    for version in ("1.2.0", "1.9.0", "1.10.0"):
        save(tmp_path / "hub" / version, bundle_files(csv(version)))
    (tmp_path / "hub" / "ci.yaml").write_text("updateGraph: semver-mode\n")
    assert versions(refit.json("operator", "path", tmp_path, "hub", "--from=1.2.0")) == ["1.9.0", "1.10.0"]


def test_a_catalog_and_its_bundles_as_images(refit, pods):
    bundles = [
        bundle_blob(version, image=push_files(f"{pods.namespace}-{version}", bundle_files(csv(version))))
        for version in ("1.1.0", "1.2.0")
    ]
    labels = {"operators.operatorframework.io.index.configs.v1": "/data/index"}
    image = push_files(
        pods.namespace, {"data/index/hub/catalog.yaml": to_yaml(*catalog(LINE, *bundles))}, labels=labels
    )
    (hop,) = refit.json("operator", "path", image, "hub", "--from=1.1.0").json["hops"]
    assert (hop["version"], hop["checked"]) == ("1.2.0", True)
