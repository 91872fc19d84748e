"""The descriptions of C++ libraries, on Debian's releases. scripts/sweep-libraries has the others.

Most programs are built with clang, which is faster, and leaves more out of its DWARF.
"""

import pytest

import cxx_libraries as libraries


def test_boost(tmp_path):
    libraries.check_boost(tmp_path, "clang++")


def test_asio(tmp_path):
    libraries.check_asio(tmp_path, "clang++")


def test_abseil(tmp_path):
    libraries.check_abseil(tmp_path, "clang++")


@pytest.mark.parametrize("version, compiler", [(5, "g++"), (6, "clang++")])
def test_qt(tmp_path, version, compiler):
    libraries.check_qt(tmp_path, compiler, version=version)


def test_protobuf(tmp_path):
    libraries.check_protobuf(tmp_path, "clang++")


def test_llvm(tmp_path):
    libraries.check_llvm(tmp_path, "clang++")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_coroutines_and_destroyed_objects(tmp_path, compiler):
    libraries.check_lifetimes(tmp_path, compiler, ["-O2"])
