"""`apply` is done when the new generation runs, and not before."""

import pytest

from builders import (
    claim,
    config,
    custom,
    definition,
    deployment,
    group_of,
    job,
    make,
    pod_spec,
    storage_class,
    volume,
    workload,
)
from scenario import assert_waiting, await_object, finish_rollout, on_terminal, set_status

SLOW_START = {
    "command": ["sh", "-c", "trap exit TERM; sleep 1; touch /tmp/ready; sleep 9999 & wait"],
    "readinessProbe": {"exec": {"command": ["cat", "/tmp/ready"]}, "periodSeconds": 1},
}


@pytest.fixture
def images(pods):
    pods.push("waiting:1", "waiting:2")
    return "localhost:5000/waiting:1", "localhost:5000/waiting:2"


def running_images(cluster):
    """The image of each pod that is not being deleted; None for one that is not ready."""
    return [
        pod["spec"]["containers"][0]["image"] if pod["status"].get("containerStatuses", [{}])[0].get("ready") else None
        for pod in cluster.list("pods")
        if "deletionTimestamp" not in pod["metadata"]
    ]


@pytest.mark.parametrize(
    ("kind", "spec"), [("Deployment", {"replicas": 2}), ("StatefulSet", {"replicas": 2}), ("DaemonSet", {})]
)
def test_a_rolling_workload_runs_the_new_version_when_apply_returns(app, pods, images, kind, spec):
    for image in images:
        app.apply(workload(kind, "web", image, SLOW_START, **spec))
        assert running_images(pods) == [image] * spec.get("replicas", 1)


def test_the_other_workload_kinds_are_waited_for(app, pods, images):
    spec = pod_spec(images[0], SLOW_START)
    template = {"metadata": {"labels": {"app": "old"}}, "spec": spec}
    for document in (
        workload("ReplicaSet", "set", images[0], SLOW_START),
        make("v1", "ReplicationController", "old", spec={"template": template}),
        make("v1", "Pod", "bare", spec=spec),
    ):
        app.name = document["metadata"]["name"]
        before = len(running_images(pods))
        app.apply(document)
        assert running_images(pods) == [images[0]] * (before + 1)


def test_a_job_is_waited_for_and_its_failure_fails_the_apply(app, pods, images):
    app.apply(job("good", "sleep 1", images[0]))
    assert pods.get("job/good")["status"]["succeeded"] == 1
    [finding] = app.apply(job("bad", "exit 3", images[0]), code=1).findings(severity="error")
    assert "bad" in finding["message"]
    assert pods.get("job/good"), "a failed apply must not prune"
    assert app.statuses() == ["deployed", "failed"]


def test_a_job_that_deletes_itself_counts_as_done(app, pods, images):
    app.apply(job("once", "true", images[0], ttlSecondsAfterFinished=0))
    pods.kubectl("wait", "--for=delete", "job/once")
    assert app.run("status").findings("drift") == []


def test_what_is_held_by_design_does_not_hang_it(app, pods, images):
    def release(image, is_paused):
        on_delete = {"updateStrategy": {"type": "OnDelete"}}
        partition = {"updateStrategy": {"rollingUpdate": {"partition": 1}}}
        schedule = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job("", image=image)["spec"]}}
        return [
            storage_class(pods.namespace, "WaitForFirstConsumer"),
            claim("unused", storageClassName=pods.namespace),
            workload("StatefulSet", "manual", image, **on_delete),
            workload("StatefulSet", "canary", image, **partition),
            workload("DaemonSet", "agent", image, **on_delete),
            workload("DaemonSet", "nowhere", image, pod={"nodeSelector": {"absent": "label"}}),
            deployment("paused", image, paused=is_paused),
            deployment("none", image, replicas=0),
            job("suspended", image=images[0], suspend=True),
            make("batch/v1", "CronJob", "yearly", spec=schedule),
        ]

    app.apply(*release(images[0], is_paused=False))
    app.apply(*release(images[1], is_paused=True))
    assert running_images(pods) == [images[0]] * 4
    app.run("status")


def test_a_claim_is_waited_for_until_it_binds(app, refit, pods):
    process = app.start(claim("data", storageClassName="", volumeName=pods.namespace))
    await_object(refit, process, pods, "pvc/data")
    assert_waiting(refit, process)
    pods.apply(volume(pods.namespace))
    # The binder looks at a waiting claim every 15 s, or when it changes.
    pods.kubectl("annotate", "pvc/data", "look=again")
    refit.finish(process)
    assert pods.get("pvc/data")["status"]["phase"] == "Bound"


def test_the_old_generations_status_does_not_count(app, refit, cluster, relay):
    app.write(deployment("web"), config("old"))
    finish_rollout(cluster, "deployment/web")
    process = app.start(deployment("web", "registry.invalid/app:2"), flags=[relay.flag])
    await_object(refit, process, cluster, "deployment/web", generation=2)
    assert_waiting(refit, process)
    assert cluster.get("configmap/old"), "pruning comes after the wait"
    assert app.statuses() == ["deployed", "pending-upgrade"]
    finish_rollout(cluster, "deployment/web")
    result = refit.finish(process)
    assert cluster.get("configmap/old") is None
    assert any("deployments" in exchange.path and "watch=" in exchange.url for exchange in relay.exchanges)
    assert "web" in result.err and "\x1b" not in result.err and "\r" not in result.err


def test_an_unchanged_release_is_still_waited_for(app):
    app.write(deployment("web"))
    assert app.apply(deployment("web"), flags=["--timeout=1s"], code=1).findings(severity="error")


@pytest.mark.parametrize("condition", ["Ready", "Available"])
def test_a_custom_resource_is_waited_for_by_its_conditions(app, refit, cluster, condition):
    group = group_of(cluster)
    name = f"widgets.{group}/one"
    conditions = {"type": "array", "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    kind = definition(group, status={"type": "object", "properties": {"conditions": conditions}})

    def report(status, generation):
        set_status(cluster, name, conditions=[{"type": condition, "status": status, "observedGeneration": generation}])

    app.write(kind, custom(group, "one", size=1))
    report("True", generation=1)
    process = app.start(kind, custom(group, "one", size=2))
    await_object(refit, process, cluster, name, generation=2)
    assert_waiting(refit, process)
    report("False", generation=2)
    assert_waiting(refit, process)
    report("True", generation=2)
    refit.finish(process)


def test_a_timeout_names_what_is_not_ready_and_is_recorded(app):
    [finding] = app.apply(deployment("web"), config("fine"), flags=["--timeout=1s"], code=1).findings(severity="error")
    assert finding["object"]["name"] == "web"
    [revision] = app.run("history").json["revisions"]
    assert revision["status"] == "failed"
    assert [kept["message"] for kept in revision["findings"] if kept["severity"] == "error"] == [finding["message"]]


def test_an_object_that_vanishes_before_the_end_fails_the_apply(app, refit, cluster):
    process = app.start(deployment("web"), config("vanishes"))
    for name in ("deployment/web", "configmap/vanishes"):
        await_object(refit, process, cluster, name)
    cluster.kubectl("delete", "configmap/vanishes")
    finish_rollout(cluster, "deployment/web")
    [finding] = refit.finish(process, code=1).findings(severity="error")
    assert finding["object"]["name"] == "vanishes"


def test_progress_is_redrawn_on_a_terminal(app, refit):
    code, shown = on_terminal(refit, "apply", "app", app.save(deployment("web")), "--yes", "--timeout=1s")
    assert code == 1
    assert "web" in shown and any(erase in shown for erase in ("\x1b[K", "\x1b[2K", "\x1b[J"))


@pytest.mark.parametrize(("typed", "is_written"), [("y\n", True), ("n\n", False), ("\n", False), ("\x04", False)])
def test_apply_asks_first_on_a_terminal(app, refit, cluster, typed, is_written):
    code, _ = on_terminal(refit, "apply", "app", app.save(config("settings")), typed=typed)
    assert (code == 0) == is_written
    assert len(cluster.list("configmaps,secrets")) == (2 if is_written else 0)


def test_status_gives_the_health_of_each_object_and_can_watch(app, refit, cluster):
    app.write(deployment("web"), config("settings"))
    status = app.run("status", code=1).json
    assert {entry["object"]["name"]: entry["health"] for entry in status["objects"]} == {
        "web": "progressing",
        "settings": "ready",
    }
    assert status["release"]["revision"] == 1
    process = refit.start("status", "app", "--watch")
    assert_waiting(refit, process)
    finish_rollout(cluster, "deployment/web")
    assert "web" in refit.finish(process).out
