"""Real libraries under the drivers of corpus/real: as Debian ships them, and built with -g."""

import subprocess
from collections.abc import Callable
from pathlib import Path

from real_growth.folder import CORPUS, JOBS, Folder

OPTIMIZE = ["-O1", "-g"]


def drive(folder: Folder, driver: str, *flags: str | Path) -> None:
    compiler = ["g++", "-std=c++20"] if driver.endswith(".cpp") else ["gcc", "-D_GNU_SOURCE"]
    folder.run([*compiler, *OPTIMIZE, "-fPIC", "-pthread", CORPUS / driver, *flags, "-o", "driver"])
    folder.drive([folder.path / "driver"])


def flags_of(*modules: str) -> list[str]:
    return subprocess.check_output(["pkg-config", "--cflags", "--libs", *modules],
                                   text=True).split()


def stripped(driver: str, *modules: str) -> Callable[[Folder], None]:
    return lambda folder: drive(folder, driver, *(flags_of(*modules) if modules else []))


def protobuf(folder: Folder) -> None:
    folder.run(["protoc", f"--proto_path={CORPUS}", "--cpp_out=.", "trace.proto"])
    drive(folder, "protobuf.cpp", "trace.pb.cc", "-I.", "-DNDEBUG", *flags_of("protobuf"))


def build_with_cmake(folder: Folder, package: str, target: str, *options: str) -> None:
    folder.unpack_source(package)
    flags = " ".join([*OPTIMIZE, "-DNDEBUG", "-w"])
    folder.run(["cmake", "-S", "source", "-B", "built", "-DCMAKE_BUILD_TYPE=None",
                f"-DCMAKE_C_FLAGS={flags}", f"-DCMAKE_CXX_FLAGS={flags}",
                "-DBUILD_SHARED_LIBS=OFF", *(f"-D{option}" for option in options)])
    folder.run(["cmake", "--build", "built", JOBS, "--target", target])


def sqlite_with_dwarf(folder: Folder) -> None:
    folder.unpack_source("sqlite3")
    folder.run(["./configure", "--disable-tcl"], "source")
    folder.run(["make", "sqlite3.c"], "source")
    drive(folder, "sqlite.c", "-Isource", "source/sqlite3.c", "-lm")


def libxml2_with_dwarf(folder: Folder) -> None:
    unused = "C14N DEBUG FTP HTTP ICU LZMA MODULES PROGRAMS PYTHON SCHEMAS SCHEMATRON TESTS ZLIB"
    build_with_cmake(folder, "libxml2", "LibXml2",
                     *(f"LIBXML2_WITH_{part}=OFF" for part in unused.split()))
    drive(folder, "libxml2.c", "-Isource/include", "-Ibuilt", "built/libxml2.a", "-lm")


def leveldb_with_dwarf(folder: Folder) -> None:
    build_with_cmake(folder, "leveldb", "leveldb", "LEVELDB_BUILD_TESTS=OFF",
                     "LEVELDB_BUILD_BENCHMARKS=OFF", "HAVE_TCMALLOC=OFF")
    drive(folder, "leveldb.cpp", "-Isource/include", "built/libleveldb.a", "-lsnappy")


def jansson_with_dwarf(folder: Folder) -> None:
    source = folder.unpack_source("jansson")
    folder.run(["autoreconf", "--install"], "source")
    folder.run(["./configure", "--disable-shared", "CFLAGS=" + " ".join(OPTIMIZE)], "source")
    folder.run(["make", JOBS, "-C", "src"], "source")
    drive(folder, "jansson.c", f"-I{source}/src", source / "src" / ".libs" / "libjansson.a")


def libevent_with_dwarf(folder: Folder) -> None:
    build_with_cmake(folder, "libevent", "event_core_static", "EVENT__LIBRARY_TYPE=STATIC",
                     *(f"EVENT__DISABLE_{part}=ON"
                       for part in ("OPENSSL", "TESTS", "SAMPLES", "BENCHMARK", "REGRESS")))
    drive(folder, "libevent.c", "-Isource/include", "-Ibuilt/include", "built/lib/libevent_core.a")


PROGRAMS: dict[str, Callable[[Folder], None]] = {
    "boost": stripped("boost.cpp"),
    "glib": stripped("glib.c", "gobject-2.0"),
    "jansson": stripped("jansson.c", "jansson"),
    "jansson-g": jansson_with_dwarf,
    "leveldb": lambda folder: drive(folder, "leveldb.cpp", "-lleveldb"),
    "leveldb-g": leveldb_with_dwarf,
    "libevent": stripped("libevent.c", "libevent_core"),
    "libevent-g": libevent_with_dwarf,
    "libstdc++": stripped("libstdc++.cpp"),
    "libuv": stripped("libuv.c", "libuv"),
    "libxml2": stripped("libxml2.c", "libxml-2.0"),
    "libxml2-g": libxml2_with_dwarf,
    "openssl": stripped("openssl.c", "openssl"),
    "pools": stripped("pools.c", "apr-1", "talloc"),
    "protobuf": protobuf,
    "qt": stripped("qt.cpp", "Qt5Core"),
    "sqlite": stripped("sqlite.c", "sqlite3"),
    "sqlite-g": sqlite_with_dwarf,
}
