"""Programs and clusters for the end-to-end tests. conftest.py turns them into fixtures."""

import ctypes
import json
import os
import subprocess
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
INCIDENTS = ROOT / "tests" / "incidents"
# Only a guard against a hang: no test may depend on how fast the machine is.
PATIENCE = 120
CLONE_NEWNET = 0x40000000


@dataclass
class Result:
    command: list
    code: int
    out: str
    err: str

    def __str__(self):
        return f"$ {' '.join(self.command)}\nexit {self.code}\n--- stdout\n{self.out}--- stderr\n{self.err}"

    @property
    def text(self):
        """Both streams."""
        return self.out + self.err

    @cached_property
    def json(self):
        return json.loads(self.out)

    @cached_property
    def documents(self):
        """Standard output as YAML documents, without the empty ones."""
        return [document for document in yaml.load_all(self.out, yaml.CSafeLoader) if document is not None]

    def findings(self, rule=None, severity=None):
        return [
            finding
            for finding in self.json["findings"]
            if rule in (None, finding["rule"]) and severity in (None, finding["severity"])
        ]

    def rules(self, severity=None):
        """The rule id of each finding, sorted."""
        return sorted(finding["rule"] for finding in self.findings(severity=severity))

    @property
    def changes(self):
        """Each change by "Kind/name", in the order of writing."""
        return {label(change["object"]): change for change in self.json["changes"]}

    @property
    def actions(self):
        return {name: change["action"] for name, change in self.changes.items()}


def label(reference):
    return f"{reference['kind']}/{reference['name']}"


class Program:
    """Runs one program. `code` is the exit status that it must give; None accepts any but a crash."""

    def __init__(self, path):
        self.path = str(path)

    def __call__(self, *arguments, code=0, stdin="", env=None, cwd=None):
        return self.finish(self.start(*arguments, env=env, cwd=cwd), code=code, stdin=stdin)

    def json(self, *arguments, **options):
        """Adds `-o json`. Read the answer through Result.json, findings, rules, changes or actions."""
        return self(*arguments, "-o", "json", **options)

    def start(self, *arguments, env=None, cwd=None):
        """Starts it in the background. `env` is laid over the test's environment; None unsets a name."""
        environment = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen([self.path, *map(str, arguments)], env=environment, cwd=cwd, **pipes)

    def finish(self, process, code=0, stdin=""):
        __tracebackhide__ = True
        try:
            streams = process.communicate(stdin.encode() if isinstance(stdin, str) else stdin, timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            process.kill()
            streams = process.communicate()
        result = Result(process.args, process.returncode, *(stream.decode(errors="replace") for stream in streams))
        if (result.code < 0) if code is None else (result.code != code):
            raise AssertionError(f"expected exit {code}\n{result}")
        return result


kubectl = Program("kubectl")


class Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data):
        return True


def to_yaml(*documents):
    """Joins objects, and YAML that is already text, into one stream."""
    texts = [item if isinstance(item, str) else yaml.dump(item, Dumper=Dumper, sort_keys=False) for item in documents]
    return "---\n".join(texts)


def eventually(probe, what="the condition"):
    """Returns the first true answer of `probe`."""
    deadline = time.monotonic() + PATIENCE
    while not (answer := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return answer


def leave_the_network():
    """Moves this process to a new network namespace with loopback alone. False if it has no right to."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        return False
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    return True


def join_network(namespace_file):
    """Moves this thread, and what it starts from now on, to the network namespace of an open file."""
    if os.path.samestat(os.fstat(namespace_file.fileno()), os.stat("/proc/thread-self/ns/net")):
        return
    if ctypes.CDLL(None, use_errno=True).setns(namespace_file.fileno(), CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), "cannot join the cluster's network")


class Lab:
    """One cluster of lab/cluster. Its folder holds ca.crt, ca.key, server.*, admin.* and log/."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def run(self, *arguments):
        Program(ROOT / "lab" / "cluster")(*arguments, env={"LAB_DIR": self.folder})

    def up(self, *options):
        self.run("up", "--audit", "--until", os.getpid(), *options)
        return self

    def join_network(self):
        with open(f"/proc/{(self.folder / 'pid').read_text().strip()}/ns/net") as namespace_file:
            join_network(namespace_file)

    @property
    def has_pods(self):
        return (self.folder / "pods").exists()


class Cluster:
    """One test's view of a cluster: a fresh namespace, and a kubeconfig whose context names it."""

    def __init__(self, lab, namespace, kubeconfig):
        self.lab = lab
        self.folder = lab.folder
        self.namespace = namespace
        self.kubeconfig = kubeconfig
        self.config = yaml.safe_load((lab.folder / "kubeconfig").read_text())
        self.config["contexts"][0]["context"]["namespace"] = namespace
        self.server = self.config["clusters"][0]["cluster"]["server"]
        kubeconfig.write_text(yaml.safe_dump(self.config))
        kubeconfig.chmod(0o600)

    def kubectl(self, *arguments, **options):
        return kubectl("--kubeconfig", self.kubeconfig, *arguments, **options)

    @cached_property
    def minor(self):
        """Of the server's version."""
        return int(self.kubectl("get", "--raw=/version").json["minor"])

    def apply(self, *documents, flags=()):
        """`kubectl apply` of objects or YAML text."""
        return self.kubectl("apply", *flags, "-f", "-", stdin=to_yaml(*documents))

    def get(self, name, *flags):
        """The object KIND/NAME, or None."""
        result = self.kubectl("get", name, "--ignore-not-found", "--show-managed-fields", "-o", "json", *flags)
        return result.json if result.out else None

    def list(self, kinds, *flags):
        return self.kubectl("get", kinds, "-o", "json", *flags).json["items"]

    def patch(self, name, patch, *flags):
        self.kubectl("patch", name, "--type=merge", "-p", json.dumps(patch), *flags)

    def push(self, *images):
        """Puts a sleeping busybox at localhost:5000/NAME:TAG. The registry is shared by all pod tests."""
        self.lab.run("image", *images)
