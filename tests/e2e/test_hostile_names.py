"""No name from a dump, a binary or its DWARF can drive a terminal or break JSON or TSV."""

import json
import os
import re
import subprocess
import unicodedata
from types import SimpleNamespace

import pytest

import harness

# An escape, line breaks, a tab, a bad byte, a C1 control, a direction override, a format
# directive, JSON's own marks, and a character that is cut short.
POISON = b'\x1b\n\r\t\xff\xc2\x9b\xe2\x80\xae%n"\\\x7f\xe2'
SHOWN = r'\x1b\x0a\x0d\x09\xff\xc2\x9b\xe2\x80\xae%n"\\x7f\xe2'
BUILDS = {"c": ("names.c", []), "c++": ("names.cpp", []), "rtti": ("names.cpp", ["-g0"])}


@pytest.fixture(scope="module", params=BUILDS)
def poisoned(request, workdir):
    name, flags = BUILDS[request.param]
    word, room = os.fsdecode(POISON), b"Q" * len(POISON)
    source = workdir / name
    source.write_bytes((harness.CORPUS / name).read_bytes().replace(b"QQQQ", room))
    binary = harness.build(source, workdir / request.param, "-O0", "-static", *flags)
    folder = workdir / f"{request.param}_{word}"
    folder.mkdir()
    program = folder / f"program_{word}"
    program.write_bytes(binary.read_bytes().replace(room, POISON))
    program.chmod(0o755)
    made = harness.dump(program, folder / "run")
    block, variable = made.output.split()
    return SimpleNamespace(program=program, core=made.core, block=block, variable=variable,
                           snapshot=folder / "saved.chs")


def assert_harmless(text, allowed=""):
    for character in set(text) - set(allowed):
        assert unicodedata.category(character) not in ("Cc", "Cf", "Cs", "Zl", "Zp"), repr(text)


def run(*arguments, status=0, allowed="\n"):
    result = subprocess.run([harness.COREHEAP, *arguments], capture_output=True,
                            timeout=harness.TIMEOUT)
    assert result.returncode == status, result.stderr
    output, errors = result.stdout.decode(), result.stderr.decode()
    assert_harmless(output, allowed)
    assert_harmless(errors, "\n")
    assert all(line.startswith("coreheap: ") for line in errors.splitlines())
    return output + errors if status == 3 else output


def strings_in(value):
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
    elif isinstance(value, str):
        yield value


def command_lines(it):
    return [
        ["snap", it.core, "--graph", "-o", it.snapshot], ["info", it.core], ["info", it.snapshot],
        *(["top", it.snapshot, "--by", key] for key in ("type", "owner", "module")),
        ["tree", it.snapshot, "--threshold", "0"], ["tree", it.snapshot, "--invert"],
        ["leaks", it.snapshot], ["why", it.snapshot, it.block], ["why", it.snapshot, "*%n*"],
        ["show", it.core, it.block], ["show", it.core, it.variable],
        ["diff", harness.ROOT / "tests/snapshots/v1.chs", it.snapshot, it.snapshot],
    ]


def test_text_and_json(poisoned):
    for line in command_lines(poisoned):
        text = run(*line)
        strings = "".join(strings_in(json.loads(run(*line, "--json"))))
        assert_harmless(strings)
        # The C program has no leaks.
        if line[0] != "leaks":
            assert SHOWN in text and SHOWN in strings, line


def test_rows_keep_their_columns(poisoned):
    lines = run("list", poisoned.core, allowed="\n\t").splitlines()
    rows = [json.loads(line)
            for line in run("list", poisoned.core, "--format", "ndjson").splitlines()]
    assert rows == json.loads(run("list", poisoned.core, "--json"))["rows"]
    assert [line.split("\t")[:5] for line in lines[1:]] == [
        [row["address"], str(row["size"]), row["state"], row["type"] or "?", row["owner"]]
        for row in rows]
    [row] = [row for row in rows if row["address"] == poisoned.block]
    assert row["type"].endswith(SHOWN) and row["owner"].endswith(SHOWN)


def test_warnings_and_errors(poisoned):
    assert SHOWN in run("top", poisoned.program, status=3)
    aside = poisoned.program.rename(poisoned.program.with_name("aside"))
    try:
        [warning] = json.loads(run("info", poisoned.core, "--json"))["warnings"]
    finally:
        aside.rename(poisoned.program)
    assert re.search(f"program_{re.escape(SHOWN)} .* not found", warning["message"])


@pytest.mark.parametrize("poisoned", ["c"], indirect=True)
def test_findings_of_check(poisoned, tmp_path):
    core = harness.dump([poisoned.program, "x"], tmp_path / "run").core
    assert SHOWN in run("check", core, status=1)
    strings = "".join(strings_in(json.loads(run("check", core, "--json", status=1))))
    assert_harmless(strings)
    assert SHOWN in strings
