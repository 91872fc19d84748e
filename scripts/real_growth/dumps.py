"""The dumps of a program, which are made again only when its recipe has changed."""

import hashlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from . import interpreters, libraries, servers
from .cases import Case
from .folder import CORPUS, ROOT, Folder

Recipe = Callable[[Folder], None]

CACHE = ROOT / "build-real" / "growth"
# The set that coreheap is tuned to.
TABLE = CORPUS / "cases.tsv"
PROGRAMS = libraries.PROGRAMS | interpreters.PROGRAMS | servers.PROGRAMS


def recipe_digest(program: str, make: Recipe, causes: list[str]) -> str:
    recipe = Path(sys.modules[make.__module__].__file__ or "")
    inputs = [path for path in sorted(CORPUS.rglob("*"))
              if path.is_file() and path.stem in (program.removesuffix("-g"), "causes", "grow")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in [recipe, *inputs])
                          + " ".join(causes).encode()).hexdigest()


def dumped(program: str, make: Recipe, cases: list[Case], cache: Path) -> Folder:
    folder = Folder(cache / program, [case.cause for case in cases])
    stamp, digest = folder.path / "made", recipe_digest(program, make, folder.causes)
    if not stamp.exists() or stamp.read_text() != digest:
        shutil.rmtree(folder.path, ignore_errors=True)
        folder.path.mkdir(parents=True)
        make(folder)
        stamp.write_text(digest)
    return folder
