"""The built-in descriptions of C libraries and of CPython, on Debian's stripped builds."""

import subprocess

import pytest

from harness import build, dump
from libraries import NOTED, check_python, finder, mistakes


def run(folder, name, package, *flags, env=None):
    libraries = subprocess.check_output(["pkg-config", "--cflags", "--libs", package], text=True)
    program = build(NOTED / f"with_{name}.c", folder / name, "-O1", *flags, *libraries.split())
    made = dump(program, folder / "run", env=env)
    return made, finder(made)


# Without PIE the heap lies below 4 GiB, and a hash table keeps its pointers in 4 bytes each.
@pytest.mark.parametrize("flags, env", [
    ([], {}),
    ([], {"G_SLICE": "always-malloc"}),
    (["-no-pie"], {"G_SLICE": "always-malloc"}),
], ids=["default", "malloc", "low-heap"])
def test_glib(tmp_path, flags, env):
    made, find = run(tmp_path, "glib", "gobject-2.0", *flags, env=env)
    kinds = "table", "list", "queue", "tree", "array", "object", "signal", "lost"
    assert mistakes(made, find, *kinds) == set()


def test_libuv(tmp_path):
    assert mistakes(*run(tmp_path, "libuv", "libuv"), "handle", "write") == set()


def test_libxml2(tmp_path):
    assert mistakes(*run(tmp_path, "libxml2", "libxml-2.0"), "node", "dtd") == set()


def test_libxml2_with_no_debug_information(tmp_path):
    assert mistakes(*run(tmp_path, "libxml2", "libxml-2.0", "-g0"), "node") == set()


@pytest.mark.parametrize("env", [{}, {"PYTHONMALLOC": "malloc"}], ids=["pymalloc", "malloc"])
def test_python(tmp_path, env):
    check_python(dump(["/usr/bin/python3", NOTED / "with_python.py"], tmp_path / "run", env=env))
