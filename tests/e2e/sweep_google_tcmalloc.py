"""workerd and mongod themselves. scripts/sweep-google-tcmalloc fetches them and runs this."""

import os
import signal
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from contextlib import contextmanager

import pymongo
import pytest

import harness
import oracle
import truth
from notes import containing, notes
from test_exact import SEEDS
from test_google_tcmalloc import STATS_BUFFER, assert_matches, bytes_in_use, sizes, totals

HOSTS = dict(host.split("=") for host in os.environ["HOSTS"].split())
GUARDED_OFFSETS = dict(host.split("=") for host in os.environ["GUARDED_OFFSETS"].split())
PER_CPU = {"GLIBC_TUNABLES": "glibc.pthread.rseq=0"}
MODES = {"threads": {}, "cpus": PER_CPU,
         "shards": {**PER_CPU, "BORG_EXPERIMENTS": "TEST_ONLY_TCMALLOC_SHARDED_TRANSFER_CACHE"},
         "guarded": {}}
# MongoDB refuses guarded pages, and per-CPU caches on recent kernels; a stored core has those.
BUILDS = [(host, mode) for host in HOSTS for mode in (["threads"] if "mongodb" in host else MODES)]
PLAIN_BUILDS = [build for build in BUILDS if build[1] in ("threads", "cpus")]
WORKERD_BUILDS = [build for build in PLAIN_BUILDS if "workerd" in build[0]]
SOURCES = harness.CORPUS / "google_tcmalloc"


def on(builds):
    return pytest.mark.parametrize("host, mode", builds)


def build_guest(sources, output, *flags):
    start = harness.build(SOURCES / "guest.c", output.with_suffix(".o"), "-c", "-fPIC")
    return harness.build(sources, output, start, "-shared", "-fPIC", "-fno-omit-frame-pointer",
                         f"-Wl,--version-script={SOURCES / 'guest.map'}", *flags)


@pytest.fixture(scope="module")
def scenes(workdir):
    return build_guest([SOURCES / "scenes.c", SOURCES / "recorded.c"], workdir / "scenes.so",
                       "-fno-builtin")


@pytest.fixture
def run(tmp_path):
    cores = []

    def dump(host, mode, guest, *arguments, writer=None, **env):
        if mode == "guarded":
            env.update(GUARDED=GUARDED_OFFSETS[host], KEPT_MIB=32)
        made = harness.dump([HOSTS.get(host, host), *arguments], tmp_path / str(len(cores)),
                            preload=[guest], env={**MODES[mode], **env}, writer=writer,
                            randomized=True)
        cores.append(made.core)
        return made
    yield dump
    for core in cores:
        core.unlink()


def has_proxies(host):
    return host != "workerd-2026"


@on(BUILDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_quiet_heap_is_exact(run, scenes, host, mode, seed):
    made = run(host, mode, scenes, seed, "quiet", 8000)
    record = oracle.read(made.core)
    assert_matches(made.core, record.live, record.freed, totals(made.output), has_proxies(host))


@on(BUILDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_busy_heap_misses_nothing(run, scenes, host, mode, seed):
    made = run(host, mode, scenes, seed, "busy", 500, NO_TOTALS="1")
    record, found = oracle.read(made.core), sizes(made.core)
    report = harness.report("top", made.core)
    assert report["complete"], report["warnings"]
    released = {call.released for call in record.in_flight}
    assert {address for address, _ in record.live.items() - found.items()} <= released
    # Each call has its own two blocks, and the C library a table for each thread.
    extra = Counter(found[address] for address in (record.freed & found.keys()) - released)
    if extra.total() > 8 + len(record.in_flight):
        assert "heap-in-flux" in {row["code"] for row in report["warnings"]}
        # A call may be moving a batch, or changing a list, of one size.
        moving = sum(count for _, count in extra.most_common(len(record.in_flight)))
        assert extra.total() - moving <= 8 + len(record.in_flight)


@on(WORKERD_BUILDS[:1])
def test_gcore(run, scenes, host, mode):
    made = run(host, mode, scenes, 1, "quiet", 2000, writer="gcore")
    record = oracle.read(made.core)
    assert_matches(made.core, record.live, record.freed, totals(made.output), has_proxies(host))


@on(PLAIN_BUILDS)
@pytest.mark.parametrize("is_stripped", [False, True], ids=["symbols", "stripped"])
def test_sites_are_scaled(run, workdir, tmp_path, host, mode, is_stripped):
    guest = build_guest([SOURCES / "scenes.c"], tmp_path / "scenes.so")
    made = run(host, mode, guest, 1, "quiet", 0, KEPT_MIB=512)
    options = []
    if is_stripped:
        options = ["--exe", workdir / f"{host}.stripped"]
        if not options[1].exists():
            subprocess.run(["strip", HOSTS[host], "-o", options[1]], check=True)
    report = harness.report("top", made.core, "--by", "site", "--library-frames", *options)
    flat = {row["name"]: row["bytes"] >> 20 for row in report["rows"]}
    # Four standard deviations, at 256 samples.
    assert abs(flat["keep_most"] - 384) < 56 and abs(flat["keep_rest"] - 128) < 56


def answers_on_glibc_and_here(run, host, mode, guest, answer):
    expected = answer(run("/bin/true", "threads", guest))
    assert expected and answer(run(host, mode, guest)) == expected


@on(PLAIN_BUILDS)
@pytest.mark.parametrize("program", ["exchange", "dispatch"])
def test_types_and_owners_are_those_on_glibc(run, tmp_path, host, mode, program):
    sources = sorted((truth.SERVICES / program).glob("*.c*"))
    sources += [truth.SERVICES / "truth_new.cpp"] * truth.is_cxx(program)
    hints = [f"--hints={path}" for path in (truth.SERVICES / program).glob("hints")]

    def answer(made):
        rows = harness.blocks(made.core, *hints)
        return Counter((label, rows[address].type, rows[address].owner)
                       for address, label in truth.read_truth(made.output).items())
    # The C++ library must use the guest's own operator new, which keeps the truth.
    guest = build_guest(sources, tmp_path / "guest.so", "-static-libstdc++")
    answers_on_glibc_and_here(run, host, mode, guest, answer)


@on(PLAIN_BUILDS)
def test_leaks_are_those_on_glibc(run, tmp_path, host, mode):
    def answer(made):
        block_at = containing(harness.blocks(made.core))
        return Counter((note.what, block_at(note.address).state, block_at(note.address).type)
                       for note in notes(made, "direct", "indirect", "cycle", "hidden", "kept"))
    guest = build_guest("reach/leaks.cpp", tmp_path / "guest.so")
    answers_on_glibc_and_here(run, host, mode, guest, answer)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command, port, log, env):
    with open(log, "w") as output:
        server = subprocess.Popen(command, env=env, stdout=output, stderr=output, cwd=log.parent)
    try:
        while True:
            assert server.poll() is None, log.read_text()
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield server
    finally:
        server.kill()
        server.wait()


def snapshot(server, path):
    harness.coreheap("snap", "--pid", server.pid, "--graph", "-o", path)
    report = harness.report("top", path)
    assert report["complete"] and "google-tcmalloc" in report["allocators"], report["warnings"]
    return path


def assert_growth(host, snapshots, stated, slack, is_sampling):
    """`stated` has the server's own bytes in use at each snapshot."""
    found = [sizes(path) for path in snapshots]
    counted = [bytes_in_use(each, has_proxies(host)) for each in found]
    print(f"\n{host}: {len(found[-1])} blocks; counted {counted}, stated {stated}")
    assert all(abs(ours - theirs) <= slack for ours, theirs in zip(counted, stated))
    growth = stated[1] - stated[0]
    assert growth > 20 << 20
    rows = harness.report("diff", *snapshots, "-n", "0")["rows"]
    print(f"grew by {growth}; first:", [(row["name"], row["bytes_delta"]) for row in rows[:2]])
    assert abs(sum(row["bytes_delta"] for row in rows) - growth) < growth / 100
    if not is_sampling:
        assert "turns that off" in harness.coreheap("top", snapshots[1], "--by", "site",
                                                    status=3).stderr
        return
    sites = harness.report("diff", *snapshots, "--by", "site", "-n", "0")["rows"]
    named = sum(row["bytes_delta"] for row in sites if row["name"] != "(no recorded site)")
    print(f"{named} has a site; first: {sites[0]['name']}")
    assert named > growth / 2


WORKER = """
const kept = [];
export default { fetch(request) {
  for (let i = 0; i < 200; i++)
    kept.push(new URL(request.url + "/" + "x".repeat(10 * i)));
  return new Response(String(kept.length));
} };
"""
CONFIG = """
using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [(name = "main", worker = (modules = [(name = "main", esModule = embed "worker.js")],
                                        compatibilityDate = "2025-01-01"))],
  sockets = [(name = "http", address = "127.0.0.1:%d", http = (), service = "main")]);
"""


@on(WORKERD_BUILDS)
def test_workerd_under_load(tmp_path, host, mode):
    port, log = free_port(), tmp_path / "log"
    (tmp_path / "worker.js").write_text(WORKER)
    (tmp_path / "config.capnp").write_text(CONFIG % port)
    library = harness.build(SOURCES / "totals.c", tmp_path / "totals.so", "-shared", "-fPIC")
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    snapshots, stated = [], []
    with serving([HOSTS[host], "serve", "config.capnp"], port, log,
                 {**MODES[mode], "LD_PRELOAD": str(library)}) as server:
        for requests in (50, 400):
            for number in range(requests):
                client.open(f"http://127.0.0.1:{port}/{number}").read()
            time.sleep(1)
            server.send_signal(signal.SIGRTMIN)
            time.sleep(1)
            stated.append(totals(log.read_text())["in use by application"] - STATS_BUFFER)
            snapshots.append(snapshot(server, tmp_path / f"{requests}.chs"))
    assert_growth(host, snapshots, stated, slack=0, is_sampling=host == "workerd-2025")


@on([build for build in PLAIN_BUILDS if "mongodb" in build[0]])
@pytest.mark.parametrize("is_sampling", [False, True], ids=["default", "sampling"])
def test_mongodb_under_load(tmp_path, host, mode, is_sampling):
    port, snapshots, stated = free_port(), [], []
    command = [HOSTS[host], "--dbpath", ".", "--bind_ip", "127.0.0.1", "--port", str(port),
               "--nounixsocket", "--wiredTigerCacheSizeGB", "1",
               "--setParameter", "diagnosticDataCollectionEnabled=false"]
    command += ["--setParameter", "heapProfilingSampleIntervalBytes=1048576",
                "--setParameter", "heapProfilingEnabled=true"] * is_sampling
    with serving(command, port, tmp_path / "log", {}) as server, \
            pymongo.MongoClient("127.0.0.1", port) as client:
        for batches in (5, 60):
            for _ in range(batches):
                client.shop.orders.insert_many({"n": n, "text": "x" * 2 * n} for n in range(1000))
            client.admin.command("fsync")
            time.sleep(2)
            status = client.admin.command("serverStatus", tcmalloc=2)["tcmalloc"]
            stated.append(status["generic"]["current_allocated_bytes"])
            snapshots.append(snapshot(server, tmp_path / f"{batches}.chs"))
    # The server allocates to answer, and its background threads never rest.
    assert_growth(host, snapshots, stated, slack=1 << 20, is_sampling=is_sampling)
