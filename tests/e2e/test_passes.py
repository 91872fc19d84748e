"""What is learnt late gives the true types and owners, and seldom costs another pass."""

from collections import Counter

import pytest

from harness import blocks, build, coreheap, dump

SESSION = "g_slots → slot.data"


def sessions(count):
    """The blocks that corpus/order/few_passes.c hangs on its slots."""
    parts = [f"{SESSION} → session.{member}" for member in ("first", "second")]
    texts = [f"{SESSION} → session.user", f"{SESSION} → session.host",
             *(f"{part} → part.name" for part in parts)]
    return dict.fromkeys([("slot", "g_slots"), ("session", SESSION),
                          *(("part", owner) for owner in parts),
                          *(("char[]", owner) for owner in texts)], count)


def held_by(core, variable):
    return Counter((row.type, row.owner) for row in blocks(core).values()
                   if row.owner.startswith(variable))


def passes(core):
    return coreheap("top", core, "--timings").stderr.count("tracing")


@pytest.fixture(scope="module")
def core_of(workdir):
    program = build("order/few_passes.c", workdir / "few_passes")
    return lambda *how: dump([program, *how], workdir / "-".join(["few_passes", *how])).core


def test_characters_that_a_string_lends(tmp_path):
    core = dump([build("order/lent_text.cpp", tmp_path / "lent_text")], tmp_path / "run").core
    assert held_by(core, "g_") == {("Target", "g_targets"): 200,
                                   ("std::string buffer", "g_targets → Target.path"): 200}
    assert passes(core) == 1


def test_bytes_that_are_a_struct(core_of):
    core = core_of("bytes")
    types = Counter(type for type, _ in held_by(core, "g_").elements())
    assert types == {"shelf": 200, "part": 1, "char[]": 1}
    assert passes(core) == 1


def test_a_union_whose_tag_is_a_number(core_of):
    core = core_of("union")
    assert held_by(core, "g_values") == {
        ("value", "g_values"): 100, ("part", "g_values → value.as.part"): 100,
        ("char[]", "g_values → value.as.part → part.name"): 100}
    assert passes(core) == 1


@pytest.mark.parametrize("trees", [14, 30])
def test_a_tag_that_says_nothing(core_of, trees):
    core = core_of("mixed-union", str(trees))
    types = Counter(row.type for row in blocks(core).values())
    assert (types["crate"], types["tree"]) == (10, trees)
    assert passes(core) <= (4 if trees == 30 else 2)


def test_a_few_blocks_that_are_fitted(core_of):
    core = core_of("fit")
    assert held_by(core, "g_slots") == sessions(20)
    assert passes(core) == 1


def test_a_fit_that_leads_to_most_of_the_heap(core_of):
    assert held_by(core_of("wide-fit"), "g_slots") == sessions(600)


def test_a_stale_pointer_loses_to_a_fitted_struct(core_of):
    assert held_by(core_of("stale-fit"), "g_slots") == sessions(20)


def test_a_dispute_is_settled_once_for_all_the_traces_of_a_pool(core_of):
    core = core_of("pool")
    assert [row.type for row in blocks(core).values() if row.owner in ("g_as_part", "g_as_label")
            ] == ["?"]
    said = coreheap("top", core, "--timings").stderr
    assert (said.count("finding variables"), said.count("tracing again")) == (3, 1)
