"""Servers, built with -g and loaded through a unix socket."""

import contextlib
import getpass
import resource
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from real_growth.folder import JOBS, Folder

SOCKET = "socket"
Loads = dict[str, Callable[[], object]]


class Clients(contextlib.ExitStack):
    """Connections that stay open until the last dump is taken."""

    def __init__(self, folder: Folder) -> None:
        super().__init__()
        self.folder = folder

    def connect(self) -> socket.socket:
        client = self.enter_context(socket.socket(socket.AF_UNIX))
        deadline = time.monotonic() + 60
        # A socket's path is short, and the folder's need not be.
        with contextlib.chdir(self.folder.path):
            while client.connect_ex(SOCKET):
                if time.monotonic() > deadline:
                    raise SystemExit(f"{self.folder.path.name} does not listen")
                time.sleep(0.05)
        client.settimeout(120)
        return client


def converse(client: socket.socket, requests: Iterable[str], last: str, answer: bytes) -> None:
    """Sends requests in batches. Each ends with `last`, whose answer shows that it is done."""
    rest = iter(requests)
    while True:
        batch = list(islice(rest, 100))
        client.sendall("".join(f"{line}\r\n" for line in [*batch, last]).encode())
        received = b""
        while answer not in received:
            more = client.recv(1 << 16)
            if not more:
                raise SystemExit(f"the server hung up after: {received[-200:]!r}")
            received += more
        if not batch:
            return


def dump_under(folder: Folder, server: "subprocess.Popen[str]", loads: Loads) -> None:
    for step, cause in enumerate(["start", *folder.causes]):
        loads[cause]()
        folder.dump(server, step)


def redis(folder: Folder, *environment: str) -> None:
    command = ["./redis-server", "--port", "0", "--unixsocket", SOCKET, "--save", "",
               "--logfile", "log", "--client-output-buffer-limit", "pubsub 0 0 0"]
    with folder.start(command, *environment) as server, Clients(folder) as clients:
        client = clients.connect()

        def send(requests: Iterable[str]) -> None:
            converse(client, requests, "PING", b"+PONG")

        def stall_a_subscriber() -> None:
            converse(clients.connect(), [], "SUBSCRIBE news", b":1")
            send(f"PUBLISH news {number:0900}" for number in range(20000))

        fields = " ".join(f"field{number} {'v' * 90}" for number in range(20))
        dump_under(folder, server, {
            "start": lambda: send(f"SET page:{n} {'p' * (16 + n % 100)}" for n in range(40000)),
            "hashes": lambda: send(f"HSET cart:{n} {fields}" for n in range(5000)),
            "stream": lambda: send(f"XADD clicks {n + 1}-0 at {n:0110}x" for n in range(120000)),
            "subscriber": stall_a_subscriber,
            "list-and-set": lambda: send(f"RPUSH mail {n:0110}x\r\nZADD seen {n} visitor-{n}"
                                         for n in range(80000)),
        })


def build_redis(folder: Folder) -> None:
    built = folder.path.parent / "redis-server"
    if not built.exists():
        source = folder.unpack_source("redis")
        folder.run(["make", JOBS, "redis-server", "OPTIMIZATION=-O1", "MALLOC=libc",
                    "USE_SYSTEMD=no"], "source/src")
        (source / "src" / built.name).rename(built)
    (folder.path / built.name).symlink_to(built)


def redis_on(*environment: str) -> Callable[[Folder], None]:
    def make(folder: Folder) -> None:
        build_redis(folder)
        redis(folder, *environment)
    return make


NGINX_CONFIGURATION = """
daemon off;
master_process off;
user {user};
error_log log crit;
pid pid;
events {{ worker_connections 2048; }}
http {{
    access_log off;
    client_header_timeout 1h;
    keepalive_requests 1000000;
    keepalive_timeout 1h;
    large_client_header_buffers 4 16k;
    limit_req_zone $arg_client zone=clients:32m rate=1r/m;
    server {{
        listen unix:{socket};
        root .;
        location /limited {{ limit_req zone=clients; }}
        location /files {{ open_file_cache max=100000 inactive=1h; open_file_cache_errors on; }}
    }}
}}
"""


@contextlib.contextmanager
def many_open_files() -> Iterator[None]:
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 4096), limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def nginx(folder: Folder) -> None:
    folder.unpack_source("nginx")
    unused = ["fastcgi", "gzip", "memcached", "proxy", "rewrite", "scgi", "uwsgi"]
    folder.run(["./configure", "--with-cc-opt=-O1 -g -Wno-error",
                *(f"--without-http_{name}_module" for name in unused)], "source")
    folder.run(["make", JOBS], "source")
    (folder.path / "nginx.conf").write_text(
        NGINX_CONFIGURATION.format(user=getpass.getuser(), socket=SOCKET))
    (folder.path / "last").write_text("end of batch")
    command = ["source/objs/nginx", "-p", ".", "-e", "log", "-c", "nginx.conf"]
    with many_open_files(), folder.start(command) as server, Clients(folder) as clients:
        client = clients.connect()

        def get(paths: Iterable[str]) -> None:
            request = "GET {} HTTP/1.1\r\nHost: localhost\r\n"
            converse(client, map(request.format, paths), request.format("/last"), b"end of batch")

        def stall_in_headers() -> None:
            for _ in range(800):
                clients.connect().sendall(b"GET / HTTP/1.1\r\nReferer: " + b"r" * 6000)
            get(["/none"] * 2000)  # lets it accept them all

        dump_under(folder, server, {
            "start": lambda: get(["/none"]),
            "slow-headers": stall_in_headers,
            "shared-zone": lambda: get(f"/limited?client={n:040}" for n in range(60000)),
            "file-cache": lambda: get(f"/files/{n}.png" for n in range(40000)),
        })


def memcached(folder: Folder) -> None:
    folder.unpack_source("memcached")
    folder.run(["./configure", "--disable-docs", "--disable-werror", "CFLAGS=-O1 -g"], "source")
    folder.run(["make", JOBS, "memcached"], "source")
    command = ["source/memcached", "-s", SOCKET, "-u", getpass.getuser(), "-m", "256", "-c", "3000"]
    with many_open_files(), folder.start(command) as server, Clients(folder) as clients:
        client = clients.connect()

        def store(numbers: range) -> None:
            converse(client, (f"set page:{n} 0 0 200 noreply\r\n{n:0200}" for n in numbers),
                     "version", b"VERSION")

        def stay_connected() -> None:
            for _ in range(2500):
                converse(clients.connect(), [], "version", b"VERSION")

        dump_under(folder, server, {
            "start": lambda: store(range(10000)),
            "items": lambda: store(range(10000, 90000)),
            "connections": stay_connected,
        })


def tmux(folder: Folder) -> None:
    folder.unpack_source("tmux")
    folder.run(["./configure", "CFLAGS=-O1 -g"], "source")
    folder.run(["make", JOBS, "tmux"], "source")
    program = [str(folder.path / "source" / "tmux"), "-S", SOCKET]
    with (folder.start([*program, "-D", "-f", "/dev/null"], "LANG=C.UTF-8") as server,
          Clients(folder) as clients):
        clients.connect().close()

        def tell(*words: str) -> None:
            folder.run(["env", "-i", "LANG=C.UTF-8", *program, *words])

        def scroll(lines: int) -> None:
            tell("set", "-g", "history-limit", "100000", ";", "new-session", "-d",
                 f"seq -f %070.0f {lines}; {' '.join(program)} wait-for -S done; exec cat", ";",
                 "wait-for", "done")

        def copy() -> None:
            (folder.path / "text").write_text("A line that was copied.\n" * 2000)
            for number in range(120):
                tell("load-buffer", "-b", f"copy{number}", "text")

        dump_under(folder, server, {
            "start": lambda: scroll(2000), "history": lambda: scroll(30000), "paste-buffers": copy})


PROGRAMS: dict[str, Callable[[Folder], None]] = {
    "memcached-g": memcached,
    "nginx-g": nginx,
    "redis-g": redis_on(),
    "redis-jemalloc-g": redis_on("LD_PRELOAD=libjemalloc.so.2"),
    "tmux-g": tmux,
}
