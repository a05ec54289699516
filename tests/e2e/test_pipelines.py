"""What `check` and `explain` give to people and to CI systems."""

import pytest

from builders import annotated, config, deployment
from harness import ROOT, Program

git = Program("git")
MISSPELT = deployment("web", replica=2)


def test_the_rules_page_is_current(refit):
    page = (ROOT / "docs" / "rules.md").read_text()
    assert page == refit("explain", "-o", "markdown").out, "docs/rules.md is stale: run `make docs`"


def test_every_rule_is_explained(refit):
    rules = refit.json("explain").json["rules"]
    assert all(text for rule in rules for text in rule.values())
    assert all(rule["id"] in refit("explain").out for rule in rules)
    assert "Remedy: Keep the old value" in refit("explain", "immutable-field").out
    assert "did you mean immutable-field?" in refit("explain", "imutable-field", code=2).err


def test_sarif_places_each_result(refit, write, tmp_path):
    accepted = annotated(config("a", a=1), {"refit.dev/allow": "yaml-typing"})
    path = write("my app/a#1.yaml", MISSPELT, accepted)
    log = refit("check", "./my app", "-o", "sarif", cwd=tmp_path, code=1).json
    [run] = log["runs"]
    first, second = run["results"]
    place = first["locations"][0]["physicalLocation"]
    assert (log["version"], first["ruleId"], first["level"]) == ("2.1.0", "schema", "error")
    assert place["artifactLocation"]["uri"] == "my%20app/a%231.yaml"
    assert "replica:" in path.read_text().splitlines()[place["region"]["startLine"] - 1]
    assert "suppressions" not in first and second["suppressions"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["schema", "yaml-typing"]
    assert refit("check", write("good.yaml", config("a")), "-o", "sarif").json["runs"][0]["results"] == []


def test_text_from_a_release_cannot_start_a_workflow_command(refit, write, tmp_path):
    write("a,b.yaml", {**config("a"), "100%\n::error::own": 1})
    annotation, summary = refit("check", "a,b.yaml", "-o", "github", cwd=tmp_path, code=1).out.splitlines()
    assert annotation.startswith("::error file=a%2Cb.yaml,line=7,title=schema::ConfigMap default/a is invalid")
    assert "100%25%0A::error::own" in annotation and "%0Afix: " in annotation
    assert summary.startswith("1 error.")


@pytest.mark.parametrize("source", ["deploy", "deploy/web.yaml"])
def test_from_takes_a_git_revision(refit, write, tmp_path, source):
    def commit():
        git("add", ".", cwd=tmp_path)
        git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "step", cwd=tmp_path)

    git("init", cwd=tmp_path)
    write("other.yaml", config("a"))
    commit()
    write("deploy/web.yaml", deployment("web"))
    commit()
    write("deploy/web.yaml", deployment("web", labels={"app": "other"}))
    assert refit.json("check", source, "--from=git:HEAD", cwd=tmp_path, code=1).rules() == ["immutable-field"]
    assert refit.json("check", source, "--from=git:HEAD~1", cwd=tmp_path).rules() == []
    assert "nowhere" in refit("check", source, "--from=git:nowhere", cwd=tmp_path, code=2).err
    assert git("status", "--short", cwd=tmp_path).out == " M deploy/web.yaml\n"


def test_a_finding_is_accepted_by_flag_or_annotation(check, refit, write):
    accepted = annotated(deployment("web", replica=2), {"refit.dev/allow": "size-limit, schema"})
    assert check(accepted).code == check(MISSPELT, flags=["--allow=schema:deploy/web"]).code == 0
    assert check(MISSPELT, flags=["--allow=schema:deploy/other"]).code == 1
    doubtful = write("doubtful.yaml", deployment("web", labels={"app.kubernetes.io/version": "1.2"}))
    refit("check", doubtful)
    refit("check", doubtful, "--strict", code=1)


@pytest.mark.parametrize("first", ["", "# \u2028\n", "apiVersion: v1\nkind: List\nitems: &none []\n"])
def test_lines_are_right_in_a_file_large_enough_to_be_read_in_pieces(check, tmp_path, first):
    filler = [config(f"c{index}", text="x" * 1000) for index in range(400)]
    last = "apiVersion: v1\nkind: List\nitems: *none\n" if "&none" in first else ""
    [finding] = check(first, *filler, MISSPELT, last).findings()
    assert "replica:" in (tmp_path / "new.yaml").read_text().splitlines()[finding["source"]["line"] - 1]
