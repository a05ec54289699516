"""Seeded faults at random points of apply, rollback and uninstall. The next run must always converge.

FAULT_ROUNDS raises the number of rounds, and FAULT_SEED gives other ones.
"""

import contextlib
import json
import os
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from builders import account, claim, config, deployment, secret, storage_class
from harness import Cluster, to_yaml
from relay import Refusal, Relay
from scenario import finish_rollout

# The run itself must outlive these.
PASSING = ["drop", "429", "500", "500-after-writing", "410", "token"]
FAULTS = ["kill", "interrupt", "cut", "restart", *PASSING]
KINDS = "configmaps,secrets,serviceaccounts,deployments,persistentvolumeclaims"


def release(dice):
    """Any two of these share some objects and not others."""
    version = str(dice.randrange(1000))
    optional = [
        *(config(f"settings-{index}", version=version) for index in range(5)),
        secret("login", version=version),
        account("runner"),
        deployment("web", f"registry.invalid/app:{version}", replicas=0),
        claim("data", storageClassName="late"),
    ]
    return [config("always", version=version), *(item for item in optional if dice.random() < 0.7)]


def identity(document):
    return f"{document['kind']}/{document['metadata']['name']}"


class Lane:
    """One release in a namespace of its own, which meets one fault after another."""

    def __init__(self, refit, lab, folder, number):
        self.refit = refit
        self.dice = random.Random(f"{os.environ.get('FAULT_SEED', 0)}/{number}")
        self.cluster = Cluster(lab, f"lane-{number}", folder / f"kubeconfig-{number}")
        self.token = folder / f"token-{number}"
        self.token.write_text("first")
        self.lengths = Counter()
        self.revisions = 0
        self.claim = None
        self.story = []
        self.cluster.kubectl("create", "namespace", self.cluster.namespace)

    def run(self, *arguments, **options):
        return self.refit.json(*arguments, f"--kubeconfig={self.cluster.kubeconfig}", **options)

    def choose_command(self):
        command = self.dice.choice(["apply", "apply", "uninstall", "rollback"][: min(self.revisions, 2) + 2])
        return [command, "app", *(["-"] if command == "apply" else []), "--keep-data", "--timeout=60s"]

    def play_controller(self):
        with contextlib.suppress(AssertionError, TypeError):
            finish_rollout(self.cluster, "deployment/web")

    def strike(self, fault, relay, process):
        if fault == "kill":
            process.kill()
        elif fault == "interrupt":
            process.terminate()
        elif fault == "cut":
            relay.cut()
            # It would go on trying for half a minute.
            threading.Timer(2, process.terminate).start()
        elif fault == "restart":
            self.cluster.lab.run("restart-api")
        elif fault == "drop":
            relay.drop_connections()
        elif fault == "token":
            # In one step, as the kubelet does it.
            renewed = self.token.with_suffix(".new")
            renewed.write_text(f"renewed-{len(self.story)}")
            renewed.replace(self.token)
        else:
            raise Refusal(int(fault[:3]))

    def suffer(self, fault):
        """Runs one command with the fault. Says whether the run was long enough to meet it."""
        command = self.choose_command()
        point = self.dice.randrange(self.lengths[command[0]] or 8)
        is_after = fault == "500-after-writing" or (fault in FAULTS[:5] and self.dice.random() < 0.5)
        manifest = to_yaml(*release(self.dice))
        once = threading.Lock()
        started = threading.Event()

        def meet(exchange):
            started.wait()
            is_due = exchange.is_watch if fault == "410" else len(relay.exchanges) > point
            if is_due and once.acquire(blocking=False):
                self.story.append(f"{fault} {'after' if is_after else 'before'} {exchange.method} {exchange.url}")
                self.strike(fault, relay, process)

        def before(exchange):
            if exchange.headers.get("Authorization") != f"Bearer {self.token.read_text()}":
                raise Refusal(401)
            if not is_after:
                meet(exchange)

        def after(exchange):
            if "/deployments" in exchange.path and (exchange.is_write or exchange.is_watch):
                threading.Thread(target=self.play_controller).start()
            if is_after:
                meet(exchange)

        self.story.append(" ".join(command))
        with Relay(self.cluster, user={"tokenFile": str(self.token)}) as relay:
            relay.before, relay.after = before, after
            process = self.refit.start(*command, relay.flag)
            started.set()
            process.stdin.write(manifest.encode() if command[0] == "apply" else b"")
            _, errors = process.communicate()
        self.story.append(f"exit {process.returncode}: {errors.decode()[-1000:]}")
        assert process.returncode in ((0,) if fault in PASSING else (0, 1, 2, -9, -15)), self.story[-3:]
        if fault in PASSING:
            self.lengths[command[0]] = len(relay.exchanges)
        return once.locked()

    def look(self):
        """What is in the namespace, but for records and the claim, which must be the one that was there."""
        found = {identity(item): item for item in self.cluster.list(KINDS)}
        held = found.pop("PersistentVolumeClaim/data", {}).get("metadata", {})
        assert "deletionTimestamp" not in held and self.claim in (None, held.get("uid")), self.story[-3:]
        self.claim = held.get("uid")
        return {name: item for name, item in found.items() if not name.startswith("Secret/refit.")}

    def recover(self):
        wanted = release(self.dice)
        is_listed = self.run("list").json["releases"]
        if is_listed and self.dice.random() < 0.25:
            self.run("uninstall", "app", "--keep-data")
            assert (self.look(), self.run("list").json["releases"]) == ({}, []), self.story[-3:]
            self.revisions = 0
            return
        self.run("apply", "app", "-", "--keep-data", "--no-wait", stdin=to_yaml(*wanted))
        found = self.look()
        assert set(found) == set(map(identity, wanted)) - {"PersistentVolumeClaim/data"}, self.story[-3:]
        versions = {json.dumps(item["data"]) for name, item in found.items() if name.startswith("ConfigMap/")}
        assert versions == {json.dumps(wanted[0]["data"])}, self.story[-3:]
        statuses = [revision["status"] for revision in self.run("history", "app").json["revisions"]]
        assert statuses[-1] == "deployed" and set(statuses[:-1]) <= {"superseded", "failed"}, self.story[-3:]
        self.revisions = 1 + statuses.count("superseded")


def test_the_next_run_converges_after_any_fault(refit, own_api, tmp_path):
    own_api.apply(storage_class("late", "WaitForFirstConsumer"))
    lanes = [Lane(refit, own_api.lab, tmp_path, number) for number in range(len(FAULTS))]
    rounds = int(os.environ.get("FAULT_ROUNDS", 20))
    met = Counter()
    with ThreadPoolExecutor(len(lanes)) as pool:
        list(pool.map(Lane.recover, lanes))
        for turn in range(-(-rounds // len(FAULTS))):
            faults = dict(zip(FAULTS, lanes[turn % len(lanes) :] + lanes, strict=False))
            # A restart is felt by every lane, so it has the server to itself.
            met["restart"] += faults.pop("restart").suffer("restart")
            met.update(dict(zip(faults, map(int, pool.map(Lane.suffer, faults.values(), faults)), strict=True)))
            list(pool.map(Lane.recover, lanes))
            print(f"after {(turn + 1) * len(FAULTS)} rounds, these faults were met: {dict(met)}", flush=True)
    assert met.total() > rounds / 2
