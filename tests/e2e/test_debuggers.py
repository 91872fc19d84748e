"""`batch`, and the commands that GDB and LLDB build on it."""

import json
import os
import re
import shutil
import subprocess

import pytest

from harness import COREHEAP, ROOT, TIMEOUT, blocks, build, coreheap, dump

# Each expression, and the name under which the program said where it leads.
EXPRESSIONS = {
    "g_pointer": "pointer", "*g_pointer": "pointer", "g_pointer->id": "pointer",
    "(char *)g_pointer + 2 - 2": "pointer", "g_integer": "integer", "g_unique": "unique",
    "g_custom": "custom", "g_shared": "shared", "g_weak": "shared", "handle": "shared",
    "reference": "best", "g_desk.best": "best", "g_desk.history[2]": "element", "g_desk": "desk",
    "&g_desk": "desk", "*(Order *)g_integer": "integer", "((Order *)g_integer)->id": "integer",
    "(g_unique)": "unique",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expressions")
    return build("expressions.cpp", folder / "expressions", "-O0")


@pytest.fixture(scope="module")
def crash(program):
    return dump(program, program.parent / "it's dumped")


def batch(core, lines, *options, status=0):
    """What batch printed before the first line, and then each answer, with their exit codes."""
    result = coreheap("batch", core, "--mark", "\x1e", *options, input="\n".join(lines),
                      status=status)
    return re.findall(r"(.*?)\x1e (\d)\n", result.stdout, re.DOTALL), result.stderr


def test_batch_answers_as_each_command_does_alone(crash):
    lines = ["top --by owner", "tree", "leaks", "list", "info", "frag", "why Order", "top -n 1",
             *(f"show {address:x}" for address in blocks(crash.core))]
    answers, _ = batch(crash.core, lines)
    alone = [(coreheap(*line.split()[:1], crash.core, *line.split()[1:]).stdout, "0")
             for line in lines]
    assert answers == [("", "0"), *alone]


def test_batch_analyses_once(crash):
    _, said = batch(crash.core, ["top --timings", "why Order --timings", "show 10 --timings"],
                    "--timings")
    assert said.count("finding blocks") == 1


def test_batch_goes_on_after_a_bad_line(crash, tmp_path):
    coreheap("snap", crash.core, "-o", tmp_path / "old one.chs")
    lines = {"tpo": "2", "run -- true": "2", "top --exe x": "2", "diff -": "2", "why Nothing": "3",
             "": "0", "  # top": "0", "why 'std::vector<Order> buffer'\r": "0",
             f'diff "{tmp_path}/old one.chs"': "0"}
    answers, said = batch(crash.core, lines, "--json", status=3)
    assert [code for _, code in answers[1:]] == list(lines.values())
    assert "did you mean `top`" in said
    assert json.loads(answers[-2][0])["matched"]["count"] == 1
    assert json.loads(answers[-1][0])["live"] == {"count_delta": 0, "bytes_delta": 0}
    assert "holds the commands" in coreheap("batch", "-", status=2, input="").stderr


def debug(debugger, program, core, lines, folder, sysroot=None, locale="C.UTF-8", binary=COREHEAP):
    """What the debugger printed for each line, and how it started coreheap each time."""
    log = folder / "starts"
    log.touch()
    wrapper = folder / "coreheap"
    wrapper.write_text(f'#!/bin/bash\necho "$*" >>{log}\nexec {binary} "$@"\n')
    wrapper.chmod(0o755)
    script = ROOT / "debuggers" / f"coreheap_{debugger}.py"
    if debugger == "gdb":
        words = ["gdb", "-nx", "-batch", "-x", script, program, *([core] if core else [])]
        words += ["-iex", f"set sysroot {sysroot}"] if sysroot else []
        for line in lines:
            words += ["-ex", "echo (next)\\n", "-ex", line]
        typed, separator = "", r"\(next\)\n"
    else:
        words = ["lldb-19", "-x", "--no-use-colors", "-O", f"command script import {script}",
                 program, *(["-c", core] if core else [])]
        words += ["-O", f"platform select remote-linux --sysroot {sysroot}"] if sysroot else []
        typed, separator = "".join(f"{line}\n" for line in lines), r"\(lldb\) coreheap.*\n"
    env = {"PATH": os.environ["PATH"], "COREHEAP": str(wrapper), "LC_ALL": locale,
           "PYTHONDONTWRITEBYTECODE": "1"}
    printed = subprocess.run(words, input=typed, env=env, stdout=subprocess.PIPE, text=True,
                             stderr=subprocess.STDOUT, timeout=TIMEOUT, cwd=folder).stdout
    assert "Traceback" not in printed and "Python Exception" not in printed, printed
    answers = re.split(separator, printed)[1:]
    assert len(answers) == len(lines), printed
    return dict(zip(lines, answers)), log.read_text().split("\n")[:-1]


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_one_analysis_answers_every_expression(debugger, program, crash, tmp_path):
    pointer = crash.said("pointer")[0]
    shows = {f"coreheap show {expression} -n 1": crash.said(name)[0]
             for expression, name in EXPRESSIONS.items()}
    shows |= {f"coreheap show {number}": pointer for number in (pointer, hex(pointer))}
    plain = {"top": ["top"], "tree --depth 1": ["tree", "--depth=1"], "leaks": ["leaks"],
             "why Order": ["why", "Order"], "why std::vector<Order> *": ["why", "std::vector*"],
             "why --json g_unique": ["why", "--json", hex(crash.said("unique")[0])]}
    query = "select field(address, 'id') from blocks where type = 'Order'"
    plain |= {"strings": ["strings"], "find nnnn -n 1": ["find", "nnnn", "-n1"],
              f"sql {query}": ["sql", query],
              "find --pointer g_desk.best -n 1": ["find", "--pointer", hex(crash.said("best")[0])],
              'show --as "unsigned int" g_pointer': ["show", hex(pointer), "--as", "unsigned int"],
              "show g_pointer --as Desk --full": ["show", hex(pointer), "--as", "Desk", "--full"]}
    plain |= {"largest": ["largest"], "largest g_pointer -n 2": ["largest", hex(pointer), "-n2"]}
    others = {"show g_pointer": "701", "show nothing": "nothing", "why Ordre": "mean `Order`",
              "why g_desk": "`coreheap show g_desk`", "tpo": "mean `top`", "why": "needs an expr",
              "top 'x": "quotation", "help": "coreheap why EXPRESSION", "help tree": "--depth"}
    lines = [*(f"coreheap {line}" for line in (*others, *plain)), *shows]
    answers, starts = debug(debugger, program, crash.core, lines, tmp_path)

    assert len(starts) == 1
    for line, address in shows.items():
        assert f"{address:#x} is at +" in answers[line], line
    for line, (command, *words) in plain.items():
        assert coreheap(command, crash.core, *words).stdout in answers[f"coreheap {line}"]
    for line, text in others.items():
        assert text in answers[f"coreheap {line}"]


def test_lldb_indexes_a_global_from_a_frame_of_libc(program, crash, tmp_path):
    shows = {f"coreheap show {expression}": crash.said(name)[0] for expression, name in {
        "g_desk.history[2]": "element", "&g_desk.history[2]": "element", "*g_unique": "unique",
        "g_unique->id": "unique", "g_shared->id": "shared", "g_desk.best": "best"}.items()}
    # Beneath `stop` and `main` lies the code that called main.
    lines = ["coreheap help\nframe select 2", *shows]
    answers, _ = debug("lldb", program, crash.core, lines, tmp_path)
    assert "frame #2" in answers[lines[0]] and "libc.so" in answers[lines[0]]
    for line, address in shows.items():
        assert f"{address:#x} is at +" in answers[line], line


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_the_debuggers_executable_and_sysroot_are_used(debugger, program, tmp_path):
    first = shutil.copy(program, tmp_path / "first")
    core = dump(first, tmp_path / "dumped").core
    moved = first.rename(tmp_path / "moved")
    (tmp_path / "root").mkdir()
    (tmp_path / "hints").write_text("g_integer = Order\n")
    lines = ["coreheap tree --threshold 0", "coreheap load --hints hints",
             "coreheap show g_integer", "coreheap load --hints none", "coreheap top"]
    answers, starts = debug(debugger, moved, core, lines, tmp_path, tmp_path / "root", locale="C")

    assert "Order.note" in answers[lines[0]]
    assert re.search("type +Order", answers[lines[2]])
    assert "none" in answers[lines[3]] and "live heap" in answers[lines[4]]
    assert len(starts) == 4 and all(f"--sysroot {tmp_path}/root" in start for start in starts)


def test_ctrl_c_in_gdb_ends_an_answer_that_never_comes(program, crash, tmp_path):
    stuck = tmp_path / "stuck"
    stuck.write_text(f'#!/bin/sh\nmkdir once 2>/dev/null || exec {COREHEAP} "$@"\n'
                     'echo "$3 0"; read question; kill -INT $PPID; read more\n')
    stuck.chmod(0o755)
    answers, _ = debug("gdb", program, crash.core, ["coreheap leaks", "coreheap top"], tmp_path,
                       binary=stuck)
    assert "Quit" in answers["coreheap leaks"] and "live heap" in answers["coreheap top"]


@pytest.mark.parametrize("debugger", ["gdb", "lldb"])
def test_without_a_core(debugger, tmp_path):
    answers, starts = debug(debugger, "/bin/true", None, ["coreheap top"], tmp_path)
    assert "needs a core file" in answers["coreheap top"] and not starts
