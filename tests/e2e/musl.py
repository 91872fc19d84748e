"""Builds programs against a packaged musl, and dumps them.

$MUSL names a folder in which Debian's musl and musl-dev are unpacked, for x86-64 or aarch64.
Without it, the installed ones are used.
"""

import os
import shutil
import subprocess
from pathlib import Path

import harness

ROOT = Path(os.environ.get("MUSL", "/"))
CPU = "x86_64" if (ROOT / "usr/lib/x86_64-linux-musl").exists() else "aarch64"
LINKAGES = {"shared": [], "static": ["-static"]}


def build(sources, output, *flags):
    """The loader has the name that it has on Alpine, if it is not the installed one."""
    libraries = ROOT / f"usr/lib/{CPU}-linux-musl"
    specs = (libraries / "musl-gcc.specs").read_text()
    if ROOT != Path("/"):
        loader = output.parent / f"ld-musl-{CPU}.so.1"
        if not loader.exists():
            shutil.copy(next(ROOT.glob(f"**/{CPU}-linux-musl/libc.so")), loader)
        specs = specs.replace("/usr/", f"{ROOT}/usr/").replace(f"/lib/{loader.name}", str(loader))
        flags = [*flags, f"-L{ROOT}/lib/{CPU}-linux-musl"]
    if CPU == "aarch64":
        flags = [*flags, "-mno-outline-atomics"]  # this libgcc's would call glibc
    output.with_suffix(".specs").write_text(specs)
    return harness.build(sources, output, "-specs", output.with_suffix(".specs"), *flags,
                         compiler=f"{CPU}-linux-gnu-gcc")


def dump(command, folder, **options):
    if CPU == "x86_64":
        return harness.dump(command, folder, **options)
    (folder / "core").mkdir(parents=True)  # so that qemu leaves no core of itself
    script = 'ulimit -c unlimited; exec env -i qemu-aarch64 -s 524288 "$@"'
    result = subprocess.run(["sh", "-c", script, "sh", *map(str, command)], cwd=folder,
                            capture_output=True, text=True, timeout=harness.TIMEOUT)
    core, = folder.glob("qemu_*.core")
    return harness.Dump(core, result.stdout)
