"""Times `nodes status` on 1,000 machines of an API server alone, against kubectl only listing them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from timing import REFIT, measure, print_table
from upgrade import api_server

# The tests' modules have no annotations.
if TYPE_CHECKING:
    cluster_api: Any
else:
    import cluster_api

POOLS = 20
REPLICAS = 50
WRITERS = 4
VERSION = "v1.33.4"
LIST = "/apis/cluster.x-k8s.io/v1beta2/namespaces/default/machines"
# As many as Cluster API 1.13 writes on a worker.
CONDITIONS = "Available UpToDate BootstrapConfigReady InfrastructureReady NodeReady Updating Paused Deleting"


def create_pool(lab: Path, number: int) -> None:
    """The first pool is half way through a rollout, with its extra machine provisioning."""
    dialect = cluster_api.Dialect("v1beta2")
    client = cluster_api.Client(lab, dialect.version, "default")
    name = f"pool-{number}"
    pool = client.create(dialect.workers("v1.34.1" if number == 0 else VERSION, "nodes", name, REPLICAS))
    client.set_status(pool, observedGeneration=1, replicas=REPLICAS, upToDateReplicas=REPLICAS)
    owner = client.create(cluster_api.owned(dialect.make("MachineSet", name, spec=pool["spec"]), pool))
    for index in range(REPLICAS):
        version = cluster_api.version_of(pool) if index < REPLICAS // 2 else VERSION
        own = f"{name}-{index}"
        made = dialect.make("Machine", own, spec=dialect.machine_spec(version, "VCDMachine", own))
        machine = client.create(cluster_api.owned(made, owner, labels=pool["spec"]["selector"]["matchLabels"]))
        status = cluster_api.running_status(own, version)
        status["conditions"] += [
            cluster_api.condition(kind, kind not in ("Updating", "Paused", "Deleting")) for kind in CONDITIONS.split()
        ]
        client.set_status(machine, **(status if number or index else {"phase": "Provisioning"}))


def populate(lab: Path) -> None:
    dialect = cluster_api.Dialect("v1beta2")
    cluster_api.install(list(dialect.definitions()))
    client = cluster_api.Client(lab, dialect.version, "default")
    client.create(dialect.cluster())
    client.create(dialect.template("nodes", "any"))
    with ThreadPoolExecutor(WRITERS) as writers:
        list(writers.map(lambda number: create_pool(lab, number), range(POOLS)))


if __name__ == "__main__":
    with api_server() as lab_folder:
        populate(lab_folder)
        # The machine that provisions may count as stuck by now.
        timings = {
            "refit nodes status": measure([REFIT, "nodes", "status"], codes=(0, 1)),
            "refit nodes status -o json": measure([REFIT, "nodes", "status", "-o", "json"], codes=(0, 1)),
            "kubectl get machines -o json": measure(["kubectl", "get", "machines", "-o", "json"]),
            "the server's list alone": measure(["kubectl", "get", "--raw", LIST]),
        }
        print_table(f"{POOLS * REPLICAS:,} machines", timings)
