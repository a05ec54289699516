"""The commands in the README, the docs and the help.

Each is run, and must be understood. One that names files of this repository runs in earnest, on a cluster, after
those above it on its page; the others name files and servers of the reader's, and get no further than those.
"""

import re
import shlex

import pytest

from harness import ROOT

PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
MISUSE = re.compile(r"has no flag|no command|too (few|many) arg|needs a value|is not supported|not take|no output form")


def commands_in(text):
    """The arguments of each refit command that starts a line or follows a pipe."""
    for line in re.findall(r"(?:^\s*(?:\$ |run: |- )?|\| )(?:build/)?refit ([a-z-].*)", text.replace("\\\n", ""), re.M):
        lexer = shlex.shlex(line, posix=True, punctuation_chars="|>&;")
        lexer.whitespace_split = True
        words = []
        while (word := lexer.get_token()) is not None and not re.fullmatch("[|>&;]+", word):
            words.append(word)
        yield words


def code_of(page):
    blocks = re.findall(r"^ *```(\w*)\n(.*?)^ *```", (ROOT / page).read_text(), re.M | re.S)
    return "".join(code for language, code in blocks if language in ("sh", "bash", "console", "yaml", ""))


def names_our_files(words):
    return any(word.startswith(("examples/", "tests/")) for word in words)


@pytest.fixture
def understand(pytestconfig, refit, tmp_path):
    if not pytestconfig.is_isolated:
        pytest.skip("the commands name outside servers, and only root can cut the network off")

    def run(words):
        result = refit(*words, code=None, cwd=tmp_path, env={"KUBECONFIG": None})
        assert not (result.code == 2 and MISUSE.search(result.err)), result

    return run


def test_the_examples_in_the_help_are_understood(refit, understand):
    for command in refit("__complete", "").out.split()[:-1]:
        examples = list(commands_in(refit(command, "--help").out.split("Examples:")[1]))
        assert examples
        for words in examples:
            understand(words)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_a_page_work(refit, understand, request, page):
    cluster = None
    releases = set()
    for words in commands_in(code_of(page)):
        if not names_our_files(words) and not releases & set(words[1:2]):
            understand(words)
            continue
        if not cluster:
            cluster = request.getfixturevalue("pods")
            cluster.push("shop:1.0", "shop:1.1", "shop:2.0")
        result = refit(*words, code=None, cwd=ROOT)
        assert result.code == 0 or (result.code == 1 and "error" in result.text), result
        releases.update(words[1:2] if words[0] == "apply" else [])


@pytest.mark.parametrize("page", PAGES)
def test_the_links_and_make_targets_of_a_page_exist(page):
    text = (ROOT / page).read_text()
    prose = re.sub(r"```.*?```|`[^`]*`", "", text, flags=re.S)
    links = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []
    targets = re.search(r"^\.PHONY:(.*)", (ROOT / "Makefile").read_text(), re.M)[1].split()
    assert set(
        re.findall(r"(?:`|^\$? ?)make ([a-z0-9-]+)", "\n".join([*re.findall("`.*`", text), code_of(page)]), re.M)
    ) <= set(targets)
