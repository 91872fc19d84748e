"""Takes objects from pymalloc, says which, prints its statistics and aborts. For Python 2 and 3."""

import ctypes
import os
import sys

allocate, release = ctypes.pythonapi.PyObject_Malloc, ctypes.pythonapi.PyObject_Free
allocate.restype, allocate.argtypes = ctypes.c_void_p, [ctypes.c_size_t]
release.restype, release.argtypes = None, [ctypes.c_void_p]

sizes = [1 + index * 37 % 512 for index in range(int(sys.argv[1]))]
taken = [allocate(size) for size in sizes]
for index, (address, size) in enumerate(zip(taken, sizes)):
    # Whole arenas are given back in the middle, and single objects elsewhere.
    if index % 3 == 0 or len(sizes) // 4 < index < len(sizes) * 3 // 4:
        release(address)
    else:
        sys.stdout.write("object %d\nsize %d\n" % (address, size))
sys.stdout.flush()
os.dup2(1, 2)
abort = os.abort
if hasattr(sys, "_debugmallocstats"):
    sys._debugmallocstats()
abort()
