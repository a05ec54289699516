"""Times commands side by side. Every other file here but delay.py is a benchmark that `make bench` runs."""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REFIT = os.path.abspath(os.environ.get("REFIT", ROOT / "build" / "refit"))

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Timing:
    """Medians, in seconds and bytes. `cpu` is the command's own: a server's work shows in `wall` alone."""

    wall: float
    cpu: float
    memory: int


def run_once(command: Command, codes: Container[int] = (0,)) -> tuple[float, float]:
    """Returns wall and CPU time. A command that fails ends the benchmark, since its time would mean nothing."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in codes:
            output.seek(0)
            ending = output.read()[-2000:].decode(errors="replace")
            sys.exit(f"{shlex.join(map(str, command))} gave exit status {process.returncode}:\n{ending}")
    return wall, usage.ru_utime + usage.ru_stime


def peak_memory(command: Command, codes: Container[int]) -> int:
    """Asks GNU time, because a child of this interpreter starts with the interpreter's own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        run_once(["time", "--quiet", "--format=%M", f"--output={report.name}", *command], codes)
        return int(report.read()) * 1024


def measure(
    command: Command, runs: int = 7, prepare: Callable[[], object] = lambda: None, codes: Container[int] = (0,)
) -> Timing:
    """One warm-up run, which also gives the memory, then `runs` timed ones. `prepare` precedes each, untimed."""
    prepare()
    memory = peak_memory(command, codes)
    samples = []
    for _ in range(runs):
        prepare()
        samples.append(run_once(command, codes))
    walls, cpus = zip(*samples, strict=True)
    return Timing(statistics.median(walls), statistics.median(cpus), memory)


def format_seconds(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def print_table(title: str, timings: Mapping[str, Timing]) -> None:
    """Prints a Markdown table. The ratio is each row's wall time over that of the first row."""
    first_name, first = next(iter(timings.items()))
    rows = [[title, "wall", "CPU", "peak memory", f"time over {first_name}"]]
    for name, timing in timings.items():
        figures = [format_seconds(timing.wall), format_seconds(timing.cpu), f"{timing.memory / 1e6:.0f} MB"]
        rows.append([name, *figures, f"{timing.wall / first.wall:.1f}x"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    for row in rows:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print(flush=True)
