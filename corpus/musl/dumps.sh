#!/usr/bin/env bash
# The stored cores of musl, for scripts/make-dumps. A name is musl-VERSION[-aarch64][-static].
# shellcheck disable=SC2034,SC2154 # scripts/make-dumps has the other half of each variable

musl_dumps=(musl-{1.2.3-static,1.2.5,1.2.6,1.2.3-aarch64,1.2.5-aarch64-static})

make_musl_dump() {
	local -A musl_suites=([1.2.3]=bookworm [1.2.5]=trixie [1.2.6]=forky)
	local version=${1#musl-} architecture=amd64 linkage=shared
	[[ $1 != *-aarch64* ]] || architecture=arm64
	[[ $1 != *-static ]] || linkage=static
	unpack "${musl_suites[${version%%-*}]}" "$architecture" musl musl-dev
	MUSL=$PWD/root PYTHONPATH=$root/tests/e2e /usr/bin/python3 -BP - "$linkage" <<-'END'
		import sys
		from pathlib import Path
		import musl
		here = Path.cwd()
		program = musl.build("musl/heap.c", here / "heap", "-s", *musl.LINKAGES[sys.argv[1]])
		made = musl.dump([program, 1, 1500], here / "run")
		made.core.rename("core")
		Path("truth").write_text(made.output)
	END
}
