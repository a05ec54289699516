"""Upgrades a platform of 20 charts on an API server alone, with refit and with helmfile."""

import itertools
import json
import os
import tempfile
from pathlib import Path

import yaml

from timing import REFIT, Command, measure, print_table, run_once
from upgrade import api_server, objects

COMPONENTS = 20
OBJECTS_EACH = 12
RUNS = {"refit": 5, "helmfile": 1}


def needs(index: int) -> list[str]:
    """One at the base, three that need it, and the others on those."""
    return [f"part-{0 if index < 4 else index % 3 + 1}"] if index else []


def write_chart(folder: Path) -> None:
    """Every object differs with the value `revision`."""
    marker = 987654321
    text = yaml.safe_dump_all(json.loads(json.dumps(list(objects(OBJECTS_EACH, marker)))))
    text = text.replace(str(marker), "{{ .Values.revision }}").replace("part-", f"{folder.name}-")
    (folder / "templates").mkdir(parents=True)
    (folder / "templates" / "objects.yaml").write_text(text)
    (folder / "Chart.yaml").write_text(f"apiVersion: v2\nname: {folder.name}\nversion: 1.0.0\n")


def write_platform(folder: Path) -> dict[str, Command]:
    components, releases = {}, []
    for index in range(COMPONENTS):
        name = f"part-{index}"
        write_chart(folder / name)
        shared = {"values": ["values.yaml"], "needs": needs(index)}
        components[name] = dict(shared, source=name)
        releases.append(dict(shared, name=name, chart=f"./{name}", namespace="helmfile"))
    (folder / "refit.yaml").write_text(yaml.safe_dump({"name": "platform", "components": components}))
    (folder / "helmfile.yaml").write_text(yaml.safe_dump({"releases": releases}))
    # No controller runs, so neither waits. `helmfile apply` needs the plugin helm-diff, which is not packaged.
    helmfile: Command = [os.environ["HELMFILE"], "sync", "--skip-deps", "--helm-binary", os.environ["HELM4"]]
    return {
        "refit": [
            REFIT,
            "apply",
            "platform",
            folder,
            "-n",
            "refit",
            "--create-namespace",
            "--no-wait",
            "--no-image-check",
        ],
        "helmfile": [*helmfile, "-f", folder / "helmfile.yaml"],
    }


def compare(folder: Path) -> None:
    commands = write_platform(folder)
    revisions = itertools.count()

    def change() -> None:
        (folder / "values.yaml").write_text(f"revision: r{next(revisions)}\n")

    change()
    for command in commands.values():
        run_once(command)
    print_table(
        f"{COMPONENTS} components, none changed",
        {name: measure(command, RUNS[name]) for name, command in commands.items()},
    )
    print_table(
        f"{COMPONENTS} components, all changed",
        {name: measure(command, RUNS[name], change) for name, command in commands.items()},
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, api_server():
        compare(Path(scratch))
