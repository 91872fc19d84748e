"""Notes what strings and numbers hold, and lost blocks whose addresses strings only spell."""

import ctypes
import os
import struct
import sys


class Label(str):
    pass


class Code(int):
    pass


def function(library, name, argument):
    found = getattr(library, name, None)
    if found:
        found.restype, found.argtypes = ctypes.c_void_p, [argument]
    return found


MALLOC = function(ctypes.CDLL(None), "malloc", ctypes.c_size_t)
# Each makes a copy in another encoding, which the string keeps. 3.12 has only the first.
TO_UTF8 = function(ctypes.pythonapi, "PyUnicode_AsUTF8", ctypes.py_object)
TO_WIDE = function(ctypes.pythonapi, "PyUnicode_AsUnicode", ctypes.py_object)
CONVERSIONS = ("\xe9", TO_UTF8), ("\u20ac", TO_UTF8), ("\xe9", TO_WIDE), ("e", TO_WIDE)
KEPT = []
for number in range(100):
    for letter, convert in CONVERSIONS:
        if convert:
            KEPT.append(letter * (20 * number + 2))
            print("held %#x copy" % convert(KEPT[-1]))
    for derived in Label(number), Code(number):
        derived.note = b"n" * (700 + number)
        KEPT.append(derived)
        print("held %#x attribute" % id(derived.note))
    address = MALLOC(3000)
    KEPT.append(struct.pack("PP", address, address).decode("latin-1"))
    print("spelled %#x block" % address)
sys.stdout.flush()
os.abort()
