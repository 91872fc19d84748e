"""Help, and what a wrong command line is told."""

import re
import shlex

import pytest

from harness import ROOT, coreheap


def commands():
    listing = coreheap("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def test_version():
    assert re.fullmatch(r"coreheap \d+\.\d+\.\d+\n", coreheap("--version").stdout)


def test_no_arguments_show_help_as_an_error():
    result = coreheap(status=2)
    assert (result.stdout, result.stderr) == ("", coreheap("help").stdout)


def test_every_example_parses(tmp_path):
    for command in commands():
        text = coreheap(command, "--help").stdout
        assert text == coreheap("help", command).stdout
        examples = text.split("Examples:\n")[1].splitlines()
        assert examples
        for example in examples:
            words = shlex.split(example)[1:]
            no_program = (127,) if words[0] == "run" else ()
            coreheap(*words, status=(0, 3, *no_program), cwd=tmp_path)


def test_the_reference_has_every_command_and_option():
    pages = [ROOT / "docs/commands.md", *(ROOT / "docs/commands").glob("*.md")]
    reference = "".join(page.read_text() for page in pages)
    for command in commands():
        assert f"`{command}" in reference
        for option in re.findall(r"--[a-z-]+", coreheap("help", command).stdout):
            assert option in reference


@pytest.mark.parametrize("line, words", [
    ("dif a b", "did you mean `diff`"),
    ("snapshot a", "did you mean `snap`"),
    ("help tpo", "did you mean `top`"),
    ("top a --jsno", "did you mean `--json`"),
    ("--site run -- true", "did you mean `--sites`"),
    ("run ./server --listen", "put `--` before the command"),
    ("version", "did you mean `--version`"),
    ("core.1234", "as in `coreheap tree core.1234`"),
    ("top a -json", "not a whole number"),
    ("top a -strict", "did you mean `--strict`"),
    ("top a --by onwer", "did you mean `owner`"),
    ("top a --graph", "top has no option `--graph`"),
    ("--graph top a", "top has no option `--graph`"),
    ("top a --by", "needs a value"),
    ("top a --by --json", "needs a value"),
    ("top a --json=yes", "takes no value"),
    ("top a -n -1", "not a whole number"),
    ("top", "needs INPUT"),
    ("top a b", "`b` is one too many"),
    ("diff a", "needs OLD NEW"),
    ("diff a b --fail-over 1,5M", "not a size"),
    ("tree a --threshold 4096", "needs a unit"),
    ("list a --json --format tsv", "either"),
    ("--json", "no command"),
])
def test_wrong_usage(line, words):
    result = coreheap(*line.split(), status=2)
    assert words in result.stderr and not result.stdout


def test_a_double_dash_ends_the_options(tmp_path):
    assert "--json: cannot open" in coreheap("top", "--", "--json", status=3, cwd=tmp_path).stderr


def test_a_file_name_cannot_drive_the_terminal():
    assert "a\\x1b[2J\\x0a: cannot open" in coreheap("top", "a\033[2J\n", status=3).stderr
