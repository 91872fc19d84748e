"""The checks of pools on other releases. scripts/sweep-pools runs it."""

import os
import subprocess
from pathlib import Path

import pytest

import harness
import pool_dumps
import pool_records as pools

PREFIXES = [Path(prefix) for prefix in os.environ["PREFIXES"].split()]


def each(package):
    return pytest.mark.parametrize("prefix", [pytest.param(prefix, id=prefix.name)
                                              for prefix in PREFIXES
                                              if prefix.name.startswith(package + "-")])


@pytest.fixture(scope="module")
def libraries(workdir):
    return pool_dumps.build_libraries(workdir / "libraries")


@pytest.fixture
def run(libraries, prefix, tmp_path, oracle_so):
    """Runs a scene of corpus/pools/libraries.c with the release's libraries."""
    def run(names, *arguments):
        paths = [next(prefix.glob(f"**/{name}")) for name in names]
        return harness.dump([libraries, *arguments], tmp_path / "-".join(map(str, arguments)),
                            preload=[oracle_so, *paths])
    return run


@each("python")
def test_python(prefix, tmp_path, oracle_so):
    stripped = prefix / "bin" / "python-stripped"
    subprocess.run(["strip", "-o", stripped, prefix / "bin" / "python"], check=True)
    made = pool_dumps.dump_python(stripped, tmp_path / "run", preload=[oracle_so])
    pools.check_python(made, has_statistics=prefix.name != "python-2.7")


@each("postgresql")
def test_postgres(prefix):
    with pool_dumps.dump_postgres(prefix / "bin") as made:
        pools.check_postgres(made, int(prefix.name.split("-")[1]))


@each("libprotobuf")
def test_protobuf(prefix, tmp_path, oracle_so):
    program = pool_dumps.build_with_protobuf(tmp_path / "arenas", prefix)
    made = harness.dump([program, "protobuf"], tmp_path / "run", preload=[oracle_so])
    pools.check_protobuf(made)
    pools.assert_damage_is_survived(made, "protobuf Arena", pools.said(made, "link")[0])


@each("libc++")
def test_libcxx(prefix, tmp_path, oracle_so):
    program = pool_dumps.build_with_libcxx(tmp_path / "arenas", prefix)
    for scene, check in (("monotonic", pools.check_monotonic),
                         ("pool-resources", pools.check_pool_resources)):
        made = harness.dump([program, scene], tmp_path / scene, preload=[oracle_so])
        check(made)
        pools.assert_damage_is_survived(made, "std::pmr", pools.said(made, "link")[0])


@each("libglib")
def test_glib(prefix, run):
    names = ["libglib-2.0.so.0", "libgobject-2.0.so.0"]
    made = run(names, "gslice")
    if prefix.name < "libglib-2.76":
        pools.check_gslice(made, run(names, "gslice", 0))
    else:
        assert pools.kept(made).keys() <= harness.blocks(made.core).keys()
        assert not pools.objects(made.core) and not pools.damage(made.core)


@each("libapr")
def test_apr(run):
    pools.check_apr(run(["libapr-1.so.0"], "apr"))


@each("libtalloc2")
def test_talloc(run):
    pools.check_talloc(run(["libtalloc.so.2"], "talloc"))


@each("nginx")
def test_nginx(prefix, tmp_path, oracle_so):
    pools.check_nginx(tmp_path / "run", oracle_so, prefix / "sbin" / "nginx")
