"""Builds the programs of corpus/pools, and dumps them and the servers that use pools."""

import itertools
import os
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import harness
import oracle

NGINX = harness.ROOT / "build-deps" / "nginx" / "usr" / "sbin" / "nginx"


def package_flags(*packages):
    return subprocess.check_output(["pkg-config", "--cflags", "--libs", *packages],
                                   text=True).split()


def build_libraries(output, static=False):
    """Debian has no static talloc."""
    flags = package_flags("gobject-2.0", "apr-1")
    if static:
        flags = ["-s", "-Wl,-Bstatic", *flags, "-Wl,-Bdynamic", "-lffi", "-lpcre2-8", "-luuid",
                 "-lm"]
    return harness.build("pools/libraries.c", output, *flags, *package_flags("talloc"))


def build_arenas(output, *flags):
    return harness.build("pools/arenas.cpp", output, "-O1", "-DNDEBUG",
                         *(flags or package_flags("protobuf-lite")))


def build_with_protobuf(output, prefix):
    libraries = prefix / "lib"
    return build_arenas(output, f"-I{prefix}/include", f"-L{libraries}", "-lprotobuf-lite",
                        *sorted(libraries.glob("libabsl_*.so")), f"-Wl,-rpath,{libraries}")


def build_with_libcxx(output, prefix):
    """Every release runs a program that is built with the headers of the first."""
    [headers] = (prefix.parent / "libc++-16").glob("usr/lib/llvm-*/include/c++/v1")
    folders = sorted({str(path.parent) for path in prefix.glob("**/lib*.so.1")})
    return harness.build("pools/arenas.cpp", output, "-DWITHOUT_PROTOBUF", "-nostdinc++",
                         "-isystem", headers, "-nostdlib++", "-l:libc++.so.1", "-l:libc++abi.so.1",
                         *(f"-L{folder}" for folder in folders),
                         "-Wl,--disable-new-dtags,-rpath," + ":".join(folders), compiler="clang")


def dump_python(python, folder, count=30000, **options):
    return harness.dump([python, "-S", harness.CORPUS / "pools" / "pymalloc.py", count], folder,
                        **options)


def debian_postgres():
    folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    assert folders, "no PostgreSQL: run scripts/setup test"
    return folders[-1]


@contextmanager
def dump_postgres(programs, with_oracle=True):
    """PostgreSQL will not run as root, so this works in a folder that any user can reach."""
    as_user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.getuid() == 0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        preload = [oracle.build(folder)] * with_oracle + [
            harness.build("pools/postgres.c", folder / "scene.so", "-shared", "-fPIC")]
        subprocess.run([*as_user, programs / "initdb", "--no-sync", "--no-locale", "data"],
                       cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        (folder / "queries").write_text("select * from pg_backend_memory_contexts\n" * 2)
        yield harness.dump(
            ["/bin/sh", "-c", 'chmod 777 .; exec "$@" <../queries', "sh", *as_user, "/usr/bin/env",
             "LD_PRELOAD=" + ":".join(map(str, preload)), programs / "postgres", "--single", "-D",
             folder / "data", "-c", "shared_buffers=16", "-c", "max_connections=1", "-c",
             "dynamic_shared_memory_type=mmap", "postgres"], folder / "run")


def connect(server, path):
    deadline = time.monotonic() + harness.TIMEOUT
    while True:
        client = socket.socket(socket.AF_UNIX)
        if not client.connect_ex(str(path)):
            return client
        client.close()
        assert server.poll() is None and time.monotonic() < deadline, "nginx did not start"
        time.sleep(0.02)


def dump_nginx(folder, keys, connections, preload=(), nginx=NGINX):
    """nginx with the keys in its zone `visitors`, and with that many idle connections."""
    assert nginx.exists(), "no nginx: run scripts/setup test"
    folder.mkdir()
    temporary = "".join(f"{kind}_temp_path temporary;"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; user root root; pid pid; error_log stderr emerg;
        events {{ worker_connections 128; }}
        http {{
            access_log off; keepalive_timeout 1h; large_client_header_buffers 4 16k; {temporary}
            limit_req_zone $arg_key zone=visitors:2m rate=1r/m;
            server {{ listen unix:socket; location / {{ limit_req zone=visitors; empty_gif; }} }}
        }}""")
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(
            [nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], cwd=folder,
            env={"LD_PRELOAD": ":".join(map(str, preload))}))
        stack.callback(server.kill)
        clients = [stack.enter_context(connect(server, folder / "socket"))
                   for _ in range(connections)]
        for client, key in zip(itertools.cycle(clients), keys):
            client.sendall(f"HEAD /?key={key} HTTP/1.1\r\nHost: test\r\n\r\n".encode())
            assert client.recv(4096).startswith(b"HTTP/1.1 200")
        while "State:\tS" not in Path(f"/proc/{server.pid}/status").read_text():
            time.sleep(0.01)
        subprocess.run(["gcore", "-o", folder / "core", str(server.pid)], check=True,
                       capture_output=True)
        server.kill()  # before it sees the connections close
    return harness.Dump(folder / f"core.{server.pid}", "")
