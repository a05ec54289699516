"""Loading charts and merging their values, with real Helm as the oracle."""

import json

import pytest

from builders import annotated, config, definition, make, service
from charts import SHOW_VALUES, archive, chart, config_map


@pytest.fixture
def same(refit, helm4):
    """Renders with both, which must print the same bytes or both refuse."""

    def compare(path, *flags, refused=False):
        theirs = helm4("template", path, *flags, code=1 if refused else 0)
        ours = refit("render", path, *flags, code=None if refused else 0)
        assert (ours.code != 0, ours.out) == (refused, theirs.out), f"{ours}\n{theirs}"
        return ours

    return compare


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "app"


SETTINGS = [
    ["--set", "a=1,b=1.5,c=true,d=NULL,e=007,f=-3,g=,h=9223372036854775808,i=+4,j=0"],
    ["--set", r"a.b.c=x,a.b.d={1,two,null},e\.f=g\,h,i={}"],
    ["--set", "a[2].b=1,a[0]=x,c[0][1]=y,a[2].c[1]=z"],
    ["--set", "table=null,nested.deep.keep=null,list[1]=9"],
    ["--set-string", "a=1,b=true,c={1,2},d=null"],
    ["--set-json", 'a={"b":[1,2.5,1000000]},c="x,y",d=null,e[1]=[true]'],
    ["--set-json", '{"nested":{"deep":{"more":1}},"list":[]}'],
    ["--set-literal", r"a.b=x,y=\z{1}", "--set-literal", "c[1]=2"],
    ["--set-string", "a=string", "--set", "a=typed", "--set-json", 'a="json"'],
    ["--set", "a=1", "--set", "a=2,"],
]
DEFAULTS = {"table": {"x": 1}, "nested": {"deep": {"keep": 1, "other": 2}}, "list": [1, 2, 3], "nothing": None}


@pytest.mark.parametrize("flags", SETTINGS, ids=lambda flags: flags[1])
def test_settings(same, folder, flags):
    same(chart(folder, values=DEFAULTS), *flags)


@pytest.mark.parametrize("setting", ["a", "a=1,b", "a={1", "a[x]=1", "a[-1]=1", "a[70000]=1", "a=1,a.b=2", "a[0]b=1"])
def test_malformed_settings(same, folder, setting):
    same(chart(folder), "--set", setting, refused=True)


def test_values_files_are_merged_in_order_and_typed_as_in_helm(same, folder, write):
    first = write("1.yaml", "table: {y: 2}\nnested: {deep: null}\nbig: 1000000\nmode: 0644\nword: on\n")
    second = write("2.yaml", "base: &b {k: 1}\ntable: {<<: *b, x: null}\n---\nlist: [4]\n")
    text = write("text", "one\ntwo\n")
    templates = {"a.yaml": SHOW_VALUES, "b.yaml": config_map(big="{{ .Values.big }}", kind="{{ kindOf .Values.mode }}")}
    same(chart(folder, templates, DEFAULTS), "-f", f"{first},{second}", "--set-file", f"text={text}")


def test_values_from_standard_input(refit, folder):
    assert refit("render", chart(folder), "-f", "-", stdin="a: 1\n").documents[0]["values"] == {"a": 1}


def test_files_as_people_save_them(same, folder):
    files = {
        "values.yaml": b"\xef\xbb\xbfa: 1\r\nb:\r\n  - x\r\n",
        "templates/a.yml": SHOW_VALUES.replace("\n", "\r\n"),
    }
    same(chart(folder, {}, files=files))


@pytest.fixture
def family(folder):
    exports = {"exports": {"shared": {"port": 80}}, "inner": {"a": 1, "b": 2}, "gone": None}
    child = chart(folder / "charts" / "child", values={**exports, "global": {"own": 1, "table": {"c": 1}}})
    chart(child / "charts" / "grandchild", values={"size": 1})
    library = {"_name.tpl": '{{ define "name" }}library{{ end }}', "never.yaml": config("never")}
    chart(folder / "charts" / "library", library, type="library")
    (folder / "charts" / "packed-1.0.0.tgz").write_bytes(archive(chart(folder.parent / "packed", values={"p": 1})))
    dependencies = [
        {"name": "child", "version": "1.x", "import-values": ["shared", {"child": "inner", "parent": "taken.deep"}]},
        {"name": "child", "version": "1.x", "alias": "twin", "condition": "missing.key,twin.enabled"},
        {"name": "packed", "version": "*", "tags": ["front", "back"]},
        {"name": "library", "version": "1.0.0"},
    ]
    names = config_map(name='{{ include "name" . }}', charts="{{ keys .Subcharts | sortAlpha | toJson }}")
    values = {"global": {"table": {"p": 1}}, "child": {"inner": {"a": 5}}, "taken": {"deep": {"b": 9}}}
    return chart(folder, {"values.yaml": SHOW_VALUES, "names.yaml": names}, values, dependencies=dependencies)


@pytest.mark.parametrize(
    "setting",
    [
        "unused=1",
        "twin.enabled=false",
        "twin.enabled=text",
        "tags.front=false",
        "tags.front=false,tags.back=true",
        "global.own=2,global.table.c=null,twin.global.table.t=1",
        "child.inner.b=null,twin.inner=null,child.grandchild.size=null",
    ],
)
def test_subcharts(same, family, setting):
    same(family, "--set", setting)


def test_archive_gives_what_its_folder_gives(refit, same, family, tmp_path):
    packed = tmp_path / "app-1.0.0.tgz"
    packed.write_bytes(archive(family))
    assert same(packed).out == refit("render", family).out


def test_first_chart_format(same, folder):
    chart(folder / "charts" / "child")
    requirements = {"dependencies": [{"name": "child", "version": "1.0.0", "alias": "other"}]}
    same(chart(folder, files={"requirements.yaml": requirements}, apiVersion="v1"))


def test_built_in_objects(same, folder):
    facts = config_map(
        chart="{{ toJson .Chart }}",
        release="{{ toJson .Release }}",
        template="{{ toJson .Template }}",
        kube="{{ .Capabilities.KubeVersion }} {{ toJson .Capabilities.KubeVersion }}",
        apis="{{ .Capabilities.APIVersions | sortAlpha | toJson }}",
        has='{{ .Capabilities.APIVersions.Has "a/v1" }} {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}',
        lookup='{{ lookup "v1" "Secret" "a" "b" | toJson }}',
    )
    templates = {"facts.yaml": "".join(f"# {line}\n" for line in facts.splitlines())}
    chart(folder, templates, appVersion=1.10, maintainers=[{"name": "a"}], annotations={"b": "c"}, unknown=1)
    same(folder)
    same(folder, "-n", "shop", "--is-upgrade", "--kube-version", "1.28.3-gke.1", "--api-versions", "a/v1,b/v2")


def test_files_and_helmignore(same, folder):
    files = {name: f"{name}\nline\n" for name in ("a.txt", "conf/b.ini", "conf/deep/c.ini", "tmp/d", "e.bak")}
    files[".helmignore"] = "# comment\n*.bak\ntmp/\n"
    text = """all: {{ range $name, $_ := .Files }}{{ $name }} {{ end }}
get: {{ .Files.Get "a.txt" | quote }}
lines: {{ .Files.Lines "a.txt" | toJson }}
bytes: {{ printf "%v %4v" (.Files.GetBytes "a.txt") (.Files.GetBytes "a.txt") | quote }}
missing: {{ .Files.Get "none" | quote }}
config: {{ (.Files.Glob "conf/*").AsConfig | nindent 2 }}
secrets: {{ (.Files.Glob "{conf/**,?.t[x]t}").AsSecrets | nindent 2 }}
"""
    same(chart(folder, {"a.yaml": text, ".hidden.yaml": "{{ broken"}, files=files))


@pytest.mark.parametrize(
    "flags",
    [[], ["--include-crds"], ["--no-hooks"], ["--skip-tests"], ["-s", "templates/b.yaml", "-s", "templates/h*"]],
    ids=str,
)
def test_order_and_choice_of_documents(same, folder, flags):
    templates = {
        "a.yaml": "---\n# only a comment\n---\n\n---\nkind: Zebra\n--- \nkind: Aardvark\n\n",
        "b.yaml": service("b"),
        "c.yaml": make("v1", "Namespace", "c"),
        "hook.yaml": annotated(config("hook"), {"helm.sh/hook": "Pre-Install, post-upgrade"}),
        "old-hook.yaml": annotated(config("old"), {"helm.sh/hook": "crd-install"}),
        "tests/test.yaml": annotated(config("test"), {"helm.sh/hook": "test-success"}),
        "NOTES.txt": "not: [yaml",
        "empty.yaml": "{{/* nothing */}}",
    }
    same(chart(folder, templates, files={"crds/widget.yaml": definition("example.com")}), *flags)


REFUSED = {
    "no version": {"version": None},
    "bad version": {"version": "one"},
    "library": {"type": "library"},
    "kubeVersion": {"kubeVersion": "<1.10.0"},
    "missing dependency": {"dependencies": [{"name": "absent", "version": "1.0.0"}]},
    "values are a list": {"values": "- a\n"},
    "template syntax": {"templates": {"a.yaml": "{{ if }}"}},
    "nil pointer": {"templates": {"a.yaml": "a: {{ .Values.a.b }}"}},
    "broken notes": {"templates": {"NOTES.txt": '{{ fail "no" }}'}},
    "broken output": {"templates": {"a.yaml": "a: b: c"}},
    "output is text": {"templates": {"a.yaml": "just words"}},
    "large file": {"files": {"large": b"x" * 6_000_000}},
    "ignore pattern": {"files": {".helmignore": "[a\n"}},
    "broken schema": {"files": {"values.schema.json": '{"type": 5}'}},
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_helm_refuses(same, folder, case):
    same(chart(folder, **REFUSED[case]), refused=True)


SCHEMAS = [
    ({"type": "integer"}, 2.0, 2.5),
    ({"enum": ["a", 1]}, 1, "b"),
    ({"exclusiveMinimum": 1, "multipleOf": 0.1}, 1.3, 1),
    ({"pattern": "^a", "maxLength": 2}, "aé", "aéé"),
    ({"additionalProperties": False, "patternProperties": {"^x": True}}, {"xy": 1}, {"y": 1}),
    ({"oneOf": [{"minimum": 1}, {"minimum": 5}]}, 2, 6),
    ({"if": {"required": ["a"]}, "then": {"required": ["b"]}}, {"c": 1}, {"a": 1}),
    ({"items": {"$ref": "#/$defs/word"}, "uniqueItems": True}, ["a", "b"], ["a", 1]),
    ({"allOf": [{"properties": {"a": True}}], "unevaluatedProperties": False}, {"a": 1}, {"b": 1}),
]


@pytest.mark.parametrize(("schema", "good", "bad"), SCHEMAS, ids=[next(iter(case[0])) for case in SCHEMAS])
def test_values_schema(same, folder, schema, good, bad):
    whole = {"properties": {"value": schema}, "$defs": {"word": {"type": "string"}}}
    chart(folder, files={"values.schema.json": json.dumps(whole)})
    same(folder, "--set-json", f"value={json.dumps(good)}")
    same(folder, "--set-json", f"value={json.dumps(bad)}", refused=True)
    same(folder, "--set-json", f"value={json.dumps(bad)}", "--skip-schema-validation")


@pytest.fixture
def renamer(write):
    program = write("plugins/renamer/run.sh", '#!/bin/sh\nsed "s/before/$1/"\n')
    program.chmod(0o755)
    command = {"platformCommand": [{"command": "${HELM_PLUGIN_DIR}/run.sh"}]}
    head = {"apiVersion": "v1", "name": "renamer", "version": "1.0.0", "type": "postrenderer/v1"}
    write("plugins/renamer/plugin.yaml", {**head, "runtime": "subprocess", "runtimeConfig": command})
    return program


def test_post_renderer_as_program_and_as_plugin(refit, helm4, folder, renamer):
    hook = annotated(config("hook", key="before"), {"helm.sh/hook": "pre-install"})
    chart(folder, {"a.yaml": config("main", key="before"), "hook.yaml": hook})
    plugins = {"HELM_PLUGINS": renamer.parents[1]}
    flags = ["--post-renderer-args", "after", "--post-renderer"]
    expected = helm4("template", folder, *flags, "renamer", env=plugins).documents
    assert [document["data"] for document in expected] == [{"key": "after"}] * 2
    assert refit("render", folder, *flags, "renamer", env=plugins).documents == expected
    assert refit("render", folder, *flags, renamer).documents == expected


@pytest.mark.parametrize("program", ["true", "false", "./no-such-program"])
def test_post_renderer_that_fails_or_prints_nothing(refit, folder, program):
    result = refit("render", chart(folder), "--post-renderer", program, code=2)
    assert "--post-renderer" in result.err and not result.out


def test_link_out_of_the_chart_is_refused(refit, folder, write):
    chart(folder)
    (folder / "stolen").symlink_to(write("outside", "private"))
    assert "leads out of the chart" in refit("render", folder, code=2).err


def test_version_of_a_local_chart_is_held_to_the_flag(refit, folder):
    refit("render", chart(folder), "--version", "1.x")
    assert "does not meet --version" in refit("render", folder, "--version", "2.0.0", code=2).err


def test_a_block_that_ends_a_values_file_with_no_line_break(same, folder, write):
    same(chart(folder, values="own: |\n  one"), "-f", write("given.yaml", "given: |\n  two"))
