"""The built-in descriptions of C libraries and of CPython, on Debian's stripped builds."""

import pytest

from harness import dump
from libraries import NOTED, check_library, check_python, check_python_text


# Without PIE the heap lies below 4 GiB, and a hash table keeps its pointers in 4 bytes each.
@pytest.mark.parametrize("flags, env", [
    ([], {}),
    ([], {"G_SLICE": "always-malloc"}),
    (["-no-pie"], {"G_SLICE": "always-malloc"}),
], ids=["default", "malloc", "low-heap"])
def test_glib(tmp_path, flags, env):
    check_library(tmp_path, "glib", *flags, env=env)


def test_libuv(tmp_path):
    check_library(tmp_path, "libuv")


def test_libxml2(tmp_path):
    check_library(tmp_path, "libxml2")


def test_libxml2_with_no_debug_information(tmp_path):
    check_library(tmp_path, "libxml2", "-g0", kinds=["node"])


@pytest.mark.parametrize("env", [{}, {"PYTHONMALLOC": "malloc"}], ids=["pymalloc", "malloc"])
def test_python(tmp_path, env):
    check_python(dump(["/usr/bin/python3", NOTED / "with_python.py"], tmp_path / "run", env=env))


def test_the_characters_of_a_python_string_hold_nothing(tmp_path):
    check_python_text(dump(["/usr/bin/python3", NOTED / "with_python_text.py"], tmp_path / "run"))
