"""Starts real API servers and writes down what they say about their own APIs."""

import contextlib
import json
import ssl
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from email.message import Message
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ADDRESS = "https://127.0.0.1:6443"
TOKEN = "schemas"
START_SECONDS = 240
EVERYTHING_ON = ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"]


def install(version: str, folder: Path) -> Path:
    """Returns the kube-apiserver of one conda-forge package."""
    program = folder / "bin" / "kube-apiserver"
    if not program.exists():
        command = ["micromamba", "create", "--yes", "--quiet", "--no-deps", "--prefix", str(folder)]
        subprocess.run([*command, "--channel", "conda-forge", f"kubernetes-server={version}"], check=True)
    return program


def request(path: str, body: bytes | None = None) -> tuple[int, Message, bytes]:
    # The server is our own, alone in a network namespace, with a certificate that it has just made up.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    try:
        with opener.open(urllib.request.Request(ADDRESS + path, body, headers), timeout=120) as response:
            return response.status, response.headers, response.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.headers, refusal.read()


def get(path: str) -> Json:
    status, _, body = request(path)
    document: Json = json.loads(body) if status == 200 else {}
    return document


def wait_until_ready(server: "subprocess.Popen[bytes]", log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError):
            if request("/healthz")[0] == 200:
                return
        time.sleep(0.3)
    raise RuntimeError(f"the API server did not start:\n{log.read_text()[-3000:]}")


@contextlib.contextmanager
def running(program: Path, flags: list[str]) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        log_path = Path(folder, "log")
        log = stack.enter_context(log_path.open("wb"))
        Path(folder, "tokens").write_text(f"{TOKEN},admin,admin,system:masters\n")
        subprocess.run(["openssl", "genrsa", "-out", "key", "2048"], cwd=folder, check=True, stderr=log)
        server_command = [
            str(program),
            "--etcd-servers=http://127.0.0.1:2379",
            "--cert-dir=.",
            "--bind-address=127.0.0.1",
            "--advertise-address=10.77.0.1",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--token-auth-file=tokens",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=key",
            "--service-account-signing-key-file=key",
        ]
        for command in (["etcd", "--data-dir=etcd", "--unsafe-no-fsync"], server_command + flags):
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
            stack.callback(process.kill)
        wait_until_ready(process, log_path)
        yield


def base_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def warning_for(api_version: str, resource: Json) -> str:
    """The server's own notice of deprecation, which names the release that removes the API."""
    scope = "/namespaces/default" if resource["namespaced"] else ""
    path = f"{base_path(api_version)}{scope}/{resource['name']}"
    _, headers, _ = request(path, None if "list" in resource["verbs"] else b"{}")
    return " ".join(headers.get_all("Warning", []))


def discover() -> list[Json]:
    api_versions = [entry["groupVersion"] for group in get("/apis")["groups"] for entry in group["versions"]]
    return [
        {**resource, "apiVersion": api_version, "warning": warning_for(api_version, resource)}
        for api_version in ["v1", *api_versions]
        for resource in get(base_path(api_version))["resources"]
        if "/" not in resource["name"]
    ]


def describe(program: Path) -> Json:
    """Asks twice: for what is served by default, and for all that can be turned on."""
    with running(program, []):
        served = discover()
    with running(program, EVERYTHING_ON):
        # Only OpenAPI 3, which old servers lack, has enumerations and tells optional structures.
        details: Json = {}
        for path in get("/openapi/v3").get("paths", {}):
            details.update(get(f"/openapi/v3/{path}").get("components", {}).get("schemas", {}))
        definitions = get("/openapi/v2")["definitions"]
        return {"served": served, "available": discover(), "definitions": definitions, "details": details}


def describe_in_own_network(version: str, cache: Path) -> Json:
    result = cache / f"{version}.json"
    if not result.exists():
        program = install(version, cache / version)
        command = ["nice", "unshare", "--net", "--map-root-user", "python3", __file__, str(program)]
        result.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    description: Json = json.loads(result.read_text())
    return description


if __name__ == "__main__":
    import sys

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    json.dump(describe(Path(sys.argv[1])), sys.stdout)
