"""Programs that coreheap was not tuned to, as Debian ships them: those of corpus/real/held_out.

The answers in their table come from the drivers and the libraries' interfaces, and not from what
`diff` prints. They are model-labelled.
"""

from collections.abc import Callable

from real_growth.folder import CORPUS, Folder
from real_growth.libraries import drive, flags_of

SOURCES = CORPUS / "held_out"
TABLE = SOURCES / "cases.tsv"


def library(driver: str, module: str) -> Callable[[Folder], None]:
    return lambda folder: drive(folder, f"{SOURCES.name}/{driver}", *flags_of(module))


def interpreter(script: str, *command: str) -> Callable[[Folder], None]:
    return lambda folder: folder.drive([*command, SOURCES / script])


PROGRAMS: dict[str, Callable[[Folder], None]] = {
    "expat": library("expat.c", "expat"),
    "gmp": library("gmp.c", "gmp"),
    "hiredis": library("hiredis.c", "hiredis"),
    "icu": library("icu.cpp", "icu-i18n"),
    "json-c": library("json-c.c", "json-c"),
    "libgit2": library("libgit2.c", "libgit2"),
    "libyaml": library("libyaml.c", "yaml-0.1"),
    "lmdb": library("lmdb.c", "lmdb"),
    "mawk": interpreter("mawk.awk", "mawk", "-W", "interactive", "-f"),
    "pcre2": library("pcre2.c", "libpcre2-8"),
    "perl": interpreter("perl.pl", "perl"),
    "pugixml": library("pugixml.cpp", "pugixml"),
    "re2": library("re2.cpp", "re2"),
    "ruby": interpreter("ruby.rb", "ruby", "--disable-gems"),
    "spdlog": library("spdlog.cpp", "fmt"),
    "tbb": library("tbb.cpp", "tbb"),
    "tcl": interpreter("tcl.tcl", "tclsh8.6"),
    "zlib": library("zlib.c", "zlib"),
    "zstd": library("zstd.c", "libzstd"),
}
