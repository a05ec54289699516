"""KOTS releases: templates and config offline, then plans, order, preflights and support on an API server."""

import base64
import json
import shutil
import tarfile

import pytest
import yaml

from builders import annotated, config, deployment, job, make, namespace, secret, within
from charts import SHOW_VALUES, archive, chart, config_map
from harness import INCIDENTS, to_yaml
from scenario import assert_waiting, await_object, finish_rollout, on_terminal, set_status

INCIDENT = INCIDENTS / "2-same-name"


def kots(kind, version="v1beta1", **spec):
    return {"apiVersion": f"kots.io/{version}", "kind": kind, "metadata": {"name": "app"}, "spec": spec}


def items(*entries, **group):
    return kots("Config", groups=[{"name": "main", "items": list(entries), **group}])


def helm_chart(name, version="v1beta2", **spec):
    return kots("HelmChart", version, chart={"name": name, "chartVersion": "1.0.0"}, **spec)


def troubleshoot(kind, **spec):
    return {"apiVersion": "troubleshoot.sh/v1beta2", "kind": kind, "metadata": {"name": "app"}, "spec": spec}


def shows(name="shown", **templates):
    """A ConfigMap with the result of each template expression."""
    return config_map(name, **{key: f"repl{{{{ {text} | toString | toJson }}}}" for key, text in templates.items()})


@pytest.fixture
def release(tmp_path):
    """release(document, ..., charts={name: templates}) writes each document to a file of one folder."""

    def save(*documents, charts=None, name="release"):
        folder = tmp_path / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (folder / "app.yaml").write_text(to_yaml(kots("Application", title="App")))
        for index, document in enumerate(documents):
            (folder / f"file-{index}.yaml").write_text(to_yaml(document))
        for chart_name, templates in (charts or {}).items():
            source = chart(tmp_path / f"{name}-charts" / chart_name, templates)
            (folder / f"{chart_name}-1.0.0.tgz").write_bytes(archive(source))
        return folder

    return save


@pytest.fixture
def given(write):
    def flags(**values):
        entries = {name: value if isinstance(value, dict) else {"value": value} for name, value in values.items()}
        return ["--config-values", write("values.yaml", kots("ConfigValues", values=entries))]

    return flags


def names(result):
    return [document["metadata"]["name"] for document in result.documents]


def test_incident_lists_both_missing_settings(refit):
    result = refit.json("check", INCIDENT / "release", code=1)
    assert [(finding["rule"], finding["field"], finding["source"]["line"]) for finding in result.findings()] == [
        ("required-setting", "certificate", 10),
        ("required-setting", "private_key", 11),
    ]


def test_incident_shows_both_places_of_a_duplicate(refit):
    result = refit("check", INCIDENT / "twice.yaml", code=1)
    assert "duplicate-object" in result.out
    assert result.out.count("twice.yaml:") == 2


def test_incident_keeps_objects_of_one_name_apart(refit, api):
    source = ["shop", INCIDENT / "release"]
    applied = refit.json("apply", *source, "--config-values", INCIDENT / "config-values.yaml")
    objects = [change["object"] for change in applied.json["changes"]]
    assert [entry["kind"] for entry in objects[:2]] == ["Namespace", "Namespace"]
    assert sorted((entry["kind"], entry["namespace"]) for entry in objects[2:]) == [
        (kind, space) for kind in ("Secret", "ServiceAccount") for space in ("shop", "shop-data")
    ]
    api.kubectl("delete", "secret/shop-tls", "-n", "shop-data")
    drift = refit.json("status", "shop", code=1).findings("drift")
    assert [(finding["object"]["namespace"], finding["object"]["name"]) for finding in drift] == [
        ("shop-data", "shop-tls")
    ]
    refit("apply", *source)
    assert api.get("secret/shop-tls", "-n", "shop-data")["data"] == {"tls.crt": "Y2VydGlmaWNhdGU=", "tls.key": "a2V5"}


def test_both_passes_run_and_plain_braces_stay(refit, release):
    text = config_map(first="'{{repl print \"repl{{ add 1\" }} 2 }}'", plain="'{{ .Values.x }}'")
    assert refit("render", release(text)).documents[0]["data"] == {"first": "3", "plain": "{{ .Values.x }}"}


def test_functions(refit, release, write):
    cases = {
        'ToUpper (Trim "-a-" "-")': "A",
        'Split "a,b" ","': "[a b]",
        'UrlEncode "a b&"': "a+b%26",
        'Base64Encode "a" | Base64Decode': "a",
        'list (Add 1 2) (Div 7 2) (Div 7.0 2) (Mult (ParseInt "ff" 16) 2) (Sub "1" 1)': "[3 3 3.5 510 0]",
        'list (ParseBool "1") (ParseBool "no") (ParseFloat "1.5") (ParseUint "-1")': "[true false 1.5 0]",
        "HumanSize 1234567": "1.235MB",
        'YamlEscape "a: b" | trim': "'a: b'",
        'RandomString 20 "[ab]" | regexMatch "^[ab]{20}$"': "true",
        "RandomBytes 5 | b64dec | len": "5",
        'NowFmt "2006" | len': "4",
        "list Namespace Sequence VersionLabel ChannelName IsAirgap": "[shop 0 1.2.3 Stable true]",
        "list KubernetesVersion KubernetesMinorVersion NodeCount IsKurl": "[1.30.2 30 0 false]",
        "list LocalRegistryHost LocalRegistryNamespace ImagePullSecretName": "[r.example team shop-registry]",
        'LocalImageName "a.example/b/c:1"': "r.example/team/c:1",
        'list (LicenseFieldValue "seats") (LicenseFieldValue "isAirgapSupported")': "[5 false]",
        'eq (TLSCert "web" "web" nil (list "a") 9) (TLSCert "web" "web" nil (list "a") 9)': "true",
        'TLSKeyFromCA "ca" "web" "web" nil nil 9 | trunc 20': "-----BEGIN RSA PRIVA",
    }
    terms = kots("License", appSlug="shop", channelName="Stable", entitlements={"seats": {"value": 5}})
    folder = release(
        shows(**{f"c{index}": text for index, text in enumerate(cases)}), kots("Airgap", versionLabel="1.2.3")
    )
    flags = ["-n", "shop", "--kube-version=1.30.2", "--airgap", "--local-registry=r.example/team"]
    data = refit("render", folder, "--license", write("license.yaml", terms), *flags).documents[0]["data"]
    assert {text: data[f"c{index}"] for index, text in enumerate(cases)} == cases


def test_items_take_values_then_defaults_and_use_each_other(refit, release, given):
    spec = items(
        {"name": "url", "default": 'https://repl{{ ConfigOption "host" }}'},
        {"name": "host", "default": "a.example"},
        {"name": "debug", "type": "bool", "default": False},
        {"name": "fixed", "value": "vendor", "readonly": True},
        {"name": "password", "type": "password"},
        {"name": "file", "type": "file"},
    )
    text = shows(
        **{name: f'ConfigOption "{name}"' for name in ["url", "debug", "fixed", "password", "unknown"]},
        file='print (ConfigOptionData "file") (ConfigOptionFilename "file")',
    )
    flags = given(
        host="b.example",
        fixed="user",
        password={"valuePlaintext": "p"},
        file={"dataPlaintext": "x", "filename": ".txt"},
    )
    assert refit("render", release(spec, text), *flags).documents[0]["data"] == {
        "url": "https://b.example",
        "debug": "0",
        "fixed": "vendor",
        "password": "p",
        "unknown": "",
        "file": "x.txt",
    }


def test_only_items_that_are_shown_are_required(refit, release, given):
    folder = release(
        items(
            {"name": "external", "type": "bool", "default": "0"},
            {"name": "host", "required": True, "when": 'repl{{ ConfigOptionEquals "external" "1" }}'},
            {"name": "unseen", "required": True, "hidden": True},
        ),
        config("a"),
    )
    refit("check", folder)
    assert [finding["field"] for finding in refit.json("check", folder, *given(external="1"), code=1).findings()] == [
        "host"
    ]


def test_a_terminal_is_asked_for_what_is_missing(refit, release):
    folder = release(items({"name": "host", "title": "Host name", "required": True}), shows(host='ConfigOption "host"'))
    code, shown = on_terminal(refit, "render", folder, typed="a.example\n")
    assert code == 0
    assert "Host name (host): " in shown
    assert "host: a.example" in shown


def test_values_are_validated_and_never_quoted(refit, release, given):
    rule = {"regex": {"pattern": "^.{12,}$", "message": "at least 12 characters"}}
    folder = release(items({"name": "password", "type": "password", "validation": rule}), config("a"))
    result = refit("check", folder, *given(password="hunter2", pasword="x"), code=1)
    assert "the setting password is not valid: at least 12 characters" in result.out
    assert "did you mean password?" in result.out
    assert "hunter2" not in result.text


@pytest.mark.parametrize(
    ("document", "message", "line"),
    [
        ("a: 1\nb: repl{{ Nope }}\n", 'function "Nope" not defined', 2),
        ("{{repl if false }}\n\n{{repl end }}\nb: repl{{ upper 1 }}\n", "upper needs a string", 4),
        ("repl{{ if false }}\n\nrepl{{ end }}\n" + config_map(a="[b"), "once rendered, invalid YAML", 8),
        (config_map().replace("\ndata:\n", "\n  annotations: {kots.io/when: maybe}\n"), "neither true nor false", 5),
        (items({"name": "a", "default": 'repl{{ ConfigOption "a" }}'}), "depends on itself", 9),
        (helm_chart("lost"), "does not hold the chart lost 1.0.0", 6),
    ],
)
def test_faults_point_into_the_template(refit, release, document, message, line):
    [finding] = refit.json("check", release(document), code=1).findings(severity="error")
    assert message in finding["message"]
    assert finding["source"]["file"].endswith("file-0.yaml")
    assert finding["source"]["line"] == line


def test_annotations_exclude_objects(refit, release):
    folder = release(
        annotated(config("excluded"), {"kots.io/exclude": "repl{{ true }}"}),
        annotated(config("not-now"), {"kots.io/when": "0"}),
        config_map("kept").replace("\ndata:\n", "\n  annotations:\n    kots.io/when: repl{{ true }}\n"),
    )
    [kept] = refit("render", folder).documents
    assert kept["metadata"] == {"name": "kept", "annotations": {"kots.io/when": "true"}}


def test_repeatable_items_repeat_list_items_and_documents(refit, release, given):
    targets = [
        {"apiVersion": "v1", "kind": "Service", "name": "web", "yamlPath": "spec.ports[0]"},
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "each"},
    ]
    item = {"name": "port", "repeatable": True, "templates": targets, "valuesByGroup": {"main": {"http": "80"}}}
    port = {"name": "[[repl .port ]]", "port": 'repl{{ ConfigOption "[[repl .port ]]" }}'}
    folder = release(
        items(item),
        make("v1", "Service", "web", spec={"ports": [port, {"name": "fixed", "port": 1}]}),
        config("each", port='at repl{{ ConfigOption "repl[[ .port ]]" }}'),
    )
    service, *maps = refit("render", folder, *given(https={"value": "443", "repeatableItem": "port"})).documents
    assert [(port["name"], port["port"]) for port in service["spec"]["ports"]] == [
        ("fixed", 1),
        ("http", 80),
        ("https", 443),
    ]
    assert {entry["metadata"]["name"]: entry["data"]["port"] for entry in maps} == {"http": "at 80", "https": "at 443"}


def test_charts_get_their_values_in_the_order_of_weights(refit, release):
    optional = [
        {"when": "repl{{ true }}", "recursiveMerge": True, "values": {"deep": {"b": 2}}},
        {"when": "true", "values": {"flat": {"b": 2}}},
        {"when": "false", "values": {"never": 1}},
    ]
    folder = release(
        config("own"),
        helm_chart("heavy", weight=5, values={"deep": {"a": 1}, "flat": {"a": 1}}, optionalValues=optional),
        helm_chart("heavy", "v1beta1", values={"old": 1}),
        helm_chart("light", "v1beta1", weight=-1),
        helm_chart("absent", exclude="repl{{ true }}"),
        charts={name: {"values.yaml": SHOW_VALUES} for name in ("heavy", "light")},
    )
    result = refit("render", folder)
    assert names(result) == ["own", "light", "heavy"]
    assert result.documents[2]["values"] == {"deep": {"a": 1, "b": 2}, "flat": {"b": 2}}


def test_a_setting_whose_template_fails_is_empty(refit, release):
    spec = items({"name": "project", "default": 'repl{{ fromJson (LicenseFieldValue "account") | dig "id" "" }}'})
    folder = release(spec, shows(project='ConfigOption "project"'))
    assert refit("render", folder).documents[0]["data"] == {"project": ""}
    result = refit.json("check", folder)
    assert (result.rules("warning"), result.rules("note")) == (["syntax"], ["required-setting"])
    assert "reads account" in result.findings(severity="note")[0]["message"]
    refit("check", release(items({"name": "typo", "default": "repl{{ Nope }}"}), config("a")), code=1)


def test_a_default_password_does_not_garble_messages(refit, release):
    spec = items({"name": "web", "type": "password", "default": "admin"}, {"name": "admin_mail", "required": True})
    assert refit.json("check", release(spec), code=1).findings()[0]["field"] == "admin_mail"


def test_charts_are_told_of_the_license(refit, release, write, tmp_path):
    sdk = {"sdk.yaml": config_map("sdk", license="{{ .Values.license | toJson }}")}
    login = config_map(
        login="{{ .Values.global.replicated.dockerconfigjson | b64dec | toJson }}",
        seats='{{ dig "seats" "value" 0 .Values.global.replicated.licenseFields | quote }}',
    )
    folder = release(helm_chart("web"))
    chart(chart(folder / "web", {"login.yaml": login}) / "charts" / "replicated", sdk)
    terms = kots("License", licenseID="license-id", entitlements={"seats": {"value": 5}})
    *_, sdk, shown = refit("render", folder, "--license", write("license.yaml", terms)).documents
    assert shown["data"]["seats"] == "5"
    assert set(json.loads(shown["data"]["login"])["auths"]) == {"proxy.replicated.com", "registry.replicated.com"}
    assert yaml.safe_load(sdk["data"]["license"])["spec"] == terms["spec"]
    assert refit.json("check", folder).rules() == ["required-setting"]


@pytest.mark.parametrize(
    ("flags", "name", "direct", "registry"),
    [
        ([], "proxy.replicated.com/proxy/shop/a.example/b/c:1", "a.example/b/c:1", "proxy.replicated.com/proxy/shop/d"),
        (["--local-registry=site.example"], "site.example/b/c:1", "site.example/b/c:1", "site.example"),
    ],
)
def test_image_functions_read_the_chart_of_their_document(refit, release, flags, name, direct, registry):
    values = {
        "name": 'repl{{ ReplicatedImageName (HelmValue ".deep.image") }}',
        "direct": 'repl{{ ReplicatedImageName (HelmValue ".deep.image") true }}',
        "registry": 'repl{{ ReplicatedImageRegistry "d" }}',
    }
    folder = release(to_yaml(helm_chart("empty"), helm_chart("web", values=values)), charts={"empty": {}})
    source = chart(folder / "web", {"values.yaml": SHOW_VALUES})
    (source / "values.yaml").write_text("deep: {image: a.example/b/c:1}")
    shown = refit("render", folder, "--name=shop", *flags).documents[0]["values"]
    assert [shown[key] for key in values] == [name, direct, registry]


def test_newer_troubleshoot_documents_are_listed_as_not_run(refit, release):
    text = "apiVersion: troubleshoot.sh/v1beta3\nkind: Preflight\nspec:\n  a: 1\n  {{- if .Values.b }}\n  c: 2\n"
    (note,) = refit.json("check", release(to_yaml(text, config("a")))).findings()
    assert note["evidence"][0].endswith("troubleshoot.sh/v1beta3 is not read")


def test_templates_in_the_output_of_an_old_chart_are_refused(refit, release):
    charts = {"web": {"a.yaml": config_map(a="'{{ print \"repl{{ Namespace }}\" }}'")}}
    assert "puts out KOTS templates" in refit("check", release(helm_chart("web", "v1beta1"), charts=charts), code=1).out


def test_a_pack_carries_chart_folders_and_no_settings(refit, release, given, tmp_path):
    folder = release(items({"name": "host"}), helm_chart("web", values={"host": 'repl{{ ConfigOption "host" }}'}))
    chart(
        folder / "web",
        {
            "_name.tpl": '{{ define "name" }}{{ .Values.host }}{{ end }}',
            "a.yaml": config_map(host='{{ include "name" . }}'),
        },
    )
    refit("pack", folder, "--to", tmp_path / "app.pack", *given(host="vendor"))
    shutil.rmtree(folder)
    assert refit("render", tmp_path / "app.pack", *given(host="site")).documents[0]["data"] == {"host": "site"}


def test_saved_forms_give_the_same(refit, tmp_path):
    flags = ["--config-values", INCIDENT / "config-values.yaml"]
    expected = refit("render", INCIDENT / "release", *flags).out
    joined = "".join(path.read_text() for path in sorted((INCIDENT / "release").iterdir()))
    (tmp_path / "all.YML").write_bytes(b"\xef\xbb\xbf" + joined.replace("\n", "\r\n").encode())
    with tarfile.open(tmp_path / "release.tar.gz", "w:gz") as tar:
        tar.add(INCIDENT / "release", ".")
    for name in ("all.YML", "release.tar.gz"):
        assert refit("render", tmp_path / name, *flags).out == expected
        assert refit.json("check", tmp_path / name, code=1).rules() == ["required-setting"] * 2


@pytest.mark.parametrize("encode", [json.dumps, lambda spec: to_yaml(spec).replace("\n", "\r")])
def test_a_config_in_another_form_still_gives_its_defaults(refit, release, encode):
    folder = release(shows(host='ConfigOption "host"'))
    (folder / "config.yaml").write_text(encode(items({"name": "host", "default": "a.example"})))
    assert refit("render", folder).documents[0]["data"] == {"host": "a.example"}


def test_utf16_is_refused(refit, release):
    folder = release()
    (folder / "wide.yaml").write_text(shows(space="Namespace"), encoding="utf-16")
    assert "not in UTF-8" in refit("render", folder, code=1).err


def test_flags_that_suit_any_chart_reach_them(refit, release):
    hook = annotated(config("hook"), {"helm.sh/hook": "pre-install"})
    folder = release(helm_chart("web"), charts={"web": {"hook.yaml": hook, "main.yaml": config("main")}})
    assert names(refit("render", folder, "--no-hooks")) == ["main"]


def test_flags_for_another_source_are_refused(refit, release, given, write):
    assert "--config-values" in refit("render", release(config("a")), "--set", "a=1", code=2).err
    assert "not a KOTS release" in refit("render", write("plain.yaml", config("a")), *given(a="1"), code=2).err


def test_check_pairs_charts_and_stops_at_a_skipped_release(refit, release):
    def version(label, labels, required=()):
        steps = [{"versionLabel": step} for step in required]
        charts = {"web": {"web.yaml": deployment("web", labels=labels)}}
        return release(
            kots("Airgap", versionLabel=label, requiredReleases=steps), helm_chart("web"), charts=charts, name=label
        )

    new = version("3.0.0", {"app": "new"}, required=["1.0.0", "2.0.0"])
    result = refit.json("check", new, "--from", version("1.0.0", {"app": "old"}), code=1)
    assert result.rules("error") == ["immutable-field", "version-skew"]
    assert "skips the required release 2.0.0" in result.findings("version-skew")[0]["message"]


def test_generated_values_outlive_upgrades(refit, api, release, given):
    def version(number):
        spec = items(
            {"name": "host", "default": "a.example"},
            {"name": "password", "type": "password", "hidden": True, "value": "repl{{ RandomString 20 }}"},
            {"name": "token", "hidden": True, "default": "repl{{ randAlphaNum 20 }}"},
            {"name": "certificate", "default": 'repl{{ (genSelfSignedCert (ConfigOption "host") nil nil 30).Cert }}'},
        )
        options = {name: f'ConfigOption "{name}"' for name in ("password", "token", "certificate")}
        return release(spec, shows(**options, inline="uuidv4", sequence="Sequence", version=number))

    def applied(number, *flags):
        result = refit.json("apply", "app", version(number), *flags)
        data = api.get("configmap/shown")["data"]
        assert data["password"] not in result.text
        return data

    first = applied(1)
    assert applied(1) == first
    assert len(refit.json("history", "app").json["revisions"]) == 1
    assert applied(2) == first | {"version": "2", "sequence": "1"}
    moved = applied(2, *given(host="b.example"))
    assert [key for key in first if moved[key] != first[key]] == ["certificate", "sequence", "version"]
    assert applied(2) == moved
    refit("rollback", "app", "1")
    assert api.get("configmap/shown")["data"] == first


def test_a_job_that_kots_would_delete_runs_for_each_version(refit, api, release):
    def version(number):
        repeating = annotated(job("migrate"), {"kots.io/hook-delete-policy": "hook-succeeded"})
        return release(repeating, job("once"), config("a", version=str(number)))

    refit("apply", "app", version(1), "--no-wait")
    moment = "2020-01-01T00:00:00Z"
    done = [{"type": name, "status": "True"} for name in ("SuccessCriteriaMet", "Complete")]
    for name in ("migrate", "once"):
        set_status(api, f"job/{name}", succeeded=1, startTime=moment, completionTime=moment, conditions=done)
    assert set(refit.json("plan", "app", version(1)).actions.values()) == {"unchanged"}
    actions = refit.json("plan", "app", version(2)).actions
    assert (actions["Job/migrate"], actions["Job/once"]) == ("replace", "unchanged")


def test_charts_start_once_the_manifests_are_written(refit, api, release, write, helm4):
    other = f"{api.namespace}-data"
    terms = write("license.yaml", kots("License", appSlug="shop", licenseID="license-id"))
    folder = release(
        deployment("front"),
        helm_chart("base", namespace=other, values={"pull": "repl{{ ImagePullSecretName }}"}),
        helm_chart("late", weight=1),
        charts={"base": {"db.yaml": deployment("db")}, "late": {"late.yaml": config("late")}},
    )
    process = refit.start("apply", "app", folder, "--license", terms, "--no-fail-fast")
    await_object(refit, process, api, "deployment/front")
    api.kubectl("config", "set-context", "--current", "--namespace", other)
    await_object(refit, process, api, "deployment/db")
    login = base64.b64decode(api.get("secret/shop-registry")["data"][".dockerconfigjson"])
    assert base64.b64encode(b"LICENSE_ID:license-id") in login
    assert_waiting(refit, process)
    assert not api.get("configmap/late", "-n", api.namespace)
    finish_rollout(api, "deployment/db")
    api.kubectl("config", "set-context", "--current", "--namespace", api.namespace)
    await_object(refit, process, api, "configmap/late")
    finish_rollout(api, "deployment/front")
    refit.finish(process)
    assert [entry["status"] for entry in helm4("list", "-n", other, "-o", "json").json] == ["deployed"]
    assert set(refit.json("plan", "app", folder).actions.values()) == {"unchanged"}
    refit("uninstall", "app")
    assert not api.get("configmap/late")
    assert api.get(f"namespace/{other}")


def test_charts_come_and_go_with_upgrades_and_rollbacks(refit, api, release, given):
    def version(number):
        return release(
            items({"name": "cache", "type": "bool", "default": "1"}),
            helm_chart("web", values={"version": number}),
            helm_chart("cache", exclude='repl{{ ConfigOptionEquals "cache" "0" }}'),
            charts={
                "web": {"a.yaml": config_map("web", version="{{ .Values.version | quote }}")},
                "cache": {"a.yaml": config("cache")},
            },
        )

    def state():
        return api.get("configmap/web")["data"]["version"], bool(api.get("configmap/cache"))

    refit("apply", "app", version(1))
    assert refit.json("apply", "app", version(2), *given(cache="0")).actions["ConfigMap/cache"] == "delete"
    assert state() == ("2", False)
    refit("rollback", "app")
    assert state() == ("1", True)
    api.kubectl("delete", "configmap/web")
    assert refit.json("status", "app", code=1).rules() == ["drift"]
    refit("apply", "app", version(2))
    assert state() == ("2", True)


def test_phases_properties_and_informers(refit, api, release):
    def phased(document, phase, **more):
        return annotated(
            document,
            {"kots.io/creation-phase": phase, **{f"kots.io/{key.replace('_', '-')}": more[key] for key in more}},
        )

    informers = [
        "deployment/first",
        "repl{{ if false }}deployment/never repl{{ end }}",
        f"{api.namespace}/deploy/outside",
    ]
    folder = release(
        phased(config("last"), "1", deletion_phase="-1"),
        phased(deployment("first"), "-2"),
        phased(deployment("second"), "-1", wait_for_properties=".status.collisionCount=7", deletion_phase="-2"),
        annotated(config("kept"), {"kots.io/keep": "true"}),
        kots("Application", statusInformers=informers),
    )
    process = refit.start("apply", "app", folder, "-o", "json", "--no-fail-fast")
    await_object(refit, process, api, "deployment/second")
    finish_rollout(api, "deployment/first")
    finish_rollout(api, "deployment/second")
    assert_waiting(refit, process)
    assert not api.get("configmap/last")
    set_status(api, "deployment/second", collisionCount=7)
    await_object(refit, process, api, "configmap/last")
    assert_waiting(refit, process)
    api.apply(deployment("outside"))
    finish_rollout(api, "deployment/outside")
    assert list(refit.finish(process).changes) == [
        "Deployment/first",
        "Deployment/second",
        "ConfigMap/kept",
        "ConfigMap/last",
    ]
    actions = refit.json("uninstall", "app").actions
    assert [name for name in actions if actions[name] == "delete"] == [
        "Deployment/second",
        "ConfigMap/last",
        "Deployment/first",
    ]
    assert api.get("configmap/kept")


def test_preflights_run_in_plan(refit, api, release):
    def check(kind, title, when=None, outcome="fail", **fields):
        outcomes = [{outcome: {"when": when, "message": "unmet"}}, {"pass": {"message": "met"}}]
        return {kind: {"checkName": title, "outcomes": outcomes, **fields}}

    label = {"test": api.namespace}
    node = make(
        "v1", "Node", api.namespace, spec={"providerID": "gce://a"}, status={"capacity": {"memory": "8Gi", "cpu": "4"}}
    )
    node["metadata"]["labels"] = label
    pull = secret("pull", **{".dockerconfigjson": '{"auths": {"a.example": {}}}'})
    api.apply(node, secret("login", user="a"), pull, deployment("db"))
    own = {"selector": {"matchLabel": label}}
    analyzers = [
        check("clusterVersion", "old", "< 1.20.0"),
        check("clusterVersion", "!new", ">= 1.20.0", "warn"),
        check("nodeResources", "!count", "count() < 3", filters=own),
        check("nodeResources", "memory", "min(memoryCapacity) < 8Gi", filters=own),
        check("nodeResources", "!cores", "sum(cpuCapacity) < 1", filters={**own, "memoryCapacity": "16Gi"}),
        check("distribution", "!gke", "== gke", "warn"),
        check("storageClass", "!class", storageClassName="absent"),
        check("customResourceDefinition", "!crd", customResourceDefinitionName="absents.example.com"),
        check("secret", "user", secretName="login", namespace="repl{{ Namespace }}", key="user"),
        check("secret", "!password", secretName="login", key="password"),
        check("imagePullSecret", "pull", registryName="a.example"),
        check("imagePullSecret", "!pull", registryName="b.example"),
        check("deploymentStatus", "!db", "< 1", name="db"),
        check("postgres", "reachable", "connected == false"),
        check("clusterVersion", "excluded", exclude=True),
    ]
    wrapped = make(
        "v1",
        "Secret",
        "checks",
        stringData={
            "preflight.yaml": to_yaml(troubleshoot("Preflight", analyzers=[check("clusterVersion", "!chart")]))
        },
    )
    wrapped["metadata"]["labels"] = {"troubleshoot.sh/kind": "preflight"}
    folder = release(
        troubleshoot("Preflight", analyzers=analyzers), helm_chart("web"), charts={"web": {"checks.yaml": wrapped}}
    )
    try:
        *unmet, note = refit.json("plan", "app", folder, code=1).findings("preflight")
        refit("plan", "app", folder, "--allow", "preflight")
    finally:
        api.kubectl("delete", f"node/{api.namespace}")
    expected = ["!count", "!cores", "!class", "!crd", "!password", "!pull", "!db", "!chart", "!new", "!gke"]
    assert {finding["message"] for finding in unmet} == {f"{name}: unmet" for name in expected}
    assert [finding["message"] for finding in unmet if finding["severity"] == "warning"] == [
        "!new: unmet",
        "!gke: unmet",
    ]
    assert note["evidence"] == ['postgres "reachable": refit does not have this analyzer']
    assert "15 of the release's preflight checks were not run" in refit("check", folder).out


def test_support_honours_collectors_and_redactors(refit, pods, release, tmp_path):
    other = f"{pods.namespace}-other"
    pods.push("talker:1")
    script = "echo card=4111-1111 at site-of-acme; sleep 600"
    talker = deployment("talker", "localhost:5000/talker:1", container={"command": ["sh", "-c", script]})
    pods.apply(namespace(other), within(other, talker))
    pods.kubectl("rollout", "status", "deployment/talker", "-n", other)
    selector = [f"{key}={value}" for key, value in talker["spec"]["selector"]["matchLabels"].items()]
    removals = {
        "values": ["site-of-acme"],
        "regex": [{"redactor": "(card=)(?P<mask>[0-9-]+)"}, {"redactor": '"greedy": (?P<mask>.*)'}],
        "yamlPath": ["items.*.data.place"],
    }
    folder = release(
        items({"name": "notes", "value": "config-item-value"}),
        config("settings", owner="site-of-acme", place="behind-the-clock", greedy="all-of-this", plain="visible"),
        troubleshoot("SupportBundle", collectors=[{"logs": {"namespace": other, "selector": selector}}, {"exec": {}}]),
        troubleshoot("Redactor", redactors=[{"name": "vendor", "removals": removals}]),
    )
    refit("apply", "app", folder)
    result = refit.json("support", "app", "--to", tmp_path / "bundle.tar.gz")
    pods.kubectl("delete", "namespace", other, "--wait=false")
    assert [entry["name"] for entry in result.json["unread"]] == ["exec"]
    with tarfile.open(tmp_path / "bundle.tar.gz") as tar:
        files = {member.name: tar.extractfile(member).read().decode() for member in tar if member.isfile()}
    [log] = [text for name, text in files.items() if f"logs/{other}/" in name]
    assert log.strip().endswith("card=***HIDDEN*** at ***HIDDEN***")
    everything = "".join(files.values())
    assert "visible" in everything
    for hidden in ("4111", "site-of-acme", "behind-the-clock", "all-of-this", "config-item-value"):
        assert hidden not in everything
    refit("why", "app", "--from", tmp_path / "bundle.tar.gz")
