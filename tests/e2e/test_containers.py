"""Compressed, wrapped and piped inputs. The stock tools pack them, and the oracle has the truth."""

import base64
import os
import resource
import struct
import subprocess
from types import SimpleNamespace

import pytest

import harness
import oracle

TOOLS = {"zstd": "zstd -1", "xz": "xz -0", "lz4": "lz4 -B4", "gzip": "gzip -1"}
MIB = 2**20


def pack(command, data):
    """From a pipe, so that the header has no content size."""
    return subprocess.run([*command.split(), "-c"], input=data, capture_output=True,
                          check=True).stdout


def apport(packed, newline=b"\n"):
    """Each line is padded by itself, as apport does it."""
    lines = [b"ProblemType: Crash", b"ProcMaps:", b" CoreDump: base64", b"CoreDump: base64"]
    lines += [b" " + base64.b64encode(packed[at:at + 1000]) for at in range(0, len(packed), 1000)]
    return newline.join([*lines, b"Later: base64", b" AAAA", b""])


@pytest.fixture(scope="module")
def good(workdir, oracle_so):
    program = harness.build("live.c", workdir / "live")
    core = harness.dump([program, "abort"], workdir / "dump", preload=[oracle_so]).core
    data = core.read_bytes()
    live = oracle.read(core).live
    return SimpleNamespace(core=core, data=data,
                           live={"count": len(live), "bytes": sum(live.values())},
                           packed={name: pack(tool, data) for name, tool in TOOLS.items()})


@pytest.fixture
def put(tmp_path):
    def write(data, name="input"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name
    return write


def assert_whole(good, *arguments, **options):
    report = harness.report("top", *arguments, **options)
    assert report["complete"] and report["live"] == good.live


def assert_refused(words, *arguments, **options):
    result = harness.coreheap("top", *arguments, status=3, **options)
    assert words in result.stderr and not result.stdout


def cat(path):
    return subprocess.Popen(["cat", path], stdout=subprocess.PIPE)


def capped(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


@pytest.mark.parametrize("name", TOOLS)
def test_every_block_survives(good, put, name):
    found = harness.blocks(put(good.packed[name]))
    oracle.assert_exact(good.core, {address: block.size for address, block in found.items()})


@pytest.mark.parametrize("tool", ["zstd -1 --long=31", "pzstd -1", "lz4 -BD -B4 -BX", "lz4 -B7",
                                  "xz -0 -T2 --block-size=100000 --check=sha256"])
def test_variants(good, put, tool):
    assert_whole(good, put(pack(tool, good.data)))


@pytest.mark.parametrize("tool", TOOLS.values())
def test_several_frames_and_padding(good, put, tool):
    parts = [good.data[:2], b"", good.data[2:300001], good.data[300001:]]
    assert_whole(good, put(b"".join(pack(tool, part) for part in parts) + bytes(512)))


@pytest.mark.parametrize("name, newline", [("gzip", b"\n"), ("zstd", b"\r\n")])
def test_apport(good, put, name, newline):
    report = apport(good.packed[name], newline)
    assert_whole(good, put(report))
    assert_whole(good, put(pack("xz -0", report)))


def test_bad_apport(good, put):
    assert_refused("holds no core", put(b"ProblemType: Bug\nDate: today\n"))
    report = apport(good.packed["gzip"])
    assert_refused("not base64", put(report[:500] + b"?" + report[501:]))
    assert not harness.report("top", put(report[:-60]))["complete"]


@pytest.mark.parametrize("name", [None, "zstd"])
def test_standard_input_and_pipes(good, put, tmp_path, name):
    path = put(good.packed[name]) if name else good.core
    with open(path, "rb") as file:
        assert_whole(good, "-", stdin=file)
    with open(put(b"skip" + path.read_bytes(), "offset"), "rb", buffering=0) as file:
        file.seek(4)
        assert_whole(good, "-", stdin=file)
    with cat(path) as writer:
        assert_whole(good, "-", stdin=writer.stdout)
    with cat(path) as writer:
        fd = writer.stdout.fileno()
        assert_whole(good, f"/dev/fd/{fd}", pass_fds=[fd])
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen(["timeout", "60", "cp", path, tmp_path / "fifo"]):
        assert_whole(good, tmp_path / "fifo")


def test_misuse_of_standard_input(good, put):
    assert_refused("standard input: the input is empty", "-", stdin=subprocess.DEVNULL)
    assert "only once" in harness.coreheap("diff", "-", "-", status=2).stderr
    path = put(good.packed["zstd"])
    with open(path, "rb") as file:
        harness.coreheap("snap", "-", "-o", path, stdin=file, status=3)
    assert path.read_bytes() == good.packed["zstd"]


def test_snapshots_and_their_names(good, put, tmp_path):
    for name, output in [("a.core.zst", "a.core.chs"), ("b.crash.gz", "b.chs"), (".xz", ".xz.chs")]:
        assert harness.report("snap", put(good.packed["zstd"], name),
                              cwd=tmp_path)["output"] == output
    with cat(good.core) as writer:
        harness.coreheap("snap", "-", stdin=writer.stdout, cwd=tmp_path)
    packed = pack("gzip", (tmp_path / "stdin.chs").read_bytes())
    with cat(put(packed)) as writer:
        assert_whole(good, "-", stdin=writer.stdout)
    assert_refused("cut short", put(packed[:-1]))


@pytest.mark.parametrize("name", TOOLS)
def test_a_cut_stream_is_partial(good, put, name):
    packed = good.packed[name]
    for size in (len(packed) * 3 // 4, len(packed) - 1):
        report = harness.report("top", put(packed[:size]))
        assert not report["complete"] and report["leaked"] is None
        assert any(warning["code"] == "truncated" and name in warning["message"]
                   for warning in report["warnings"])
    assert report["live"] == good.live
    assert_refused("cut short", put(packed[:8]))


@pytest.mark.parametrize("name", TOOLS)
def test_a_damaged_stream_is_refused(good, put, name):
    packed = bytearray(good.packed[name])
    assert_refused(f"the {name} data is damaged", put(packed + b"something else altogether"))
    # A changed match may lead to the same bytes, so the compressor says when there is damage.
    for at in range(len(packed) // 2, len(packed)):
        packed[at] ^= 0x55
        if subprocess.run([name, "-t"], input=packed, capture_output=True).returncode:
            break
    assert_refused(f"the {name} data is damaged", put(packed))


def test_other_content(put):
    assert_refused("not a core dump", put(pack("zstd", b"text\n" * 100000)))
    assert_refused("empty", put(pack("gzip", b"")))
    assert_refused("lz4 -dc", put(pack("lz4 -l", b"text")))


def test_the_temporary_file(good, put, tmp_path):
    path = put(good.packed["zstd"])
    folder = tmp_path / "scratch"
    env = {**os.environ, "TMPDIR": str(folder)}
    assert_refused(f"in {folder}: No such file or directory; set TMPDIR", path, env=env)
    folder.mkdir()
    assert_refused(f"in {folder}: File too large; set TMPDIR", path, env=env,
                   preexec_fn=capped(resource.RLIMIT_FSIZE, 100000))

    with subprocess.Popen([harness.COREHEAP, "top", "-"], stdin=subprocess.PIPE, env=env) as run:
        # The write returns only when all but a pipe's worth has been read.
        run.stdin.write(good.data[:4096] + bytes(32 * MIB) + b"x" * 4 * MIB)
        fds = [f"/proc/{run.pid}/fd/{fd}" for fd in os.listdir(f"/proc/{run.pid}/fd")]
        scratch, = [os.stat(fd) for fd in fds if os.readlink(fd).startswith(str(folder))]
        run.kill()
    assert scratch.st_nlink == 0 and scratch.st_blocks * 512 < 8 * MIB < scratch.st_size
    assert not list(folder.iterdir())


def test_a_bomb_is_known_by_its_headers_and_a_sparse_core_is_not_one(good, put):
    zeros = pack("zstd", bytes(16 * MIB)) * 4
    assert_refused("over the limit", put(good.packed["zstd"] + zeros))
    assert_refused("over the limit", put(pack("zstd", b"\x7fELF") + zeros))
    assert_refused("over the limit", put(pack("zstd", b"MDMP") + zeros))

    # The same zeros, as a segment in place of the last one, which is the stack or the kernel's.
    data = bytearray(good.data)
    (table,), (count,) = struct.unpack_from("<Q", data, 32), struct.unpack_from("<H", data, 56)
    struct.pack_into("<IIQQQQQ", data, table + 56 * (count - 1),
                     1, 4, len(data), 1 << 47, 0, 64 * MIB, 64 * MIB)
    assert harness.report("top", put(pack("zstd", data) + zeros))["live"] == good.live


def test_a_full_disk(good, put, tmp_path):
    """A small file system in a mount namespace, where the shell lists what is left on it."""
    def on_small_disk(size, command):
        script = (f"mount -t tmpfs -o size={size} none disk && cd disk && echo precious >old && "
                  f'TMPDIR=. "$0" {command}; echo "$? $(ls -A) $(cat old)"')
        return subprocess.run(["unshare", "--map-root-user", "--mount", "sh", "-c", script,
                               harness.COREHEAP], cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "disk").mkdir()
    unpacking = on_small_disk("64k", f"top {put(good.packed['zstd'])}")
    assert "No space left on device; set TMPDIR" in unpacking.stderr
    assert unpacking.stdout == "3 old precious\n"
    for output in ("old", "new"):
        writing = on_small_disk("4k", f"snap -q {good.core} -o {output}")
        assert "No space left on device" in writing.stderr
        assert writing.stdout == "3 old precious\n"


def test_limits(good, put):
    data = good.packed["zstd"]
    for _ in range(3):
        data = pack("lz4", data)
    assert_whole(good, put(data))
    assert_refused("nested more than 4 deep", put(pack("lz4", data)))

    # Over a terabyte of zeros.
    zeros = pack("zstd", pack("lz4", bytes(16 * MIB)) * 100)
    assert_refused("over the limit", put(pack("zstd", good.packed["lz4"]) + zeros * 1000))
    # Frames that hold nothing cost time too.
    nothing = pack("zstd", pack("gzip", b"") * 500000)
    assert_refused("over the limit", put(nothing * 100))
