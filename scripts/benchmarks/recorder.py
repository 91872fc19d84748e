"""What the recorder costs a program, beside heaptrack and the heap profiler of gperftools."""

from pathlib import Path
from subprocess import check_output

from benchmarks.timing import Command, Words, medians
from benchmarks.workloads import CORPUS, Workloads

SAMPLE = 512 << 10
TCMALLOC = "LD_PRELOAD=libtcmalloc.so.4"
ROUNDS = 300  # of corpus/recorder/busy.cpp


def measure(name: str, words: Words, shorter: Words, recorder: Path, work: Workloads,
            runs: int) -> None:
    def under(*settings: str, command: Words = words) -> Command:
        return Command(["env", *settings, *command])

    plain, sampling, full = medians(
        runs, under(), under(f"LD_PRELOAD={recorder}", f"COREHEAP_SAMPLE={SAMPLE}"),
        under(f"LD_PRELOAD={recorder}"))
    # With --raw, heaptrack leaves the naming of frames for later, as the recorder does.
    heaptrack = Command(["heaptrack", "--raw", "-o", work.folder / "heaptrack", *words]).seconds()
    (tcmalloc,) = medians(runs, under(TCMALLOC, command=shorter))
    profiler = under(TCMALLOC, f"HEAPPROFILE={work.folder / 'profile'}", command=shorter).seconds()
    costs = (sampling / plain, full / plain, heaptrack / plain, profiler / tcmalloc)
    print(f"{name:<9} {plain:7.3f}", *(f"{cost - 1:+10.1%}" for cost in costs), flush=True)


def overhead(work: Workloads, recorder: Path, runs: int) -> None:
    print(f"Time added, with samples {SAMPLE >> 10} KiB apart. The slow tools run once, and"
          " gperftools on less work, against plain tcmalloc.")
    print(f"{'':<9} plain s", *(f"{title:>10}" for title in
                                ("sampling", "full", "heaptrack", "gperftools")))
    source = CORPUS / "recorder" / "busy.cpp"
    busy = work.program("busy", source)
    measure("busy.cpp", [busy, ROUNDS], [busy, ROUNDS // 30], recorder, work, 2 * runs + 1)
    # The compiler itself, since heaptrack does not follow the driver's children.
    compiler = check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    words: Words = [compiler, "-quiet", work.program("busy.ii", source, "-E"), "-o",
                    work.folder / "busy.s"]
    measure("cc1plus", words, [*words, "-fsyntax-only"], recorder, work, runs)
