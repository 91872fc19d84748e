"""Counts the verdicts on a dump's blocks, and holds them to a floor."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .dumping import Dump
from .rules import Label, Verdict, judge

UNITS = ("blocks", "bytes")
SCORED = (Verdict.RIGHT, Verdict.UNKNOWN, Verdict.WRONG)


class Kind(NamedTuple):
    """Blocks with one label and one answer."""
    verdict: Verdict
    label: Label | None
    answer: str
    amounts: Counter[str]  # by unit


@dataclass(frozen=True)
class Score:
    kinds: list[Kind]

    def total(self, unit: str, verdicts: Iterable[Verdict]) -> int:
        return sum(kind.amounts[unit] for verdict in verdicts for kind in self.kinds
                   if kind.verdict == verdict)

    def percent(self, unit: str, verdict: Verdict) -> float:
        return 100 * self.total(unit, [verdict]) / self.total(unit, SCORED)

    def figures(self) -> dict[str, float]:
        """What a floor records."""
        return {"scored blocks": self.total("blocks", SCORED),
                **{f"{verdict.value} {unit}": round(self.percent(unit, verdict), 3)
                   for verdict in (Verdict.RIGHT, Verdict.WRONG) for unit in UNITS}}


def score(dump: Dump, blocks: Iterable[tuple[int, int, str]]) -> Score:
    """Takes the address, size and type of each block that coreheap lists."""
    unlisted = dict(dump.labels)
    amounts: dict[tuple[Label | None, str], Counter[str]] = {}
    for address, size, answer in blocks:
        key = unlisted.pop(address, None), answer
        amounts.setdefault(key, Counter()).update(blocks=1, bytes=size)
    if unlisted:
        address, label = unlisted.popitem()
        sys.exit(f"scripts/real-types: coreheap does not list {len(unlisted) + 1} live blocks of "
                 f"{dump.core}, such as {address:#x} from {label.site}")
    return Score([Kind(judge(label, answer, dump.typedefs), label, answer, amount)
                  for (label, answer), amount in amounts.items()])


def list_blocks(coreheap: str, dump: Dump) -> list[tuple[int, int, str]]:
    result = subprocess.run([coreheap, "list", dump.core, "--rows", "0", "--format", "ndjson"],
                            capture_output=True, text=True)
    if result.returncode or "[unsettled-types]" in result.stderr:
        raise SystemExit(f"{dump.core}: {result.stderr}")
    return [(int(row["address"], 16), row["size"], row["type"] or "?")
            for row in map(json.loads, result.stdout.splitlines())]


def better(name: str, one: float, other: float) -> float:
    return min(one, other) if name.startswith("wrong") else max(one, other)


def shortfalls(figures: dict[str, float], floor: dict[str, float],
               tolerance: dict[str, float]) -> list[str]:
    return [f"{name}: {figure:g}, where the floor has {floor[name]:g}"
            for name, figure in figures.items()
            if abs(better(name, figure, floor[name]) - figure) > tolerance.get(name, 0)]


def raised(floor: dict[str, float], figures: dict[str, float]) -> dict[str, float]:
    return {name: better(name, figure, floor.get(name, figure)) for name, figure in figures.items()}
