"""Runs `refit ui`, and looks at it over plain HTTP or in headless Chromium."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

# Only a guard against a hang.
PATIENCE = 120
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str


class Site:
    """A running `refit ui`."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdout and process.stderr
        self.process = process
        self.url = process.stdout.readline().strip()
        assert self.url, process.stderr.read()
        self.port = urlsplit(self.url).port
        self.token = parse_qs(urlsplit(self.url).query)["token"][0]

    def request(self, path: str, method: str = "GET", headers: Mapping[str, str] | None = None) -> Answer:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path: str, **query: object) -> Answer:
        return self.request(f"{path}?{urlencode({**query, 'token': self.token})}")

    def board(self, opened: str = "") -> Any:
        return json.loads(self.get("/board", open=opened).text)["board"]

    def subject(self, identity: str) -> Any:
        """With its detail. Empty until it is on the board."""
        board = self.board(identity)
        found = (subject for subject in board["subjects"] if subject["id"] == identity and not board["reading"])
        return next(found, {})

    def stop(self) -> int:
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(timeout=PATIENCE)


@contextmanager
def serving(refit: Sequence[str], *arguments: object) -> Iterator[Site]:
    command = [*refit, "ui", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Site(process)
        finally:
            process.kill()


class Browser:
    """Every reading is one script, so that the page cannot change in the middle of it."""

    def __init__(self) -> None:
        options: Any = webdriver.ChromeOptions
        options = options()
        options.binary_location = shutil.which("chromium")
        # Chromium's sandbox refuses root.
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver: Any = webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver") or ""))
        self.driver.set_script_timeout(PATIENCE)

    def visit(self, url: str) -> None:
        self.driver.get("about:blank")
        self.complaints()
        self.look()
        self.driver.get(url)

    def look(self, width: int = 1100, height: int = 800, scheme: str = "light") -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def run(self, script: str, *arguments: object) -> Any:
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector: str) -> list[str]:
        found = self.run("return [...document.querySelectorAll(arguments[0])].map(node => node.innerText)", selector)
        return [" ".join(text.split()) for text in found]

    def text(self, selector: str = "body") -> str:
        return "\n".join(self.texts(selector))

    def shows(self, selector: str, words: str) -> None:
        """Waits for the words."""
        deadline = time.monotonic() + PATIENCE
        while words not in self.text(selector):
            assert time.monotonic() < deadline, f"{selector} never showed {words!r}. The page says: {self.text()}"
            time.sleep(0.1)

    def click(self, selector: str, text: str = "") -> None:
        script = "[...document.querySelectorAll(arguments[0])].find(node => node.innerText.includes(arguments[1]))"
        self.run(f"{script}.click()", selector, text)

    def press(self, *keys: str) -> None:
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)

    def complaints(self) -> list[str]:
        """Errors of scripts, and whatever the page's policy has refused, since this was last asked."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def save_picture(self, path: Path) -> None:
        self.driver.save_screenshot(str(path))


@contextmanager
def browsing() -> Iterator[Browser]:
    browser = Browser()
    try:
        yield browser
    finally:
        browser.driver.quit()
