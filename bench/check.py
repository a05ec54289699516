"""Times `check` on 10,000 and 100,000 objects beside kubeconform, and `plan` on 1,000 beside `kubectl diff`."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import yaml

from timing import REFIT, Command, measure, print_table
from upgrade import OBJECTS, RUNS, Workload, api_server, objects

SIZES = (10_000, 100_000)
KINDS = 4


def write_release(path: Path, size: int, revision: int) -> Path:
    """Copies the first set of objects as text, since a YAML writer in Python would take minutes."""
    first = list(objects(KINDS, revision))
    text = yaml.dump_all(json.loads(json.dumps(first)), Dumper=yaml.CSafeDumper, explicit_start=True)
    path.write_text("".join(text.replace("part-0", f"part-{index}") for index in range(size // KINDS)))
    return path


def standalone(schema: Any, known: dict[str, Any]) -> Any:
    if isinstance(schema, list):
        return [standalone(item, known) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return standalone(known[schema["$ref"].rpartition("/")[2]], known)
    return {
        key: standalone(value, known) for key, value in schema.items() if not isinstance(value, str) or key == "type"
    }


def write_schemas(folder: Path) -> None:
    """kubeconform would fetch its schemas from the internet; these are the test cluster's."""
    for path, kinds in {"api/v1": "ServiceAccount ConfigMap Service", "apis/apps/v1": "Deployment"}.items():
        answer = subprocess.run(["kubectl", "get", "--raw", f"/openapi/v3/{path}"], capture_output=True, check=True)
        known = json.loads(answer.stdout)["components"]["schemas"]
        for name, schema in known.items():
            if (kind := name.rpartition(".")[2]) in kinds.split():
                (folder / f"{kind.lower()}.json").write_text(json.dumps(standalone(schema, known)))


def compare_checks(folder: Path) -> None:
    alone = []
    for size in SIZES:
        old, new = (write_release(folder / f"{revision}.yaml", size, revision) for revision in (1, 2))
        commands: dict[str, Command] = {"refit check": [REFIT, "check", new]}
        commands["refit check --from"] = [REFIT, "check", new, "--from", old]
        if size == SIZES[0] and shutil.which("kubeconform"):
            write_schemas(folder)
            commands["kubeconform"] = ["kubeconform", "-schema-location", f"{folder}/{{{{.ResourceKind}}}}.json", new]
        timings = {name: measure(command, 5) for name, command in commands.items()}
        print_table(f"{size:,} objects", timings)
        alone.append(timings["refit check"].wall)
    print(f"refit check: {SIZES[0] / alone[0]:,.0f} objects a second")
    print(f"{SIZES[1] // SIZES[0]} times the objects take {alone[1] / alone[0]:.1f} times as long\n", flush=True)


def compare_plans(workload: Workload) -> None:
    workload.install({"refit": workload.refit("apply", "refit"), "kubectl": workload.kubectl()})
    workload.change()
    difference: Command = ["kubectl", "diff", "--server-side", "-f", workload.manifest, "-n", "kubectl"]
    print_table(
        "preview of 1,000 changed objects",
        {
            "refit plan": measure(workload.refit("plan", "refit"), RUNS),
            "kubectl diff": measure(difference, RUNS, codes=(1,)),
        },
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, api_server() as lab_folder:
        compare_checks(Path(scratch))
        compare_plans(Workload(Path(scratch), lab_folder, OBJECTS))
