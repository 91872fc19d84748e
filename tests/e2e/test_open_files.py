"""Programs with more libraries than coreheap may have open files."""

import json
import resource
import shutil
import subprocess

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


@pytest.mark.parametrize("limits", [(32,), (32, 32)])
def test_a_low_limit_costs_no_names(core, limits):
    result = harness.report("top", core, **limited(*limits))
    assert (items(result), result["warnings"]) == (LIBRARIES, [])


def test_a_file_that_is_there_is_not_called_missing(core):
    refusals = 0
    for count in range(4, 8):
        result = harness.coreheap("top", core, status=(0, 3), **limited(count, count))
        assert "not found" not in result.stderr
        refusals += "Too many open files" in result.stderr
    assert refusals


@pytest.mark.parametrize("name, code",
                         [("host", "missing-binary"), ("host.debug", "no-debug-info")])
def test_a_file_that_may_not_be_read_is_named_with_the_cause(tmp_path, name, code):
    program = harness.build("many_libraries.c", tmp_path / "host")
    subprocess.run(["strip", "--only-keep-debug", program, "-o", f"{program}.debug"], check=True)
    subprocess.run(["strip", program], check=True)
    core = harness.dump(program, tmp_path / "dump").core
    (tmp_path / name).chmod(0)
    # In a namespace with no users, even root obeys the permissions.
    result = subprocess.run(["unshare", "--user", harness.COREHEAP, "top", core, "--json"],
                            capture_output=True, check=True)
    (warning,) = json.loads(result.stdout)["warnings"]
    assert warning["code"] == code
    assert f"{name} could not be opened: Permission denied" in warning["message"]


def test_the_command_of_run_gets_the_limit_that_it_would_have_had(tmp_path):
    result = harness.coreheap("run", "-o", tmp_path, "--", "sh", "-c", "ulimit -Sn; ulimit -Hn",
                              **limited(50, 200))
    assert result.stdout.split() == ["50", "200"]
