"""The rules by which scripts/real-types scores. Labels are spelled as clang 22 spells them."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts"))
from real_types.dumping import Dump, live_labels, typedefs_in  # noqa: E402
from real_types.rules import Label, judge  # noqa: E402
from real_types.scoring import raised, score, shortfalls  # noqa: E402

TYPEDEFS = typedefs_in("""
File main.c:
1:\ttypedef unsigned int __uint32_t;
2:\ttypedef __uint32_t uint32_t;
3:\ttypedef struct item *item_ref;
4:\ttypedef int either;
5:\tstruct handle;
6:\ttypedef struct handle *handle;
7:\ttypedef struct {...} point;
8:\ttypedef struct {...} size;
9:\ttypedef point corner;
File other.c:
1:\ttypedef long either;
""")
MAP_NODE = "std::_Rb_tree_node<std::pair<const std::basic_string<char>, Job *>>"
HASH_NODE = "std::__detail::_Hash_node<std::pair<const int, Job>, false>"
BUCKETS = "std::__detail::_Hash_node_base *"
MAKE_SHARED = "std::_Sp_counted_ptr_inplace<Job, std::allocator<void>, __gnu_cxx::_S_atomic>"
CONTROL_BLOCK = "std::_Sp_counted_ptr<Job *, __gnu_cxx::_S_atomic>"


@pytest.mark.parametrize("label, answer, verdict", [
    ("item", "item", "right"),
    ("item", "item[]", "right"),
    ("item", "item pool", "right"),
    ("const item *", "item *[]", "right"),
    ("item *", "item_ref[]", "right"),
    ("unsigned int", "uint32_t[]", "right"),
    ("handle", "handle", "right"),
    ("point", "point", "right"),
    ("point", "corner[]", "right"),
    ("int[4]", "int[][4]", "right"),
    ("void (*)(int)", "void (*)(int)[]", "right"),
    ("(anonymous namespace)::Job", "Job", "right"),
    ("Task<(lambda at main.cpp:9:3)>", "Task<<lambda in main>>", "right"),
    ("item", "?", "unknown"),
    ("item *", "void *[]", "unknown"),
    ("item", "items", "wrong"),
    ("point", "size", "wrong"),
    ("item", "char[]", "wrong"),
    ("item", "item *[]", "wrong"),
    ("item", "item_ref", "wrong"),
    ("item", "void *[]", "wrong"),
    ("item", "other pool", "wrong"),
    ("item *", "other *[]", "wrong"),
    ("char *", "char[]", "wrong"),
    ("int", "uint32_t[]", "wrong"),
    ("int", "either[]", "wrong"),
    ("long", "either[]", "wrong"),
    ("int (*)[4]", "int *[4]", "wrong"),
    ("void (*)(int)", "void (*)(long)[]", "wrong"),
    ("Task<Job>", "Task<<lambda in main>>", "wrong"),
    ("a::Job", "b::Job", "wrong"),
    ("Box<int>", "Box<long>", "wrong"),
    ("Box<int>::Lid", "Box<int>", "wrong"),
    ("Box<int>::Lid", "Box<long>::Lid", "wrong"),
    ("Job", "std::vector<Job> buffer", "wrong"),
    ("Job", "std::vector<?> buffer", "wrong"),
    ("Job", "std::string buffer", "wrong"),
    ("char", "char[]", "raw"),
    ("unsigned char", "item", "raw"),
    ("void", "?", "raw"),
    ("void *", "item *[]", "raw"),
])
def test_a_block_that_the_program_allocates(label, answer, verdict):
    assert judge(Label(label, "main.c:1"), answer, TYPEDEFS).value == verdict


@pytest.mark.parametrize("label, answer, verdict", [
    ("Job", "std::vector<Job> buffer", "right"),
    ("Job", "std::deque<Job> buffer", "right"),
    ("Job *", "std::deque<Job> map", "right"),
    ("unsigned long", "std::vector<bool> buffer", "right"),
    (MAP_NODE, "std::map<std::string, Job *> node", "right"),
    (MAP_NODE, "std::multimap<std::string, Job *, ByLength> node", "right"),
    ("std::_Rb_tree_node<int>", "std::set<int> node", "right"),
    ("std::_List_node<Job>", "std::list<Job> node", "right"),
    (HASH_NODE, "std::unordered_map<int, Job> node", "right"),
    (BUCKETS, "std::unordered_map<int, Job> buckets", "right"),
    (MAKE_SHARED, "Job", "right"),
    (CONTROL_BLOCK, "std::shared_ptr<Job> control block", "right"),
    ("Job", "std::vector<?> buffer", "unknown"),
    (MAP_NODE, "std::map<?> or std::set<?> node", "unknown"),
    (BUCKETS, "std::unordered_map<?> or std::unordered_set<?> buckets", "unknown"),
    ("Job", "std::vector<Job *> buffer", "wrong"),
    ("Job", "std::deque<Job> map", "wrong"),
    ("Job", "std::list<Job> node", "wrong"),
    (MAP_NODE, "std::map<std::string, Job> node", "wrong"),
    (MAP_NODE, "std::map<int, Job *> node", "wrong"),
    (MAP_NODE, "std::set<std::string> node", "wrong"),
    (MAP_NODE, "std::unordered_map<std::string, Job *> node", "wrong"),
    (MAP_NODE, "std::list<?> node", "wrong"),
    (MAP_NODE, "std::vector<?> buffer", "wrong"),
    (HASH_NODE, "std::unordered_map<int, Job> buckets", "wrong"),
    (BUCKETS, "std::vector<?> buffer", "wrong"),
    (MAKE_SHARED, "User", "wrong"),
    (MAKE_SHARED, "std::vector<?> buffer", "wrong"),
    (CONTROL_BLOCK, "Job", "wrong"),
    (CONTROL_BLOCK, "std::shared_ptr<User> control block", "wrong"),
])
def test_a_block_that_the_standard_library_allocates(label, answer, verdict):
    assert judge(Label(label, "new_allocator.h:137"), answer, TYPEDEFS).value == verdict


def test_a_label_follows_its_block_until_it_is_freed():
    log = ["label\t10\tchar\twrapper.c:1", "label\t10\titem\tmain.c:1", "move\t10\t20",
           "label\t30\tgone\tmain.c:2", "free\t30\t", "move\t40\t50"]
    assert live_labels(log) == {0x20: Label("item", "main.c:1")}


DUMP = Dump(Path("core"), {1: Label("a", "x:1"), 2: Label("b", "x:2"), 3: Label("c", "x:3"),
                           4: Label("c", "x:3"), 5: Label("char", "x:4")}, {})
BLOCKS = [(1, 10, "a"), (2, 20, "a"), (3, 30, "?"), (4, 40, "c"), (5, 500, "a"), (6, 600, "a")]
FIGURES = {"scored blocks": 4, "right blocks": 50, "right bytes": 50, "wrong blocks": 25,
           "wrong bytes": 20}


def test_shares_leave_out_raw_and_unlabelled_blocks():
    assert score(DUMP, BLOCKS).figures() == FIGURES


def test_a_labelled_block_must_be_listed():
    with pytest.raises(SystemExit, match="does not list 1 live blocks"):
        score(DUMP, BLOCKS[1:])


@pytest.mark.parametrize("name", FIGURES)
def test_each_figure_is_held_to_its_floor(name):
    worse = 1 if name.startswith("wrong") else -1
    fallen, risen = ({**FIGURES, name: FIGURES[name] + step} for step in (worse, -worse))
    assert len(shortfalls(fallen, FIGURES, {})) == 1
    assert len(shortfalls(fallen, FIGURES, {name: 0.5})) == 1
    assert not shortfalls(fallen, FIGURES, {name: 1})
    assert not shortfalls(risen, FIGURES, {})
    assert raised(FIGURES, fallen) == FIGURES
    assert raised(FIGURES, risen) == risen
