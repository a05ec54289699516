"""Finds the charts in checkouts of other people's repositories, for conformance runs and benchmarks."""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml


def find_charts(folders: Iterable[str | Path]) -> Iterator[Path]:
    """Subcharts and hidden folders are passed over."""
    for folder in folders:
        for parent, children, files in os.walk(folder):
            is_chart = "Chart.yaml" in files
            children[:] = [] if is_chart else sorted(child for child in children if not child.startswith("."))
            if is_chart:
                yield Path(parent)


def read_map(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), yaml.CSafeLoader)
    except (OSError, yaml.YAMLError):
        return {}
    return content if isinstance(content, dict) else {}


def missing_dependencies(chart: Path) -> set[str]:
    metadata = read_map(chart / "Chart.yaml") | read_map(chart / "requirements.yaml")
    names = {dependency["name"] for dependency in metadata.get("dependencies") or []}
    present = {read_map(path).get("name") for path in chart.glob("charts/*/Chart.yaml")}
    return {name for name in names - present if not any(chart.glob(f"charts/{name}-*.tgz"))}


class Corpus:
    """A checkout holds no dependencies, and there is no network: each is taken from the nearest chart of its name."""

    def __init__(self, folders: Iterable[str | Path]) -> None:
        self.charts = list(find_charts(folders))
        self.by_name: dict[str, list[Path]] = {}
        for chart in self.charts:
            self.by_name.setdefault(str(read_map(chart / "Chart.yaml").get("name")), []).append(chart)

    def assemble(self, chart: Path, target: Path, above: tuple[Path, ...] = ()) -> bool:
        """Copies a chart with its dependencies. False where one of them is nowhere to be found."""
        shutil.copytree(chart, target, ignore_dangling_symlinks=True, ignore=shutil.ignore_patterns(".git"))
        for name in sorted(missing_dependencies(chart)):
            candidates = [other for other in self.by_name.get(name, []) if other not in (chart, *above)]
            nearest = max(candidates, key=lambda other: len(os.path.commonprefix([other, chart])), default=None)
            if not nearest or not self.assemble(nearest, target / "charts" / name, (chart, *above)):
                return False
        return True


def values_files(chart: Path) -> list[Path]:
    return sorted(path for path in chart.glob("ci/*") if path.suffix in (".yaml", ".yml"))
