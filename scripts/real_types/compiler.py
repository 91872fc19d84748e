"""A compiler launcher that makes a program log clang's type for each allocation:

    compiler.py SHIM CLANG ARGUMENT...

With -fsanitize=alloc-token, clang's front end marks each allocating call with the type that the
source gives it. Its own instrumentation would pass only a hash, to a renamed function that must
exist for every wrapper. So the marks are read from the unoptimised IR, and a call to SHIM
(corpus/alloc_labels.c) is added after each, with the type's name and the place in the source.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

# An invoke continues on a second line, which names the block that runs when it returns.
ALLOCATION = re.compile(r"^  (?P<block>%[\w.]+) = (?:call [^\n]*|invoke [^\n]*\n +to label "
                        r"%(?P<next>[\w.]+) [^\n]*), !alloc_token (?P<type>!\d+)[^\n]*\n", re.M)


def add_label_calls(module: str) -> str:
    metadata = dict(re.findall(r"^(!\d+) = (.*)$", module, re.M))

    def field(node: str, name: str) -> str:
        found = re.search(rf"\b{name}:? \"?([^,\")\n]*)", node)
        return found[1] if found else ""

    def site(call: str) -> str:
        location = metadata[field(call, "dbg")]
        file = metadata[field(metadata[field(location, "scope")], "file")]
        return f"{Path(field(file, 'filename')).name}:{field(location, 'line')}"

    insertions, constants = [], []
    for number, call in enumerate(ALLOCATION.finditer(module)):
        position = call.end()
        if call["next"]:
            position = module.index("\n", module.index(f"\n{call['next']}:", position - 1) + 1) + 1
        text = metadata[call["type"]].split('"')[1] + f"\\09{site(call[0])}\\00"
        length = len(text) - 2 * text.count("\\")
        name = f"@.alloc_label.{number}"
        constants.append(f'{name} = private constant [{length} x i8] c"{text}"\n')
        insertions.append((position, f"  call void @alloc_label(ptr {call['block']}, ptr {name})"
                                     f", !dbg {field(call[0], 'dbg')}\n"))
    if len(insertions) != module.count(", !alloc_token !"):
        raise ValueError("an allocation has a form that is not known")
    pieces, done = [], 0
    for position, line in sorted(insertions):
        pieces += [module[done:position], line]
        done = position
    pieces += [module[done:], *constants, "declare void @alloc_label(ptr, ptr) nounwind\n"]
    return "".join(pieces).replace(" sanitize_alloc_token", "")


def compile_with_labels(clang: str, arguments: list[str]) -> None:
    source = Path(arguments[-1])
    output = arguments[arguments.index("-o") + 1] if "-o" in arguments else f"{source.stem}.o"
    with tempfile.NamedTemporaryFile(suffix=".ll") as scratch:
        module = Path(scratch.name)
        subprocess.run([clang, *(word for word in arguments if word != "-c"),
                        "-fsanitize=alloc-token", "-fsanitize-alloc-token-extended",
                        "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", module],
                       check=True)
        module.write_text(add_label_calls(module.read_text()))
        subprocess.run([clang, *arguments_for_code(arguments), "-c", module, "-o", output],
                       check=True)


def arguments_for_code(arguments: list[str]) -> list[str]:
    return [word for word in arguments if word.startswith(("-O", "-g", "-f", "--no-default"))]


if __name__ == "__main__":
    shim, clang, *arguments = sys.argv[1:]
    if "-c" in arguments:
        compile_with_labels(clang, arguments)
    else:
        sys.exit(subprocess.run([clang, *arguments, shim]).returncode)
