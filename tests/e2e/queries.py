"""Two snapshots of one run of corpus/queries.c, with what the program said of its heap."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import harness

# Markup, the marks of CSV and of folded stacks, a line break, an escape, and a number at the end.
POISON = b'</script><img onerror=x>;=1,"\\\'\n\x1b[2J 123'
SHOWN = POISON.decode().replace("\n", r"\x0a").replace("\x1b", r"\x1b")


@dataclass
class Heap:
    snapshot: Path
    jobs: list  # from the head of the queue
    payloads: list
    odd: int
    sizes: dict  # of every block, by address

    @property
    def total(self):
        return sum(self.sizes.values())


def look(process, snapshot):
    said, sizes = {"job": [], "payload": [], "odd": []}, {}
    while (words := process.stdout.readline().split())[0] != "ready":
        said[words[0]].append(int(words[1]))
        sizes[int(words[1])] = int(process.stdout.readline().split()[1])
    harness.coreheap("snap", "--pid", process.pid, "--graph", "-o", snapshot)
    return Heap(snapshot, said["job"], said["payload"], said["odd"][0], sizes)


def two_heaps(folder):
    program = harness.build("queries.c", folder / "queries", "-O0")
    room = b"Q" * 40
    assert len(POISON) == len(room)
    program.write_bytes(program.read_bytes().replace(room, POISON))
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env={},
                          preexec_fn=None if harness.RANDOM_ADDRESSES else harness.fix_addresses
                          ) as process:
        before = look(process, folder / "before.chs")
        print(end="x", file=process.stdin, flush=True)
        return before, look(process, folder / "after.chs")
