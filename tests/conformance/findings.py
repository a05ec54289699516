"""Runs `check` with every rule on each chart in the folders given: alone, and against each older version found.

Helm must meet every error on a real API server, and the median chart may have one warning. Checkouts of one
repository have the same folder name, such as now/charts and last-year/charts.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

from chart_corpus import Corpus, find_charts, read_map
from harness import Cluster, Lab, Program

refit = Program(os.environ["REFIT"])
helm = Program(os.environ["HELM4"])
# Helm reports success for these, which is their point. They are listed, for a reader to judge.
SILENT = {"duplicate-object", "data-loss", "stored-data-incompatible", "secret-regenerated", "dangling-reference"}


def version_of(chart):
    numbers = str(read_map(chart / "Chart.yaml").get("version")).removeprefix("v").partition("-")[0].split(".")
    return [int(number) if number.isdigit() else 0 for number in numbers]


def cases(folders, scratch):
    """Yields a title, a chart with its dependencies, and the one that it upgrades or None."""
    corpus, families = Corpus(folders), {}
    for number, folder in enumerate(map(Path, folders)):
        for chart in find_charts([folder]):
            place = folder.name / chart.relative_to(folder)
            copy = scratch / str(number) / place
            if read_map(chart / "Chart.yaml").get("type") != "library" and corpus.assemble(chart, copy):
                families.setdefault(place, []).append(copy)
    for place, family in families.items():
        newest, *older = sorted(family, key=version_of, reverse=True)
        yield str(place), newest, None
        yield from ((f"{place} from {'.'.join(map(str, version_of(old)))}", newest, old) for old in older)


def helm_verdict(namespace, new, old):
    """Hooks are left out, since no pod runs here."""
    common = ["--namespace", namespace, "--create-namespace", "--no-hooks"]
    if old and (result := helm("install", "app", old, *common, "--take-ownership", code=None)).code:
        return "old one refused", result.err
    result = helm("upgrade", "--install", "app", new, *common, code=None)
    helm("uninstall", "app", "--namespace", namespace, "--no-hooks", code=None)
    return ("confirmed" if result.code else "FALSE"), result.err


def main(folders, scratch):
    warnings, false, lab = [], 0, None
    try:
        for number, (title, new, old) in enumerate(cases(folders, scratch)):
            namespace = f"case-{number}"
            result = refit.json(
                "check", new, *(["--from", old] if old else []), "--name=app", "-n", namespace, code=None
            )
            if result.code == 2:
                print(f"not read: {title}: {result.err.strip()}")
                continue
            warnings.append(len(result.findings(severity="warning")))
            if not (errors := result.findings(severity="error")):
                continue
            verdict, words = "silent in Helm", ""
            if set(result.rules("error")) - SILENT:
                lab = lab or Lab(scratch / "lab").up("--api-only", "--this-network")
                os.environ["KUBECONFIG"] = str(Cluster(lab, namespace, scratch / "kubeconfig").kubeconfig)
                verdict, words = helm_verdict(namespace, new, old)
            false += verdict == "FALSE"
            print(f"{verdict}: {title}")
            print(*(f"  {each['rule']}: {each['message'].splitlines()[0]}" for each in errors), sep="\n")
            print(f"  Helm: {' '.join(words.split())[-300:]}" if words else "", flush=True)
    finally:
        if lab:
            lab.run("down")
    median = statistics.median(warnings or [0])
    print(f"{len(warnings)} runs, {false} with a false error, a median of {median} warnings")
    return false > 0 or median > 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(sys.argv[1:], Path(temporary)))
