"""Runs that are killed, cut off or started together."""

import itertools
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from builders import config, deployment, make
from harness import eventually
from relay import Relay
from scenario import Release, Writes, assert_waiting, await_object, finish_rollout

TAKEOVER_SECONDS = 15


def version(release, number):
    """Objects that stay, change and come and go. Each version has a kind that no other has."""
    own_kind = {1: "ServiceAccount", 2: "Secret", 3: "LimitRange"}[number]
    return [
        config(f"{release}-same"),
        config(f"{release}-changed", key=str(number)),
        config(f"{release}-only-{number}"),
        make("v1", own_kind, f"{release}-kind-{number}"),
    ]


def assert_converged(release, number):
    kinds = "configmaps,secrets,serviceaccounts,limitranges"
    wanted = version(release.name, number)
    assert release.objects(kinds) == sorted(item["metadata"]["name"] for item in wanted), release.name
    assert set(release.plan(*wanted).actions.values()) == {"unchanged"}, release.name
    statuses = release.statuses()
    assert statuses[-1] == "deployed" and set(statuses[:-1]) <= {"superseded", "failed"}, release.name


def interrupt(release, arguments, how, point):
    """Stops a run at its write number `point` / 2: just before the server sees it, or just before refit hears."""
    steps = itertools.count()
    has_started = threading.Event()
    with Relay(release.cluster) as relay:

        def step(exchange):
            if exchange.is_write and next(steps) == point:
                has_started.wait()
                if how != "cut":
                    process.send_signal(getattr(signal, how))
                if how != "SIGINT":
                    relay.cut()

        relay.before = relay.after = step
        process = release.refit.start(*arguments, relay.flag)
        has_started.set()
        process.communicate(timeout=120)
    assert process.returncode >= 0 or process.returncode == -getattr(signal, how, 0)


def interrupt_and_converge(release, how, point):
    generator = random.Random(release.name)
    command = generator.choice(["install", "upgrade", "upgrade", "upgrade", "rollback", "uninstall"])
    for number in {"install": [], "rollback": [2, 1]}.get(command, [1]):
        release.apply(*version(release.name, number))
    is_apply = command in ("install", "upgrade")
    arguments = (
        ["apply", release.name, release.save(*version(release.name, 2))] if is_apply else [command, release.name]
    )
    interrupt(release, arguments, how, point)
    number = generator.choice([1, 2, 3, 3])
    release.apply(*version(release.name, number))
    assert_converged(release, number)


def test_the_run_after_an_interruption_converges_with_no_orphan(refit, api, tmp_path):
    # All at once, since each may sit out a dead run's lock.
    cases = list(itertools.product(["SIGKILL", "SIGINT", "cut"], range(16)))
    with ThreadPoolExecutor(len(cases)) as pool:
        releases = [Release(refit, api, tmp_path, f"{how.lower()}-{point}") for how, point in cases]
        list(pool.map(interrupt_and_converge, releases, *zip(*cases, strict=True)))


def test_the_record_is_written_before_any_object(app, relay):
    app.apply(config("one"), flags=[relay.flag])
    record = next(exchange for exchange in relay.exchanges if exchange.is_write)
    assert record.is_record and record.answered < relay.write_of("configmaps/one").started


@pytest.fixture
def holder(app, refit, cluster):
    """A run that holds the lock while it waits for a Deployment."""
    process = app.start(deployment("web"), config("first"))
    for name in ("deployment/web", "configmap/first"):
        await_object(refit, process, cluster, name)
    yield process
    process.kill()
    process.wait()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupted_run_gives_up_its_lock(app, holder, name):
    holder.send_signal(getattr(signal, name))
    holder.communicate(timeout=60)
    assert holder.returncode != 0
    assert app.statuses() == ["failed"]


def test_a_second_run_waits_for_as_long_as_the_first_lives(app, refit, cluster, holder):
    assert app.apply(config("second"), flags=["--timeout=1s"], code=1).rules("error") == ["release-locked"]
    second = app.start(config("second"))
    time.sleep(TAKEOVER_SECONDS)
    assert_waiting(refit, second)
    assert app.objects() == ["first"]
    finish_rollout(cluster, "deployment/web")
    refit.finish(holder)
    refit.finish(second)
    assert app.objects("configmaps,deployments") == ["second"]
    assert app.statuses() == ["superseded", "deployed"]


def test_a_frozen_run_loses_its_lock_and_writes_no_more_when_it_wakes(app, refit, cluster):
    app.apply(config("old"))
    frozen = app.start(deployment("web"))
    await_object(refit, frozen, cluster, "deployment/web")
    frozen.send_signal(signal.SIGSTOP)
    try:
        # It waits for the lock no longer than this, so the takeover keeps to the promised time.
        app.write(deployment("web"), config("old"), flags=[f"--timeout={TAKEOVER_SECONDS}s"])
        finish_rollout(cluster, "deployment/web")
        writes = Writes(cluster)
    finally:
        frozen.send_signal(signal.SIGCONT)
    assert refit.finish(frozen, code=None).code != 0
    assert writes.objects == []
    assert app.statuses() == ["superseded", "failed", "deployed"]


def test_runs_that_start_together_never_interleave(app, refit, cluster, write):
    names = [f"part-{index}" for index in range(20)]
    paths = [write(f"{run}.yaml", config(f"only-{run}"), *[config(name, run=run) for name in names]) for run in "abcd"]
    writes = Writes(cluster)
    for process in [refit.start("apply", "app", path) for path in paths]:
        refit.finish(process)
    [winner] = {item["data"]["run"] for item in cluster.list("configmaps") if "run" in item["data"]}
    assert app.objects() == sorted([f"only-{winner}", *names])
    assert app.statuses() == ["superseded"] * 3 + ["deployed"]
    real = [event["objectRef"].get("name") for event in writes.requests() if "dryRun=" not in event["requestURI"]]
    written = [name for name in real if name in names]
    assert [sorted(written[start : start + 20]) for start in range(0, 80, 20)] == [sorted(names)] * 4


def test_a_dropped_connection_does_not_end_the_wait(app, refit, cluster, relay):
    process = app.start(deployment("web"), flags=[relay.flag])
    await_object(refit, process, cluster, "deployment/web")
    eventually(lambda: any("watch=" in exchange.url for exchange in relay.exchanges), "a watch")
    relay.cut()
    finish_rollout(cluster, "deployment/web")
    relay.is_cut = False
    refit.finish(process)


def test_a_run_that_died_before_superseding_is_tidied_up_by_one_that_changes_nothing(app, cluster):
    for number in (1, 2):
        app.apply(*version("app", number))
    cluster.kubectl("label", "--overwrite", "secret/refit.release.v1.app.v1", "status=deployed")
    app.apply(*version("app", 2))
    assert_converged(app, 2)
