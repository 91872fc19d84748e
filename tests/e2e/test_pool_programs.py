"""The pools of Python, PostgreSQL and nginx, against their own statistics."""

import pool_dumps
import pool_records as pools
from pool_records import kept, said


def test_pymalloc_agrees_with_its_statistics(tmp_path, oracle_so):
    made = pool_dumps.dump_python("/usr/bin/python3", tmp_path / "run", preload=[oracle_so])
    pools.check_python(made)


def test_a_damaged_page_of_pymalloc_costs_its_arena(tmp_path):
    made = pool_dumps.dump_python("/usr/bin/python3", tmp_path / "run", count=3000)
    page = max(kept(made)) & -16384
    pools.assert_damage_is_survived(made, "pymalloc", page + 8)  # its free list


def test_postgres_agrees_with_its_view_of_contexts():
    programs = pool_dumps.debian_postgres()
    with pool_dumps.dump_postgres(programs) as made:
        pools.check_postgres(made, int(programs.parent.name))
        for name, word in ("test-set", 10), ("test-generation", 18), ("test-slab", 17):
            pools.assert_damage_is_survived(made, "MemoryContext", said(made, name)[0] + 8 * word,
                                            "PostgreSQL")


def test_nginx_has_an_object_for_each_key_and_a_pool_for_each_connection(tmp_path, oracle_so):
    pools.check_nginx(tmp_path / "run", oracle_so)
