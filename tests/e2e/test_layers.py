"""scripts/layers, on made-up source trees."""

import shutil
import subprocess

import pytest

from harness import ROOT


def check(folder, includes):
    (folder / "scripts").mkdir()
    script = shutil.copy(ROOT / "scripts" / "layers", folder / "scripts")
    for file, header in includes.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(f'#include "{header}"\n')
    return subprocess.run([script], capture_output=True, text=True)


def test_includes_that_follow_the_arrows_pass(tmp_path):
    result = check(tmp_path, {"src/cli/commands/a.c": "src/render/text/a.h",
                              "src/render/text/a.h": "src/query/a.h", "src/query/a.h": "base/a.h"})
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("includes, words", [
    ({"src/query/a.c": "src/render/a.h"}, "src/query/a.c:1: includes src/render/a.h"),
    ({"src/query/a.c": "src/query/../cli/a.h"}, "src/query may include only"),
    ({"src/render/text/a.c": "src/render/json/a.h"}, "src/render/text may include only"),
    ({"base/a.c": "base/model/a.h"}, "base may include only"),
    ({"heapwalk/jemalloc/a.c": "heapwalk/glibc/a.h"}, "heapwalk/jemalloc may include only"),
    ({"heapwalk/common/a.c": "heapwalk/glibc/a.h"}, "heapwalk/common may include only"),
    ({"heapwalk/glibc/a.c": "heapwalk/heapwalk.h"}, "heapwalk/glibc may include only"),
    ({"heapwalk/new/a.c": "heapwalk/glibc/a.h"}, "has no row"),
    ({"src/new/a.c": "base/a.h"}, "has no row"),
    ({"src/cli/a.c": "src/cli/commands/b.h", "src/cli/commands/b.h": "src/cli/a.h"},
     "include each other"),
    ({"base/a/x.h": "base/b/x.h", "base/b/x.h": "base/c/x.h", "base/c/x.h": "base/a/x.h"},
     "include each other"),
])
def test_any_other_include_fails(tmp_path, includes, words):
    result = check(tmp_path, includes)
    assert result.returncode == 1 and words in result.stderr


@pytest.mark.parametrize("file, header, words", [
    ("src/engine/roots/a.c", '"symbols/symbols.h"', None),
    ("symbols/symbols.h", '"symbols/type.h"', None),
    ("symbols/frames/a.c", '"symbols/types/a.h"', None),
    ("symbols/dwarf/a.h", "<elfutils/libdw.h>", None),
    ("formats/a.c", "<elf.h>", None),
    ("src/engine/roots/a.c", '"symbols/dwarf/a.h"', "src/engine/roots may include only"),
    ("src/engine/roots/a.c", '"symbols/private.h"', "src/engine/roots may include only"),
    ("symbols/type.h", '"symbols/types/a.h"', "symbols may include only"),
    ("symbols/files/a.c", '"symbols/dwarf/a.h"', "symbols/files may include only"),
    ("symbols/a.c", '"base/a.h"', "has no row"),
    ("symbols/new/a.c", '"base/a.h"', "has no row"),
    ("symbols/symbols.h", "<elfutils/libdw.h>", "symbols/symbols.h:1: includes elfutils/libdw.h"),
    ("symbols/type.h", "<dwarf.h>", "symbols/type.h:1: includes dwarf.h"),
    ("src/engine/a.c", "<elfutils/libdwfl.h>", "src/engine/a.c:1: includes elfutils/libdwfl.h"),
    ("formats/a.c", "<gelf.h>", "formats/a.c:1: includes gelf.h"),
    ("heapwalk/a.c", "<libelf.h>", "heapwalk/a.c:1: includes libelf.h"),
])
def test_symbols_keeps_its_folders_and_elfutils_to_itself(tmp_path, file, header, words):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    result = check(tmp_path, {})
    if words:
        assert result.returncode == 1 and words in result.stderr
    else:
        assert (result.returncode, result.stderr) == (0, "")
