"""The template language and its functions, against real Helm. Each line of templates/*.txt is one case."""

import base64
import ctypes
import subprocess
from pathlib import Path

import pytest
import yaml

CASES = Path(__file__).parent / "templates"
GROUPS = ["language", "strings", "collections", "formats"]
ZONE = {"TZ": "Europe/Berlin"}


def cases(group):
    return (CASES / f"{group}.txt").read_text().splitlines()


def make_chart(folder, templates):
    """Each template's output goes into one object in base64, so that it need not be YAML."""
    (folder / "templates").mkdir()
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: cases, version: 1.0.0}")
    (folder / "values.yaml").write_text((CASES / "values.yaml").read_text())
    manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: cases}\ndata:\n"
    for index, template in enumerate(templates):
        (folder / "templates" / f"_{index}").write_text(template)
        manifest += f'  c{index}: "{{{{ include "cases/templates/_{index}" . | b64enc }}}}"\n'
    (folder / "templates" / "cases.yaml").write_text(manifest)
    return folder


def outputs(result):
    return [base64.b64decode(text).decode(errors="backslashreplace") for text in result.documents[0]["data"].values()]


@pytest.mark.parametrize("group", GROUPS)
def test_gives_what_helm_gives(refit, helm4, tmp_path, group):
    chart = make_chart(tmp_path, cases(group))
    expected = outputs(helm4("template", chart, env=ZONE))
    actual = outputs(refit("render", chart, env=ZONE))
    assert len(expected) == len(cases(group))
    assert dict(zip(cases(group), actual, strict=True)) == dict(zip(cases(group), expected, strict=True))


@pytest.mark.parametrize("template", cases("refused"))
def test_refuses_what_helm_refuses(refit, helm4, tmp_path, template):
    chart = make_chart(tmp_path, [template])
    helm4("template", chart, code=1)
    assert "templates/_0:1" in refit("render", chart, code=1).text


def openssl(*arguments, stdin=None):
    return subprocess.run(["openssl", *arguments], input=stdin, text=True, capture_output=True, check=True).stdout


def describe(certificate):
    """All but what is random."""
    extensions = "keyUsage,extendedKeyUsage,basicConstraints,subjectAltName"
    return openssl("x509", "-noout", "-subject", "-issuer", "-ext", extensions, stdin=certificate)


def test_certificates_are_like_helms(refit, helm4, tmp_path):
    template = f"""
        {{{{- $ca := genCA "authority" 30 }}}}
        {{{{- $leaf := genSignedCert "{"long-" * 15}name" (list "10.0.0.1" "::1") (list "a.svc" "*.b") 2 $ca }}}}
        {{{{- $own := genSelfSignedCertWithKey "own" nil nil 2 (genPrivateKey "ed25519") }}}}
        {{{{- toYaml (list $ca $leaf $own) }}}}"""
    chart = make_chart(tmp_path, [template])
    expected = yaml.safe_load(outputs(helm4("template", chart))[0])
    actual = yaml.safe_load(outputs(refit("render", chart))[0])
    for ours, helms in zip(actual, expected, strict=True):
        assert describe(ours["Cert"]) == describe(helms["Cert"])
        assert ours["Key"].splitlines()[0] == helms["Key"].splitlines()[0]
        assert openssl("pkey", "-pubout", stdin=ours["Key"]) == openssl("x509", "-noout", "-pubkey", stdin=ours["Cert"])
    (tmp_path / "ca.pem").write_text(actual[0]["Cert"])
    openssl(
        "verify", "-x509_strict", "-CAfile", tmp_path / "ca.pem", "-verify_hostname", "a.svc", stdin=actual[1]["Cert"]
    )


def test_bcrypt_hashes_verify(refit, tmp_path):
    hashed = outputs(refit("render", make_chart(tmp_path, ['{{ bcrypt "hunter2" }}'])))[0]
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    assert hashed.startswith("$2a$10$")
    assert crypt(b"hunter2", hashed.encode()).decode() == hashed
