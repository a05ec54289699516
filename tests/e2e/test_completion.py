"""Completion, in the real shells, and the man page."""

import os
import re

import pytest
import yaml

from builders import config
from harness import Program, eventually

tmux = Program("tmux")
SHELLS = {
    "bash": ("bash --norc", "source <(refit completion bash)"),
    "zsh": ("zsh -f", "autoload compinit; compinit -u -D; source <(refit completion zsh)"),
    "fish": ("fish --no-config", "set fish_autosuggestion_enabled 0; refit completion fish | source"),
}


def offered(refit, *words):
    return refit("__complete", *words).out.splitlines()


def test_commands_flags_and_values_come_from_the_tables(refit):
    assert offered(refit, "ren") == ["render", ":4"]
    assert offered(refit, "check", "--fr") == ["--from", ":4"]
    assert offered(refit, "check", "-o", "s") == ["sarif", ":4"]
    assert offered(refit, "check", "--allow=immutable-") == ["immutable-field", ":4"]
    assert offered(refit, "completion", "") == ["bash", "zsh", "fish", ":4"]
    assert offered(refit, "check", "") == [":0"]
    assert offered(refit, "check", "app.yaml", "") == [":4"]


def test_no_cluster_offers_nothing_and_says_nothing(refit):
    assert refit("__complete", "status", "").text == ":4\n"


def test_releases_and_namespaces_come_from_the_cluster(app, refit, cluster):
    app.write(config("one"))
    assert offered(refit, "rollback", "") == ["app", ":4"]
    assert offered(refit, "-n", "default", "rollback", "") == [":4"]
    assert offered(refit, "list", "-n", cluster.namespace[:-1]) == [cluster.namespace, ":4"]


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_on_tab(app, refit, cluster, tmp_path, home, shell):
    app.write(config("one"))
    cluster.config["contexts"].append({"name": "arn:aws:eks:shop", "context": {}})
    cluster.kubeconfig.write_text(yaml.safe_dump(cluster.config))
    (home / "refit").symlink_to(refit.path)
    socket = ("-S", home / "tmux")
    start, load = SHELLS[shell]

    def type_until(keys, shown):
        tmux(*socket, "send-keys", *keys)
        eventually(lambda: shown in tmux(*socket, "capture-pane", "-p").out, shown)

    tmux(*socket, "new", "-d", "-x", 200, "-c", tmp_path, f"PATH={home}:{os.environ['PATH']} {start}")
    try:
        type_until([f"{load}; printf 'load%s\\n' ed", "Enter"], "loaded")
        type_until(["refit rollb", "Tab", "a", "Tab"], "refit rollback app")
        type_until(["C-u", "refit list --context arn:a", "Tab"], "--context arn:aws:eks:shop")
        type_until(["C-u", "refit check --output=sa", "Tab", "ap", "Tab"], "--output=sarif app.yaml")
    finally:
        tmux(*socket, "kill-server")


def test_the_man_page_has_every_command_and_flag(refit):
    page = Program("groff")("-man", "-ww", "-Tascii", "-P-cbou", stdin=refit("help", "--man").out)
    assert page.err == ""
    for command in offered(refit, "")[:-1]:
        assert f"refit {command}" in page.out
        for flag in set(offered(refit, command, "--")[:-1]) - {"--help"}:
            assert re.search(rf"{flag}\b", page.out)
