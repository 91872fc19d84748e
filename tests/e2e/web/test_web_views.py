"""What each view of the page shows."""

import os
import re

import harness
from browsing import MARKUP, api, dump_of, serving, write_profile, write_report


def test_growth_outside_the_heap(page, tmp_path):
    program = harness.build("growth/beyond_heap.cpp", tmp_path / "beyond_heap")
    cores = [harness.dump([program, "lost", steps], tmp_path / str(steps)).core for steps in (0, 9)]
    page.open(write_report(tmp_path, *cores).as_uri())
    name, kind, confidence, growth = page.texts(".answer td")[:4]
    assert (kind, confidence, growth) == ("anonymous", "guess", "+9.0 MiB")
    assert "To settle it" in name
    assert "Anonymous mappings+9.0 MiB+9.0 MiB" in page.texts(".growth tr")


def recorded_objects(made):
    """The types of all that corpus/own_pools.c made, and how many came from malloc."""
    lines = [line.split("\t") for line in made.output.splitlines()]
    return ([line[2] for line in lines if line[0] == "="], sum(line[0] == "+" for line in lines))


def test_pools(page, tmp_path):
    program = harness.build("own_pools.c", tmp_path / "own_pools")
    mapped, flexible = (harness.dump([program, how], tmp_path / how)
                        for how in ("mapped", "flexible"))
    types, from_malloc = recorded_objects(mapped)
    page.open(write_report(tmp_path, mapped.core).as_uri())
    assert f"{len(types) - from_malloc:,} objects" in page.texts(".figures")[0]
    page.shows("In pools outside malloc")
    page.shows("g_users → user.name")
    types, from_malloc = recorded_objects(flexible)
    with serving(flexible.core) as url:
        slabs = api(url, "blocks", type="chunk")["rows"]
        for sort in ("address", "size"):
            assert api(url, "blocks", sort=sort)["total"] == from_malloc
            assert api(url, "blocks", type="user", sort=sort)["total"] == types.count("user") > 0
        page.open(url.geturl())
        page.shows("Objects", "thead")
        page.driver.get(f"{url.geturl()}#block?address={slabs[0]['address']}")
        page.shows(f"chunk at {slabs[0]['address']}")
        page.driver.get("about:blank")


def test_every_view_keeps_names_as_text(page, shop):
    page.open(shop.report)
    page.shows("Largest owners")
    page.shows(MARKUP)
    for tab, text in [("Types", MARKUP), ("Leaks", "leaked in"), ("Memory", "thread stacks"),
                      ("Fragmentation", "Size class"), ("Threads", "which took signal 6"),
                      ("Modules", "Build-id")]:
        page.click(tab)
        page.shows(text)
        assert page.texts("img") == []
    background = page.find("body").value_of_css_property("background-color")
    page.click("Light / dark")
    assert page.find("body").value_of_css_property("background-color") != background


def test_the_largest_site_is_summed_over_its_callers(page, tmp_path):
    stacks = [[0x1000, 0x2000 + 16 * i] for i in range(7)] + 3 * [[0x3000]]
    page.open(write_report(tmp_path, write_profile(tmp_path, stacks)).as_uri())
    assert page.texts(".answer td") == ["0x1000", "56 B", "70.0%", "7",
                                        "0x3000", "24 B", "30.0%", "3"]
    page.click("0x3000")
    page.shows("live heap › 0x3000", ".trail")


def test_a_pipe_gets_the_report_alone(shop):
    piped = harness.coreheap("report", shop.old, "--json", "-o", "/dev/stdout").stdout
    assert piped.rstrip().endswith("</html>")


def test_warnings_are_on_every_view(page, shop, tmp_path):
    cut = tmp_path / "cut"
    cut.write_bytes(shop.new.read_bytes())
    os.truncate(cut, cut.stat().st_size - 65536)
    report = write_report(tmp_path, cut).as_uri()
    for view in ("leaks", "types", "modules"):
        page.open(f"{report}#{view}")
        assert page.texts("[aria-current]") == [view.title()]
        assert "This result is partial" in page.visible() and "[truncated]" in page.visible()


def printed_rows(*arguments):
    return [re.split(r"\s{2,}|(?<=[B%]) (?=\d)", line.strip())
            for line in harness.coreheap(*arguments).stdout.splitlines()]


def test_memory_is_as_info_prints_it(page, shop):
    printed = {row[-1]: row[:-1] for row in printed_rows("info", shop.new)[::-1]}
    page.open(f"{shop.report}#memory")
    shown = {name: [used, mapped, held] for name, used, _, mapped, held in page.rows("tfoot tr")}
    assert list(shown) == ["total", "reserved address space, which takes no memory"]
    assert shown == {name: printed[name] for name in shown}
    assert "static data of shop" in page.column("Mapping")


def test_fragmentation_has_the_totals_of_frag(page, shop):
    printed = printed_rows("frag", shop.new)
    page.open(f"{shop.report}#fragmentation")
    assert [row[1:] + row[:1] for row in page.rows("tfoot tr")] == [
        row for row in printed if row[-1] == "total"]
    _, size, detail = page.rows(".figure")[0]
    assert ["unused", f"{size} {detail}"] in printed


def test_leaks_have_totals_parts_and_sites(page, tmp_path):
    (tmp_path / "lose.c").write_text(
        "#include <stdlib.h>\nstruct page { char text[1000]; };"
        "struct book { struct page *page; long id[4]; }; struct book *volatile g_last;"
        "void lose(void) { g_last = calloc(1, 40); g_last->page = calloc(1, 1000); g_last = 0; }"
        "void wipe(void) { volatile char bytes[8192] = {0}; free(malloc(1)); }"
        "int main(void) { for (int i = 0; i < 4; i++) lose(); wipe(); abort(); }")
    program = harness.build(tmp_path / "lose.c", tmp_path / "lose", "-O0")
    recorder = os.path.join(os.path.dirname(harness.COREHEAP), "libcoreheap-recorder.so")
    core = harness.dump(program, tmp_path / "run", preload=[recorder]).core
    page.open(f"{write_report(tmp_path, core).as_uri()}#leaks")
    assert page.rows(".figure") == [["Direct", "160 B", "4 blocks"],
                                    ["Indirect", "3.9 KiB", "4 blocks"]]
    assert "holds 3.9 KiB in 4 blocks" in page.column("Group")[0]
    assert page.column("Site") == ["lose"] and page.column("Direct blocks") == ["4", "4"]


def test_a_stack_overflow_is_folded_down_to_its_callers(page, tmp_path):
    core = dump_of(tmp_path, "#include <stdlib.h>\n#include <sys/resource.h>\nint pong(int);"
                   "int ping(int n) { return 1 + pong(n + 1); }"
                   "int pong(int n) { return 1 + ping(n + 1); }"
                   "int main(void) { setrlimit(RLIMIT_STACK, &(struct rlimit){3 << 20, 3 << 20});"
                   "free(malloc(1)); return ping(0); }")
    harness.coreheap("snap", core, "-o", tmp_path / "deep.chs")
    printed = harness.coreheap("info", tmp_path / "deep.chs").stdout
    times = re.search(r"\(#\d+ to #\d+ repeat ([\d,]+) more times\)\n(.*\n)?.* main ", printed)
    # Each call takes 32 bytes.
    assert 0.95 < int(times[1].replace(",", "")) * 64 / (3 << 20) <= 1
    report = write_report(tmp_path, tmp_path / "deep.chs")
    assert report.stat().st_size < 200_000
    page.open(report.as_uri())
    page.shows("The heap is empty")
    page.shows("SIGSEGV in a deep recursion of p", ".crash")
    page.shows("signal 11 (Segmentation fault) at 0x", ".crash")
    page.click("See its stack")
    page.shows(f"These 2 frames repeat {times[1]} more times.")
    assert len(page.texts("li")) < 12 and "mainmade.c:3" in page.texts("li")


def test_a_recursion_with_no_cycle_keeps_both_ends(page, tmp_path):
    core = dump_of(tmp_path, "#include <stdlib.h>\nint down(int n) { if (!n) abort();"
                   "if (rand() & 64) return 1 + down(n - 1); return 2 * down(n - 1); }"
                   "int main(void) { free(malloc(1)); return down(5000); }", "-s")
    with serving(core) as url:
        assert api(url, "blocks")["total"] == 0
        frames = api(url, "summary")["threads"][0]["frames"]
        assert len(frames) > 5000
        page.open(f"{url.geturl()}#threads")
        page.shows("frames are left out")
        items = page.texts("li:not(.aside)")
        # The binary is stripped.
        assert len(items) < 1100 and items[-1] == f"{frames[-1]['pc']}made"
