"""What the recorder costs a program, beside heaptrack and the heap profiler of gperftools."""

from pathlib import Path
from subprocess import check_output

from benchmarks.timing import Command, Words, medians
from benchmarks.workloads import CORPUS, Workloads

SAMPLE = 512 << 10
ROUNDS = 300  # of corpus/recorder/busy.cpp


def measure(name: str, words: Words, recorder: Path, folder: Path, runs: int) -> None:
    def under(*settings: str) -> Command:
        return Command(["env", *settings, *words])

    # The small differences need more runs than the slow tools have time for.
    plain, sampling, full, tcmalloc = medians(
        2 * runs + 1, under(), under(f"LD_PRELOAD={recorder}", f"COREHEAP_SAMPLE={SAMPLE}"),
        under(f"LD_PRELOAD={recorder}"), under("LD_PRELOAD=libtcmalloc.so.4"))
    # With --raw, heaptrack leaves the naming of frames for later, as the recorder does.
    heaptrack, profiler = medians(
        min(runs, 3), Command(["heaptrack", "--raw", "-o", folder / "heaptrack", *words]),
        under("LD_PRELOAD=libtcmalloc.so.4", f"HEAPPROFILE={folder / 'profile'}"))
    costs = (sampling / plain, full / plain, heaptrack / plain, profiler / tcmalloc)
    print(f"{name:<9} {plain:7.3f}", *(f"{cost - 1:+10.1%}" for cost in costs), flush=True)


def overhead(work: Workloads, recorder: Path, runs: int) -> None:
    print(f"Time added. Samples are {SAMPLE >> 10} KiB apart; gperftools is against plain tcmalloc.")
    print(f"{'':<9} plain s", *(f"{title:>10}" for title in
                                ("sampling", "full", "heaptrack", "gperftools")))
    source = CORPUS / "recorder" / "busy.cpp"
    measure("busy.cpp", [work.program("busy", source), ROUNDS], recorder, work.folder, runs)
    # The compiler itself: heaptrack does not follow the driver's children.
    unit = work.program("busy.ii", source, "-E")
    compiler = check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    measure("cc1plus", [compiler, "-quiet", unit, "-o", work.folder / "busy.s"], recorder,
            work.folder, runs)
