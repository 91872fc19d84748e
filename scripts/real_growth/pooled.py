"""Software that keeps its memory in pools, behind tags or in containers of its own.

These are the programs of corpus/real/pooled, as Debian ships them. The answers in their table come
from the drivers and the libraries' interfaces, and not from what `diff` prints. They are
model-labelled.
"""

from collections.abc import Callable
from pathlib import Path

from real_growth.folder import CORPUS, Folder
from real_growth.libraries import drive, flags_of

SOURCES = CORPUS / "pooled"
TABLE = SOURCES / "cases.tsv"
RUSTC = ["/usr/bin/rustc", "-O", "-g"]
REGISTRY = Path("/usr/share/cargo/registry")
CRATE_EDITIONS = {"linked-hash-map": "2015", "slab": "2018", "typed-arena": "2015"}


def library(driver: str, *modules: str) -> Callable[[Folder], None]:
    return lambda folder: drive(folder, f"{SOURCES.name}/{driver}",
                                *(flags_of(*modules) if modules else []))


def subversion(folder: Folder) -> None:
    """Its pkg-config file asks for libraries that its package does not bring."""
    drive(folder, f"{SOURCES.name}/subversion.c", "-I/usr/include/subversion-1", "-lsvn_subr-1",
          *flags_of("apr-1"))


def rust_crates(folder: Folder) -> None:
    externs = []
    for crate, edition in CRATE_EDITIONS.items():
        name = crate.replace("-", "_")
        source = max(REGISTRY.glob(f"{crate}-[0-9]*")) / "src" / "lib.rs"
        folder.run([*RUSTC, f"--edition={edition}", "--crate-type=rlib", f"--crate-name={name}",
                    "--cap-lints=allow", '--cfg=feature="std"', source])
        externs.append(f"--extern={name}=lib{name}.rlib")
    folder.run([*RUSTC, "--edition=2021", "--crate-name=chat", *externs,
                SOURCES / "rust-crates.rs", "-o", "driver"])
    folder.drive([folder.path / "driver"])


PROGRAMS: dict[str, Callable[[Folder], None]] = {
    "apr-util": library("apr-util.c", "apr-util-1", "apr-1"),
    "boost-graph": library("boost-graph.cpp"),
    "capnproto": library("capnproto.cpp", "capnp", "kj-async"),
    "gio": library("gio.c", "gio-2.0"),
    "gstreamer": library("gstreamer.c", "gstreamer-base-1.0"),
    "jq": lambda folder: drive(folder, f"{SOURCES.name}/jq.c", "-ljq"),
    "ldb": library("ldb.c", "ldb", "talloc"),
    "php": lambda folder: folder.drive(["php", "-n", SOURCES / "php.php"]),
    "qtxml": library("qtxml.cpp", "Qt5Xml"),
    "rust-crates": rust_crates,
    "subversion": subversion,
    "tevent": library("tevent.c", "tevent", "talloc"),
}
