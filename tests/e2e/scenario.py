"""Drives one release through refit, and plays the controllers that the API server alone lacks."""

import json
import os
import pty
import subprocess
import time

from harness import eventually, to_yaml


class Release:
    """The release `app`. Its commands take objects, write them to app.yaml, and ask for JSON."""

    def __init__(self, refit, cluster, folder, name="app"):
        self.refit = refit
        self.cluster = cluster
        self.name = name
        self.path = folder / f"{name}.yaml"

    def save(self, *documents):
        self.path.write_text(to_yaml(*documents))
        return self.path

    def line_of(self, text):
        return next(number for number, line in enumerate(self.path.read_text().splitlines(), 1) if text in line)

    def plan(self, *documents, flags=(), code=0):
        return self.refit.json("plan", self.name, self.save(*documents), *flags, code=code)

    def apply(self, *documents, flags=(), code=0):
        return self.refit.json("apply", self.name, self.save(*documents), "--timeout=90s", *flags, code=code)

    def write(self, *documents, flags=(), code=0):
        """An apply that does not wait."""
        return self.apply(*documents, flags=["--no-wait", *flags], code=code)

    def start(self, *documents, flags=()):
        return self.refit.start("apply", self.name, self.save(*documents), "--timeout=90s", "-o", "json", *flags)

    def run(self, command, *arguments, code=0):
        return self.refit.json(command, self.name, *arguments, code=code)

    def statuses(self):
        return [revision["status"] for revision in self.run("history").json["revisions"]]

    def objects(self, kinds="configmaps"):
        """Names of what carries the release's label."""
        found = self.cluster.list(kinds, f"--selector=refit.dev/release={self.name}")
        return sorted(item["metadata"]["name"] for item in found)


class Writes:
    """What refit has asked the API server to write since this was made, from the audit log."""

    def __init__(self, cluster):
        self.log = cluster.folder / "log" / "audit.log"
        self.offset = self.log.stat().st_size

    def requests(self):
        with self.log.open("rb") as log:
            log.seek(self.offset)
            events = [json.loads(line) for line in log if b'"userAgent":"refit' in line and line.endswith(b"\n")]
        received = [event for event in events if event["stage"] == "RequestReceived"]
        return [event for event in received if not event["objectRef"]["resource"].endswith("reviews")]

    def named(self, dry_run):
        targets = [event["objectRef"] for event in self.requests() if ("dryRun=" in event["requestURI"]) == dry_run]
        return sorted({f"{target['resource']}/{target.get('name', '')}" for target in targets})

    @property
    def real(self):
        return self.named(dry_run=False)

    @property
    def dry_runs(self):
        return self.named(dry_run=True)

    @property
    def objects(self):
        """Real writes, less those to the release's record."""
        return [name for name in self.real if name != "secrets/" and not name.startswith("secrets/refit.release.")]


def assert_waiting(refit, process):
    """A slow machine can only make this pass, never fail."""
    time.sleep(0.5)
    assert process.poll() is None, f"it did not wait\n{refit.finish(process, code=None)}"


def await_object(refit, process, cluster, name, generation=1):
    """The object, once a running refit has written that generation."""

    def probe():
        has_ended = process.poll() is not None
        found = cluster.get(name)
        if found and found["metadata"].get("generation", 1) >= generation:
            return found
        assert not has_ended, f"{name} was not written\n{refit.finish(process, code=None)}"

    return eventually(probe, name)


def set_status(cluster, name, **status):
    cluster.patch(name, {"status": status}, "--subresource=status")


def finish_rollout(cluster, name, generation=None):
    live = cluster.get(name)
    counts = dict.fromkeys(
        ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"], live["spec"]["replicas"]
    )
    conditions = [
        {"type": "Available", "status": "True", "reason": "MinimumReplicasAvailable"},
        {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
    ]
    observed = generation or live["metadata"]["generation"]
    set_status(cluster, name, observedGeneration=observed, conditions=conditions, **counts)


def on_terminal(refit, *arguments, typed="", env=None):
    """Runs refit on a pseudo-terminal. Returns the exit status and all that it showed."""
    screen, device = pty.openpty()
    environment = {**os.environ, "TERM": "xterm-256color", **(env or {})}
    command = [refit.path, *map(str, arguments)]
    with subprocess.Popen(command, stdin=device, stdout=device, stderr=device, env=environment) as process:
        os.close(device)
        os.write(screen, typed.encode())
        shown = b""
        try:
            while chunk := os.read(screen, 65536):
                shown += chunk
        except OSError:
            # Linux reports the other end's exit as EIO.
            pass
    os.close(screen)
    return process.returncode, shown.decode()
