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


def linked(driver: str, *flags: str) -> Callable[[Folder], None]:
    """For a library that is all headers, or that pkg-config does not know."""
    return lambda folder: drive(folder, f"{SOURCES.name}/{driver}", *flags)


def interpreter(script: str, *command: str) -> Callable[[Folder], None]:
    return lambda folder: folder.drive([*command, SOURCES / script])


PROGRAMS: dict[str, Callable[[Folder], None]] = {
    "bc": interpreter("bc.bc", "bc", "-q"),
    "brotli": library("brotli.c", "libbrotlienc"),
    "bzip2": linked("bzip2.c", "-lbz2"),
    "cairo": library("cairo.c", "cairo"),
    "cjson": library("cjson.c", "libcjson"),
    "eigen": linked("eigen.cpp"),
    "expat": library("expat.c", "expat"),
    "fontconfig": library("fontconfig.c", "fontconfig"),
    "freetype": library("freetype.c", "freetype2"),
    "gdbm": linked("gdbm.c", "-lgdbm"),
    "gmp": library("gmp.c", "gmp"),
    "hiredis": library("hiredis.c", "hiredis"),
    "icu": library("icu.cpp", "icu-i18n"),
    "json-c": library("json-c.c", "json-c"),
    "jsoncpp": library("jsoncpp.cpp", "jsoncpp"),
    "libconfig": library("libconfig.c", "libconfig"),
    "libelf": library("libelf.c", "libelf"),
    "libev": linked("libev.c", "-lev"),
    "libgit2": library("libgit2.c", "libgit2"),
    "libjpeg": library("libjpeg.c", "libjpeg"),
    "liblzma": library("liblzma.c", "liblzma"),
    "libpng": library("libpng.c", "libpng"),
    "libsodium": library("libsodium.c", "libsodium"),
    "libyaml": library("libyaml.c", "yaml-0.1"),
    "lmdb": library("lmdb.c", "lmdb"),
    "mawk": interpreter("mawk.awk", "mawk", "-W", "interactive", "-f"),
    "msgpack": library("msgpack.c", "msgpack"),
    "ncurses": library("ncurses.c", "ncursesw"),
    "oniguruma": library("oniguruma.c", "oniguruma"),
    "pcre2": library("pcre2.c", "libpcre2-8"),
    "perl": interpreter("perl.pl", "perl"),
    "pugixml": library("pugixml.cpp", "pugixml"),
    "rapidjson": linked("rapidjson.cpp"),
    "re2": library("re2.cpp", "re2"),
    "readline": library("readline.c", "readline"),
    "ruby": interpreter("ruby.rb", "ruby", "--disable-gems"),
    "spdlog": library("spdlog.cpp", "fmt"),
    "tbb": library("tbb.cpp", "tbb"),
    "tcl": interpreter("tcl.tcl", "tclsh8.6"),
    "tinyxml2": library("tinyxml2.cpp", "tinyxml2"),
    "uthash": linked("uthash.c"),
    "zlib": library("zlib.c", "zlib"),
    "zstd": library("zstd.c", "libzstd"),
}
