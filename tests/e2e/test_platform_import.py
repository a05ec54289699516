"""refit import, with helmfile itself as the judge of what a helmfile means."""

import pytest
import yaml

from conftest import ask_tools
from harness import Program
from platforms import Platform, shown

HELMFILE = """\
helmDefaults: {wait: true, timeout: 600}
environments:
  default:
    values: [{extra: {enabled: false}}]
---
templates:
  usual:
    namespace: back
    values: ["values/{{ .Release.Name }}.yaml"]
releases:
  - name: db
    chart: ./1.0.0/db
    inherit: [{template: usual}]
    values: [{size: 2}]
  - name: db
    namespace: front
    chart: 1.0.0/db
  - name: web
    namespace: front
    chart: ./1.0.0/web
    needs: [back/db, db]
    set:
      - {name: image.tag, value: 1.10}
      - {name: replicas, value: 3}
      - {name: hosts, values: [a, b]}
      - {name: motto, value: "one, two"}
    setString: [{name: code, value: "007"}]
  - {name: extra, chart: ./1.0.0/web, condition: extra.enabled}
  - {name: old, chart: ./1.0.0/web, installed: false}
"""


@pytest.fixture(scope="session")
def helmfile():
    return Program(ask_tools("find_helmfile") or pytest.skip("helmfile is missing; run scripts/setup"))


def test_the_platform_renders_what_the_helmfile_does(refit, helmfile, helm4, write, tmp_path):
    charts = Platform(tmp_path / "old")
    charts.chart("db"), charts.chart("web")
    write("old/values/db.yaml", {"size": 1, "class": "fast"})
    source = write("old/helmfile.yaml", HELMFILE)
    target = tmp_path / "new" / "refit.yaml"
    result = refit("import", source, "--to", target)
    assert "timeout of helmDefaults" in result.err and "wait" not in result.err
    components = yaml.safe_load(target.read_text())["components"]
    assert components["web"]["needs"] == ["db", "front-db"] and components["front-db"]["release"] == "db"
    theirs = helmfile("template", "-f", source, "--helm-binary", helm4.path, "--skip-deps")
    ours = refit("render", target)
    assert sorted(item["data"]["values"] for item in ours.documents) == sorted(
        item["data"]["values"] for item in theirs.documents
    )
    assert "extra" in shown(refit("render", target, "--with=extra"))
    assert "not overwritten" in refit("import", source, "--to", target, code=2).err


def test_what_is_not_carried_is_listed_with_its_line(refit, write):
    text = """\
repositories:
  - {name: team, url: https://charts.example/team, password: open-sesame}
  - {name: hub, url: registry.example/charts, oci: true}
releases:
  - name: web
    chart: team/web
    version: ~1.2
    secrets: [web.enc.yaml]
    values:
      - web.yaml.gotmpl
      - db:
          password: {{ requiredEnv "PASSWORD" | quote }}
          port: 5432
{{- if eq .Environment.Name "prod" }}
  - name: db
    chart: hub/db
    version: 2.0.1
    hooks: [{command: echo}]
{{- end }}
"""
    result = refit.json("import", write("helmfile.yaml.gotmpl", text))
    assert [entry["source"]["line"] for entry in result.json["notCarried"]] == [2, 8, 10, 12, 14, 18, 19]
    assert "open-sesame" not in result.text
    web = {"source": "web", "repository": "https://charts.example/team", "channel": "~1.2"}
    assert yaml.safe_load(result.json["platform"])["components"] == {
        "web": {**web, "values": [{"db": {"port": 5432}}], "requires": ["db.password"]},
        "db": {"source": "oci://registry.example/charts/db", "version": "2.0.1"},
    }
    assert "has no release" in refit("import", write("empty.yaml", {"helmfiles": ["*.yaml"]}), code=2).err


def test_bases_and_nested_helmfiles_are_followed(refit, write):
    write("base.yaml", {"repositories": [{"name": "team", "url": "https://charts.example"}]})
    write("apps/db/values.yaml", {})
    write("apps/db/helmfile.yaml", {"releases": [{"name": "db", "chart": "./chart", "values": ["values.yaml"]}]})
    top = {"bases": ["base.yaml"], "helmfiles": ["apps/*/helmfile.yaml", "helmfile.yaml"]}
    source = write("helmfile.yaml", {**top, "releases": [{"name": "web", "chart": "team/web", "needs": ["db"]}]})
    assert yaml.safe_load(refit("import", source).out)["components"] == {
        "db": {"source": "apps/db/chart", "values": ["apps/db/values.yaml"]},
        "web": {"source": "web", "repository": "https://charts.example", "needs": ["db"]},
    }
