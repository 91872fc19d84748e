"""The cores of the programs that scripts/real-types and scripts/real-growth score."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.workloads import ROOT
from real_growth import dumps
from real_growth.cases import read_cases
from real_types import building, dumping, programs


def real_cores(keep: Path | None) -> Iterator[tuple[str, Path]]:
    """They take long to make, so without a folder they stay where those scripts keep them."""
    types = (keep / "real-types" if keep else building.CACHE).resolve()
    types.mkdir(parents=True, exist_ok=True)
    for program in programs.PROGRAMS:
        yield program.name, dumping.dump(program, building.build(program, types), types).core

    subprocess.run([ROOT / "scripts" / "setup", "real"], check=True)
    growth = (keep / "real-growth" if keep else dumps.CACHE).resolve()
    table = read_cases(dumps.TABLE)
    for name, make in sorted(dumps.PROGRAMS.items()):
        cases = [case for case in table if case.program == name]
        yield name, dumps.dumped(name, make, cases, growth).core(len(cases))
