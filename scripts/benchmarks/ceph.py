"""A core of Debian's ceph-mon, whose two modules have 560 MB of DWARF once it is unpacked."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.workloads import unpack_packages

PACKAGES = """ceph-mon ceph-mon-dbg ceph-base librados2 librados2-dbg libboost-iostreams1.74.0
    libboost-program-options1.74.0 libboost-thread1.74.0 libfmt9 libibverbs1 libleveldb1d
    libnl-3-200 libnl-route-3-200 librdmacm1 libsnappy1v5""".split()
FSID = "11111111-2222-3333-4444-555555555555"
ADDRESS = "v2:127.0.0.1:3300"
# It runs in a network namespace of its own, which has only a loopback interface.
SERVE = f"""
ip link set lo up
monmaptool --create --fsid {FSID} --addv a '[{ADDRESS}]' monmap
ceph-mon -c ceph.conf -i a --mkfs --monmap monmap
ceph-mon -c ceph.conf -i a -f &
trap 'kill -KILL $!' EXIT
sleep 8
gdb -nx -batch -iex 'set debuginfod enabled off' -iex 'set auto-load off' -p $! -ex 'gcore core'
"""


@dataclass
class Ceph:
    program: Path
    debug_folder: Path
    core: Path


def write_settings(folder: Path, libraries: Path) -> None:
    settings = {
        "fsid": FSID, "mon host": ADDRESS, "mon data": folder / "data", "run dir": folder,
        "log file": folder / "log", "mon cluster log file": folder / "cluster.log",
        "crash dir": folder, "mon data avail crit": 0, "plugin dir": libraries / "ceph",
        "erasure code dir": libraries / "ceph" / "erasure-code",
        **{f"auth {party} required": "none" for party in ("cluster", "service", "client")},
    }
    (folder / "ceph.conf").write_text(
        "[global]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items()))


def ceph_mon(folder: Path) -> Ceph:
    """Downloads 270 MB of packages, and installs none. What the folder has is used again."""
    root = unpack_packages(folder, PACKAGES)
    ceph = Ceph(root / "usr/bin/ceph-mon", root / "usr/lib/debug", folder / "ceph-mon.core")
    if not ceph.core.exists():
        libraries = root / "usr/lib/x86_64-linux-gnu"
        write_settings(folder, libraries)
        environment = {
            "PATH": f"{root}/usr/bin:/usr/sbin:{os.defpath}",
            "LD_LIBRARY_PATH": f"{libraries}:{libraries}/ceph:{root}/lib/x86_64-linux-gnu",
        }
        served = subprocess.run(["unshare", "-rn", "sh", "-ec", SERVE], cwd=folder, text=True,
                                env=environment, capture_output=True)
        if served.returncode:
            raise SystemExit(f"ceph-mon gave no core: {served.stderr}")
        (folder / "core").rename(ceph.core)
    return ceph
