"""A user's descriptions, on a program that notes the true type and owner of its blocks."""

import re

import pytest

from harness import ALLOCATORS, CORPUS, ROOT, blocks, build, coreheap, dump, report
from notes import containing, notes

DESCRIPTIONS = CORPUS / "described" / "descriptions"
EXAMPLES = ["ring", "history", "queue", "small", "table", "tree", "tag", "union", "box", "header",
            "payload", "prefix", "borrows", "owns", "bytes", "lost", "stripped", "counted"]


def run(folder, compiler, allocator):
    program = build("described/main.cpp", folder / "described", compiler=compiler)
    return dump(program, folder / "run", preload=ALLOCATORS[allocator])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return run(tmp_path_factory.mktemp("described"), "gcc", "glibc")


@pytest.fixture(scope="module")
def undescribed(made):
    return blocks(made.core)


@pytest.fixture
def hints(tmp_path):
    def write(text, name="mine"):
        (tmp_path / name).write_text(text.replace("; ", "\n") + "\n")
        return ["--hints", tmp_path / name]
    return write


def answers(made, rows, *examples):
    """Pairs of the truth and what is given. "leaked" stands for a leaked block with no type."""
    block_at, found = containing(rows), set()
    for note in notes(made, *examples):
        block = block_at(note.address)
        is_lost = block.state == "leaked" and block.type == "?"
        found.add((note.what, "leaked" if is_lost else f"{block.type}|{block.owner}"))
    return found


def mistakes(made, rows, *examples):
    return {(true, given) for true, given in answers(made, rows, *examples) if given != true}


def unused(made, *options):
    warnings = report("top", made.core, *options)["warnings"]
    return [warning["message"] for warning in warnings if warning["code"] == "unused-hint"]


@pytest.mark.parametrize("example", EXAMPLES)
def test_a_description_makes_the_answer_true(made, undescribed, example):
    assert mistakes(made, blocks(made.core, "--hints", DESCRIPTIONS), example) == set()
    assert mistakes(made, undescribed, example), "it is right without the description"


def test_another_compiler_and_allocator(tmp_path):
    made = run(tmp_path, "clang", "tcmalloc_minimal")
    assert mistakes(made, blocks(made.core, "--hints", DESCRIPTIONS), *EXAMPLES) == set()


def test_every_example_is_used(made):
    assert unused(made, "--hints", DESCRIPTIONS) == []


def test_the_manual_shows_these_examples():
    manual = (ROOT / "docs" / "descriptions.md").read_text()
    shown = [section.strip() for text in re.findall(r"```ini\n(.*?)```", manual, re.DOTALL)
             for section in text.split("\n\n")]
    files = [DESCRIPTIONS, *(ROOT / "descriptions").glob("*.txt")]
    tested = "".join(path.read_text() for path in files)
    assert shown and [text for text in shown if text not in tested] == []


RING = "buffer = slots; first = head; length = used; capacity = room"


@pytest.mark.parametrize("example, text", [
    ("ring", f"[type Ring<Job *>]; {RING}; of = Job *"),
    ("ring", f"[type Other R*g]; {RING}; of = struct Job*; when = named(*<Job*) && scalar($0)"),
    ("ring", f"[type Ring]; buffer = data; of = $0; length = 1; [type Ring]; {RING}; of = $0"),
    ("ring", "[type Ring]; buffer = data|slots; of = $0.$0 *; length = 1; "
             "[type Ring]; buffer = data|slots; of = $0; first = head + 8 * 3; "
             "end = slots + min(used, 99) * $size; limit = slots + align(room - 1, 4) * $word"),
    ("tag", "[type struct Event]; pointer data = Session if !source; pointer data = Timer"),
    ("borrows", "[type Index]; borrows = Job *"),
    ("borrows", "[type Job]; is = borrowed"),
    ("borrows", "[names]; back = newest"),
])
def test_other_ways_to_say_it(made, hints, example, text):
    assert mistakes(made, blocks(made.core, *hints(text)), example) == set()


@pytest.mark.parametrize("text, example, what", [
    ("[type Ring]; buffer = slots; untyped = 8; capacity = room", "ring",
     {"Ring<Job *> buffer|g_ring", "?|g_ring"}),
    ("[type Ring]; buffer = slots; text = 8; capacity = room", "ring",
     {"Ring<Job *> buffer|g_ring", "leaked"}),
    (f"[type Ring]; {RING}; of = $0; valid = used > room", "ring", {"?|g_ring"}),
    ("[type Ring]; buffer = slots if !used; of = $0; capacity = room", "ring", {"leaked"}),
    ("[type Ring]; others = nothing", "ring", {"leaked"}),
    ("[type Ring]; others = words if used", "ring", {"?|g_ring"}),
    ("[type Ring]; others = members if !used", "ring", {"leaked"}),
    ("[type Index]; is = hidden", "borrows", {"Job|g_index"}),
    ("[type Index]; buffer = newest; of = *newest; length = 1", "borrows",
     {"Index buffer|g_index"}),
    ("[type Index]; buffer = newest; of = *newest; length = 1; holds = borrowed", "borrows",
     {"Index buffer|g_store.kept"}),
])
def test_what_a_key_does(made, hints, text, example, what):
    assert {given for _, given in answers(made, blocks(made.core, *hints(text)), example)} == what


# Of g_box, whose `level` is -2.
TRUE = ["level == -2", "level > 0", "-level == 2", "2 + 3 * 4 == 14", "(2 + 3) * 4 == 20",
        "7 - 2 - 1 == 4", "7 / 2 == 3", "7 % 4 == 3", "level & 1 == 0", "1 || 0 && 0",
        "2 <= 2 && 2 >= 2 && 1 < 2 && 1 != 2", "0x10 == 16", "level / 0 == 0", "load(8) == 0",
        "load(reason, 1) == 97", "load(&room) == room", "room == 1", "&reason == $this",
        "min(3, level) == 3", "max(3, level) == level", "align(9, 8) == 16", "$word == 8",
        "sizeof(Job) == 16", "sizeof(*reason) == 1", "sizeof(Job *) == 8", "!sizeof(Nothing)",
        "offsetof(Task, hook.before) == 24", "complete(Job)", "trivial(Job)", "!scalar(Job)",
        "named(Crate B*)", "module(libc.so*)", "!module(libnone*)", "!stateful(0)",
        "static($this)", "!static(8)"]


def test_expressions(made, hints):
    def holds(condition):
        options = hints(f"[type Box]; value = &room if {condition}; of = Job")
        assert unused(made, *options) == []
        return any(row.owner == "g_box.name" for row in blocks(made.core, *options).values())
    assert holds(" && ".join(f"({text})" for text in TRUE))
    assert not holds(" || ".join(f"!({text})" for text in TRUE))


@pytest.mark.parametrize("texts", [
    ["Event.data = Timer *"],
    ["Event.data: Timer; [type Packet]; is = header"],
    ["[type Packet]; is = header; [hints]; struct Event->data Timer"],
    ["[type Packet]; is = header", "Event.data = Timer"],
])
def test_hints_keep_their_meaning(made, hints, texts):
    options = [word for number, text in enumerate(texts) for word in hints(text, f"file{number}")]
    rows = blocks(made.core, *options)
    assert [row.type for row in rows.values()
            if row.owner == "g_events[].data"] == ["Timer", "Timer"]
    assert unused(made, *options) == []


@pytest.mark.parametrize("text, line, problem", [
    ("[type Ring", 1, "expected a heading"),
    ("[tpye Ring]", 1, "a section is one of"),
    ("[type]", 1, "[type] needs a name"),
    ("[type Ring]; Event.data = Timer", 2, "[hints] starts a list of hints"),
    ("# why; ; [type Ring]; buffer", 4, "expected `key = value`"),
    ("[type Ring]; buffer = slots +", 2, "expected a name at the end"),
    ("[type Ring]; buffer = (slots", 2, "expected `)`"),
    ("[type Ring]; buffer = slots head", 2, "expected an operator before `head`"),
    ("[type Ring]; buffer = start(slots)", 2, "no function `start`"),
    ("[type Ring]; buffer = " + "(" * 5000, 2, "too long"),
    ("[type Ring]; buffer = slots; nodes = slots", 3, "has its shape on line 2"),
    ("[type Ring]; of = $0; of = $1", 3, "`of` is set on line 2"),
    ("[type Ring]; length = used if head", 2, "takes no `if`"),
    ("[type Ring]; pointer = Job", 2, "needs the name of a member"),
    ("[type Ring]; pointer slots = *", 2, "expected a type"),
    ("[type Ring]; pointer slots = Job times 2", 2, "needs an `at`"),
    ("[type Ring]; chain slots = Job", 2, "needs an `at`"),
    ("[type Ring]; pointer jobs = Job at slots +", 2, "expected a name at the end"),
    ("[struct Mine]; member = int", 2, "needs the name of a member"),
    ("[type Ring]; is = round", 2, "takes one of"),
    ("[type Ring]; buffer = slots; length = used; [hints]", 2, "needs one of: of text untyped"),
    ("[type Ring]; of = $0; length = used", 2, "`of` needs a shape"),
    (f"[type Ring]; {RING}; of = $0; hook = 8", 7, "`hook` does not go with `buffer`"),
    (f"[type Ring]; {RING}; of = $0; limit = 8", 7, "`limit` needs `end`"),
], ids=lambda value: str(value)[:40])
def test_an_error_names_its_line(made, hints, text, line, problem):
    error = coreheap("top", made.core, *hints(text), status=3).stderr
    assert f"mine: line {line}: " in error and problem in error


@pytest.mark.parametrize("text, reason", [
    ("[type Wheel]; is = header", "no variable or block leads to a type of that name"),
    ("[type Ring]; buffer = data; of = $0; length = used",
     "for Ring<Job *>: there is no member `data`"),
    (f"[type Ring]; {RING}; of = Nothing", "does not say which type `Nothing` is"),
    (f"[type Ring]; {RING}; of = $0; when = sizeof($0) == 3", "`when` is false"),
    (f"[type Ring]; {RING}; of = $0; when = used", "must be the same for every value"),
    (f"[type Ring]; {RING}; of = $0; valid = $sound", "`$sound` is not defined"),
    (f"[type Ring]; {RING}; of = $0; valid = $a; [define]; a = $a + $a", "defined by itself"),
    (f"[type Ring]; {RING}; of = $0; valid = load(slots, 9)", "from 1 to 8 bytes"),
    ("[type Queue]; nodes = ends.after; of = $0; links = 4096", "no offset within the node"),
    ("[type Box]; value = &room; of = Nothing", "does not say which type `Nothing` is"),
    ("[type Event]; pointer data = Timer if source == DISK", "there is no member `DISK`"),
    ("[type Event]; pointer source = Timer", "`source` is not a pointer"),
    ("[type Event]; active = data if source", "`data` is not a member of a union"),
    ("[type Crew]; counted jobs = length", "there is no member `length`"),
    ("[type Crew]; counted jobs = jobs", "`jobs` is not an integer"),
    ("[type Ring]; counted head = used", "`head` is not a pointer"),
    ("[prefix mine]; length = load($this)", "it needs a `size`"),
    ("[prefix mine]; size = 40; length = 99", "no typed pointer leads past such a prefix"),
    ("[stripped mine]; size = 16", "it needs a `valid`"),
    ("[stripped mine]; valid = 1; size = 4096", "of at most 64 bytes"),
    ("[stripped mine]; valid = 1; links = 8; at = 8", "the links must lie before `at`"),
    ("[stripped mine]; valid = 1; ring = 2", "a `ring` needs `links`"),
    ("[stripped mine]; valid = 1; block = 8", "needs an address and a size"),
    ("[stripped mine]; valid = load($this + 8) == 0x1234567", "no pointer in memory without"),
    ("[type Ring]; pointer jobs = Job at slots width 9", "from 1 byte to a word"),
    ("[type Job]; subtype = Nothing", "does not say which type `Nothing` is"),
    ("[struct Mine]; member count = int", "nothing leads to a struct of that name"),
    ("[object mine]; size = 16", "it needs a `valid`"),
    ("[object mine]; valid = 1; longest-header = 9999", "at most 4096 bytes"),
    ("[object mine]; valid = 1; leaf = $empty", "`$empty` is not defined"),
    ("[object mine]; valid = load($this) == 0x1234567", "no block passes `valid`"),
    ("[leaked Nothing]", "the debug information does not define it"),
    ("[leaked Request]; valid = magic == 1", "no leaked block"),
])
def test_an_unused_description_says_why(made, undescribed, hints, text, reason):
    (message,) = unused(made, *hints(text))
    assert message.startswith("mine, line 1: ") and reason in message
    assert blocks(made.core, *hints(text)) == undescribed


@pytest.mark.parametrize("text, reason", [
    ("length = used", "never leads to the start of a block of the size that it gives"),
    ("length = room; capacity = used", "never gives a length within its capacity"),
])
def test_a_shape_that_no_block_bears_out(made, hints, text, reason):
    options = hints(f"[type Ring]; buffer = slots; of = $0; {text}")
    (message,) = unused(made, *options)
    assert reason in message
    (slots, *jobs) = notes(made, "ring")
    rows = blocks(made.core, *options)
    assert {(rows[note.address].type, rows[note.address].state) for note in [slots, *jobs]} == {
        ("?", "reachable")}


def test_a_second_shape_names_the_first(made, hints):
    (message,) = unused(made, *hints(f"[type Ring]; {RING}; of = $0; " * 2))
    assert message.startswith("mine, line 7: ") and "on line 1 of mine is used instead" in message


# A damaged member reads as any number, so each of these also stands for a true description of a
# damaged container.
@pytest.mark.parametrize("text", [
    "[type Ring]; buffer = slots; of = $0; length = 0x1000000000000001",
    "[type Ring]; buffer = slots; of = $0; length = 1 / 0; capacity = -1; first = 7 % 0",
    "[type Ring]; buffer = slots; of = $0; length = 9; capacity = 8",
    "[type Ring]; buffer = slots; of = $0; capacity = 8; control = 8",
    "[type Ring]; buffer = load(-1) + load($this - 0x7fff0000, 3); of = $0; length = 8",
    "[type Ring]; buffer = -8; header = -8 - slots; of = $0; length = 8; "
    "capacity = (slots + 72) / 8",
    "[type Ring]; buffer = &room; of = $0; length = 100000",
    "[type Ring]; nodes = slots; of = $0; links = 0; at = 0xffffffff; hook = -1",
    "[type Ring]; nodes = 0; of = $0; links = 0; buckets = slots; count = -1",
    "[type Ring]; segments = slots; map = slots; of = $0; count = 8; capacity = 8; "
    "per-segment = 1000; length = 8000",
    "[type Ring]; erased = $this + 23; manager = 1; room = -1",
    "[type Ring]; polymorphic = $this + 23; object = slots",
    "[stripped all]; valid = 1; links = 0, 8; at = 16; size = 64; skip = 64",
    "[type Ring]; pointer jobs = Job at slots times -1",
    "[type Ring]; pointer jobs = $this at $this times 3 width 1",
    "[type Ring]; chain slots = $this at -1",
    "[type Job]; subtype = Session; [type Session]; subtype = Job",
    "[object all]; valid = 1; name = load($this); owner = load($this + 8); type = Session",
    "[object all]; valid = 1; header = $this % 64; longest-header = 4096; name = -1",
    "[type Nest Nest::*]; value = $this; of = Nest",
    "[type Nest Nest::*]; buffer = $this; of = Nest; length = 1",
    "[type Packet]; is = header; buffer = $this; of = Packet; length = 4",
], ids=lambda text: text[6:60])
def test_a_false_description_is_survived(made, undescribed, hints, text):
    rows = blocks(made.core, *hints(text))
    assert rows.keys() == undescribed.keys()
    assert all(": it never " in message for message in unused(made, *hints(text)))


def test_the_command_says_what_applied_and_why_not(made, hints):
    options = hints("[type Ring]; buffer = slots; of = $0; first = head; length = used; "
                    "capacity = room; [type Absent\x1b]; bytes = data")
    rows = report("descriptions", made.core, *options)["rows"]
    mine = {(row["line"], row["type"], row["applied"]) for row in rows if not row["built_in"]}
    assert {(1, "Ring<Job *>", True), (7, None, False)} <= mine
    assert all((row["reason"] is None) == row["applied"] for row in rows)
    text = coreheap("descriptions", made.core, *options).stdout
    assert re.search(r"^applied +Ring<Job \*> +\(.*mine:1\)$", text, re.MULTILINE)
    assert "no variable or block leads to a type of that name" in text and "\x1b" not in text


def test_the_command_lists_built_in_descriptions(tmp_path):
    core = dump(build("inventory.cpp", tmp_path / "inventory"), tmp_path / "run").core
    rows = [row for row in report("descriptions", core)["rows"] if row["applied"]]
    vector = next(row for row in rows if row["type"].startswith("std::vector<"))
    assert vector["built_in"]
    assert "vector" in (ROOT / vector["file"]).read_text().splitlines()[vector["line"] - 1]


def test_a_described_owner_is_declared_in_the_snapshot(made, tmp_path):
    coreheap("snap", made.core, "--hints", DESCRIPTIONS, "-o", tmp_path / "saved.chs")
    roots = report("tree", tmp_path / "saved.chs", "--filter", "g_ring")["tree"]["children"]
    assert [(root["name"], root["confidence"]) for root in roots] == [("g_ring", "declared")]
