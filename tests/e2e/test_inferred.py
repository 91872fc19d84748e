"""A `void *` with no hint, on a program that notes the true type of its blocks."""

import pytest

from harness import ALLOCATORS, blocks, build, coreheap, dump, report
from notes import notes


@pytest.fixture(scope="module", params=["glibc", "jemalloc"])
def made(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inferred")
    return dump(build("inferred.c", folder / "inferred"), folder / "run",
                preload=ALLOCATORS[request.param])


def types(made, kind):
    rows = blocks(made.core)
    return {(note.what, rows[note.address].type) for note in notes(made, kind)}


@pytest.mark.parametrize("kind", ["alone", "generic"])
def test_the_one_struct_that_fits_all_is_the_type(made, kind):
    assert all(true == given for true, given in types(made, kind))


@pytest.mark.parametrize("kind", ["twins", "mixed", "bytes"])
def test_anything_less_gives_no_type(made, kind):
    assert {given for _, given in types(made, kind)} == {"?"}


def test_the_type_is_said_to_be_inferred(made):
    account = notes(made, "alone")[0]
    assert "it is inferred" in coreheap("show", made.core, hex(account.address)).stdout
    nodes, found = [report("tree", made.core, "-n", "99", "--depth", "9")["tree"]], set()
    for node in nodes:
        nodes += node["children"]
        if node["label"] == "account.name":
            found.add(node["confidence"])
    assert found == {"inferred"}
