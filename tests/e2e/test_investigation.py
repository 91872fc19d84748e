"""docs/investigation.md prints what it says, but for sizes and addresses."""

import os
import re
import subprocess
from pathlib import Path

from harness import CORPUS, COREHEAP, ROOT, TIMEOUT, build, dump

# The last part is of a redis with debug information, which takes minutes to build.
PAGE, STATEMENTS, _ = re.split("## Which statements|## The largest key in redis",
                               (ROOT / "docs/investigation.md").read_text())


def without_figures(text):
    """Keeps names, and the line numbers of the program."""
    text = re.sub(r"0x[0-9a-f]+", "ADDRESS", text)
    text = re.sub(r"(?<![:\d])\d[\d,.]*( (B|KiB|MiB)\b)?", "N", text)
    return re.sub(" +", " ", text)


def steps_of(page):
    return re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", page, re.MULTILINE)


def check_step(command, shown, folder):
    env = {"PATH": f"{Path(COREHEAP).parent}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8"}
    printed = subprocess.run(["sh", "-c", command], cwd=folder, env=env, stdout=subprocess.PIPE,
                             text=True, check=True, timeout=TIMEOUT).stdout
    parts = without_figures(shown).split("...\n")
    assert re.fullmatch("(.*\n)*".join(map(re.escape, parts)), without_figures(printed)), (
        f"{command}\n{printed}")
    return printed


def test_each_command_prints_what_the_page_shows(tmp_path):
    build("gateway.cpp", tmp_path / "gateway")
    steps = steps_of(PAGE)
    assert len(steps) == 8
    with subprocess.Popen([tmp_path / "gateway"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as gateway:
        for requests, (command, shown) in zip([10000, 90000] + [0] * 6, steps):
            print(requests, file=gateway.stdin, flush=True)
            gateway.stdout.readline()
            check_step(command.replace("16036", str(gateway.pid)), shown, tmp_path)


def test_one_query_counts_the_statements_that_were_not_finalized(tmp_path):
    made = dump(build("catalogue.c", tmp_path / "catalogue", "-lsqlite3"), tmp_path / "run")
    made.core.rename(tmp_path / "catalogue.core")
    steps = steps_of(STATEMENTS)
    _, _, counted = [check_step(command, shown, tmp_path) for command, shown in steps]
    assert counted == steps[-1][1]
    assert [int(line.split()[-1]) for line in counted.splitlines()[1:]] == [
        *made.said("no_stock"), *made.said("no_price")]


def test_the_line_at_fault_is_the_one_in_the_source():
    source = (CORPUS / "gateway.cpp").read_text()
    assert re.search(r"```cpp\n(.*?)```", PAGE, re.DOTALL)[1] in source
    line = int(re.search(r"comes from line (\d+)", PAGE)[1])
    assert f"retry (gateway.cpp:{line})" in PAGE
    assert "auto copy = std::make_unique" in source.splitlines()[line - 1]
