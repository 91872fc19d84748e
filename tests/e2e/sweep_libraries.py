"""The runs of scripts/sweep-libraries."""

import shutil
import subprocess

import pytest

import cxx_libraries as libraries
from harness import ROOT, libcxx_flags

PACKAGES = ROOT / "build-deps" / "cxx-libraries"
BOOSTS = ["1.82", "1.85", "1.88", "1.91"]
ABSEILS = ["20230125", "20230802", "20240116", "20240722", "20250127", "20250512", "20250814",
           "20260107", "20260526"]
RELEASES = [
    *(("boost", f"libboost-headers={version}") for version in BOOSTS),
    *(("asio", f"libboost-headers={version}") for version in (BOOSTS[0], BOOSTS[-1])),
    *(("abseil", f"libabseil={version}") for version in ABSEILS),
    ("qt", "qt6-main=6.12"),
    *(("protobuf", f"libprotobuf={version}") for version in ("4.25", "5.29", "7.35")),
    ("llvm", "llvmdev=22"),
]


def provide(name, command):
    """Runs the command in an empty folder, which it fills as `root`, unless it has done so."""
    home = PACKAGES / name
    if not (home / "ready").exists():
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        subprocess.run(command, cwd=home, check=True)
        (home / "ready").touch()
    return home / "root"


def from_conda(package):
    return provide(package.replace("=", "-"), ["micromamba", "create", "-q", "-y", "-p", "./root",
                                               "--override-channels", "-c", "conda-forge", package])


def check(name):
    return getattr(libraries, f"check_{name}")


@pytest.mark.parametrize("name, package", RELEASES)
def test_other_releases(tmp_path, name, package):
    check(name)(tmp_path, "g++", prefix=from_conda(package))


def test_the_first_boost_with_flat_tables(tmp_path):
    root = provide("libboost1.81-dev",
                   ["bash", "-ec", 'downloads=$PWD; . "$0"; unpack bookworm amd64 libboost1.81-dev',
                    ROOT / "scripts" / "packages.sh"])
    libraries.check_boost(tmp_path, "clang++", prefix=root / "usr")


@pytest.mark.parametrize("name", ["boost", "asio", "abseil", "qt", "protobuf", "llvm"])
def test_optimised_by_gcc(tmp_path, name):
    check(name)(tmp_path, "g++", ["-O2"])


def test_qt5_with_clang(tmp_path):
    libraries.check_qt(tmp_path, "clang++", version=5)


def test_lifetimes_with_libcxx(tmp_path):
    flags = libcxx_flags()
    libraries.check_lifetimes(tmp_path, "clang++", ["-O2", "-Qunused-arguments", *flags], flags)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flag", ["-O0", "-g0"])
def test_lifetimes(tmp_path, compiler, flag):
    libraries.check_lifetimes(tmp_path, compiler, [flag])
