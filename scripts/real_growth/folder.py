"""The folder in which one program is built, run and dumped."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORPUS = ROOT / "corpus" / "real"
JOBS = f"-j{os.cpu_count()}"

Words = Sequence[str | Path]


@dataclass
class Folder:
    path: Path
    causes: list[str]  # in the order in which the program is made to grow

    def run(self, words: Words, inside: str = ".") -> None:
        log = self.path / "log"
        with log.open("a") as output:
            status = subprocess.run(words, cwd=self.path / inside, stdin=subprocess.DEVNULL,
                                    stdout=output, stderr=output).returncode
        if status:
            last = "\n".join(log.read_text(errors="replace").splitlines()[-20:])
            raise SystemExit(f"{last}\n{self.path.name}: {words[0]} failed; see {log}")

    def unpack_source(self, package: str) -> Path:
        """Debian 12's source of a package, without Debian's patches, in ./source."""
        script = ('set -e; downloads=$1; . "$2"; '
                  'private_apt bookworm amd64 apt-get -qq source --download-only "$3"; '
                  'dpkg-source -q --skip-patches -x ./*.dsc source')
        self.run(["bash", "-c", script, "bash", self.path.parent,
                  ROOT / "scripts" / "packages.sh", package])
        return self.path / "source"

    @contextlib.contextmanager
    def start(self, words: Words, *environment: str) -> Iterator["subprocess.Popen[str]"]:
        """Runs a program at fixed addresses, so that a verdict repeats."""
        command = ["setarch", "-R", "env", "-i", "PATH=/usr/bin:/bin", *environment, *words]
        with (self.path / "log").open("a") as log, subprocess.Popen(
                command, cwd=self.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                stderr=log, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    def core(self, step: int) -> Path:
        """The dump that was taken after this many causes."""
        return self.path / f"{step}.core"

    def dump(self, process: "subprocess.Popen[str]", step: int) -> None:
        self.run(["gdb", "-nx", "-batch", "-readnever", "-iex", "set debuginfod enabled off",
                  "-p", str(process.pid), "-ex", f"gcore {self.core(step).name}"])

    def drive(self, words: Words) -> None:
        """Dumps a program that follows corpus/real/causes.h, at its start and after each cause."""
        with self.start(words) as process:
            assert process.stdin and process.stdout
            for step, cause in enumerate([None, *self.causes]):
                if cause:
                    print(cause, file=process.stdin, flush=True)
                if process.stdout.readline() != "ready\n":
                    raise SystemExit(f"{self.path.name} ended early; see {self.path / 'log'}")
                self.dump(process, step)
