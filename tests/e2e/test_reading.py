"""Reading plain manifests, with no cluster."""

import json

import pytest

from builders import config, make, secret, within
from harness import INCIDENTS, to_yaml

COMMANDS = ["render", "check", "plan", "apply", "status", "list", "history", "rollback", "uninstall"]
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  text: |\n    one\n    two\n"


def names(result):
    return [document["metadata"]["name"] for document in result.documents]


def test_a_file_gives_its_documents_and_skips_the_empty_ones(refit, write):
    path = write("app.yaml", "", config("one"), "# only a comment\n", "", config("two"), "")
    assert refit("render", path).documents == [config("one"), config("two")]


def test_a_folder_is_read_recursively_in_name_order(refit, write, tmp_path):
    write("app/b.yml", config("b"))
    write("app/a.yaml", config("a"))
    write("app/c/deep/er.json", json.dumps(config("c")))
    write("app/d.YML", config("d"))
    write("app/README.md", "# Not: a: manifest\n")
    assert names(refit("render", tmp_path / "app")) == ["a", "b", "c", "d"]


def test_a_folder_with_a_link_to_itself_is_read_once(refit, write, tmp_path):
    write("app/a.yaml", config("a"))
    (tmp_path / "app" / "again").symlink_to(tmp_path / "app")
    assert names(refit("render", tmp_path / "app")) == ["a"]


@pytest.mark.parametrize(
    "text",
    [
        to_yaml(config("one"), config("two")),
        json.dumps(config("one"), indent="\t") + "\n" + json.dumps(config("two")),
        to_yaml({"apiVersion": "v1", "kind": "List", "items": [config("one"), config("two")]}),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [config("one"), config("two")]}),
        to_yaml({"apiVersion": "v1", "kind": "ConfigMapList", "items": [config("one"), config("two")]}),
        to_yaml({"apiVersion": "v1", "kind": "List", "items": []}, config("one"), config("two")),
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {key: value}}\n---\n" + to_yaml(config("two")),
        json.dumps(config("one")) + "\n---\n" + json.dumps(config("two")),
    ],
    ids=["yaml", "json-stream", "list", "json-list", "typed-list", "empty-list", "flow-style", "json-documents"],
)
def test_standard_input_takes_every_form(refit, text):
    assert refit("render", "-", stdin=text).documents == [config("one"), config("two")]


@pytest.mark.parametrize(
    "saved",
    [
        SETTINGS.replace("\n", "\r\n").encode(),
        SETTINGS.encode("utf-8-sig"),
        SETTINGS.replace("\n", "\r\n").encode("utf-16"),
        f"---\n{SETTINGS}...\n".encode(),
    ],
    ids=["crlf", "bom", "powershell", "markers"],
)
def test_a_file_as_people_save_it_reads_the_same(refit, saved):
    assert refit("render", "-", stdin=saved).documents == refit("render", "-", stdin=SETTINGS).documents


def test_scalars_are_typed_as_kubectl_types_them(refit, kubectl):
    scalars = "y N on Off yes tRUE ~ null 0644 0o17 0x1F 0b11 1_000 +1 1e3 .5 1.10 089 2001-01-01 1:30 'on' 1.2.3"
    fields = "".join(f"  field{index}: {scalar}\n" for index, scalar in enumerate(scalars.split()))
    merged = "  base: &base {a: 1, b: 2}\n  merged: {<<: *base, b: 3}\n"
    text = f"apiVersion: example.com/v1\nkind: Widget\nmetadata: {{name: widget}}\nspec:\n{fields}{merged}"

    def as_kubectl_reads(manifest):
        return kubectl("label", "--local", "-f", "-", "a=b", "-o", "json", stdin=manifest).json["spec"]

    assert as_kubectl_reads(refit("render", "-", stdin=text).out) == as_kubectl_reads(text)
    assert refit.json("render", "-", stdin=text).json["items"][0]["spec"] == as_kubectl_reads(text)


def test_render_prints_secret_values(refit):
    assert "hunter2" in refit("render", "-", stdin=to_yaml(secret("login", password="hunter2"))).out


def test_every_file_that_does_not_parse_is_named_with_its_line(refit, write, tmp_path):
    first = write("app/a.yaml", config("fine"), "kind: ConfigMap\ndata:\n\tkey: value\n")
    second = write("app/b.json", '{\n  "kind": "ConfigMap",\n  "data": {]\n}\n')
    findings = refit.json("check", tmp_path / "app", code=1).findings("syntax")
    places = [(finding["source"]["file"], finding["source"]["line"]) for finding in findings]
    assert places == [(str(first), 10), (str(second), 3)]


def test_render_prints_nothing_from_a_release_that_does_not_parse(refit, write):
    result = refit("render", write("app.yaml", config("fine"), "data: [\n"), code=1)
    assert result.out == ""
    assert "app.yaml:" in result.err


@pytest.mark.parametrize(
    "document",
    [
        "replicas: 3\n",
        "just words\n",
        "- one\n",
        "apiVersion: v1\nkind: ConfigMap\n",
        "kind: Pod\nmetadata: {name: a}\n",
    ],
)
def test_a_document_that_is_no_object_is_not_dropped_in_silence(refit, write, document):
    [finding] = refit.json("check", write("app.yaml", config("fine"), document), code=1).findings(severity="error")[:1]
    assert finding["source"]["line"] == 8


def test_a_repeated_key_is_a_warning_and_strict_makes_it_fail(refit, write):
    path = write("app.yaml", SETTINGS + "  text: again\n")
    [finding] = refit.json("check", path).findings("syntax", "warning")
    assert finding["source"]["line"] == 9
    refit("check", path, "--strict", code=1)


def test_one_object_twice_shows_both_places(refit):
    result = refit("check", "twice.yaml", cwd=INCIDENTS / "2-same-name", code=1)
    places = [word for word in result.out.split() if word.startswith("twice.yaml:")]
    assert "error[duplicate-object]" in result.out
    assert {int(place.split(":")[1].rstrip(",.)")) > 7 for place in places} == {False, True}


def test_identity_leaves_out_the_api_version(refit, write):
    copies = [make(f"example.com/{version}", "Widget", "one") for version in ("v1", "v2")]
    assert refit.json("check", write("app.yaml", *copies), code=1).rules("error") == ["duplicate-object"]


def test_identity_takes_the_namespace_from_the_flag(refit, write):
    path = write("app.yaml", config("one", key="a"), within("shop", config("one", key="b")))
    assert refit.json("check", path, "-n", "shop", code=1).rules("error") == ["duplicate-object"]
    assert refit.json("check", path, "-n", "other").rules("error") == []


def test_look_alikes_are_not_duplicates(refit, write):
    groups = [make(f"{group}.example.com/v1", "Widget", "one") for group in ("a", "b")]
    namespaces = [within(name, config("one", key=name)) for name in ("a", "b")]
    path = write("app.yaml", *groups, *namespaces, config("same"), config("same"))
    assert refit.json("check", path).rules("error") == []


@pytest.fixture
def overlay(write):
    write("base/settings.yaml", config("settings"))
    write("base/kustomization.yaml", {"resources": ["settings.yaml"]})
    write("overlay/patch.yaml", config("settings", key="patched"))
    settings = {"resources": ["../base"], "namePrefix": "blue-", "patches": [{"path": "patch.yaml"}]}
    return write("overlay/kustomization.yaml", settings).parent


def test_a_kustomization_is_built(refit, overlay):
    assert refit("render", overlay).documents == [config("blue-settings", key="patched")]


def test_a_kustomization_with_no_builder_says_what_to_install(refit, overlay, tmp_path):
    result = refit("render", overlay, env={"PATH": tmp_path}, code=2)
    assert result.out == ""
    assert "kustomize" in result.err and "kubectl" in result.err


def test_a_broken_kustomization_gives_the_builders_words(refit, write):
    result = refit("render", write("app/kustomization.yaml", {"resources": ["gone.yaml"]}).parent, code=None)
    assert result.code != 0
    assert "gone.yaml" in result.err


def test_kustomizations_below_the_folder_are_not_read_as_manifests(refit, overlay):
    result = refit("render", overlay.parent, code=None)
    assert result.code != 0
    assert "kustomization" in result.err


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(refit, command):
    assert command in refit("--help").out
    usage, examples = refit(command, "--help").out.split("Examples")
    assert f"refit {command}" in usage and f"refit {command}" in examples


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["render", "missing.yaml"], "missing.yaml"),
        (["render", "-", "--no-such-flag"], "--no-such-flag"),
        (["render"], "SOURCE"),
        (["aply"], "aply"),
        (["check", "-", "-o", "xml"], "xml"),
        (["apply", "app", "-", "--timeout", "soon"], "soon"),
        (["plan", "app", "-"], "kubeconfig"),
        (["list"], "kubeconfig"),
    ],
)
def test_what_cannot_run_exits_with_2_and_says_why(refit, tmp_path, arguments, named):
    result = refit(*arguments, stdin=SETTINGS, cwd=tmp_path, code=2)
    assert result.out == ""
    assert named in result.err
