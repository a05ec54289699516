"""Charts from HTTP repositories and OCI registries, both with a password."""

import socket
import subprocess

import pytest

from charts import archive, chart, config_map
from harness import eventually, to_yaml
from repositories import AUTHORIZATION, TEMPLATES, Repository

LOGIN = ["--username", "reader", "--password", "open-sesame"]
VERSIONS = ["1.0.0", "1.2.0+build", "2.0.0-rc.1"]


@pytest.fixture
def repository(tmp_path):
    server = Repository()
    for version in VERSIONS:
        server.add(tmp_path, version)
    yield server
    server.stop()


def version_of(result):
    return result.documents[0]["data"]["version"]


@pytest.mark.parametrize("flags", [[], ["--version", "~1.0"], ["--devel"], ["--version", "2.0.0-rc.1"]], ids=str)
def test_repository_gives_the_version_that_helm_takes(refit, helm4, repository, flags):
    arguments = ["app", "--repo", repository.url, *LOGIN, *flags]
    assert refit("render", *arguments).out == helm4("template", *arguments).out


def test_helms_list_gives_the_address_and_the_login(refit, helm4, repository, tmp_path):
    helm4("repo", "add", "shop", repository.url, *LOGIN)
    assert version_of(refit("render", "shop/app")) == "1.2.0+build"
    assert version_of(refit("render", f"{repository.url}/app-1.0.0.tgz")) == "1.0.0"
    repository.add(tmp_path, "1.3.0")
    assert version_of(refit("render", "shop/app")) == version_of(helm4("template", "shop/app"))
    assert version_of(refit("render", "shop/app", "--version", "1.3.0")) == "1.3.0"


def test_faults_are_named(refit, repository):
    def fault(*arguments):
        return refit("render", *arguments, code=2).err

    assert "no repository called shop" in fault("shop/app")
    assert "--username" in fault("app", "--repo", repository.url)
    assert "did you mean app" in fault("apps", "--repo", repository.url, *LOGIN)
    assert "its newest is 2.0.0-rc.1" in fault("app", "--repo", repository.url, *LOGIN, "--version", "3")
    repository.files["app-1.2.0+build.tgz"] = repository.files["app-1.0.0.tgz"]
    assert "digest" in fault("app", "--repo", repository.url, *LOGIN)
    repository.files["index.yaml"] = b"<html>Sign in</html>"
    assert "is not the index" in fault("app", "--repo", repository.url, *LOGIN)


def test_cache_spares_the_download_and_serves_an_exact_version_offline(refit, repository, home):
    arguments = ["render", "app", "--repo", repository.url, *LOGIN]
    refit(*arguments)
    [cached] = home.glob(".cache/helm/content/*/*.chart")
    cached.write_bytes(b"damaged")
    refit(*arguments)
    refit(*arguments)
    assert [name for name, _ in repository.requests].count("app-1.2.0+build.tgz") == 2
    repository.stop()
    assert version_of(refit(*arguments, "--version", "1.2.0+build")) == "1.2.0+build"
    refit(*arguments, code=2)


def test_login_stays_with_its_server(refit, repository, tmp_path):
    other = Repository(needs_login=False)
    repository.add(tmp_path, "1.5.0", url=f"{other.url}/app-1.5.0.tgz")
    other.files = repository.files
    refit("render", "app", "--repo", repository.url, *LOGIN, "--content-cache", tmp_path / "first")
    refit("render", "app", "--repo", repository.url, *LOGIN, "--pass-credentials")
    other.stop()
    assert [authorization for _, authorization in other.requests] == [None, AUTHORIZATION]


def test_missing_dependencies_come_by_the_lock(refit, helm4, repository, tmp_path):
    helm4("repo", "add", "shop", repository.url, *LOGIN)
    chart(tmp_path / "local", TEMPLATES)
    dependencies = [
        {"name": "app", "version": "1.x", "repository": "@shop"},
        {"name": "local", "version": "1.0.0", "repository": "file://../local"},
    ]
    parent = chart(tmp_path / "parent", {}, dependencies=dependencies)
    assert "--dependency-update" in refit("render", parent, code=1).err

    helm4("dependency", "update", parent)
    expected = helm4("template", parent).out
    for packed in parent.glob("charts/*"):
        packed.unlink()
    repository.add(tmp_path, "1.9.0")
    helm4("repo", "update")
    assert refit("render", parent).out == expected
    assert not list(parent.glob("charts/*"))
    assert version_of(refit("render", parent, "--dependency-update")) == "1.9.0"

    dependencies[0]["version"] = ">=1.5"
    assert "no lock file has a version" in refit("render", chart(parent, {}, dependencies=dependencies), code=1).err


@pytest.fixture(scope="module")
def registry(refit, helm4, tmp_path_factory):
    """A real registry with a password, to which Helm has pushed each version."""
    folder = tmp_path_factory.mktemp("registry")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    hasher = chart(folder / "hasher", {"a.yaml": config_map(line='{{ htpasswd "reader" "open-sesame" }}')})
    (folder / "passwords").write_text(helm4("template", hasher).documents[0]["data"]["line"])
    settings = {"version": 0.1, "storage": {"inmemory": {}}, "http": {"addr": f"127.0.0.1:{port}"}}
    settings["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "passwords")}}
    (folder / "config.yaml").write_text(to_yaml(settings))
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["docker-registry", "serve", folder / "config.yaml"], **quiet) as process:
        try:
            eventually(lambda: is_listening(port), "the registry")
            for version in VERSIONS:
                (folder / "app.tgz").write_bytes(archive(chart(folder / "app", TEMPLATES, version=version)))
                helm4("push", folder / "app.tgz", f"oci://127.0.0.1:{port}/charts", "--plain-http", *LOGIN)
            yield f"127.0.0.1:{port}"
        finally:
            process.terminate()


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize(
    ("suffix", "flags", "expected"),
    [
        ("", [], "1.2.0+build"),
        ("", ["--version", "~1.0"], "1.0.0"),
        ("", ["--version", "1.2.0+build"], "1.2.0+build"),
        ("", ["--devel"], "2.0.0-rc.1"),
        (":1.0.0", [], "1.0.0"),
    ],
)
def test_registry_versions(refit, registry, suffix, flags, expected):
    result = refit("render", f"oci://{registry}/charts/app{suffix}", "--plain-http", *LOGIN, *flags)
    assert version_of(result) == expected


def test_registry_takes_helms_login_and_a_digest(refit, helm4, registry, tmp_path):
    reference = f"oci://{registry}/charts/app"
    assert "helm registry login" in refit("render", reference, "--plain-http", code=2).err
    helm4("registry", "login", registry, "--plain-http", *LOGIN)
    pulled = helm4("pull", reference, "--version", "1.0.0", "--plain-http", "--destination", tmp_path)
    digest = pulled.text.split("Digest: ")[1].split()[0]
    assert version_of(refit("render", f"{reference}@{digest}", "--plain-http")) == "1.0.0"
    refit("render", f"{reference}@{digest}", "--plain-http", "--version", "1.2.0", code=2)
    refit("render", f"{reference}:9.0.0", "--plain-http", code=2)


def test_both_kinds_install(refit, helm4, api, repository, registry):
    refit("apply", "app", "app", "--repo", repository.url, *LOGIN, "--version", "1.0.0")
    assert api.get("configmap/app")["data"] == {"version": "1.0.0"}
    result = refit("apply", "app", f"oci://{registry}/charts/app", "--plain-http", *LOGIN)
    assert api.get("configmap/app")["data"] == {"version": "1.2.0+build"}
    assert helm4.json("list").json[0]["chart"] == "app-1.2.0+build"
    assert "open-sesame" not in result.text
