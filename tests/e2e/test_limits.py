"""Input past the limits of docs/limits.md is refused, within a gigabyte of memory."""

import os

import pytest

from builders import config
from harness import Program, to_yaml

MEBIBYTE = 1 << 20
HEAD = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: one}\nspec:\n"


def aliases(seed):
    levels = "".join(f"  a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(12))
    return f"{HEAD}  a0: &a0 {seed}\n{levels}"


TOO_MUCH = {
    "json-nesting": lambda: "[" * MEBIBYTE,
    "flow-nesting": lambda: f"{HEAD}  a: {'{a: ' * MEBIBYTE}",
    "block-nesting": lambda: f"{HEAD}  {'- ' * MEBIBYTE}",
    "alias-values": lambda: aliases("word"),
    "alias-bytes": lambda: aliases("x" * MEBIBYTE),
    "json-values": lambda: f"[{'1,' * 20 * MEBIBYTE}1]",
    "yaml-values": lambda: HEAD + "- 1\n" * 10 * MEBIBYTE,
}


@pytest.fixture
def capped(refit):
    def run(*arguments, code, memory=1000 * MEBIBYTE):
        return Program("prlimit")(f"--as={memory}", refit.path, *arguments, code=code)

    return run


@pytest.mark.parametrize("kind", TOO_MUCH)
def test_a_document_past_a_limit_is_refused_with_its_line(capped, write, kind):
    path = write("app.yaml", TOO_MUCH[kind]())
    [finding] = capped("check", path, "-o", "json", code=1).findings("syntax")
    assert "limit" in finding["message"]
    assert finding["source"]["line"] > 0
    assert len(capped("check", path, code=1).text) < 2000
    path.unlink()


def test_a_file_past_the_limit_is_refused(capped, write):
    path = write("app.yaml", config("one"))
    os.truncate(path, 257 * MEBIBYTE)
    assert "limit of 256 MiB" in capped("check", path, code=2).err


def test_an_endless_stream_is_refused(capped):
    assert "limit of 256 MiB" in capped("check", "/dev/zero", code=2).err


def test_folders_past_the_limit_are_refused(capped, write, tmp_path):
    write("app/" + "a/" * 257 + "app.yaml", config("one"))
    assert "limit of 256 levels" in capped("check", tmp_path / "app", code=2).err


def test_running_out_of_memory_is_said(capped):
    assert "out of memory" in capped("check", "/dev/zero", code=2, memory=100 * MEBIBYTE).err


def test_a_closed_pipe_is_no_fault(refit, write):
    path = write("app.yaml", *(config(f"part-{index}") for index in range(5000)))
    result = Program("bash")("-c", '"$0" render "$1" | head -n 1', refit.path, path)
    assert (len(result.out.splitlines()), result.err) == (1, "")


def test_a_full_disk_is_a_fault(refit):
    result = Program("bash")("-c", '"$0" render - >/dev/full', refit.path, stdin=to_yaml(config("one")), code=2)
    assert "cannot write" in result.err
