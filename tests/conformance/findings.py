"""Runs `check` with every rule on each chart in the folders given: alone, and against each older version found.

Helm must meet every error on a real API server, and the median chart may have one warning.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from chart_corpus import Corpus, read_map
from harness import Cluster, Lab, Program

refit = Program(os.environ["REFIT"])
helm = Program(os.environ["HELM4"])
# Helm reports success for these, which is their point. They are listed, for a reader to judge.
SILENT = {"duplicate-object", "data-loss", "stored-data-incompatible", "secret-regenerated", "dangling-reference"}


def version_of(chart):
    numbers = str(read_map(chart / "Chart.yaml").get("version")).removeprefix("v").partition("-")[0].split(".")
    return [int(number) if number.isdigit() else 0 for number in numbers]


def cases(corpus):
    """Yields a chart, and the one that it upgrades or None. Charts are paired by their last two folders."""
    families = {}
    for chart in corpus.charts:
        if read_map(chart / "Chart.yaml").get("type") != "library":
            families.setdefault(chart.parts[-2:], []).append(chart)
    for family in families.values():
        newest = max(family, key=version_of)
        yield newest, None
        yield from ((newest, old) for old in family if version_of(old) < version_of(newest))


def helm_verdict(namespace, new, old):
    """Hooks are left out, since no pod runs here."""
    common = ["--namespace", namespace, "--create-namespace", "--no-hooks", "--take-ownership"]
    if old and helm("install", "app", old, *common, code=None).code:
        return "not tried", "Helm cannot install the old version"
    result = helm("upgrade", "--install", "app", new, *common, code=None)
    return ("confirmed" if result.code else "FALSE"), " ".join(result.err.split())[-300:]


def main(folders):
    warnings, false = [], 0
    with tempfile.TemporaryDirectory() as scratch:
        lab = None
        try:
            for number, (new, old) in enumerate(cases(Corpus(folders))):
                namespace = f"case-{number}"
                earlier = ["--from", old] if old else []
                result = refit.json("check", new, *earlier, "--name", "app", "-n", namespace, code=None)
                if result.code == 2:
                    print(f"not read: {new}: {result.err.strip()}")
                    continue
                warnings.append(len(result.findings(severity="warning")))
                if not (errors := result.findings(severity="error")):
                    continue
                verdict, words = "silent in Helm", ""
                if set(result.rules("error")) - SILENT:
                    lab = lab or Lab(Path(scratch) / "lab").up("--api-only", "--this-network")
                    os.environ["KUBECONFIG"] = str(Cluster(lab, namespace, Path(scratch) / "kubeconfig").kubeconfig)
                    verdict, words = helm_verdict(namespace, new, old)
                false += verdict == "FALSE"
                print(f"{verdict}: {new}" + (f" from {old}" if old else ""))
                print(*(f"  {each['rule']}: {each['message'].splitlines()[0]}" for each in errors), sep="\n")
                print(f"  Helm: {words}" if words else "", flush=True)
        finally:
            if lab:
                lab.run("down")
    median = statistics.median(warnings or [0])
    print(f"{len(warnings)} runs, {false} with a false error, a median of {median} warnings")
    return false > 0 or median > 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
