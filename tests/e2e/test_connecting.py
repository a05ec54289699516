"""Any cluster that kubectl can reach."""

import base64
import json
import select
import socket
import socketserver
import threading

import pytest
import yaml

from builders import account, binding, config, make, role
from relay import Refusal, Relay

EXEC_VERSION = "client.authentication.k8s.io/v1"


@pytest.fixture
def rewrite(api):
    """Changes the kubeconfig that refit is given, and leaves the one that the test itself uses."""

    def save(user=None, **cluster):
        changed = json.loads(json.dumps(api.config))
        changed["clusters"][0]["cluster"].update(cluster)
        changed["users"][0]["user"] = user or changed["users"][0]["user"]
        path = api.kubeconfig.with_name("changed")
        path.write_text(yaml.safe_dump(changed))
        return f"--kubeconfig={path}"

    return save


@pytest.fixture
def token(api):
    subject = {"kind": "ServiceAccount", "name": "reader"}
    api.apply(account("reader"), role("reader", ["secrets"], ["list"]), binding("reader", "reader", subject))
    return api.kubectl("create", "token", "reader").out.strip()


def plugin(script, **more):
    settings = {"apiVersion": EXEC_VERSION, "interactiveMode": "Never", "command": "sh", "args": ["-c", script]}
    return {"exec": {**settings, **more}}


def credential(**status):
    return json.dumps({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status})


def test_files_are_merged_and_a_context_is_chosen(app, refit, api, write):
    app.write(config("one"))
    elsewhere = {"name": "other", "context": {"cluster": "lab", "user": "admin", "namespace": "kube-public"}}
    first = write("first", {"current-context": "other", "contexts": [elsewhere]})
    merged = {"KUBECONFIG": f"{first}:{api.kubeconfig}"}
    assert refit.json("list", env=merged).json["releases"] == []
    assert len(refit.json("list", "--context=lab", env=merged).json["releases"]) == 1


def test_each_kind_of_credentials_logs_in(refit, api, rewrite, token, home):
    (home / "token").write_text(f"{token}\n")
    pems = {name: (api.folder / f"admin.{name}").read_text() for name in ("crt", "key")}
    certified = credential(clientCertificateData=pems["crt"], clientKeyData=pems["key"])
    for user in [
        {"token": token},
        {"tokenFile": "token"},
        {"client-certificate": str(api.folder / "admin.crt"), "client-key": str(api.folder / "admin.key")},
        plugin('printf %s "$ANSWER"', env=[{"name": "ANSWER", "value": credential(token=token)}]),
        plugin('printf %s "$ANSWER"', env=[{"name": "ANSWER", "value": certified}]),
    ]:
        assert refit.json("list", rewrite(user)).json["releases"] == []


def test_a_plugin_is_asked_again_when_its_token_is_refused(refit, rewrite, token, tmp_path):
    old, new = credential(token="old"), credential(token=token)
    script = f"if [ -e asked ]; then echo '{new}'; else touch asked; echo '{old}'; fi"
    assert refit.json("list", rewrite(plugin(script)), cwd=tmp_path).json["releases"] == []


def test_a_failed_login_says_why_and_shows_no_token(refit, rewrite):
    assert "session expired" in refit("list", rewrite(plugin("echo session expired >&2; exit 1")), code=2).err
    refused = refit("list", rewrite({"token": "not-a-real-token"}), code=2).err
    assert "credentials" in refused and "not-a-real-token" not in refused


def test_impersonation_has_only_that_users_rights(refit, api, token):
    reader = f"--as=system:serviceaccount:{api.namespace}:reader"
    refit("list", reader)
    assert "forbidden" in refit("list", reader, "-n", "kube-public", code=2).err
    refit("list", "--as=anyone", "--as-group=system:masters", "-n", "kube-public")


def test_the_server_must_prove_its_name(refit, api, rewrite):
    refit("list", rewrite(**{"tls-server-name": "localhost"}))
    assert "certificate" in refit("list", rewrite(**{"tls-server-name": "other.test"}), code=2).err
    stranger = base64.b64encode((api.folder / "admin.crt").read_bytes()).decode()
    assert "certificate" in refit("list", rewrite(**{"certificate-authority-data": stranger}), code=2).err


class Tunnel(socketserver.StreamRequestHandler):
    """A proxy that takes every CONNECT to the test's own API server."""

    def handle(self):
        self.server.asked.append(self.rfile.readline().split()[1].decode())
        while self.rfile.readline().strip():
            pass
        with socket.create_connection(self.server.target) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            peers = {self.connection: upstream, upstream: self.connection}
            while data := (source := select.select(list(peers), [], [])[0][0]).recv(65536):
                peers[source].sendall(data)


def test_a_proxy_carries_the_connection(refit, api, rewrite):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.asked, proxy.target = [], ("127.0.0.1", int(api.server.rpartition(":")[2]))
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        address = f"http://127.0.0.1:{proxy.server_address[1]}"
        behind = {"server": "https://cluster.test", "tls-server-name": "localhost"}
        refit("list", rewrite(**behind, **{"proxy-url": address}))
        refit("list", rewrite(**behind), env={"HTTPS_PROXY": address})
        proxy.shutdown()
    # HTTP/2 needs one connection for a run.
    assert [name.rpartition(":")[2] for name in proxy.asked] == ["443", "443"]


def test_a_server_that_is_not_there_is_named(refit, rewrite):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{unused.getsockname()[1]}"
        assert server in refit("list", rewrite(server=server), code=2).err


def test_a_throttled_request_waits_as_long_as_it_is_told(refit, relay):
    def tries():
        return [exchange for exchange in relay.exchanges if exchange.path.endswith("/secrets")]

    def throttle(exchange):
        if tries() == [exchange]:
            raise Refusal(429)

    relay.before = throttle
    refit("list", relay.flag)
    first, *_, again = tries()
    assert again.url == first.url and again.started - first.started >= 1


def test_a_long_list_is_read_page_by_page(refit, api):
    def record(index):
        document = make("v1", "Secret", f"sh.helm.release.v1.app-{index}.v1", type="helm.sh/release.v1")
        document["metadata"]["labels"] = {"owner": "helm", "name": f"app-{index}", "status": "deployed", "version": "1"}
        return document

    records = [record(index) for index in range(520)]
    api.kubectl("create", "--validate=false", "-f", "-", stdin="".join(map(json.dumps, records)))
    with Relay(api) as relay:
        assert len(refit.json("list", relay.flag).json["releases"]) == len(records)
    assert any("continue=" in exchange.url for exchange in relay.exchanges)
    api.kubectl("delete", "--raw", f"/api/v1/namespaces/{api.namespace}/secrets")


def test_one_dead_api_group_stops_nothing(app, own_api):
    backend = {"service": {"namespace": own_api.namespace, "name": "gone"}, "insecureSkipTLSVerify": True}
    spec = {"group": "dead.example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, **backend}
    own_api.apply(make("apiregistration.k8s.io/v1", "APIService", "v1.dead.example.com", spec=spec))
    assert app.apply(config("one")).actions == {"ConfigMap/one": "create"}


def test_a_first_connection_that_is_dropped_is_tried_again(refit, relay):
    def drop_once(exchange):
        relay.after = lambda exchange: None
        relay.drop_connections()

    relay.after = drop_once
    refit("list", relay.flag)
