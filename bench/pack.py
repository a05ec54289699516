"""Packs and pushes 30 images, 2 GB in all, with refit and with a loop of `skopeo copy`, beside the registry's limit.

The limit is curl moving the same layers, eight at a time, with no digest checked, no manifest and no wait for the
disk. PACK_MEGABYTES sets another size. It needs four times that size in TMPDIR.
"""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from timing import REFIT, Command, measure, print_table, run_once

IMAGES = 30
LAYER_SHARES = (0.1, 0.3, 0.6)
TOTAL_BYTES = int(os.environ.get("PACK_MEGABYTES", "2000")) * 10**6
RUNS = 1
MEDIA = "application/vnd.oci.image."


@contextmanager
def registry(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
    host = f"127.0.0.1:{address[1]}"
    settings = {"version": 0.1, "storage": {"filesystem": {"rootdirectory": str(folder)}}, "http": {"addr": host}}
    folder.with_suffix(".yaml").write_text(json.dumps(settings))
    command: Command = ["docker-registry", "serve", folder.with_suffix(".yaml")]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not is_listening(address):
                time.sleep(0.05)
            yield host
        finally:
            server.kill()


def is_listening(address: tuple[str, int]) -> bool:
    with socket.socket() as client:
        return client.connect_ex(address) == 0


def upload_url(host: str, name: str, digest: str) -> str:
    with urllib.request.urlopen(f"http://{host}/v2/{name}/blobs/uploads/", b"") as response:
        return f"{response.headers['Location']}&digest={digest}"


def put(url: str, content: bytes, media_type: str) -> None:
    urllib.request.urlopen(urllib.request.Request(url, content, {"Content-Type": media_type}, method="PUT")).close()


def add_blob(host: str, name: str, kind: str, content: bytes) -> dict[str, str | int]:
    digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
    put(upload_url(host, name, digest), content, "application/octet-stream")
    return {"mediaType": MEDIA + kind, "digest": digest, "size": len(content)}


def add_image(host: str, name: str, size: float) -> list[str]:
    """Gives the digests of its layers, which start as gzip does so that skopeo does not compress them."""
    contents = (b"\x1f\x8b\x08" + os.urandom(int(size * share)) for share in LAYER_SHARES)
    layers = [add_blob(host, name, "layer.v1.tar+gzip", content) for content in contents]
    digests = [str(layer["digest"]) for layer in layers]
    settings = {"os": "linux", "architecture": "amd64", "rootfs": {"type": "layers", "diff_ids": digests}}
    config = add_blob(host, name, "config.v1+json", json.dumps(settings).encode())
    manifest = {"schemaVersion": 2, "mediaType": f"{MEDIA}manifest.v1+json", "config": config, "layers": layers}
    put(f"http://{host}/v2/{name}/manifests/1", json.dumps(manifest).encode(), f"{MEDIA}manifest.v1+json")
    return digests


def skopeo_loop(names: list[str], source: str, target: str) -> Command:
    copy = f'skopeo copy --quiet --src-tls-verify=false --dest-tls-verify=false "{source}" "{target}"'
    return ["sh", "-ec", f"for name; do {copy}; done", "sh", *names]


def curl(requests: Path) -> Command:
    return ["curl", "--silent", "--fail", "--fail-early", "--parallel", "--parallel-max", "8", "--config", requests]


def clear(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def compare(folder: Path, origin: str, site: str) -> None:
    names = [f"app-{index}" for index in range(IMAGES)]
    # From a fifteenth of the mean size to twice it.
    sizes = [TOTAL_BYTES * (index + 1) / sum(range(IMAGES + 1)) for index in range(IMAGES)]
    layers = [
        (name, digest) for name, size in zip(names, sizes, strict=True) for digest in add_image(origin, name, size)
    ]
    containers = [{"name": name, "image": f"{origin}/{name}:1"} for name in names]
    source, carried, requests = folder / "pod.json", folder / "carried", folder / "requests"
    source.write_text(
        json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "all"}, "spec": {"containers": containers}})
    )

    def fetch_all() -> None:
        clear(carried)
        requests.write_text(
            "".join(
                f"url = http://{origin}/v2/{name}/blobs/{digest}\noutput = {carried}/{digest}\n"
                for name, digest in layers
            )
        )

    def send_all() -> None:
        clear(folder / "site")
        requests.write_text(
            "".join(
                f'url = "{upload_url(site, name, digest)}"\nupload-file = {carried}/{digest}\n'
                for name, digest in layers
            )
        )

    layout = f"oci:{carried}:$name"
    tools: dict[str, tuple[Command, Command]] = {
        "refit": ([REFIT, "pack", source, "--to", carried / "pack"], [REFIT, "push", carried / "pack", site]),
        "skopeo": (
            skopeo_loop(names, f"docker://{origin}/$name:1", layout),
            skopeo_loop(names, layout, f"docker://{site}/$name:1"),
        ),
        "the registry's limit": (curl(requests), curl(requests)),
    }
    run_once(["sync"])
    packs, pushes = {}, {}
    for tool, (pack, push) in tools.items():
        packs[tool] = measure(pack, RUNS, fetch_all)
        pushes[tool] = measure(push, RUNS, send_all)
    print_table(f"pack, {TOTAL_BYTES // 10**6} MB", packs)
    print_table(f"push, {TOTAL_BYTES // 10**6} MB", pushes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        with registry(root / "origin") as origin_host, registry(root / "site") as site_host:
            compare(root, origin_host, site_host)
