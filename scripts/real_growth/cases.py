"""The table of causes, and the verdict on what `diff` says of each."""

import csv
import json
import re
from collections import Counter
from dataclasses import asdict, dataclass, fields
from pathlib import Path

# From worst to best. A guess that is right is `lucky`, and one that is not is `unsure`.
VERDICTS = ["wrong", "unsure", "lucky", "right"]


@dataclass
class Case:
    program: str
    cause: str
    floor: str  # the worst verdict that passes
    answer: str  # a pattern for `KIND NAME | WHAT GREW`
    story: str


def read_cases(path: Path) -> list[Case]:
    with path.open(newline="") as file:
        return [Case(**row) for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]


def write_cases(path: Path, cases: list[Case]) -> None:
    rows = [[field.name for field in fields(Case)], *(asdict(case).values() for case in cases)]
    path.write_text("".join("\t".join(row) + "\n" for row in rows))


def judge(case: Case, diff_json: str) -> tuple[str, str]:
    """The verdict on the first suspect, and the line that was matched."""
    suspects = json.loads(diff_json)["suspects"]
    if not suspects:
        return "wrong", "no suspect"
    suspect = suspects[0]
    grew = ", ".join(row["name"] for row in suspect.get("grew", [])[:3])
    line = f"{suspect.get('kind', 'heap')} {suspect['name']} | {grew}"
    is_guess = suspect.get("confidence") == "guess"
    if re.search(case.answer, line):
        return "lucky" if is_guess else "right", line
    return "unsure" if is_guess else "wrong", line


def confidence_counts(counts: Counter[str]) -> str:
    """Whether confidence is earned. A case with no suspect counts as wrong and no guess."""
    right, lucky, unsure, wrong = (counts[verdict] for verdict in reversed(VERDICTS))
    return (f"not guesses: {right} right, {wrong} wrong (the aim is at most 1 wrong in 30)\n"
            f"guesses: {lucky} right, {unsure} wrong\n"
            f"right answers that are guesses: {lucky} of {right + lucky} "
            "(the aim is at most a quarter)")


def compare(verdict: str, floor: str) -> int:
    return VERDICTS.index(verdict) - VERDICTS.index(floor)
