"""Renders charts with refit and with Helm: every chart in the folders given, or else a generated one."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from chart_corpus import Corpus
from timing import REFIT, Timing, measure, print_table

HELM = os.environ["HELM4"]
SHOWN = ("kube-prometheus-stack", "redis", "kafka", "traefik", "ingress-nginx", "argo-cd")
CORPUS_RUNS = 3
GENERATED_PARTS = 200

GENERATED_FILES = {
    "Chart.yaml": "apiVersion: v2\nname: generated\nversion: 1.0.0\n",
    "values.yaml": f"parts: {GENERATED_PARTS}\nresources: {{limits: {{cpu: 1, memory: 64Mi}}}}\n",
    "templates/_labels.tpl": '{{ define "labels" }}release: {{ .Release.Name | trunc 63 | quote }}{{ end }}',
    "templates/parts.yaml": """{{ range $index := until (int .Values.parts) }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ printf "part-%d" $index }}
  labels: {{- include "labels" $ | nindent 4 }}
spec:
  containers:
    - name: main
      image: registry.invalid/app:{{ $.Chart.Version }}
      resources: {{- toYaml $.Values.resources | nindent 8 }}
{{ end }}
""",
}


def generate(folder: Path) -> Path:
    for name, content in GENERATED_FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def compare(chart: Path, runs: int) -> dict[str, Timing]:
    return {"refit": measure([REFIT, "render", chart], runs), "Helm 4": measure([HELM, "template", chart], runs)}


def helm_renders(chart: Path) -> bool:
    return subprocess.run([HELM, "template", chart], capture_output=True, check=False).returncode == 0


def print_ratios(results: list[dict[str, Timing]]) -> None:
    times = [result["Helm 4"].wall / result["refit"].wall for result in results]
    memories = [result["refit"].memory / result["Helm 4"].memory for result in results]
    print(
        f"Over {len(results)} charts, Helm's time over refit's: median {statistics.median(times):.1f}x, "
        f"least {min(times):.1f}x. refit's memory over Helm's: median {statistics.median(memories):.2f}, "
        f"most {max(memories):.2f}."
    )


def main() -> None:
    corpus = Corpus(sys.argv[1:])
    results = []
    with tempfile.TemporaryDirectory() as folder:
        print_table(f"render {GENERATED_PARTS} generated pods", compare(generate(Path(folder) / "generated"), 7))
    for chart in corpus.charts:
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder) / chart.name
            if not corpus.assemble(chart, copy) or not helm_renders(copy):
                continue
            results.append(compare(copy, 7 if chart.name in SHOWN else CORPUS_RUNS))
            if chart.name in SHOWN:
                print_table(f"render {chart.name}", results[-1])
    if results:
        print_ratios(results)


if __name__ == "__main__":
    main()
