"""Times the web page in Chromium on a release of 5,000 objects, on an API server alone."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import yaml

from browser import Browser, Site, browsing, serving
from timing import REFIT, format_seconds, run_once
from upgrade import api_server, objects

OBJECTS = 5000
RUNS = 5
RELEASE = "manifests/default/app"
WORST_ROW = "li.row:first-child"

TYPE = "const box = document.querySelector('input'); box.value = arguments[0]; box.dispatchEvent(new Event('input'))"
SHOW_MORE = "[...document.querySelectorAll('.more button')].at(-1).click()"


def report(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def page_seconds(browser: Browser) -> float:
    """The CPU time of the page's thread so far, which a busy machine does not stretch."""
    metrics = browser.driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return float(next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime"))


def report_script(browser: Browser, what: str, script: str) -> None:
    times = []
    for run in range(RUNS):
        before = page_seconds(browser)
        browser.run(f"{script}; document.body.offsetHeight", "part"[: run + 1])
        times.append(page_seconds(browser) - before)
    report(f"{what}, in the page's CPU time", format_seconds(statistics.median(times)))


def cpu_seconds(site: Site) -> float:
    fields = Path(f"/proc/{site.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def peak_memory(site: Site) -> str:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{site.process.pid}/status").read_text().splitlines())
    return f"{int(status['VmHWM'].split()[0]) * 1024 / 1e6:.0f} MB"


def report_updates(browser: Browser, site: Site) -> None:
    delays = []
    used, drawn, start = cpu_seconds(site), page_seconds(browser), time.perf_counter()
    for run in range(RUNS):
        status = ["--subresource=status", "--type=merge", '--patch={"status": {"observedGeneration": 1}}']
        subprocess.run(["kubectl", "patch", f"deployment/part-{run}", *status], check=True, capture_output=True)
        delays.append(seconds_of(partial(browser.shows, WORST_ROW, f"Deployment part-{run + 1} its controller")))
    report("from a change in the cluster to the page", format_seconds(statistics.median(delays)))
    passed = time.perf_counter() - start
    report("refit's share of a core meanwhile", f"{(cpu_seconds(site) - used) / passed:.0%}")
    report("the page's", f"{(page_seconds(browser) - drawn) / passed:.0%}")


def measure_page(browser: Browser) -> None:
    """No controller runs, so each Deployment has a finding of its own."""
    start = time.perf_counter()
    with serving([REFIT]) as site:
        browser.visit(f"{site.url}#{RELEASE}")
        browser.shows(WORST_ROW, "Deployment part-0 its controller")
        report("from starting refit to the whole page", format_seconds(time.perf_counter() - start))
        report_updates(browser, site)
        report_script(browser, "a key in the filter", TYPE)
        report_script(browser, "showing 250 more rows", SHOW_MORE)
        browser.click("summary", "Changes")
        report("a revision's changes", format_seconds(seconds_of(partial(browser.shows, ".changes", "part-0"))))
        report("refit's peak memory", peak_memory(site))


def measure_plan(browser: Browser, manifest: Path, page: Path) -> None:
    with page.open("w") as output:
        subprocess.run([REFIT, "plan", "app", manifest, "--no-server-check", "-o", "html"], stdout=output, check=True)
    report("opening a plan that changes them all", format_seconds(seconds_of(partial(browser.visit, page.as_uri()))))
    report("the page's CPU time until then", format_seconds(page_seconds(browser)))
    browser.shows(".hero", f"{OBJECTS} to update")
    report_script(browser, "a key in its filter", TYPE)
    report("its size", f"{page.stat().st_size / 1e6:.1f} MB")


def save(path: Path, revision: int) -> Path:
    path.write_text(yaml.dump_all(list(objects(OBJECTS, revision)), Dumper=yaml.CSafeDumper))
    return path


if __name__ == "__main__":
    os.environ["REFIT_SKIP_REGISTRIES"] = "registry.invalid"
    with tempfile.TemporaryDirectory() as scratch, api_server():
        folder = Path(scratch)
        run_once([REFIT, "apply", "app", save(folder / "old.yaml", 1), "--no-wait", "--no-server-check"])
        report(f"the page, with {OBJECTS:,} objects", "")
        report("---", "---")
        with browsing() as chromium:
            chromium.driver.execute_cdp_cmd("Performance.enable", {})
            measure_page(chromium)
            measure_plan(chromium, save(folder / "new.yaml", 2), folder / "plan.html")
