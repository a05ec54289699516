"""The registry client: logins, TLS and faults, seen through `check --check-images` and `pack`."""

import json
import os
import shutil

import pytest

from builders import deployment
from charts import chart, config_map
from registries import PASSWORD, USER, Gate, Registry, TokenService, certificate, docker_config, layer


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with Registry(tmp_path_factory.mktemp("registry")) as server:
        server.add("app:1", [layer("large", 600_000)])
        server.add("public/app:1")
        yield server


@pytest.fixture(scope="module")
def basic(refit, registry, tmp_path_factory):
    folder = tmp_path_factory.mktemp("basic")
    hasher = chart(folder / "hasher", {"a.yaml": config_map(line=f'{{{{ htpasswd "{USER}" "{PASSWORD}" }}}}')})
    (folder / "passwords").write_text(refit("render", hasher).documents[0]["data"]["line"])
    with Registry(folder, registry.storage, {"htpasswd": {"realm": "lab", "path": str(folder / "passwords")}}) as door:
        yield door


@pytest.fixture(scope="module")
def bearer(registry, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bearer")
    with TokenService(folder) as tokens, Registry(folder, registry.storage, tokens.auth) as door:
        yield door


@pytest.fixture(params=["basic", "bearer"])
def locked(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def ask(refit, write):
    """The severity and message of what is found about an image, or None."""

    def check(image, *flags, env=None):
        flags = ["--check-images", "--registry-timeout=60s", *flags]
        result = refit.json("check", write("app.yaml", deployment("web", image)), *flags, code=None, env=env)
        assert PASSWORD not in result.text
        return next((f"{found['severity']}: {found['message']}" for found in result.findings()), None)

    return check


@pytest.fixture
def pack(refit, write, tmp_path):
    def run(image, code=0):
        return refit("pack", write("app.yaml", deployment("web", image)), "--to", tmp_path / "app.tar", code=code)

    return run


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def test_without_a_login_nothing_is_concluded(ask, locked):
    found = ask(f"{locked.host}/app:2")
    assert found.startswith("note") and "wants a login" in found


@pytest.mark.parametrize(
    "place", [".docker/config.json", ".config/helm/registry/config.json", ".config/containers/auth.json"]
)
def test_logins_of_docker_helm_and_podman(ask, locked, home, place):
    save(home / place, docker_config(locked.host))
    assert ask(f"{locked.host}/app:1") is None
    assert ask(f"{locked.host}/app:2").startswith("error")


def test_a_stale_login_hides_neither_a_good_one_nor_a_public_image(ask, bearer, home):
    save(home / ".docker/config.json", docker_config(f"https://{bearer.host}/v2/", "stale"))
    assert ask(f"{bearer.host}/public/app:1") is None
    assert "does not accept the login" in ask(f"{bearer.host}/app:1")
    save(home / ".config/helm/registry/config.json", docker_config(bearer.host))
    assert ask(f"{bearer.host}/app:1") is None


@pytest.mark.parametrize("user", [USER, "<token>"])
def test_credential_helper(ask, bearer, registry, home, user):
    answer = json.dumps({"Username": user, "Secret": PASSWORD})
    helper = save(home / "bin/docker-credential-vault", f"#!/bin/sh\ncat >>{home}/asked\necho '{answer}'\n")
    helper.chmod(0o700)
    save(home / ".docker/config.json", '\ufeff{"credsStore": "vault"}\r\n')
    path = {"PATH": f"{helper.parent}:{os.environ['PATH']}"}
    assert ask(f"{registry.host}/app:1", env=path) is None
    assert ask(f"{bearer.host}/app:1", env=path) is None
    assert (home / "asked").read_text() == bearer.host
    assert "cannot run docker-credential-vault" in ask(f"{bearer.host}/app:1")


def test_a_login_goes_to_its_own_registry_alone(ask, basic, home):
    save(home / ".docker/config.json", docker_config(basic.host))
    with Gate(intercept=lambda request: request.answer(401, headers={"WWW-Authenticate": "Basic realm=x"})) as other:
        assert "wants a login" in ask(f"{other.host}/app:1")
        assert not other.logins()


def test_a_login_does_not_follow_a_redirect(pack, registry, basic, home):
    with Gate(registry) as storage, Gate(basic) as front:
        save(home / ".docker/config.json", docker_config(front.host))
        front.intercept = lambda request: (
            "/blobs/" in request.path
            and request.answer(307, headers={"Location": f"http://{storage.host}{request.path}"})
        )
        pack(f"{front.host}/app:1")
        assert front.logins() and storage.requests
        challenge = {"WWW-Authenticate": f'Bearer realm="http://{storage.host}/token"'}
        storage.intercept = lambda request: request.answer(401, headers=challenge)
        pack(f"{front.host}/app:1", code=2)
        assert not storage.logins()


def test_private_authority(ask, registry, home, tmp_path):
    files = certificate(tmp_path)
    with Registry(tmp_path, registry.storage, tls=files) as secure:
        image = f"{secure.host}/app:1"
        assert "--ca-file" in ask(image)
        assert ask(image, "--ca-file", files[0]) is None
        assert ask(image, "--insecure-skip-tls-verify") is None
        shutil.copy(files[0], save(home / ".docker/certs.d" / secure.host / "ca.crt", ""))
        assert ask(image) is None


@pytest.mark.parametrize("status", [403, 429, 500])
def test_only_not_found_is_an_error(ask, registry, status):
    with Gate(registry, lambda request: "/manifests/" in request.path and request.answer(status)) as gate:
        found = ask(f"{gate.host}/app:2")
    assert found.startswith("note") and f"HTTP {status}" in found


def test_a_server_that_is_no_registry_proves_nothing(ask):
    with Gate(intercept=lambda request: request.answer(404)) as gate:
        assert "not as a registry" in ask(f"{gate.host}/app:1")


@pytest.mark.parametrize("honours_range", [True, False])
def test_a_download_outlasts_throttling_and_cuts(refit, pack, registry, tmp_path, honours_range):
    faults = ["cut", "cut", 429, 503]

    def disturb(request):
        if not honours_range:
            del request.headers["Range"]
        if not request.path.endswith(large) or not faults:
            return None
        fault = faults.pop(0)
        return request.forward(cut_at=100_000) if fault == "cut" else request.answer(fault)

    large = json.loads(registry.manifest("app:1"))["layers"][0]["digest"]
    with Gate(registry, disturb) as gate:
        pack(f"{gate.host}/app:1")
    assert not faults
    assert not honours_range or "bytes=200000-" in [headers["Range"] for _, _, headers in gate.requests]
    refit("images", tmp_path / "app.tar")


@pytest.mark.parametrize("part", ["/blobs/", "/manifests/"])
def test_content_is_held_to_its_digest(pack, registry, tmp_path, part):
    digest = registry.call("HEAD", "/v2/app/manifests/1")[0].headers["Docker-Content-Digest"]
    with Gate(
        registry, lambda request: part in request.path and request.forward(lambda body: body[:-1] + b"!")
    ) as gate:
        assert "does not have" in pack(f"{gate.host}/app@{digest}", code=2).err
    assert not list(tmp_path.glob("app.tar*"))


def test_push_logs_in(refit, pack, registry, locked, tmp_path):
    pack(f"{registry.host}/app:1")
    place = f"{locked.host}/site{locked.port}"
    assert "wants a login" in refit("push", tmp_path / "app.tar", place, code=2).err
    refit("push", tmp_path / "app.tar", place, "--username", USER, "--password-stdin", stdin=PASSWORD + "\n")
    assert registry.manifest(f"site{locked.port}/app:1") == registry.manifest("app:1")
