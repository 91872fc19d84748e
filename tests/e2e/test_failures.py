"""When the Nth allocation or write fails, the result is the right one or a clean error.

Every write is failed in turn, and a seeded sample of the allocations.
COREHEAP_EVERY_ALLOCATION=1 fails each of those too, which takes minutes.
"""

import itertools
import os
import random

import pytest

from harness import build, coreheap, dump


class Trial:
    def __init__(self, folder):
        self.shim = build("fail_nth.c", folder / "fail_nth.so", "-shared", "-fPIC")
        program = build("reach/long_list.c", folder / "long_list")
        self.core = dump([program, 10], folder / "run").core
        self.mark, self.output = folder / "mark", folder / "out" / "old.chs"
        self.output.parent.mkdir()
        self.right = self.run({}).stdout, self.output.read_bytes()

    def run(self, variables):
        self.mark.unlink(missing_ok=True)
        self.output.write_bytes(b"old")
        env = {"LD_PRELOAD": str(self.shim), "FAIL_MARK": str(self.mark), **variables}
        return coreheap("snap", self.core, "-j", 1, "--graph", "--json", "-o", self.output,
                        status=(0, 3), env=env)

    def fail(self, variable, n):
        """False when there is no Nth one."""
        result = self.run({variable: str(n)})
        assert list(self.output.parent.iterdir()) == [self.output]
        if result.returncode == 0:
            assert (result.stdout, self.output.read_bytes()) == self.right, n
        else:
            assert result.stderr.startswith("coreheap: ") and result.stderr.count("\n") == 1, n
            assert self.output.read_bytes() in (b"old", self.right[1]), n
        return self.mark.exists()


@pytest.fixture(scope="module")
def trial(workdir):
    return Trial(workdir)


def test_every_write(trial):
    assert next(n for n in itertools.count(1) if not trial.fail("FAIL_WRITE", n)) > 1


def test_allocations(trial):
    beyond = next(1 << bits for bits in range(30) if not trial.fail("FAIL_ALLOCATION", 1 << bits))
    assert beyond > 100
    if os.environ.get("COREHEAP_EVERY_ALLOCATION"):
        last = next(n for n in itertools.count(1) if not trial.fail("FAIL_ALLOCATION", n))
        print(f"{last - 1} allocations")
    for n in random.Random(1).sample(range(1, beyond), 40):
        trial.fail("FAIL_ALLOCATION", n)
