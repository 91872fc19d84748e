"""Programs with more libraries than coreheap may have open files."""

import resource
import shutil

import pytest

import harness

LIBRARIES = 100


@pytest.fixture(scope="module")
def core(workdir):
    library = harness.build("many_libraries.c", workdir / "lib.so", "-DLIBRARY", "-shared", "-fPIC")
    copies = [shutil.copy(library, workdir / f"lib{i}.so") for i in range(LIBRARIES)]
    program = harness.build("many_libraries.c", workdir / "host")
    return harness.dump([program, *copies], workdir / "dump").core


def limited(soft, hard=resource.getrlimit(resource.RLIMIT_NOFILE)[1]):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))}


def items(result):
    return sum(row["count"] for row in result["rows"] if row["name"] == "item")


def test_a_low_soft_limit_costs_no_names(core):
    result = harness.report("top", core, **limited(32))
    assert (items(result), result["warnings"]) == (LIBRARIES, [])


def test_the_command_of_run_gets_the_limit_that_it_would_have_had(tmp_path):
    result = harness.coreheap("run", "-o", tmp_path, "--", "sh", "-c", "ulimit -Sn; ulimit -Hn",
                              **limited(50, 200))
    assert result.stdout.split() == ["50", "200"]
