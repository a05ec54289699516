"""Fixtures of the end-to-end tests. Run them with `pytest tests/e2e`.

A test takes at most one cluster fixture, which points KUBECONFIG at a fresh namespace:

    api        the API server alone, shared: no controller runs, so a test may play one
    pods       a whole cluster, shared, with a registry at localhost:5000 (needs root)
    own_api    the same two, started for this test alone: for changes to cluster-wide state
    own_pods

Clusters start on first use. As root, pytest and the shared clusters live in one network namespace with no route
out, so a server that a test starts on 127.0.0.1 is reached by refit and by the API server. `own_pods` moves the
test to another namespace: start servers after it.

    REFIT        the program under test (default: build/refit)
    REFIT_LAB    the LAB_DIR of a running cluster (`lab/cluster up --audit`), to serve as `api` or `pods`
    CI=true      a skip is a failure
"""

import os
import re
import secrets
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import harness
from browser import browsing, serving
from harness import ROOT, Cluster, Lab, Program
from relay import Relay
from scenario import Release

USER_SETTINGS = re.compile(
    r"CI$|HELM_|XDG_|KUBE|DOCKER_|REGISTRY_|GITHUB_|NO_COLOR|CLICOLOR|FORCE_COLOR|(?i:\w+_proxy$)"
)


def ask_tools(script):
    command = ["bash", "-c", f'. "$0" && {script}', ROOT / "lab" / "tools.sh"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout.strip()


def pytest_configure(config):
    os.environ["REFIT"] = os.path.abspath(os.environ.get("REFIT", ROOT / "build" / "refit"))
    os.environ["LAB_TOOLS"], os.environ["PATH"] = ask_tools('echo "$LAB_TOOLS"; echo "$PATH"').splitlines()
    config.running_lab = Lab(os.environ["REFIT_LAB"]) if os.environ.get("REFIT_LAB") else None
    config.skips_fail = os.environ.get("CI") == "true"
    config.is_isolated = harness.leave_the_network() if not config.running_lab else os.geteuid() == 0
    if config.running_lab:
        config.running_lab.join_network()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and item.config.skips_fail:
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure under CI=true: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.fixture(scope="session", autouse=True)
def session_folder():
    """Hides the user's settings. The path is short because a cluster keeps sockets under it."""
    folder = Path(tempfile.mkdtemp(prefix="refit-test-"))
    for name in [name for name in os.environ if USER_SETTINGS.match(name)]:
        del os.environ[name]
    os.environ.update(HOME=str(folder), KUBECACHEDIR=str(folder / "kubectl-cache"))
    # The image of tests that start no pod: see builders.py.
    os.environ["REFIT_SKIP_REGISTRIES"] = "registry.invalid"
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test has an empty HOME, and so its own XDG, Helm and Docker settings."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def refit():
    assert os.access(os.environ["REFIT"], os.X_OK), f"{os.environ['REFIT']} is not built; run make, or set REFIT"
    return Program(os.environ["REFIT"])


@pytest.fixture(scope="session")
def kubectl():
    return harness.kubectl


def find_helm(version):
    return Program(ask_tools(f"find_helm {version}") or pytest.skip(f"Helm {version} is missing; run scripts/setup"))


@pytest.fixture(scope="session")
def helm4():
    return find_helm("4.2")


@pytest.fixture(scope="session")
def helm3():
    return find_helm("3.19")


@pytest.fixture
def write(tmp_path):
    """write("app/v1.yaml", object_or_text, ...) saves a file in the test's folder and returns its path."""

    def save(name, *documents):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(harness.to_yaml(*documents))
        return path

    return save


@contextmanager
def running(session_folder, *options):
    lab = Lab(session_folder / secrets.token_hex(3))
    try:
        yield lab.up(*options)
    finally:
        lab.run("down")


def require_root(config):
    if not config.is_isolated:
        pytest.skip("pods need root")


def shared_lab(config, session_folder, has_pods):
    if config.running_lab and config.running_lab.has_pods == has_pods:
        yield config.running_lab
        return
    with running(session_folder, "--this-network", *([] if has_pods else ["--api-only"])) as lab:
        yield lab


@pytest.fixture(scope="session")
def api_lab(pytestconfig, session_folder):
    yield from shared_lab(pytestconfig, session_folder, has_pods=False)


@pytest.fixture(scope="session")
def pods_lab(pytestconfig, session_folder):
    require_root(pytestconfig)
    yield from shared_lab(pytestconfig, session_folder, has_pods=True)


@pytest.fixture
def enter(home, monkeypatch):
    """Gives the test a fresh namespace in a Lab."""

    def enter_lab(lab):
        cluster = Cluster(lab, f"test-{secrets.token_hex(4)}", home / "kubeconfig")
        monkeypatch.setenv("KUBECONFIG", str(cluster.kubeconfig))
        cluster.kubectl("create", "namespace", cluster.namespace)
        if lab.has_pods:
            harness.eventually(lambda: cluster.get("serviceaccount/default"), "the default service account")
        return cluster

    return enter_lab


@pytest.fixture
def api(api_lab, enter):
    return enter(api_lab)


@pytest.fixture
def pods(pods_lab, enter):
    cluster = enter(pods_lab)
    yield cluster
    cluster.kubectl("delete", "namespace", cluster.namespace, "--wait=false", "--ignore-not-found")


@pytest.fixture
def own_api(session_folder, enter):
    with running(session_folder, "--this-network", "--api-only") as lab:
        yield enter(lab)


@pytest.fixture
def own_pods(pytestconfig, session_folder, enter):
    require_root(pytestconfig)
    with open("/proc/thread-self/ns/net") as shared_network, running(session_folder) as lab:
        lab.join_network()
        try:
            yield enter(lab)
        finally:
            harness.join_network(shared_network)


@pytest.fixture
def cluster(request):
    """The cluster that the test names, or else `api`."""
    named = [name for name in ("pods", "own_api", "own_pods") if name in request.fixturenames]
    return request.getfixturevalue(named[0] if named else "api")


@pytest.fixture
def app(refit, cluster, tmp_path):
    return Release(refit, cluster, tmp_path)


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, in the network of the shared clusters."""
    with browsing() as running_browser:
        yield running_browser


@pytest.fixture
def ui(refit):
    """ui(*arguments) starts `refit ui` for the length of the test."""
    with ExitStack() as sites:
        yield lambda *arguments: sites.enter_context(serving([refit.path], *arguments))


@pytest.fixture
def relay(cluster):
    with Relay(cluster) as server:
        yield server


@pytest.fixture
def check(refit, write):
    """check(objects..., old=[objects]) runs `refit check`, whose exit status must follow from its findings."""

    def run(*documents, old=None, flags=()):
        earlier = [] if old is None else ["--from", write("old.yaml", *old)]
        result = refit.json("check", write("new.yaml", *documents), *earlier, *flags, code=None)
        assert result.code == any(not each.get("allowed") for each in result.findings(severity="error")), result
        return result

    return run
