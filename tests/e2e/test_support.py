"""Support bundles: what they hold, what they hide, and reading those of others."""

import base64
import io
import json
import secrets
import tarfile
import urllib.parse

import pytest

import builders as b
from harness import ROOT, eventually

IMAGE = "localhost:5000/support:1"


def unpack(path):
    with tarfile.open(path) as archive:
        return {
            member.name.partition("/")[2]: archive.extractfile(member).read().decode()
            for member in archive
            if member.isfile()
        }


def pack(path, files, top="support-bundle-2025-03-01T10_05_00"):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in files.items():
            data = (content if isinstance(content, str) else json.dumps(content)).encode()
            member = tarfile.TarInfo(f"{top}/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


def encoded(text):
    return base64.b64encode(text.encode()).decode()


class Planted(dict):
    """A fresh secret for each place."""

    def __missing__(self, place):
        return self.setdefault(place, "Z" + secrets.token_hex(10))


def leaky_chart(write, planted):
    awkward = f'{planted["awkward"]}"/&'
    lines = [
        "echo using $FROM_SECRET and $(echo -n $FROM_SECRET | base64) and $(echo $FROM_SECRET | base64)",
        f"echo 'fetched {planted['unreferenced']}, once {planted['rotated']}, and {planted['inside a file']}'",
        f"echo '{json.dumps(awkward)} {urllib.parse.quote(awkward, safe='')}'",
        f"echo 'logging in with {planted['docker']}, {planted['env']} and {planted['helm']}'",
        f"echo 'Authorization: Bearer {planted['bearer']}; ghp_{planted['github']}'",
        f'echo \'{{"level":"info","api_key":"{planted["json"]}"}}\'',
        f"printf '%s\\n' '-----BEGIN RSA PRIVATE KEY-----' {planted['key']} '-----END RSA PRIVATE KEY-----'",
        "echo $FROM_SECRET > /dev/termination-log",
        f"echo FATAL: cannot open postgres://app:{planted['url']}@nowhere/app as $FROM_SECRET",
        "exit 1",
    ]
    env = [
        {"name": "FROM_SECRET", "valueFrom": {"secretKeyRef": {"name": "login", "key": "word"}}},
        {"name": "COPY", "value": planted["referenced"]},
        {"name": "DB_PASSWORD", "value": planted["env"]},
    ]
    container = {"command": ["sh", "-c", "\n".join(lines)], "args": ["--token", planted["flag"]], "env": env}
    write("chart/Chart.yaml", "apiVersion: v2\nname: leaky\nversion: 1.0.0\n")
    write(
        "chart/templates/all.yaml",
        b.secret("login", word="{{ .Values.word }}"),
        b.annotated(b.deployment("web", IMAGE, container=container), {"note": f"it is {planted['referenced']}"}),
        b.config("settings", **{"app.ini": f"password = {planted['config']}\n", "smtp_pass": planted["config key"]}),
    )
    login = {"auths": {"registry": {"username": "app", "password": planted["docker"]}}}
    file = f"[database]\npassword={planted['inside a file']}\n"
    return b.secret("other", one=planted["unreferenced"], two=awkward, file=file, login=json.dumps(login))


def test_no_planted_secret_is_in_any_output_or_bundle(refit, pods, helm4, write, tmp_path):
    pods.push("support:1")
    planted = Planted()
    pods.apply(leaky_chart(write, planted))
    for word in ("rotated", "referenced"):
        values = [f"--set=word={planted[word]}", f"--set=mail.smtpPassword={planted['helm']}", "--set=colour=green"]
        helm4("upgrade", "--install", "leaky", tmp_path / "chart", *values)
    pods.kubectl("delete", "pods", "--all", "--wait=false")

    def has_logged():
        refit("support", "--to", tmp_path / "namespace.tgz")
        return "FATAL: cannot open" in refit("why", "--from", tmp_path / "namespace.tgz", code=None).out

    eventually(has_logged, "the crash")
    seen = {}
    for name, scope in {"namespace": [], "release": ["leaky"], "cluster": ["-A"]}.items():
        bundle = tmp_path / f"{name}-again.tgz"
        seen[f"support {name}"] = refit.json("support", *scope, "--to", bundle).text
        seen.update({f"{name}: {path}": content for path, content in unpack(bundle).items()})
        for form in ("text", "json", "sarif", "github"):
            seen[f"why {name} {form}"] = refit("why", *scope, "-o", form, code=None).text
        seen[f"why --from {name}"] = refit("why", "--from", bundle, code=None).text
        assert bundle.stat().st_mode & 0o077 == 0
    seen["dump"] = refit(
        "why", "--from", "-", stdin=pods.kubectl("get", "all,secrets", "-o", "yaml").out, code=None
    ).text
    seen.update(unpack(tmp_path / "namespace.tgz"))
    leaks = [
        (place, where)
        for place, secret in planted.items()
        for where, text in seen.items()
        if secret in text or encoded(secret)[:-4] in text
    ]
    assert not leaks
    assert any(
        "postgres://app:***HIDDEN***@nowhere/app" in text for where, text in seen.items() if where.endswith(".log")
    )
    [release] = json.loads(seen[f"helm/{pods.namespace}.json"])
    assert [revision["values"]["colour"] for revision in release["releaseHistory"]] == ["green", "green"]


def test_the_layout_is_that_of_troubleshoot(refit, api, tmp_path):
    api.apply(b.deployment("web"), b.claim("data"), b.secret("login", word="open sesame"))
    refit("support", "--to", tmp_path / "bundle.tgz")
    files = unpack(tmp_path / "bundle.tgz")
    assert {
        "version.yaml",
        "analysis.json",
        "cluster-info/cluster_version.json",
        "cluster-resources/namespaces.json",
    } <= set(files)
    claims = json.loads(files[f"cluster-resources/pvcs/{api.namespace}.json"])
    assert (claims["kind"], claims["items"][0]["metadata"]["name"]) == ("PersistentVolumeClaimList", "data")
    assert json.loads(files[f"cluster-resources/secrets/{api.namespace}.json"])["items"][0]["data"] == {
        "word": "***HIDDEN***"
    }
    assert "controller-stalled" in [
        finding["rule"] for finding in json.loads(files["refit/diagnosis.json"])["findings"]
    ]


def test_a_secret_that_holds_a_name_does_not_cut_the_chain(refit, api, tmp_path):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "postgres"}}]
    pod = b.make("v1", "Pod", "postgres", spec=b.pod_spec(pod={"volumes": volumes}))
    api.apply(
        b.account("default"), b.secret("login", owner="postgres"), b.claim("postgres", storageClassName="none"), pod
    )
    refit("support", "--to", tmp_path / "bundle.tgz")
    [finding] = refit.json("why", "--from", tmp_path / "bundle.tgz", code=1).findings()
    assert [link["kind"] for link in finding["chain"]] == ["Pod", "PersistentVolumeClaim"]


def test_it_records_what_it_may_not_read_and_concludes_nothing_from_that(refit, api, tmp_path):
    subject = {"kind": "User", "name": "viewer", "apiGroup": "rbac.authorization.k8s.io"}
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    pod = b.make("v1", "Pod", "web", spec=b.pod_spec(pod={"volumes": volumes}))
    api.apply(b.account("default"), pod, b.role("viewer", ["pods"], ["list"]), b.binding("viewer", "viewer", subject))
    eventually(lambda: not api.kubectl("get", "pods", "--as=viewer", code=None).code, "the role")
    assert "Could not read" in refit("support", "--as", "viewer", "--to", tmp_path / "bundle.tgz").out
    errors = json.loads(unpack(tmp_path / "bundle.tgz")["cluster-resources/refit-errors.json"])
    assert {"Secret", "Node", "PersistentVolumeClaim"} <= {
        error["kind"] for error in errors if error.get("status") == 403
    }
    assert "dangling-reference" not in refit.json("why", "--from", tmp_path / "bundle.tgz", code=1).rules()
    assert refit.json("why", code=1).rules() == ["dangling-reference"]


def bare_pod(name, status, **spec):
    """As an older collector wrote it, with no kind."""
    metadata = {"name": name, "namespace": "shop", "creationTimestamp": "2025-03-01T10:00:00Z"}
    return {
        "metadata": metadata,
        "spec": {"containers": [{"name": "main"}], "nodeName": "one", **spec},
        "status": status,
    }


def foreign_files():
    crashed = {
        "name": "main",
        "restartCount": 4,
        "state": {"waiting": {}},
        "lastState": {"terminated": {"exitCode": 1}},
    }
    volumes = [{"name": "login", "secret": {"secretName": "login"}}]
    return {
        "cluster-resources/pods/shop.json": [
            bare_pod("api", {"phase": "Running", "containerStatuses": [crashed]}),
            bare_pod("web", {"phase": "Pending"}, volumes=volumes),
        ],
        "cluster-resources/pvcs/shop.json": {
            "kind": "PersistentVolumeClaimList",
            "apiVersion": "v1",
            "items": [{"metadata": {"name": "data", "namespace": "shop"}, "spec": {"storageClassName": "fast"}}],
        },
        "cluster-resources/storage-classes.json": {"items": None},
        "cluster-resources/services/shop.json": '{"items": [{"meta',
        "cluster-resources/events-errors.json": ["forbidden"],
        "cluster-resources/pods/logs/shop/api/main-previous.log": "panic: no licence\n\ngoroutine 1:\n",
    }


@pytest.mark.parametrize("packed", [True, False])
def test_reads_a_bundle_of_troubleshoot(refit, tmp_path, packed):
    path = pack(tmp_path / "theirs.tar.gz", foreign_files())
    if not packed:
        with tarfile.open(path) as archive:
            archive.extractall(path := tmp_path / "folder")
    result = refit.json("why", "--from", path, code=1)
    volume, crash, waiting = result.findings()
    assert "StorageClass fast does not exist" in volume["message"]
    assert crash["message"].endswith("panic: no licence")
    # Secrets are not collected, so none is called missing; and it is an error by the time of the capture.
    assert (waiting["rule"], waiting["severity"]) == ("not-ready", "error")
    assert [entry["kind"] for entry in result.json["unread"]] == ["cluster-resources/services/shop.json"]


@pytest.mark.parametrize("version", sorted((ROOT / "tests" / "bundles").iterdir()), ids=lambda path: path.name)
def test_every_released_format_still_opens(refit, version):
    assert refit.json("why", "shop", "--from", version, code=1).rules() == ["container-crash", "drift"]


def test_a_file_that_is_no_capture_is_refused(refit, write, tmp_path):
    newer = {"refit/capture.json": {"format": 99, "refit": "9.0.0"}, "cluster-resources/nodes.json": []}
    cut = pack(tmp_path / "cut.tgz", foreign_files())
    cut.write_bytes(cut.read_bytes()[:200])
    for path, complaint in [
        (write("empty.yaml", ""), "holds no Kubernetes objects"),
        (write("broken.yaml", "a: 1\nb: [\n"), "broken.yaml:"),
        (pack(tmp_path / "other.tgz", {"readme": "hello"}), "not a support bundle"),
        (pack(tmp_path / "newer.tgz", newer), "made by refit 9.0.0"),
        (cut, "cut.tgz"),
        (tmp_path / "absent", "absent"),
    ]:
        assert complaint in refit("why", "--from", path, code=2).err
