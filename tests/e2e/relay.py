"""A relay in front of the real API server, to see the order of requests and to stop a run at an exact one."""

import contextlib
import copy
import http.client
import json
import socket
import ssl
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import yaml

HOP_HEADERS = {"connection", "content-length", "transfer-encoding", "expect", "host"}


@dataclass
class Exchange:
    method: str
    url: str
    started: float
    headers: dict
    # When the server answered, which is before the client can know.
    answered: float = float("inf")

    @property
    def path(self):
        return urlsplit(self.url).path

    @property
    def is_watch(self):
        return "watch=true" in self.url

    @property
    def is_dry_run(self):
        return "dryRun=" in self.url

    @property
    def is_write(self):
        return self.method != "GET" and not self.is_dry_run and not self.path.endswith("reviews")

    @property
    def is_record(self):
        return "/secrets/refit.release." in self.path or (self.method == "POST" and self.path.endswith("/secrets"))


@dataclass
class Refusal(Exception):
    """Raised by `before` or `after`, to answer in the server's place."""

    code: int
    message: str = "refused by the relay"

    @property
    def status(self):
        return {"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": self.code, "message": self.message}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.sockets.append(self.connection)
        self.upstream = http.client.HTTPSConnection(self.server.target, context=self.server.client_context)
        with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(self.upstream):
            super().handle()

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        exchange = Exchange(self.command, self.path, time.monotonic(), dict(self.headers))
        self.server.exchanges.append(exchange)
        try:
            self.server.before(exchange)
            self.relay(exchange, body)
        except Refusal as refusal:
            self.upstream.close()
            self.refuse(exchange, refusal)

    def refuse(self, exchange, refusal):
        # The server tells of an expired watch in an event.
        is_event = exchange.is_watch and refusal.code == 410
        answer = json.dumps({"type": "ERROR", "object": refusal.status} if is_event else refusal.status) + "\n"
        self.send_response_only(200 if is_event else refusal.code)
        self.send_header("Content-Length", len(answer))
        if refusal.code == 429:
            self.send_header("Retry-After", 1)
        self.end_headers()
        self.wfile.write(answer.encode())

    def relay(self, exchange, body):
        if self.server.is_cut:
            raise ConnectionAbortedError
        headers = {name: value for name, value in self.headers.items() if name.lower() not in HOP_HEADERS}
        self.upstream.request(self.command, self.path, body or None, headers)
        self.server.sockets.append(self.upstream.sock)
        response = self.upstream.getresponse()
        exchange.answered = time.monotonic()
        self.server.after(exchange)
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name.lower() not in HOP_HEADERS:
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while chunk := response.read1():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        response.read()
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward


class Relay(ThreadingHTTPServer):
    """Speaks HTTP/1.1 as the cluster's administrator. `before` and `after` are called around each exchange."""

    request_queue_size = 128

    def __init__(self, cluster, user=None):
        super().__init__(("127.0.0.1", 0), Handler)
        folder = cluster.folder
        self.target = urlsplit(cluster.server).netloc
        self.client_context = ssl.create_default_context(cafile=folder / "ca.crt")
        self.client_context.load_cert_chain(folder / "admin.crt", folder / "admin.key")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "server.crt", folder / "server.key")
        self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.exchanges = []
        self.sockets = []
        self.is_cut = False
        self.before = self.after = lambda exchange: None
        config = copy.deepcopy(cluster.config)
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{self.server_port}"
        config["users"][0]["user"] = user or config["users"][0]["user"]
        self.kubeconfig = cluster.kubeconfig.with_name(f"relay-{self.server_port}")
        self.kubeconfig.write_text(yaml.safe_dump(config))
        self.flag = f"--kubeconfig={self.kubeconfig}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def cut(self):
        """Drops every connection, and every later request."""
        self.is_cut = True
        self.drop_connections()

    def drop_connections(self):
        for connection in list(self.sockets):
            with contextlib.suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()

    def write_of(self, resource):
        """The first real write to "configmaps/NAME"."""
        found = [exchange for exchange in self.exchanges if exchange.is_write and exchange.path.endswith(resource)]
        assert found, f"{resource} was not written"
        return found[0]
