"""Every way to supply a binary or its DWARF from the command line. No other build is ever used.

The program is static, so its names can come from nowhere but the files that a test lays out.
"""

import functools
import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import warnings
from types import SimpleNamespace

import pytest

import harness
from harness import coreheap

ORDERS = 3


def shell(script, folder):
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, timeout=harness.TIMEOUT)


def make(folder, *flags):
    """Builds and dumps the program, and then moves it from `home` to `kept`."""
    home = folder / "home"
    home.mkdir(parents=True)
    program = harness.build("found.c", home / "program", "-O1", "-static", *flags)
    core = harness.dump(program, folder / "run").core
    shell("objcopy --only-keep-debug program debug; strip -o stripped program", home)
    notes = subprocess.check_output(["readelf", "-n", program], text=True)
    return SimpleNamespace(core=core, path=program, kept=home.rename(folder / "kept"),
                           id=re.search(r"Build ID: (\w+)", notes)[1])


@pytest.fixture(scope="module")
def right(workdir):
    return make(workdir / "right")


@pytest.fixture(scope="module")
def wrong(workdir):
    return make(workdir / "wrong", f"-DORDERS={ORDERS + 1}")


def summarize(info):
    [module] = [module for module in info["modules"] if module["path"] == info["program"]]
    functions = [frame["function"] for frame in info["threads"][0]["frames"]]
    return SimpleNamespace(
        debug=module["debug"], has_names="finish" in functions,
        has_types=info["typed"]["count"] >= ORDERS,
        codes=[warning["code"] for warning in info["warnings"]],
        messages="\n".join(warning["message"] for warning in info["warnings"]))


def look(made, *arguments, **options):
    return summarize(harness.report("info", made.core, *arguments, **options))


def assert_found(seen):
    assert (seen.debug, seen.has_names, seen.has_types, seen.codes) == ("dwarf", True, True, [])


def assert_unused(seen):
    assert seen.debug != "dwarf" and not seen.has_names and not seen.has_types and seen.codes


# A script that lays out the files of build $FROM, and the options that lead to them. $RIGHT is the
# dumped build, which lay at $HOME_DIR/program and has the build-id $ID, with a slash in it.
LAYOUTS = {
    "exe": ("cp $FROM/program moved", "--exe moved"),
    "sysroot": ("install -D $FROM/program root/$HOME_DIR/program", "--sysroot root"),
    "debug-dir": ("install -D $FROM/program dir/program", "--debug-dir dir"),
    "build-id binary": ("install -D $FROM/program dir/.build-id/$ID", "--debug-dir dir"),
    "build-id debug file": ("cp $RIGHT/stripped .; install -D $FROM/debug dir/.build-id/$ID.debug",
                            "--exe stripped --debug-dir dir"),
    "build-id in a sysroot": ("install -D $RIGHT/stripped root/$HOME_DIR/program;"
                              "install -D $FROM/debug root/usr/lib/debug/.build-id/$ID.debug",
                              "--sysroot root"),
    "debuglink": ("install -D $FROM/debug .debug/other.dbg;"
                  "objcopy --add-gnu-debuglink=.debug/other.dbg $RIGHT/stripped linked",
                  "--exe linked"),
    "zlib": ("objcopy --compress-debug-sections=zlib $FROM/program packed", "--exe packed"),
    "zlib-gnu": ("objcopy --compress-debug-sections=zlib-gnu $FROM/program packed", "--exe packed"),
    "dwz": ("cp $FROM/program one; cp one two; mkdir dir;"
            "dwz -m dir/common -M /gone/common one two", "--exe one --debug-dir dir"),
}


def lay_out(script, right, source, folder):
    folder.mkdir(exist_ok=True)
    shell(f"RIGHT={right.kept} FROM={source.kept} HOME_DIR={right.path.parent} "
          f"ID={right.id[:2]}/{right.id[2:]}; {script}", folder)
    return folder


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_right_build_is_used(layout, right, wrong, tmp_path):
    script, options = LAYOUTS[layout]
    assert_found(look(right, *options.split(), cwd=lay_out(script, right, right, tmp_path / "a")))
    seen = look(right, *options.split(), cwd=lay_out(script, right, wrong, tmp_path / "b"))
    assert_unused(seen)
    assert right.id in seen.messages


def test_the_status_tells_missing_from_mismatched_from_stripped(right, wrong, tmp_path):
    stripped = shutil.copy(right.kept / "stripped", tmp_path)
    for options, debug, code in [([], "missing", "missing-binary"),
                                 (["--exe", wrong.kept / "program"], "mismatch",
                                  "build-id-mismatch"),
                                 (["--exe", stripped], "symbols", "no-debug-info")]:
        seen = look(right, *options)
        assert (seen.debug, seen.codes) == (debug, [code])


def test_a_dwz_file_of_another_build_is_not_used(right, wrong, tmp_path):
    script, options = LAYOUTS["dwz"]
    lay_out(f"{script}; cp {wrong.kept}/debug dir/common", right, right, tmp_path)
    seen = look(right, *options.split(), cwd=tmp_path)
    assert (seen.debug, seen.has_types) == ("symbols", False) and "/gone/common" in seen.messages


def test_a_library_that_nothing_needs_has_its_true_status(tmp_path):
    (tmp_path / "idle.c").write_text("int idle(void) { return 1; }\n")
    library = harness.build(tmp_path / "idle.c", tmp_path / "libidle.so", "-shared", "-fPIC")
    core = harness.dump(harness.build("found.c", tmp_path / "program"), tmp_path / "run",
                        preload=[library]).core
    for change, debug in [("true", "dwarf"), ("strip libidle.so", "symbols"),
                          ("cp program libidle.so", "mismatch"), ("rm libidle.so", "missing")]:
        shell(change, tmp_path)
        modules = harness.report("info", core)["modules"]
        assert [module["debug"] for module in modules if module["path"] == str(library)] == [debug]


def test_mini_debug_info_names_functions(right, tmp_path):
    lay_out("objcopy -S --keep-symbol=finish $FROM/debug mini; xz mini; head -c 200 mini.xz >cut;"
            "objcopy --add-section .gnu_debugdata=mini.xz $FROM/stripped whole;"
            "objcopy --add-section .gnu_debugdata=cut $FROM/stripped damaged",
            right, right, tmp_path)
    seen = look(right, "--exe", tmp_path / "whole")
    assert (seen.debug, seen.has_names, seen.has_types) == ("symbols", True, False)
    assert_unused(look(right, "--exe", tmp_path / "damaged"))


def test_mini_debug_info_of_another_build_is_not_used(right, wrong, tmp_path):
    lay_out("xz <$FROM/debug -0 >mini;"
            "objcopy --add-section .gnu_debugdata=mini $RIGHT/stripped exe", right, wrong, tmp_path)
    assert_unused(look(right, "--exe", tmp_path / "exe"))


def test_split_dwarf_is_read_or_named(tmp_path):
    made = make(tmp_path, "-gsplit-dwarf", "-gdwarf-4")
    home = shutil.copytree(made.kept, made.path.parent)
    assert_found(look(made))

    [part] = home.glob("*.dwo")
    shell(f"dwp -o package {part.name}; rm {part.name}", home)
    seen = look(made)
    assert (seen.debug, seen.has_types) == ("symbols", False) and part.name in seen.messages

    shell("mv package program.dwp", home)
    seen = look(made)
    version = subprocess.check_output(["pkg-config", "--modversion", "libdw"], text=True)
    if int(version.split(".")[1]) >= 191:
        assert_found(seen)
    else:
        assert not seen.has_types and "program.dwp" in seen.messages and "0.191" in seen.messages


@pytest.fixture
def server(tmp_path):
    """Serves the files under `root` on loopback, and notes what was asked for."""
    server = SimpleNamespace(root=tmp_path / "served", asked=[], delay=0)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.asked.append(self.path)
            time.sleep(server.delay)

    with http.server.HTTPServer(("127.0.0.1", 0),
                                functools.partial(Handler, directory=server.root)) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        server.env = client_environment(listener.server_port, tmp_path)
        yield server
        listener.shutdown()


def client_environment(port, folder):
    return {"PATH": os.environ["PATH"], "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
            "DEBUGINFOD_CACHE_PATH": str(folder / "cache")}


def serve(server, right, source):
    lay_out(f"install -D $FROM/stripped buildid/{right.id}/executable;"
            f"install -D $FROM/debug buildid/{right.id}/debuginfo", right, source, server.root)


def test_a_server_supplies_both_files(right, server):
    serve(server, right, right)
    assert_found(look(right, env=server.env))
    assert server.asked == [f"/buildid/{right.id}/{kind}" for kind in ("executable", "debuginfo")]


def test_the_dumps_of_a_diff_fetch_a_file_once(right, server, tmp_path):
    serve(server, right, right)
    server.delay = 0.1  # so that both want it before either has it
    core = tmp_path / "core"  # smaller ones are analysed in turn
    core.write_bytes(right.core.read_bytes() + b"x" * (16 << 20))
    assert not coreheap("diff", core, core, "-j2", env=server.env).stderr
    assert server.asked == [f"/buildid/{right.id}/{kind}" for kind in ("executable", "debuginfo")]


def test_a_server_is_not_believed(right, wrong, server):
    serve(server, right, wrong)
    seen = look(right, env=server.env)
    assert_unused(seen)
    assert seen.codes == ["build-id-mismatch"]


def test_the_client_is_loaded_only_when_wanted(right, server):
    def loads_client(*arguments, **changes):
        env = {**server.env, "LD_DEBUG": "files", **changes}
        return "libdebuginfod" in coreheap("info", right.core, *arguments, env=env).stderr

    assert not loads_client(DEBUGINFOD_URLS="")
    assert not loads_client("--exe", right.kept / "program")
    assert not server.asked
    assert loads_client()


def test_a_server_that_is_down_is_named(right, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        seen = look(right, env=client_environment(deaf.getsockname()[1], tmp_path))
    assert_unused(seen)
    assert "DEBUGINFOD_URLS is set, but no server answered" in seen.messages


# debuginfod listens on every interface, so it runs in a network namespace that has only loopback.
# It ends with the namespace's first process.
ISOLATE = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"]
WITH_DEBUGINFOD = """
ip link set lo up
DEBUGINFOD_URLS= debuginfod -F -d index -p 8002 -c 1 -C 2 files >log 2>&1 &
for kind in executable debuginfo; do
    until DEBUGINFOD_CACHE_PATH=$(mktemp -d probe.XXXXXX) debuginfod-find $kind $ID >>log 2>&1; do
        sleep 0.1
    done
done
"$@"
"""


def test_elfutils_own_server(right, server, tmp_path):
    assert shutil.which("debuginfod"), "run scripts/setup test"
    if subprocess.run([*ISOLATE, "true"]).returncode != 0:
        warnings.warn("this system allows no network namespace: a mock stands in for debuginfod")
        serve(server, right, right)
        assert_found(look(right, env=server.env))
        return
    lay_out("install -D -t files $FROM/stripped $FROM/debug", right, right, tmp_path)
    env = {**client_environment(8002, tmp_path), "ID": right.id}
    env["PATH"] += ":/usr/sbin:/sbin"
    output = subprocess.check_output(
        [*ISOLATE, "sh", "-ec", WITH_DEBUGINFOD, "sh", harness.COREHEAP, "info", "--json",
         right.core], cwd=tmp_path, env=env, timeout=harness.TIMEOUT)
    assert_found(summarize(json.loads(output)))
