"""A chart repository on loopback."""

import base64
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from charts import archive, chart, config_map
from harness import to_yaml

AUTHORIZATION = "Basic " + base64.b64encode(b"reader:open-sesame").decode()
TEMPLATES = {"a.yaml": config_map("{{ .Chart.Name }}", version='"{{ .Chart.Version }}"')}


class Repository(ThreadingHTTPServer):
    def __init__(self, needs_login=True):
        super().__init__(("127.0.0.1", 0), Handler)
        self.needs_login = needs_login
        self.url = f"http://127.0.0.1:{self.server_port}/charts"
        self.files = {}
        self.entries = {}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, folder, version, url=None):
        self.publish(chart(folder / version / "app", TEMPLATES, version=version), url)

    def publish(self, folder, url=None):
        """Adds the chart in a folder, in place of any with its name and version."""
        head = yaml.safe_load((folder / "Chart.yaml").read_text())
        content = archive(folder)
        name = f"{head['name']}-{head['version']}.tgz"
        entry = {**head, "urls": [url or name], "digest": hashlib.sha256(content).hexdigest()}
        others = [other for other in self.entries.get(head["name"], []) if other["version"] != head["version"]]
        self.entries[head["name"]] = [*others, entry]
        self.files[name] = content
        self.files["index.yaml"] = to_yaml({"apiVersion": "v1", "entries": self.entries}).encode()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/charts/")
        self.server.requests.append((name, self.headers["Authorization"]))
        refused = self.server.needs_login and self.headers["Authorization"] != AUTHORIZATION
        self.send_response(401 if refused else 200 if name in self.server.files else 404)
        self.end_headers()
        self.wfile.write(b"" if refused else self.server.files.get(name, b""))

    def log_message(self, *arguments):
        pass
