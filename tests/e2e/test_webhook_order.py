"""A release that brings its own admission webhook, served through a real pod and Service."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from builders import config, deployment, make, service
from harness import Program

NODE_ADDRESS = "10.77.0.1"


class Reviewer(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        if not request["dryRun"]:
            self.server.admitted.append(request["name"])
        is_allowed = "forbidden" not in request["object"]["data"]
        review["response"] = {"uid": request["uid"], "allowed": is_allowed, "status": {"message": "that key is banned"}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review).encode())


@pytest.fixture
def reviewer(pods, tmp_path):
    """Busybox has no TLS server, so the webhook's pod passes each connection on to this one."""
    certificate, key = tmp_path / "webhook.crt", tmp_path / "webhook.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=webhook -addext"
    names = f"subjectAltName=DNS:webhook.{pods.namespace}.svc"
    Program("openssl")(*request.split(), names, "-keyout", key, "-out", certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    pods.push("webhook:1")
    with ThreadingHTTPServer((NODE_ADDRESS, 0), Reviewer) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        server.handle_error = lambda *_: None
        server.admitted = []
        server.authority = base64.b64encode(certificate.read_bytes()).decode()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
    pods.kubectl("delete", "validatingwebhookconfiguration", pods.namespace, "--ignore-not-found")


def webhook_objects(cluster, reviewer):
    container = {
        "command": ["sh", "-c", f"sleep 1; nc -ll -p 8443 -e nc {NODE_ADDRESS} {reviewer.server_port}"],
        "readinessProbe": {"tcpSocket": {"port": 8443}, "periodSeconds": 1},
        # The webhook would intercept this ConfigMap too, if it were registered first.
        "envFrom": [{"configMapRef": {"name": "webhook"}}],
    }
    webhook = {
        "name": "keys.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {
            "service": {"namespace": cluster.namespace, "name": "webhook"},
            "caBundle": reviewer.authority,
        },
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": cluster.namespace}},
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["configmaps"]}
        ],
    }
    return [
        make(
            "admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", cluster.namespace, webhooks=[webhook]
        ),
        service("webhook", [{"port": 443, "targetPort": 8443}], selector={"app": "webhook"}),
        deployment("webhook", "localhost:5000/webhook:1", container=container),
        config("webhook"),
    ]


def test_a_webhook_guards_the_release_that_brings_it(app, pods, reviewer):
    webhook = webhook_objects(pods, reviewer)
    app.apply(config("guarded", key="1"), *webhook)
    app.apply(config("guarded", key="2"), *webhook)
    assert "guarded" in reviewer.admitted

    [finding] = app.apply(config("guarded", forbidden="1"), *webhook, code=1).findings(severity="error")
    assert finding["rule"] == "server-refused" and "that key is banned" in finding["message"]

    app.run("uninstall")
    assert app.objects("configmaps,deployments,services,validatingwebhookconfigurations") == []


def test_a_release_that_repairs_its_dead_webhook_is_not_refused(app, pods, reviewer):
    webhook = webhook_objects(pods, reviewer)
    app.apply(config("guarded", key="1"), *webhook)
    pods.kubectl("delete", "deployment/webhook", "--cascade=foreground")
    assert app.plan(config("guarded", key="2"), *webhook).changes["ConfigMap/guarded"]["deferred"]
    app.apply(config("guarded", key="2"), *webhook)
    assert pods.get("configmap/guarded")["data"] == {"key": "2"}
