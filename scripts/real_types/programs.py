"""The programs that are measured: how each is built, and where it is stopped."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from . import loads


@dataclass(frozen=True)
class Recipe:
    package: str
    executable: str  # in the folder of the build
    build_system: str  # "autoconf" or "cmake"
    target: str
    options: str = ""  # for configure or cmake, quoted as in a shell
    # The program's wrappers of malloc. clang labels their calls once it knows that they allocate.
    wrappers: tuple[str, ...] = ()
    suite: str = "bookworm"


@dataclass(frozen=True)
class Program:
    name: str
    language: str
    recipe: Recipe
    load: Callable[[Path], loads.Load]
    stop_at: str  # a function that is called when the work is done and nothing is torn down yet
    # clang infers a label from a sizeof or a cast. These calls' source shows that it inferred
    # wrongly, so their blocks count as raw, whatever coreheap says. The list is model-labelled.
    mislabelled: tuple[str, ...] = ()
    # The percentage points by which a figure may miss its floor, where no two dumps are the same.
    tolerance: dict[str, float] = field(default_factory=dict)


XMALLOC = "void *xmalloc(size_t)"
XREALLOC = "void *xrealloc(void *, size_t)"

PROGRAMS = [
    Program("bison", "C",
            Recipe("bison", "src/bison", "autoconf", "src/bison", "--disable-nls",
                   ("void *x2nrealloc(void *, size_t *, size_t)",)),
            loads.bison, "lalr_free",
            # table_sort is also called, through a cast, for a table of semantic_type.
            mislabelled=("symtab.c:1012",)),
    # Debian 12's source of make has no configure script. Debian 13's has, but lacks its doc folder.
    Program("make", "C",
            Recipe("make-dfsg", "make", "autoconf", "make",
                   "--disable-nls --without-guile 'CONFIG_FILES=Makefile lib/Makefile'",
                   (XMALLOC, XREALLOC, "void *xcalloc(size_t)"), suite="trixie"),
            loads.make, "die",
            # parse_file_seq is given the size of a struct that starts like a nameseq.
            mislabelled=("read.c:3535",),
            # It keeps its folder's path, whose length shifts the sizes of later blocks.
            tolerance={"right bytes": 0.05}),
    Program("pkgconf", "C",
            Recipe("pkgconf", "pkgconf", "autoconf", "pkgconf", "--disable-shared"),
            loads.pkgconf, "pkgconf_queue_free"),
    # Only dependency tracking makes its compat folder.
    Program("tmux", "C",
            Recipe("tmux", "tmux", "autoconf", "tmux", "--enable-dependency-tracking YACC=true",
                   (XMALLOC, XREALLOC, "void *xcalloc(size_t, size_t)",
                    "void *xreallocarray(void *, size_t, size_t)",
                    "void *xrecallocarray(void *, size_t, size_t, size_t)")),
            loads.tmux, "cmd_kill_server_exec",
            # Its panes' output comes in pieces of any size, and in any order.
            tolerance={"right blocks": 0.05, "right bytes": 0.05}),
    Program("jsoncpp", "C++",
            Recipe("libjsoncpp", "bin/jsontestrunner_exe", "cmake", "jsontestrunner_exe",
                   "-DBUILD_SHARED_LIBS=OFF -DBUILD_OBJECT_LIBS=OFF -DCCACHE_EXECUTABLE=OFF"),
            loads.jsoncpp, "Json::StyledWriter::write",
            # A string after its length, labelled with the type of the length.
            mislabelled=("json_value.cpp:142",)),
    Program("ninja", "C++",
            Recipe("ninja-build", "ninja", "cmake", "ninja", "-DBUILD_TESTING=OFF"),
            loads.ninja, "Builder::Build"),
    Program("yaml-cpp", "C++",
            Recipe("yaml-cpp", "util/parse", "cmake", "yaml-cpp-parse",
                   "-DYAML_CPP_BUILD_TESTS=OFF"),
            loads.yaml_cpp, "YAML::Emitter::~Emitter"),
    Program("znc", "C++",
            Recipe("znc", "src/znc", "cmake", "znc",
                   "-DWANT_ICU=no -DWANT_I18N=no -DWANT_CYRUS=no -DWANT_OPENSSL=no -DWANT_ZLIB=no"),
            loads.znc, "CZNC::Loop"),
]
