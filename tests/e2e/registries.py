"""Real registries on loopback, images to put in them, and a gate in front of one for exact faults."""

import base64
import contextlib
import gzip
import hashlib
import http.client
import io
import json
import random
import socket
import ssl
import subprocess
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from harness import PATIENCE, Program, eventually, to_yaml

OCI = {
    "index": "application/vnd.oci.image.index.v1+json",
    "manifest": "application/vnd.oci.image.manifest.v1+json",
    "config": "application/vnd.oci.image.config.v1+json",
    "layer": "application/vnd.oci.image.layer.v1.tar+gzip",
}
DOCKER = {
    "index": "application/vnd.docker.distribution.manifest.list.v2+json",
    "manifest": "application/vnd.docker.distribution.manifest.v2+json",
    "config": "application/vnd.docker.container.image.v1+json",
    "layer": "application/vnd.docker.image.rootfs.diff.tar.gzip",
}
ACCEPT = {"Accept": ", ".join(types[kind] for types in (OCI, DOCKER) for kind in ("index", "manifest"))}
USER, PASSWORD = "reader", "open-sesame"

skopeo = Program("skopeo")
openssl = Program("openssl")


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def layer(seed, size=2000):
    """The same seed gives the same bytes."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        entry = tarfile.TarInfo("data")
        entry.size = size
        tar.addfile(entry, io.BytesIO(random.Random(seed).randbytes(size)))
    return gzip.compress(archive.getvalue(), compresslevel=0, mtime=0)


def docker_config(host, password=PASSWORD):
    return json.dumps({"auths": {host: {"auth": base64.b64encode(f"{USER}:{password}".encode()).decode()}}})


def certificate(folder):
    """A self-signed one for 127.0.0.1, and its key."""
    files = folder / "server.crt", folder / "server.key"
    names = ["-subj", "/CN=registry", "-addext", "subjectAltName=IP:127.0.0.1"]
    openssl("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-out", files[0], "-keyout", files[1], *names)
    return files


class Registry:
    """Debian's docker-registry. Those with one `storage` hold the same images, behind different doors."""

    def __init__(self, folder, storage=None, auth=None, tls=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.storage = storage or folder / "storage"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.host = f"127.0.0.1:{self.port}"
        settings = {
            "version": 0.1,
            "storage": {"filesystem": {"rootdirectory": str(self.storage)}, "delete": {"enabled": True}},
            "http": {"addr": self.host, "relativeurls": True},
            **({"auth": auth} if auth else {}),
        }
        if tls:
            settings["http"]["tls"] = {"certificate": str(tls[0]), "key": str(tls[1])}
        (folder / "config.yaml").write_text(to_yaml(settings))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(["docker-registry", "serve", folder / "config.yaml"], **quiet)
        eventually(self.is_listening, "the registry")

    def is_listening(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def call(self, method, path, body=None, headers=ACCEPT):
        with contextlib.closing(http.client.HTTPConnection(self.host, timeout=PATIENCE)) as connection:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return response, response.read()

    def put_blob(self, repository, content, media_type):
        location = self.call("POST", f"/v2/{repository}/blobs/uploads/")[0].headers["Location"]
        assert self.call("PUT", f"{location}&digest={digest_of(content)}", content)[0].status == 201
        return {"mediaType": media_type, "digest": digest_of(content), "size": len(content)}

    def put_manifest(self, repository, tag, media_type, **fields):
        content = json.dumps({"schemaVersion": 2, "mediaType": media_type, **fields}, indent=1).encode()
        path = f"/v2/{repository}/manifests/{tag or digest_of(content)}"
        assert self.call("PUT", path, content, {"Content-Type": media_type})[0].status == 201
        return {"mediaType": media_type, "digest": digest_of(content), "size": len(content)}

    def put_image(self, repository, tag, layers, architecture, types):
        platform = {"os": "linux", "architecture": architecture}
        files = {"type": "layers", "diff_ids": [digest_of(gzip.decompress(content)) for content in layers]}
        config = self.put_blob(repository, json.dumps({**platform, "rootfs": files}).encode(), types["config"])
        blobs = [self.put_blob(repository, content, types["layer"]) for content in layers]
        manifest = self.put_manifest(repository, tag, types["manifest"], config=config, layers=blobs)
        return {**manifest, "platform": platform}

    def add(self, name, layers=None, architecture="amd64", types=OCI):
        """Pushes NAME:TAG and gives its reference. A list of architectures makes an index."""
        repository, tag = name.split(":")
        if isinstance(architecture, str):
            self.put_image(repository, tag, layers or [layer(name)], architecture, types)
        else:
            images = [self.put_image(repository, None, [layer(name + each)], each, types) for each in architecture]
            self.put_manifest(repository, tag, types["index"], manifests=images)
        return f"{self.host}/{name}"

    def manifest(self, name):
        """The bytes of NAME:TAG or NAME@DIGEST, or None."""
        repository, selector = name.split("@" if "@" in name else ":")
        response, content = self.call("GET", f"/v2/{repository}/manifests/{selector}")
        return content if response.status == 200 else None

    def repositories(self):
        return json.loads(self.call("GET", "/v2/_catalog")[1])["repositories"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def answer(self, status, body=b"", headers=None, cut_at=None):
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body[:cut_at])
        self.close_connection = cut_at is not None
        return True

    def forward(self, change=lambda body: body, cut_at=None):
        response, body = self.server.registry.call(self.command, self.path, self.body, dict(self.headers))
        return self.answer(response.status, change(body), dict(response.getheaders()), cut_at)

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers))
        self.server.intercept(self) or self.forward()

    do_GET = do_HEAD = do_POST = do_PUT = serve


class Gate(ThreadingHTTPServer):
    """Passes requests on to a registry, unless `intercept(request)` answers them."""

    request_queue_size = 128

    def __init__(self, registry=None, intercept=lambda request: None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.registry = registry
        self.intercept = intercept
        self.requests = []
        self.host = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def logins(self):
        return [headers["Authorization"] for _, _, headers in self.requests if "Authorization" in headers]


class TokenService(Gate):
    """Signs the tokens that a real registry checks. Anyone may pull below public/."""

    def __init__(self, folder):
        super().__init__(intercept=self.issue)
        self.certificate, self.key = certificate(folder)
        token = {"realm": f"http://{self.host}/token", "service": "lab", "issuer": "lab"}
        self.auth = {"token": {**token, "rootcertbundle": str(self.certificate)}}

    def issue(self, request):
        query = parse_qs(request.body.decode() or urlsplit(request.path).query)
        login = request.headers.get("Authorization") or query.get("refresh_token", [None])[0]
        if login not in (None, PASSWORD, "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()):
            return request.answer(401)
        access = [
            {"type": kind, "name": name, "actions": actions.split(",") if login else ["pull"]}
            for kind, name, actions in (scope.split(":") for scope in query["scope"])
            if login or name.startswith("public/")
        ]
        claims = {"iss": "lab", "aud": query["service"][0], "exp": int(time.time()) + 3600, "access": access}
        return request.answer(
            200, json.dumps({"access_token" if request.body else "token": self.sign(claims)}).encode()
        )

    def sign(self, claims):
        def encode(content):
            return base64.urlsafe_b64encode(content).rstrip(b"=")

        chain = [base64.b64encode(ssl.PEM_cert_to_DER_cert(self.certificate.read_text())).decode()]
        signed = b".".join(encode(json.dumps(part).encode()) for part in ({"alg": "RS256", "x5c": chain}, claims))
        signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", self.key], input=signed)
        return (signed + b"." + encode(signature)).decode()


@contextlib.contextmanager
def silent_host():
    """Takes connections and never answers, as a firewall that drops packets seems to."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


@contextlib.contextmanager
def closed_host():
    """A port that is ours, and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def members(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def source_files(path):
    files = members(path)
    release = json.loads(files["blobs/sha256/" + json.loads(files["index.json"])["manifests"][-1]["digest"][7:]])
    with tarfile.open(fileobj=io.BytesIO(files["blobs/sha256/" + release["layers"][0]["digest"][7:]])) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}
