"""Blocks whose scan meets a type for the first time, so that the table of types grows under it."""

import collections

import pytest

import harness

KINDS = 40

# A string's bytes lie beside their holder, and are typed before the holder's tail is scanned.
PROGRAM = """#include <cstdlib>
#include <new>
#include <string>
#include <utility>
template <int N> struct traits : std::char_traits<char> {};
struct leaf { double weight; };
template <int N> struct holder {
    std::basic_string<char, traits<N>> name;
    holder<N + 1> *next;
    leaf *tail[];
};
template <> struct holder<KINDS> {};
template <int N> holder<N> *make()
{
    if constexpr (N == KINDS) {
        return nullptr;
    } else {
        auto *made = new (calloc(1, sizeof(holder<N>) + 2 * sizeof(leaf *))) holder<N>;
        made->name.assign(40, 'x');
        made->tail[0] = new leaf{1};
        made->tail[1] = new leaf{2};
        made->next = make<N + 1>();
        return made;
    }
}
struct lead { holder<0> *first; } *volatile g_lead;
holder<0> *volatile g_first;
int main(int count, char **)
{
    if (count > 1)
        g_lead = new lead{make<0>()};
    else
        g_first = make<0>();
    abort();
}
"""


@pytest.mark.parametrize("arguments", [[], ["lead"]])
def test_a_tail_is_scanned_after_a_string_of_a_new_type(arguments, tmp_path, monkeypatch):
    """Each holder brings two types, so one more before them changes which of the two finds the
    table full. glibc overwrites what coreheap frees."""
    (tmp_path / "holders.cpp").write_text(PROGRAM)
    program = harness.build(tmp_path / "holders.cpp", tmp_path / "holders", f"-DKINDS={KINDS}")
    core = harness.dump([program, *arguments], tmp_path / "dump").core
    monkeypatch.setenv("MALLOC_PERTURB_", "165")
    types = collections.Counter(block.type for block in harness.blocks(core).values())
    assert [types[f"holder<{number}>"] for number in range(KINDS)] == [1] * KINDS
    assert types["leaf"] == 2 * KINDS
