"""Mutates the fields of every built-in kind, and holds `check` to the real server's verdict on each mutant."""

import base64
import json
from pathlib import Path

import pytest
import yaml

from builders import account, make
from harness import Program, eventually
from mutations import Mutator, Server

SEEDS = yaml.safe_load((Path(__file__).parent / "kinds.yaml").read_text())


@pytest.fixture(autouse=True)
def newest_server(api):
    if api.minor < 34:
        pytest.skip("an older server drops gated fields, and accepts StatefulSets whose pods it will refuse")


def signing_request(folder):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", folder / "key"]
    return base64.b64encode(Program("openssl")("req", "-new", *key, "-subj", "/CN=one").out.encode()).decode()


def install(server, seed, folder):
    name = server.namespace
    text = json.dumps({"metadata": {"name": name + "-one"}, **seed})
    words = {"NAMESPACE": name, "NAME": name, "CLASS": name}
    for word, value in (words | ({"REQUEST": signing_request(folder)} if "REQUEST" in text else {})).items():
        text = text.replace(word, value)
    document = json.loads(text)
    expanding = make(
        "storage.k8s.io/v1", "StorageClass", name, provisioner="example.com/one", allowVolumeExpansion=True
    )
    for each in (account("default"), expanding, document):
        assert server.refusal_to_apply(each, dry_run=False) is None
    path = f"{server.collection(document)}/{document['metadata']['name']}"
    if seed["kind"] == "PersistentVolumeClaim":
        bound = {"status": {"phase": "Bound", "capacity": {"storage": "2Gi"}}}
        assert server.request("PATCH", f"{path}/status", bound, "application/merge-patch+json")[0] == 200
    if seed["kind"] == "CustomResourceDefinition":
        eventually(lambda: "InitialNamesAccepted" in json.dumps(server.request("GET", path)), "the CRD")
    return document, path


def findings_by_mutant(refit, write, document, mutants):
    """One run judges all: each mutant is paired with a copy of the original under a name of its own."""

    def numbered(documents):
        return json.dumps([{**each, "metadata": {"name": f"n{index}"}} for index, each in enumerate(documents)])

    old, new = write("old.json", numbered([document] * len(mutants))), write("new.json", numbered(mutants))
    found = [[] for _ in mutants]
    for finding in refit.json("check", new, "--from", old, code=None).findings():
        if finding["object"] and finding["field"] != "metadata.name":
            found[int(finding["object"]["name"][1:])].append(finding)
    return found


def disagreement(server, mutant, findings):
    errors = [finding for finding in findings if finding["severity"] == "error"]
    refusal = server.refusal_to_apply(mutant)
    invalid = [each["message"] for each in errors if each["rule"] in ("schema", "yaml-typing", "merge-invalid")]
    if (refusal or invalid) and server.refusal_to_create(mutant):
        return None
    if invalid:
        return f"the server creates it, but: {invalid[0]}"
    if refusal:
        said = {finding["rule"] for finding in findings} & {"immutable-field", "merge-invalid", "crd-incompatible"}
        return None if said else f"missed: {refusal[:100]} ... {refusal[-200:]}"
    fixed = [each["message"] for each in errors if each["rule"] == "immutable-field"]
    return f"the server updates it, but: {fixed[0]}" if fixed else None


@pytest.mark.parametrize("seed", SEEDS, ids=[seed["kind"] for seed in SEEDS])
def test_check_agrees_with_the_server_on_each_changed_field(refit, api, write, tmp_path, seed):
    server = Server(api)
    document, path = install(server, seed, tmp_path)
    try:
        edits, mutants = zip(*Mutator(server, document).mutants(), strict=True)
        found = findings_by_mutant(refit, write, document, mutants)
        verdicts = [disagreement(server, *pair) for pair in zip(mutants, found, strict=True)]
    finally:
        server.request("DELETE", path)
    wrong = [f"{edit}: {verdict}" for edit, verdict in zip(edits, verdicts, strict=True) if verdict]
    assert not wrong, "\n".join(wrong)


def test_every_kind_that_can_be_applied_has_a_seed(api):
    server = Server(api)
    groups = [group["preferredVersion"]["groupVersion"] for group in server.get("/apis")["groups"]]
    built_in = [version for version in ["v1", *groups] if "." not in version or ".k8s.io/" in version]
    kinds = {
        (version, resource["kind"])
        for version in built_in
        for resource in server.resources(version)
        if {"create", "patch"} <= set(resource["verbs"])
    }
    assert kinds == {(seed["apiVersion"], seed["kind"]) for seed in SEEDS}
