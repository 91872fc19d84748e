"""Intrusive lists whose link alone does not tell which struct it lies in."""

import collections

import harness

TREES = "alder aspen birch cedar hazel larch maple olive pecan rowan spruce walnut".split()


def types_by_variable(text, folder):
    (folder / "lists.c").write_text(text)
    core = harness.dump(harness.build(folder / "lists.c", folder / "lists"), folder / "dump").core
    return collections.Counter((block.owner.split()[0], block.type)
                               for block in harness.blocks(core).values())


def declared(name):
    if name == "gauge":
        return "struct gauge { long id; struct link link; double low, high; } *unused_gauge;\n"
    return f"struct {name} {{ long id; struct link link; char *tag, *note; }} *unused_{name};\n"


def filled(variable, name, values, count):
    return f"""for (int i = 0; i < {count}; i++) {{
        struct {name} *made = malloc(sizeof(*made));
        *made = (struct {name}){{i, {{{variable}}}, {values}}};
        {variable} = &made->link;
    }}
"""


def test_the_name_or_the_bytes_choose_among_them(tmp_path):
    """Only a list's name tells one tree from another, and only its bytes tell a gauge. Some ids
    in the list that nothing decides could be a size that a wrapper around malloc states."""
    lists = {f"g_{tree}_list": (tree, '"tag", "note"', 5 + i) for i, tree in enumerate(TREES)}
    lists["g_first"] = ("gauge", "1.5, 2.5", 30)
    lists["g_second"] = ("maple", '"tag", "note"', 40)
    found = types_by_variable(
        "#include <stdlib.h>\nstruct link { struct link *next; };\n"
        + "".join(map(declared, [*TREES[:6], "gauge", *TREES[6:]]))
        + "".join(f"struct link *volatile {variable};\n" for variable in lists)
        + "int main(void) {\n"
        + "".join(filled(variable, *made) for variable, made in lists.items())
        + "abort(); }\n", tmp_path)
    lists["g_second"] = ("?", "", 40)
    assert found == {(variable, name): count for variable, (name, _, count) in lists.items()}


# No struct embeds the link. A wrapper around malloc states 16, and the others start with a counter.
NUMBERED = """#include <stdlib.h>
struct link { struct link *next, *previous; } *volatile g_wrapped, *volatile g_counted;
static struct link *after(long number, size_t size, struct link *next)
{
    long *made = calloc(1, size);
    *made = number;
    ((struct link *)(made + 1))->next = next;
    return (struct link *)(made + 1);
}
int main(void)
{
    for (long number = 17; number < 37; number++) {
        g_wrapped = after(16, 24, g_wrapped);
        g_counted = after(number, 40, g_counted);
    }
    abort();
}
"""


def test_a_number_before_a_link_is_no_header_unless_it_is_the_size(tmp_path):
    assert types_by_variable(NUMBERED, tmp_path) == {("g_wrapped", "link"): 20,
                                                     ("g_counted", "?"): 20}
