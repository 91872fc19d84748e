"""Follows the protocol of causes.h."""

import ctypes
import sys


class Visit:
    def __init__(self, number: int) -> None:
        self.number = number
        self.page = f"/articles/{number:016}"


visits: list[Visit] = []
strdup = ctypes.CDLL(None).strdup


def grow(cause: str, steps: int) -> None:
    for number in range(steps):
        if cause == "objects":
            visits.append(Visit(number))
        else:
            strdup(b"%090d" % number)


grow("objects", 4000)
grow("native-leak", 4000)
print("ready", flush=True)
for line in sys.stdin:
    grow(line.strip(), 160000)
    print("ready", flush=True)
