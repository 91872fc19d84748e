"""Notes each object that the collector knows, and what those refer to. Runs on Python 2.7 too."""

import gc
import os
import sys


class Session(object):
    def __init__(self, number):
        self.name = "user-%d" % number * 3
        self.scores = [number + 0.5, number << 70]


class Slotted(object):
    __slots__ = ["tags"]


class Registry(dict):
    pass


class Meta(type):
    pass


def build():
    kept = Registry()
    odd = Meta("with spaces, and 'quotes'", (object,), {})
    for number in range(300):
        slotted = Slotted()
        slotted.tags = set([str(number) * 2, b"%d bytes" % number])
        kept[number] = (Session(number), slotted, odd(), bytearray(number), lambda: number)
    return kept


KEPT = build()
# The program's own objects are all that is sure to last until the dump.
WAITING, SEEN = [KEPT], set()
while WAITING:
    item = WAITING.pop()
    if id(item) in SEEN or isinstance(item, type):
        continue
    SEEN.add(id(item))
    sys.stdout.write("object %#x %s\n" % (id(item), type(item).__name__))
    if not callable(item):
        WAITING.extend(gc.get_referents(item))
del item, SEEN
sys.stdout.flush()
os.abort()
