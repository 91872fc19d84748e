"""What a dump's memory holds, as `show`, `strings`, `find` and SQL give it. corpus/values.cpp knows
the answers."""

import csv
import io
import json
import subprocess

import pytest

import harness
from harness import coreheap, report

SECRET = "password-7919-of-the-vault"
UTF16 = "sixteen é😀 bits, in a block"
HOSTILE = '=cmd()\\x1b[2J\\x0a\\x09"\\xff'


@pytest.fixture(scope="module", params=["libstdc++", "libc++"])
def any_dump(request, workdir, dump):
    if request.param == "libstdc++":
        return dump
    program = harness.build("values.cpp", workdir / "values-libc++", "-O0",
                            *harness.libcxx_flags(), compiler="clang")
    return harness.dump(program, workdir / "libc++")


@pytest.fixture(scope="module")
def dump(workdir):
    return harness.dump(harness.build("values.cpp", workdir / "values", "-O0"), workdir / "gcc")


def at(dump, name):
    return hex(dump.said(name)[0])


def fields(dump, name, *options):
    return report("show", dump.core, at(dump, name), *options)["fields"]


def rows(dump, query):
    return [list(row.values()) for row in report("sql", dump.core, query)["rows"]]


def test_show_gives_lengths_elements_and_strings(any_dump):
    shown = {field["name"]: field for field in fields(any_dump, "values")}
    expected = {
        "numbers": "3 elements {3, -1, 4}",
        "none": "0 elements",
        "many": "1000 elements {7, 7, 7, 7, 7, 7, 7, 7, ...}",
        "names": '3 elements {"one", "two", "three"}',
        "couple": "2 elements {1, 2}",
        "chain": "3 elements {5, 6, 7}",
        "queue": "1300 elements {700, 701, 702, 703, 704, 705, 706, 707, ...}",
        "sorted": "7 elements {10, 20, 30, 50, 70, 80, 90}",
        "places": '2 elements {"east": {x: 1, y: 0}, "west": {x: -1, y: 0}}',
        "squares": "500 elements {0: 0, 1: 1, 2: 4, 3: 9, 4: 16, 5: 25, 6: 36, 7: 49, ...}",
        "rows": "2 elements {1 element {1}, 2 elements {2, 3}}",
        "some": "42", "nothing": "empty", "gone": "empty", "corner.y": "9",
        "word": '"chosen"', "count": "17", "anything": "12",
        "small": '"tiny"', "empty": '""', "zeros": '"a\\x00b"', "hostile": f'"{HOSTILE}"',
        "essay": f'"{"e" * 80}"...', "view": '"a literal"',
        "wide": '"wide é😀"', "letter": '"w"', "utf16": f'"{UTF16}"', "units": '"units"',
        "negative": "-3",
    }
    assert {name: shown[name]["value"] for name in expected} == expected
    assert [shown[name]["length"] for name in ("table", "essay", "some")] == [500, 5003, None]
    assert shown["wide_pointer"]["value"].endswith(' "pointed"')
    assert shown["gone"]["target"] is None
    assert shown["shared"]["target"]["type"] == "Point"


def test_a_node_names_its_key_and_its_value(any_dump):
    assert [(field["name"], field["value"]) for field in fields(any_dump, "east")] == [
        ("key", '"east"'), ("value.x", "1"), ("value.y", "0")]


def test_a_users_descriptions_are_read_as_the_built_in_ones(dump, tmp_path):
    hints = tmp_path / "own.txt"
    hints.write_text("[type Ring]\nbuffer = slots\nof = int\nfirst = head\nlength = used\n"
                     "capacity = room\n[type Name]\nstring = letters, used\n"
                     "[type Blob]\nbuffer = letters\ntext = 1\nlength = used\n")
    shown = {field["name"]: field["value"] for field in fields(dump, "own", "--hints", hints)}
    assert [shown[name] for name in ("ring", "name", "blob")] == [
        "3 elements {10, 20, 30}", '"Ada"', "3 bytes 01 02 03"]


def test_a_long_string_is_whole_on_request(dump):
    for option in (["--full"], ["-n", "0"]):
        assert [field["value"] for field in fields(dump, "essay", *option)] == [
            f'"{"e" * 5000}END"']


def test_a_broken_list_has_no_length(dump):
    (field,) = fields(dump, "broken")
    assert field["value"].startswith("at least ") and field["length"] is None


def test_untyped_words_have_text_and_symbols(dump):
    first, second = fields(dump, "untyped")[:2]
    assert first["value"] == f"{dump.said('table')[0] + 16:#x} <g_table+16>"
    assert second["text"] == "ab.cd..."
    assert "|ab.cd...|" in coreheap("show", dump.core, at(dump, "untyped")).stdout


def test_any_address_is_read_as_a_type(dump):
    address = hex(dump.said("untyped")[0] + 16)

    def read(name):
        shown = report("show", dump.core, address, "--as", name)["fields"]
        return [(field["offset"], field["name"], field["value"]) for field in shown]

    assert read("Point") == [(16, "x", "5"), (20, "y", "6")]
    assert read("int[2]") == [(16, "[0]", "5"), (20, "[1]", "6")]
    assert "no type `Pint`" in coreheap("show", dump.core, address, "--as", "Pint", status=3).stderr
    assert "does not hold" in coreheap("show", dump.core, "0x10", "--as", "Point", status=3).stderr


def test_duplicates_agree_with_the_programs_own_count(any_dump):
    found = report("strings", any_dump.core)
    labels = {row["text"]: row for row in found["rows"] if row["text"].startswith("label ")}
    counted = zip(any_dump.said("copies"), any_dump.said("wasted"))
    expected = {f"label {number}, which is too long to lie in place": figures
                for number, figures in enumerate(counted) if figures[0] > 1}
    assert len(expected) > 20
    assert {text: (row["copies"], row["wasted"]) for text, row in labels.items()} == expected
    first = found["rows"][0]
    assert {owner["name"] for owner in first["owners"]} == {"g_labels[]", "g_copies[]"}
    assert sum(owner["count"] for owner in first["owners"]) == first["copies"]
    wasted = [row["wasted"] for row in found["rows"]]
    assert wasted == sorted(wasted, reverse=True)
    assert sum(wasted) == found["wasted"]["bytes"] == sum(row["bytes"] for row in found["owners"])
    assert [(row["text"], row["encoding"], row["copies"]) for row in found["rows"]
            if row["text"] not in labels] == [
        ("a title that three blocks hold", "utf-16", 3), (SECRET, "utf-8", 2)]


def test_find_gives_the_blocks_with_their_types_and_owners(dump):
    def found(*words):
        return report("find", dump.core, *words)["rows"]

    (wide,) = found("é😀 bits")
    assert (wide["address"], wide["encoding"], wide["context"], wide["owner"]) == (
        at(dump, "utf16"), "utf-16", UTF16, "g_values → Values.utf16")
    assert int(wide["at"], 16) == dump.said("utf16")[0] + 2 * len("sixteen ")
    assert len(found("label 0, which")) == dump.said("copies")[0]
    assert [row["at"] for row in found("far inside")] == [
        hex(dump.said("large")[0] + (3 << 20) - 3)]
    assert [row["address"] for row in found("--bytes", "00 00 66 61 72 20 69")] == [
        at(dump, "large")]
    assert [row["type"] for row in found("--pointer", at(dump, "essay"))] == ["Values"]
    cut = report("find", dump.core, "label 0, which", "-n", 2)
    assert (len(cut["rows"]), cut["more"]) == (2, True)
    assert found("no block holds this") == []


@pytest.mark.parametrize("words", [[], [""], ["a", "--bytes", "61"], ["--bytes", "6"],
                                   ["--bytes", "zz"], ["--pointer", "here"]])
def test_find_refuses_what_it_cannot_look_for(dump, words):
    assert coreheap("find", dump.core, *words, status=2).stdout == ""


def test_sql_reads_fields(any_dump):
    expected = {
        "small": "tiny", "plain": "a C string", "utf16": UTF16, "negative": -3, "atomic": 11,
        "numbers": 3, "numbers[1]": -1, "numbers[3]": None, "queue[1299]": 1999, "rows[1][1]": 3,
        "squares[499].key": 499, "squares[20]": 400, "places[1].value.x": -1, "names[2]": "three",
        "some": 42, "nothing": None, "corner.x": 8, "word": "chosen", "shared.y": 6,
        "shape->radius": 2.5, "null": None, "null.small": None, "x": None, "numbers[": None,
    }
    columns = ", ".join(f"field(address, '{path}')" for path in expected)
    (row,) = rows(any_dump, f"select {columns} from blocks where type = 'Values'")
    assert dict(zip(expected, row)) == expected
    assert rows(any_dump, "select field(address, 'key'), field(address, 'value.x') from blocks "
                "where type like 'std::map<std::string, Point>%' order by 1") == [
        ["east", 1], ["west", -1]]


def test_sql_reads_text(dump):
    assert rows(dump, f"select length(text({at(dump, 'essay')})), text({at(dump, 'utf16')}), "
                f"text({at(dump, 'small')}), text({at(dump, 'values')}), text(16), text(null)") == [
        [5003, UTF16, "tiny", None, None, None]]
    assert rows(dump, "select count(*) from blocks where text(address) like 'label 0,%'") == [
        dump.said("copies")[:1]]


def test_a_computed_address_is_hex_only_in_a_table(dump):
    query = "select min(address) a, sum(size) from blocks where type = 'Values'"
    assert coreheap("sql", dump.core, query).stdout.split()[2] == at(dump, "values")
    assert rows(dump, query)[0][0] == dump.said("values")[0]


def test_contents_stay_text(dump):
    query = "select field(address, 'hostile') from blocks where type = 'Values'"
    printed = coreheap("sql", dump.core, query, "--format", "csv", "--timeout", "60").stdout
    assert list(csv.reader(io.StringIO(printed)))[1] == ["'" + HOSTILE]
    for words in (["sql", query], ["show", at(dump, "values")], ["find", "=cmd()"]):
        printed = coreheap(words[0], dump.core, words[1]).stdout
        assert "=cmd()" in printed and "\033" not in printed and "\t" not in printed


def test_contents_enter_no_snapshot_report_or_ci_output(dump, tmp_path):
    assert SECRET in coreheap("find", dump.core, "word-7919").stdout
    ci = ["--markdown", "out.md", "--junit", "out.xml"]
    for words in (["snap", "--graph", "-o", "graph.chs", *ci], ["report", "-o", "out.html"],
                  ["leaks", *ci], ["diff", dump.core, *ci], ["top", "--json"],
                  ["export", "--format", "heapsnapshot", "-o", "out.heapsnapshot"]):
        written = [coreheap(words[0], dump.core, *words[1:], cwd=tmp_path).stdout.encode()]
        written += [path.read_bytes() for path in tmp_path.iterdir()]
        assert not any(b"of-the-vault" in each or b"too long to lie" in each for each in written)
    packed = (tmp_path / "graph.chs").read_bytes()
    unpacked = subprocess.run(["zstd", "-dc"], input=packed[packed.index(b"\x28\xb5\x2f\xfd"):],
                              capture_output=True).stdout
    assert b"g_secrets" in unpacked and b"of-the-vault" not in unpacked
    for words in (["strings"], ["find", "word"], ["sql", "select text(address) from blocks"]):
        refusal = coreheap(words[0], tmp_path / "graph.chs", *words[1:], status=3)
        assert "dump" in refusal.stderr


def test_batch_gives_the_same_answers(dump):
    lines = [["strings"], ["find", "tiny"], ["show", at(dump, "east")],
             ["show", at(dump, "small"), "--as", "std::string"],
             ["sql", "select field(address, 'small') from blocks where type = 'Values'"]]
    questions = "".join(" ".join(f'"{word}"' for word in line) + "\n" for line in lines)
    answers = coreheap("batch", dump.core, "--json", "--mark", "END", input=questions).stdout
    assert [json.loads(answer) for answer in answers.split("END 0\n")[1:-1]] == [
        report(line[0], dump.core, *line[1:]) for line in lines]
