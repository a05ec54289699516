"""What `check` says about a chart's values, alone and against the version before."""

import json

import pytest

from builders import claim, config, deployment
from charts import chart, config_map
from harness import INCIDENTS, to_yaml


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "app"


def place(finding):
    return f"{finding['source']['file'].rsplit('/', 1)[-1]}:{finding['source']['line']}"


def test_incident_1_has_a_string_over_a_table(refit):
    incident = INCIDENTS / "1-airgap-hook"
    result = refit.json("check", incident / "1.5.0", "--from", incident / "1.4.0", "-f", incident / "site-values.yaml")
    [finding] = result.findings("values-type")
    assert (finding["field"], place(finding)) == ("autoProvisioning.env", "site-values.yaml:2")
    assert "proxy.example" not in result.text


def test_incident_4_lacks_a_setting(refit):
    new = INCIDENTS / "4-required-setting" / "1.19.4"
    [finding] = refit.json("check", new, code=1).findings()
    assert (finding["rule"], finding["field"], place(finding)) == (
        "required-setting",
        "cephfs.mounter",
        "storage.yaml:7",
    )
    assert not refit.json("check", new, "--set", "cephfs.mounter=kernel").findings()


def test_every_missing_value_comes_in_one_run_where_helm_names_one(refit, helm4, folder):
    needs = {key: f'{{{{ required "give {key}" .Values.{key} }}}}' for key in ("first", "second")}
    chart(folder / "charts" / "db", {"a.yaml": config_map(key='{{ .Values.third | required "give third" }}')})
    chart(folder, {"a.yaml": config_map(**needs), "b.yaml": config_map("again", **needs)})
    assert helm4("template", folder, code=1).err.count("give ") == 1

    schema = {"required": ["first", "fourth"], "properties": {"port": {"type": "integer"}}}
    (folder / "values.schema.json").write_text(json.dumps(schema))
    result = refit.json("check", folder, "--set", "port=http", code=1)
    assert set(result.rules()) == {"required-setting"}
    assert sorted(finding["field"] for finding in result.findings()) == [
        "db.third",
        "first",
        "fourth",
        "port",
        "second",
    ]


def test_scalar_over_a_table_is_a_finding_where_helm_logs_a_line(refit, helm4, folder):
    chart(folder, {"a.yaml": config("a")}, {"app": {"env": {"A": "b"}, "name": "x", "extra": {}, "free": None}})
    helm4("template", folder, "--set", "app.env=A")
    result = refit.json("check", folder, "--set", "app.env=A,app.name.first=y")
    assert [finding["field"] for finding in result.findings("values-type")] == ["app.env", "app.name"]
    harmless = ["--set", "app.env=null,app.free.a=1,app.new=1", "--set-literal", "app.extra={{ .Release.Name }}"]
    assert not refit.json("check", folder, *harmless).findings()


def test_finding_on_an_object_points_into_the_template_that_wrote_it(refit, tmp_path):
    def version(name, label):
        text = to_yaml(deployment("web", labels={"app": "LABEL"})).replace("app: LABEL", '{{ include "labels" . }}')
        helpers = f'{{{{/* labels */}}}}\n{{{{- define "labels" -}}}}\napp: {label}\n{{{{- end }}}}\n'
        return chart(
            tmp_path / name / "app", {"web.yaml": "{{- /* a\nlong\ncomment */ -}}\n" + text, "_all.tpl": helpers}
        )

    [finding] = refit.json("check", version("new", "b"), "--from", version("old", "a"), code=1).findings(
        "immutable-field"
    )
    assert place(finding) in ("_all.tpl:3", "web.yaml:11")


def test_template_error_has_its_line_its_callers_and_the_path(refit, folder):
    helpers = '{{ define "image" }}\n{{ .Values.image.tag }}\n{{ end }}'
    chart(folder, {"_all.tpl": helpers, "a.yaml": config_map(image='{{ include "image" . }}')})
    [finding] = refit.json("check", folder, code=1).findings()
    assert (finding["rule"], finding["field"], place(finding)) == ("syntax", "image", "_all.tpl:2")
    assert "a.yaml:6" in finding["evidence"][0]


def test_message_of_a_chart_does_not_give_a_password_away(refit, folder):
    chart(folder, {"a.yaml": '{{ fail (print "too short: " .Values.db.password) }}'})
    result = refit("check", folder, "--set", "db.password=hunter-two", code=1)
    assert "too short" in result.text and "hunter" not in result.text


def test_kube_version(refit, folder):
    chart(folder, {"a.yaml": config("a")}, kubeVersion=">=1.29.0-0 <1.32.0-0")
    assert not refit.json("check", folder, "--kube-version", "1.30").findings()
    assert refit.json("check", folder, "--kube-version", "1.27", code=1).rules("error") == ["version-skew"]
    assert refit.json("check", folder).rules("warning") == ["version-skew"]


def test_check_shows_a_chart_the_apis_of_its_kubernetes(refit, folder):
    guarded = '{{ if .Capabilities.APIVersions.Has "batch/v1beta1/CronJob" }}{{ fail "old" }}{{ end }}'
    chart(folder, {"a.yaml": guarded + to_yaml(config("a"))})
    refit("check", folder, "--kube-version", "1.24", code=1)
    refit("check", folder, "--kube-version", "1.25")


@pytest.mark.parametrize(
    ("written", "use", "is_damaged"),
    [
        ("1.10", '"app:{{ .Values.tag }}"', True),
        ("0644", "{{ .Values.tag | quote }}", True),
        ("no", "{{ .Values.tag | quote }}", True),
        ("2000000", '"--limit={{ .Values.tag }}"', True),
        ('"1.10"', '"app:{{ .Values.tag }}"', False),
        ("2000000", "{{ .Values.tag | int | quote }}", False),
        ("2e6", "{{ .Values.tag | quote }}", False),
        ("no", '"{{ if .Values.tag }}a{{ else }}b{{ end }}"', False),
        ("yes", "{{ toYaml .Values | quote }}", False),
    ],
)
def test_value_that_reaches_a_string_in_another_spelling(refit, folder, write, written, use, is_damaged):
    values = write("mine.yaml", f"other: 1\ntag: {written}\n")
    findings = refit.json("check", chart(folder, {"a.yaml": config_map(key=use)}), "-f", values).findings()
    assert [(finding["rule"], place(finding)) for finding in findings] == [("yaml-typing", "mine.yaml:2")] * is_damaged


@pytest.fixture
def upgrade(refit, tmp_path):
    """Checks one chart against another. Each is the arguments of `chart`."""

    def check(old, new, *flags, code=0):
        before, after = chart(tmp_path / "old" / "app", **old), chart(tmp_path / "new" / "app", **new)
        return refit.json("check", after, "--from", before, *flags, code=code)

    return check


def reading(path, values, **metadata):
    return {"templates": {"a.yaml": config_map(key=f'"{{{{ {path} }}}}"')}, "values": values, **metadata}


def test_renamed_setting(upgrade):
    old = reading(".Values.storageSize", {"storageSize": "1Gi"})
    new = reading(".Values.persistence.size", {"persistence": {"size": "1Gi"}})
    [finding] = upgrade(old, new, "--set", "storageSize=9Gi,neverUsed=1").findings("values-drift")
    assert finding["field"] == "storageSize" and "persistence.size" in finding["fix"]


def test_setting_that_left_values_yaml_but_is_still_read(upgrade):
    old = reading(".Values.env.A", {"env": {"A": "1"}})
    assert not upgrade(old, reading("len (toYaml .Values.env)", {"env": {}}), "--set", "env.A=2").findings()


def test_setting_ignored_by_a_chart_that_copies_all_its_values(upgrade):
    new = reading("(deepCopy .Values).b", {"b": "x"})
    assert upgrade(reading(".Values.a", {"a": "x"}), new, "--set", "a=y").rules() == ["values-drift"]


def test_new_default_that_removes_an_object(upgrade):
    templates = {"a.yaml": config("a"), "b.yaml": "{{ if .Values.extra }}\n" + to_yaml(config("b")) + "{{ end }}"}
    old, new = ({"templates": templates, "values": {"extra": extra, "other": extra}} for extra in (True, False))
    [finding] = upgrade(old, new).findings("values-drift")
    assert finding["field"] == "extra" and "ConfigMap default/b" in finding["message"]
    assert not upgrade(old, new, "--set", "extra=false").findings("values-drift")


def test_pinned_tag_of_the_application_alone(upgrade):
    defaults = {"image": {"tag": ""}, "sidecar": {"image": {"tag": "7.0.0"}}}
    use = "print (.Values.image.tag | default .Chart.AppVersion) .Values.sidecar.image.tag"
    old, patched, new = (reading(use, defaults, appVersion=version) for version in ("1.4.0", "1.4.9", "2.0.0"))
    flags = ["--set", "image.tag=1.4.0,sidecar.image.tag=6.0.0"]
    assert [finding["field"] for finding in upgrade(old, new, *flags).findings("values-drift")] == ["image.tag"]
    assert not upgrade(old, patched, *flags).findings()


def with_secret(value, *others, annotations="{}"):
    head = f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\n  annotations: {annotations}\n"
    return {"templates": {"secret.yaml": f"{head}data:\n  password: {value}\n", "others.yaml": to_yaml(*others)}}


RANDOM = "{{ randAlphaNum 20 | b64enc }}"
KEPT = '{{ dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "db") }}'


def test_regenerated_password_is_an_error_where_its_reader_has_storage(upgrade):
    [finding] = upgrade(with_secret(RANDOM), with_secret(RANDOM)).findings()
    assert (finding["rule"], finding["severity"], place(finding)) == ("secret-regenerated", "warning", "secret.yaml:7")

    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    reader = deployment("db", container={"envFrom": [{"secretRef": {"name": "db"}}]}, pod={"volumes": volumes})
    stateful = with_secret(RANDOM, reader, claim("data"))
    assert upgrade(stateful, stateful, code=1).rules("error") == ["secret-regenerated"]


@pytest.mark.parametrize(
    "source",
    [
        with_secret(KEPT),
        with_secret('{{ htpasswd "admin" "fixed" | b64enc }}'),
        with_secret(RANDOM, annotations="{helm.sh/hook: pre-install}"),
    ],
    ids=["lookup", "salted hash", "install hook"],
)
def test_secret_that_only_seems_regenerated(upgrade, source):
    assert not upgrade(source, source).findings("secret-regenerated")


def test_text_that_helm_would_drop_is_printed_but_is_an_error_in_a_check(refit, helm4, folder):
    chart(folder, {"a.yaml": "# indented\n  apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: a}\ndata: {a: b}\n"})
    assert refit("render", folder).out == helm4("template", folder).out
    [finding] = refit.json("check", folder, code=1).findings()
    assert (finding["rule"], place(finding)) == ("syntax", "a.yaml:5")
