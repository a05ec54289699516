"""Each package performs an upgrade from outside the checkout, and so do the examples that use one."""

import hashlib
import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest
import yaml

from browser import serving
from builders import config
from harness import ROOT, Program, eventually, to_yaml

run = Program("env")
INSTALLED = [
    "bin/kubectl-refit",
    "share/bash-completion/completions/refit",
    "share/fish/vendor_completions.d/refit.fish",
    "share/doc/refit/docs/limits.md",
    "share/refit/schemas/refit.schema.json",
]


@pytest.fixture(scope="module")
def build(refit):
    return Path(refit.path).resolve().parent


@pytest.fixture(scope="module")
def packages(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run(ROOT / "packaging" / "build", build, folder)
    return {path.suffix: path for path in folder.iterdir()}


@pytest.fixture
def bare_host(packages, tmp_path):
    """A root folder with glibc, the tarball in /usr/local, and nothing else."""
    root = tmp_path / "root"
    for path in map(Path, run("dpkg-query", "--listfiles", "libc6").out.splitlines()):
        if path.is_file() and ".so" in path.name and path.parent.name != "gconv":
            (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, root / path.relative_to("/"))
    for path in map(Path, re.findall(r"^\s*(/\S+)", run("ldd", "/bin/true").out, re.MULTILINE)):
        (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    (root / "usr" / "local").mkdir(parents=True)
    run("tar", "-xzf", packages[".gz"], "-C", root / "usr" / "local", "--strip-components=1")
    return root


def upgrade(command, cluster):
    for version in ("1", "2"):
        run(*command, "apply", "app", "-", stdin=to_yaml(config("settings", version=version)), cwd="/")
    assert cluster.get("configmap/settings")["data"] == {"version": "2"}


def check_installed(prefix, cluster):
    assert [name for name in INSTALLED if not (prefix / name).is_file()] == []
    assert list(prefix.glob("share/man/man1/refit.1*")) and list(prefix.glob("share/zsh/*/_refit"))
    kubectl = [f"PATH={prefix}/bin:{os.environ['PATH']}", "kubectl"]
    upgrade([*kubectl, "refit"], cluster)
    assert run(*kubectl, "__complete", "refit", "status", "").out.splitlines()[0] == "app"


def test_cmake_installs_a_kubectl_plugin(build, api, tmp_path):
    run("cmake", "--install", build, "--prefix", tmp_path)
    check_installed(tmp_path, api)


def test_the_debian_package_names_the_libraries_that_are_loaded_late(packages, api, tmp_path):
    depends = run("dpkg-deb", "--field", packages[".deb"], "Depends").out
    assert "libcurl" in depends and "libssl" in depends and "libmicrohttpd" in depends
    run("dpkg-deb", "--extract", packages[".deb"], tmp_path)
    check_installed(tmp_path / "usr", api)


def test_the_tarball_needs_only_glibc(bare_host, api):
    if os.geteuid() != 0:
        pytest.skip("chroot needs root")
    shutil.copy(api.kubeconfig, bare_host / "kubeconfig")
    # The loader finds the program's folder through /proc.
    (bare_host / "proc").mkdir()
    inside = ["unshare", "--pid", "--fork", "--mount-proc=/proc", f"--root={bare_host}"]
    upgrade([*inside, "/usr/local/bin/refit", "--kubeconfig=/kubeconfig"], api)
    with serving([*inside, "--kill-child", "/usr/local/bin/refit"], "--kubeconfig=/kubeconfig") as site:
        assert site.get("/").status == 200


def test_the_program_is_hardened(refit):
    headers = run("readelf", "--wide", "--dynamic", "--segments", "--dyn-syms", refit.path).out
    for mark in ("BIND_NOW", "GNU_RELRO", "PIE", "__stack_chk_fail"):
        assert mark in headers
    assert re.search(r"GNU_STACK.* RW ", headers)


def push_image(root, reference, folder):
    run("tar", "-C", root, "-cf", folder / "layer.tar", ".")
    digest = hashlib.sha256((folder / "layer.tar").read_bytes()).hexdigest()
    settings = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]},
        "config": {"Env": ["PATH=/usr/local/bin"]},
    }
    (folder / "config.json").write_text(json.dumps(settings))
    (folder / "manifest.json").write_text(json.dumps([{"Config": "config.json", "Layers": ["layer.tar"]}]))
    run("tar", "-C", folder, "-cf", folder / "image.tar", "manifest.json", "config.json", "layer.tar")
    run("skopeo", "copy", "--dest-tls-verify=false", f"docker-archive:{folder}/image.tar", f"docker://{reference}")


def test_the_example_job_upgrades_from_inside_the_cluster(bare_host, pods, tmp_path):
    push_image(bare_host, "localhost:5000/refit:0.1.0", tmp_path)
    pods.push("shop:1.0")
    pods.kubectl("create", "configmap", "shop-manifests", f"--from-file={ROOT}/examples/shop/1.0.yaml")
    pods.apply((ROOT / "examples" / "job" / "job.yaml").read_text().replace("registry.example.com", "localhost:5000"))
    eventually(lambda: pods.get("job/upgrade-shop")["status"].get("conditions"), "the Job's end")
    assert pods.get("job/upgrade-shop")["status"].get("succeeded"), pods.kubectl("logs", "job/upgrade-shop").text
    assert [item["status"]["readyReplicas"] > 0 for item in pods.list("deployments")] == [True]


def test_the_example_pull_request_check_marks_the_line(packages, tmp_path):
    workflow = yaml.safe_load((ROOT / "examples" / "pull-request" / "refit.yml").read_text())
    install, check = (step["run"] for step in workflow["jobs"]["check"]["steps"] if "run" in step)
    repository = tmp_path / "repository"
    (repository / "deploy").mkdir(parents=True)
    shutil.copy(ROOT / "examples" / "shop" / "1.1.yaml", repository / "deploy" / "shop.yaml")
    commit = "git -c user.name=test -c user.email=test@example.com commit -m base"
    run(
        "sh", "-c", f"git init && git add . && {commit} && git update-ref refs/remotes/origin/main HEAD", cwd=repository
    )
    runner = {"RUNNER_TEMP": tmp_path, "GITHUB_PATH": tmp_path / "path", "GITHUB_BASE_REF": "main"}
    run("bash", "-ec", install, env={**runner, "REFIT_TARBALL": packages[".gz"].as_uri()})
    runner["PATH"] = f"{(tmp_path / 'path').read_text().strip()}:{os.environ['PATH']}"
    run("bash", "-ec", check, env=runner, cwd=repository)
    shutil.copy(ROOT / "examples" / "shop" / "2.0-broken.yaml", repository / "deploy" / "shop.yaml")
    assert "::error file=deploy/shop.yaml,line=" in run("bash", "-ec", check, env=runner, cwd=repository, code=1).out
