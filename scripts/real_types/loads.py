"""The work that each program is given. Each function fills a folder, the same way every time."""

import json
import random
import socket
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WORDS = ("account buffer cache client codec config device engine event filter frame graph index "
         "journal layout logger metric module packet parser policy queue render router schema "
         "session socket stream table timer token widget").split()


@dataclass(frozen=True)
class Load:
    arguments: list[str]
    client: Callable[[Path], None] | None = None  # drives a server, given the executable
    standard_input: str = ""


def write(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def names(count: int) -> list[str]:
    return [f"{WORDS[number % len(WORDS)]}{number}" for number in range(count)]


def phrase(rng: random.Random, most_words: int) -> str:
    return " ".join(rng.choices(WORDS, k=rng.randint(1, most_words)))


def bison(folder: Path) -> Load:
    """The grammar of a query language: 300 statements over 12 levels of expressions."""
    rng = random.Random(1)
    statements, clauses, levels = names(300), [f"{name}_clause" for name in names(100)], range(12)
    lines = ["%locations", "%define parse.error verbose", "%union { long number; char *text; }",
             "%token <text> NAME STRING", "%token <number> NUMBER",
             "%destructor { free($$); } <text>"]
    lines += [f'%token {name.upper()} "{name}"' for name in statements + clauses]
    lines += [f"%left OPERATOR{level}" for level in levels]
    lines += [f"%type <number> expression {' '.join(statements + clauses)}", "%%",
              "script: %empty | script statement ';' ;", f"statement: {' | '.join(statements)} ;",
              "expression: NUMBER | NAME { $$ = lookup($1); } | '(' expression ')' { $$ = $2; }"]
    lines += [f"| expression OPERATOR{level} expression {{ $$ = apply({level}, $1, $3); }}"
              for level in levels]
    lines += [f"; {name}: {name.upper()} expression[value] {{ $$ = $value; }}"
              f" | {name.upper()} STRING {{ $$ = intern($2, @2); }}" for name in clauses]
    for name in statements:
        forms = (f"{name.upper()} NAME {first} {' '.join(rng.sample(clauses, rng.randint(0, 3)))}"
                 " { $$ = define($2, $3); }" for first in rng.sample(clauses, rng.randint(1, 4)))
        lines.append(f"; {name}: {' | '.join(forms)}")
    write(folder / "query.y", [*lines, ";"])
    return Load(["query.y"])


def c_project(folder: Path) -> dict[str, dict[str, list[str]]]:
    """Writes 60 libraries of 40 sources each, and gives the headers that each source includes."""
    rng = random.Random(2)
    headers = [f"include/{name}.h" for name in names(400)]
    libraries = {library: {f"{library}/{name}": rng.sample(headers, rng.randint(2, 14))
                           for name in names(40)} for library in names(60)}
    for path in headers + [f"{stem}.c" for sources in libraries.values() for stem in sources]:
        write(folder / path, [])
    return libraries


def make(folder: Path) -> Load:
    """A dry run of a build with pattern rules, target variables and dependency lists."""
    libraries = c_project(folder)
    lines = ["CFLAGS = -O2 -Iinclude", "vpath %.h include", "all: server",
             "%.o: %.c", "\t$(CC) $(CFLAGS) -c $< -o $@",
             f"server: {' '.join(f'lib{name}.a' for name in libraries)}", "\t$(CC) $^ -o $@"]
    for library, sources in libraries.items():
        write(folder / library / "rules.mk", [
            f"{library}_SOURCES := $(wildcard {library}/*.c)",
            f"{library}/%.o: CFLAGS += -DIN_{library.upper()}",
            f"lib{library}.a: $({library}_SOURCES:.c=.o)", "\t$(AR) rcs $@ $^",
            *(f"{stem}.o: {' '.join(headers)}" for stem, headers in sources.items())])
        lines.append(f"include {library}/rules.mk")
    write(folder / "Makefile", lines)
    return Load(["--dry-run"])


def ninja(folder: Path) -> Load:
    """The plan for a build of the same project, with a dependency file for each object."""
    libraries = c_project(folder)
    lines = ["cflags = -O2 -Iinclude", "pool linking", "  depth = 2",
             "rule cc", "  command = cc $cflags -MD -c $in -o $out", "  depfile = $out.d",
             "rule ar", "  command = ar rcs $out $in", "  description = Archiving $out",
             "rule link", "  command = cc $in -o $out", "  pool = linking",
             f"build server: link {' '.join(f'lib{name}.a' for name in libraries)}"]
    for library, sources in libraries.items():
        for stem, headers in sources.items():
            write(folder / f"{stem}.o.d", [f"{stem}.o: {stem}.c {' '.join(headers)}"])
        write(folder / library / "build.ninja", [
            *(f"build {stem}.o: cc {stem}.c\n  cflags = $cflags -DIN_{library.upper()}"
              for stem in sources),
            f"build lib{library}.a: ar {' '.join(f'{stem}.o' for stem in sources)}"])
        lines.append(f"subninja {library}/build.ninja")
    write(folder / "build.ninja", lines)
    return Load(["-n"])


def pkgconf(folder: Path) -> Load:
    """The flags for 150 packages, which require others of 300."""
    rng = random.Random(3)
    packages = names(300)
    for number, name in enumerate(packages):
        required = rng.sample(packages[:number // 2], min(number // 2, rng.randint(0, 3)))
        write(folder / f"{name}.pc", [
            f"prefix=/opt/{name}", "libdir=${prefix}/lib", "includedir=${prefix}/include",
            f"Name: {name}", f"Description: {phrase(rng, 8)}", f"Version: 1.{number}",
            f"Requires: {', '.join(f'{other} >= 1.0' for other in required)}",
            f"Libs: -L${{libdir}} -l{name}", "Libs.private: -lm -pthread",
            f"Cflags: -I${{includedir}} -DHAVE_{name.upper()}"])
    return Load(["--with-path=.", "--cflags", "--libs", *packages[150:]])


def tmux(folder: Path) -> Load:
    """A server with 4 sessions of 3 split windows, whose panes have scrolled through a log."""
    rng = random.Random(4)
    write(folder / "log.txt", [
        *(f"\033[3{rng.randint(1, 6)}m{line:5}\033[m {phrase(rng, 12)}"
          + (" \033[38;2;200;80;40m✗\033[m" if line % 7 == 0 else "") for line in range(400)),
        "\033]2;finished\033\\"])
    pane = "'exec cat log.txt -'"
    lines = ["set -g automatic-rename off"]
    for number, name in enumerate(names(40)):
        lines += [f"set-buffer -b {name} '{phrase(rng, 30)}'", f"set -g @{name} {number}",
                  f"bind -T {WORDS[number % 4]} F{number // 4 + 1} display '{phrase(rng, 4)}'"]
    for name in names(4):
        lines.append(f"new-session -d -s {name} -x 160 -y 50 {pane}")
        lines += [f"new-window -t {name}: {pane}"] * 2
        lines += [f"split-window -h -t {name}:{window} {pane}" for window in range(3)]
    write(folder / "tmux.conf", lines)

    def client(executable: Path) -> None:
        def ask(*command: str) -> list[str]:
            return subprocess.run([executable, "-N", "-S", "socket", *command], cwd=folder, env={
                "LANG": "C.UTF-8"}, capture_output=True, text=True).stdout.split()

        for _ in range(120):
            if ask("list-panes", "-a", "-F", "#{pane_title}") == ["finished"] * 24:
                ask("kill-server")
                return
            time.sleep(0.5)
        raise TimeoutError("tmux's panes did not finish")

    return Load(["-D", "-S", "socket", "-f", "tmux.conf"], client)


def deployments() -> list[dict[str, Any]]:
    rng = random.Random(5)
    return [{"name": name, "replicas": rng.randint(1, 9), "public": rng.random() < 0.3,
             "description": phrase(rng, 10),
             "labels": {word: rng.choice(WORDS) for word in rng.sample(WORDS, rng.randint(1, 5))},
             "containers": [{"image": f"images/{name}:{rng.randint(1, 99)}",
                             "ports": rng.sample(range(1024, 9999), rng.randint(1, 3)),
                             "limits": {"cpu": rng.randint(1, 40) / 10, "memory": "512Mi"}}
                            for _ in range(rng.randint(1, 3))]} for name in names(500)]


def jsoncpp(folder: Path) -> Load:
    """A document that describes 500 deployments."""
    write(folder / "deployments.json", ["// Generated", json.dumps(deployments(), indent=2)])
    return Load(["deployments.json"])


def yaml_cpp(folder: Path) -> Load:
    """The same deployments. JSON is YAML's flow style."""
    write(folder / "deployments.yaml", (
        f"{' ' if number else '-'} {key}: {json.dumps(value)}"
        for deployment in deployments() for number, (key, value) in enumerate(deployment.items())))
    return Load(["deployments.yaml"])


def znc(folder: Path) -> Load:
    """50 users with 3 networks of up to 30 channels each. No server is named, so none is called."""
    rng = random.Random(6)
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    lines = ["Version = 1.8.2", "<Listener main>", "Host = 127.0.0.1", f"Port = {port}",
             "IPv6 = false", "</Listener>"]
    for user in names(50):
        lines += [f"<User {user}>", f"Pass = plain#{user}", f"Nick = {user}", "Allow = 127.0.0.1",
                  f"RealName = {phrase(rng, 4)}", f"CTCPReply = VERSION {phrase(rng, 4)}"]
        for network in rng.sample(WORDS, 3):
            lines += [f"<Network {network}>", "IRCConnectEnabled = false"]
            for channel in rng.sample(names(200), rng.randint(5, 30)):
                lines += [f"<Chan #{channel}>", f"Key = {rng.choice(WORDS)}", "</Chan>"]
            lines.append("</Network>")
        lines.append("</User>")
    write(folder / "configs" / "znc.conf", lines)
    # It asks whether to run with no modules.
    return Load(["--foreground", "--allow-root", "--datadir", "."], standard_input="yes\n")
