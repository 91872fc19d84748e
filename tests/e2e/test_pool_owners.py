"""Two lists that share a library's pool keep their own types and owners."""

import pytest

import harness
import pool_dumps
import pool_records as pools

OF_C = ["gslice", "apr", "obstack"]
OF_CPP = ["protobuf", "monotonic", "pool-resources"]


@pytest.fixture(scope="module")
def dump(workdir):
    in_c = harness.build("pools/owners.c", workdir / "c",
                         *pool_dumps.package_flags("glib-2.0", "apr-1", "talloc"))
    (workdir / "owners.cpp").symlink_to(harness.CORPUS / "pools" / "owners.c")
    in_cpp = harness.build(workdir / "owners.cpp", workdir / "cpp", "-O0", "-DNDEBUG",
                           *pool_dumps.package_flags("protobuf-lite"))
    return lambda pool, sessions: harness.dump([in_cpp if pool in OF_CPP else in_c, pool, sessions],
                                               workdir / f"{pool}-{sessions}")


# In talloc, a parent is the owner.
@pytest.mark.parametrize("pool, sessions, events", [
    *((pool, "app.sessions", "app.events") for pool in OF_C + OF_CPP),
    ("talloc", "from_talloc()::pool", "from_talloc()::pool")])
def test_the_list_that_grew_is_the_suspect(dump, pool, sessions, events):
    before, after = dump(pool, 500), dump(pool, 5000)
    found = pools.objects(after.core)
    for what, type_name, owner in (("session", "session", sessions), ("name", "char[]", sessions),
                                   ("event", "event", events)):
        own = [found[address] for address in after.said(what)]
        assert {(each.type, each.state) for each in own} == {(type_name, "reachable")}
        assert all(each.owner.startswith(owner) for each in own)
    suspects = harness.report("diff", before.core, pools.snapshot(after.core))["suspects"]
    assert suspects[0]["name"].startswith(sessions)
