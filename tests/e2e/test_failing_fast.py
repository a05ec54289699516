"""`apply` gives up on what cannot heal, and waits for what can. The slow runs start together."""

import re
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

import builders as b
from harness import INCIDENTS, Cluster, eventually, to_yaml

IMAGE = "localhost:5000/fast:1"
# Far beyond the tests' patience: a run that ends has not timed out.
FOREVER = "--timeout=1h"
READY_WHEN_TOLD = {"exec": {"command": ["test", "-f", "/tmp/ready"]}, "periodSeconds": 1}


def script(name, text, pod=None, **container):
    return b.deployment(name, IMAGE, container={"command": ["sh", "-c", text], **container}, pod=pod)


class Runs:
    """Applies, each in a namespace of its own."""

    def __init__(self, refit, lab, folder):
        self.refit = refit
        self.lab = lab
        self.folder = folder
        self.clusters = {}
        self.processes = {}
        self.database_is_up = None

    def start(self, name, *documents, flags=()):
        cluster = Cluster(self.lab, f"{name}-{secrets.token_hex(2)}", self.folder / name)
        cluster.apply(b.namespace(cluster.namespace), b.account("default"), flags=["--server-side"])
        source = self.folder / f"{name}.yaml"
        source.write_text(to_yaml(*documents))
        self.clusters[name] = cluster
        self.processes[name] = self.refit.start(
            "apply", "app", source, "--kubeconfig", cluster.kubeconfig, FOREVER, "-o", "json", *flags
        )

    def finish(self, name, code):
        return self.refit.finish(self.processes[name], code=code)


def crashing_until_its_database_is_up():
    """They meet in a folder of the node, where no delay of the network comes between them."""
    shared = {"volumes": [{"name": "shared", "hostPath": {"path": f"/run/database-{secrets.token_hex(4)}"}}]}
    options = {"volumeMounts": [{"name": "shared", "mountPath": "/tmp"}], "readinessProbe": READY_WHEN_TOLD}
    app = "test -f /tmp/ready || { echo FATAL: no database; exit 1; }; sleep 999"
    return [script("app", app, shared, **options), script("db", "sleep 999", shared, **options)]


def start_the_database(cluster):
    """Only once the app has failed after its third restart."""
    eventually(lambda: cluster.list("pods", "--selector=app=app"), "the app's pod")
    for condition in ("restartCount}=3", "state.waiting.reason}=CrashLoopBackOff"):
        wanted = f"--for=jsonpath={{.status.containerStatuses[0].{condition}"
        cluster.kubectl("wait", "pods", "--selector=app=app", wanted, "--timeout=10m")
    cluster.kubectl("exec", "deployment/db", "--", "touch", "/tmp/ready")


@pytest.fixture(scope="module")
def runs(refit, pods_lab, tmp_path_factory):
    pods_lab.run("image", "fast:1", "addon-manager:1.19.4")
    started = Runs(refit, pods_lab, tmp_path_factory.mktemp("fast"))
    started.start("database", *crashing_until_its_database_is_up())
    started.start("incident", (INCIDENTS / "4-required-setting" / "at-run-time.yaml").read_text())
    started.start("pair", *[script(name, "exit 1", readinessProbe=READY_WHEN_TOLD) for name in ("one", "two")])
    retried = b.job("migrate", "echo ERROR: lock is held; sleep 1; exit 1", IMAGE, backoffLimit=2)
    retried["spec"]["template"]["spec"]["restartPolicy"] = "OnFailure"
    started.start("retried", retried)
    with ThreadPoolExecutor(1) as pool:
        started.database_is_up = pool.submit(start_the_database, started.clusters["database"])
        yield started
    for name, process in started.processes.items():
        process.kill()
        started.clusters[name].kubectl("delete", "namespace", started.clusters[name].namespace, "--wait=false")


@pytest.mark.usefixtures("runs")
def test_incident_1_names_the_image_and_keeps_the_diagnosis_after_the_rollback(refit, pods):
    charts = INCIDENTS / "1-airgap-hook"
    pods.push("dashboard:1.4.0", "dashboard:1.5.0")
    refit("apply", "konvoy", charts / "1.4.0")
    result = refit.json(
        "apply", "konvoy", charts / "1.5.0", "--allow=image-unavailable", "--rollback-on-failure", FOREVER, code=1
    )
    [cause] = [finding for finding in result.findings("image-unavailable") if finding["chain"]]
    assert "auto-provisioning:0.1.1" in cause["message"]
    assert [link["kind"] for link in cause["chain"]] == ["Job", "Pod"]
    revisions = refit.json("history", "konvoy").json["revisions"]
    assert [revision["status"] for revision in revisions] == ["superseded", "failed", "deployed"]
    assert cause["message"] in [finding["message"] for finding in revisions[1]["findings"]]
    [past] = refit.json("why", "konvoy").findings()
    assert (past["severity"], past["message"]) == ("note", f"revision 2 failed: {cause['message']}")


def test_a_failed_hook_is_quoted_before_it_is_cleaned_up(refit, pods, runs, write, tmp_path):
    policy = {"helm.sh/hook": "pre-install", "helm.sh/hook-delete-policy": "hook-failed"}
    write("chart/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n")
    write(
        "chart/templates/hook.yaml", b.annotated(b.job("migrate", "echo ERROR: column exists; exit 1", IMAGE), policy)
    )
    [cause] = refit.json("apply", "app", tmp_path / "chart", FOREVER, code=1).findings("job-failed")
    assert cause["message"].endswith("ERROR: column exists")
    eventually(lambda: not pods.list("jobs,pods"), "the clean-up")
    [kept] = refit.json("why", "app", code=1).findings()
    assert kept["message"] == f"revision 1 failed: {cause['message']}"


def test_an_image_that_has_been_pushed_since_is_not_held_against_the_next_run(app, pods, runs):
    tag = f"fast:{pods.namespace}"
    web = b.deployment("web", f"localhost:5000/{tag}")
    assert app.apply(web, flags=["--allow=image-unavailable", FOREVER], code=1).findings("image-unavailable")
    assert app.run("status", "--watch", FOREVER, code=1).findings("image-unavailable")
    pods.push(tag)
    app.apply(web, flags=[FOREVER])


def test_what_a_controller_may_supply_is_shown_and_awaited(refit, app, pods, runs):
    process = app.start(b.deployment("web", IMAGE, pod={"nodeSelector": {pods.namespace: "yes"}}), flags=[FOREVER])
    assert any(b"held back [unschedulable]" in line for line in iter(process.stderr.readline, b""))
    pods.kubectl("label", "node", "lab", f"{pods.namespace}=yes")
    refit.finish(process)


def test_a_job_that_deletes_its_pod_is_still_quoted(runs):
    [cause] = runs.finish("retried", code=1).findings("job-failed")
    assert "log: ERROR: lock is held" in cause["evidence"]


def test_incident_4_quotes_the_line_and_ends_at_the_third_restart(runs):
    result = runs.finish("incident", code=1)
    [cause] = result.findings("container-crash")
    assert cause["message"].endswith("MissingSetting: cephfs-mounter is required")
    assert re.match(r"restarted [34] times", cause["evidence"][-1])
    assert "MissingSetting: cephfs-mounter is required" in result.err


def test_an_app_that_crashes_until_its_database_is_up_succeeds(runs):
    runs.database_is_up.result()
    runs.finish("database", code=0)


def test_two_that_crash_do_not_wait_for_each_other(runs):
    assert runs.finish("pair", code=1).findings("container-crash")
