"""Compares `refit render` with `helm template` on every chart in the folders given.

Each chart runs with its defaults and with each file of its ci/ folder. The text must be the same, but for blank
lines and those on which Helm differs from itself; and where Helm refuses, so must refit.
"""

import difflib
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from chart_corpus import Corpus, values_files

HELM = [os.environ["HELM4"], "template"]
REFIT = [os.environ["REFIT"], "render"]
# Helm's maps have no order, so a chart can come out in several ways.
HELM_RETRIES = 8
DIFF_LINES = 20


def run(command, arguments):
    return subprocess.run([*command, *arguments], capture_output=True, stdin=subprocess.DEVNULL, check=False)


def lines_of(result):
    return [line for line in result.stdout.decode(errors="replace").splitlines() if line.strip()]


def same_but_for_chance(ours, theirs, arguments):
    samples = [theirs]
    for _ in range(HELM_RETRIES):
        alike = [sample for sample in samples if len(sample) == len(ours)]
        columns = zip(ours, *alike, strict=True)
        if alike and all(line == others[0] or len(set(others)) > 1 for line, *others in columns):
            return True
        samples.append(lines_of(run(HELM, arguments)))
    return False


def compare(arguments):
    """Returns the outcome, and what to show if it is a failure."""
    helm, refit = run(HELM, arguments), run(REFIT, arguments)
    if refit.returncode not in (0, 1, 2):
        return "different", f"refit crashed with {refit.returncode}\n{refit.stderr.decode(errors='replace')}"
    if helm.returncode and refit.returncode:
        return "refused by both", None
    if helm.returncode or refit.returncode:
        name, refuser = ("Helm", helm) if helm.returncode else ("refit", refit)
        return "different", f"only {name} refuses:\n{refuser.stderr.decode(errors='replace')[-800:]}"
    if helm.stdout == refit.stdout:
        return "the same bytes", None
    if same_but_for_chance(lines_of(refit), lines_of(helm), arguments):
        return "the same but for blank or random lines", None
    difference = difflib.unified_diff(lines_of(helm), lines_of(refit), "helm", "refit", lineterm="", n=1)
    return "different", "\n".join(line[:200] for line in list(difference)[:DIFF_LINES])


def compare_chart(corpus, chart):
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / chart.name
        if not corpus.assemble(chart, copy):
            return ["left out: a dependency is not in these folders"]
        outcomes = []
        for values in [None, *values_files(chart)]:
            outcome, detail = compare([copy, *(["-f", values] if values else [])])
            if detail:
                print(f"FAIL {values or chart}\n{detail}\n", flush=True)
            outcomes.append(outcome)
        return outcomes


def main():
    corpus = Corpus(sys.argv[1:])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = pool.map(lambda chart: compare_chart(corpus, chart), corpus.charts)
        counts = Counter(outcome for outcomes in results for outcome in outcomes)
    print(f"{len(corpus.charts)} charts")
    for outcome, count in counts.most_common():
        print(f"{count:6} {outcome}")
    return 1 if counts["different"] else 0


if __name__ == "__main__":
    sys.exit(main())
