#!/usr/bin/env bash
# Fetches packaged builds of mimalloc 3 and Scudo. Source scripts/packages.sh too.

mimalloc_override=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../corpus/mimalloc/override.c")

# Copies the libraries in ./root to ./gathered. Those of a newer suite need its C and C++ libraries.
gather_libraries() {
	[[ $1 == conda || $1 == bookworm ]] || unpack "$1" amd64 libc6 libgcc-s1 libstdc++6
	mkdir gathered
	find root \( -path 'root/usr/lib/x86_64-linux-gnu/*.so.*' -o -name 'libmimalloc.so.*' -o \
		-name '*scudo_standalone-x86_64.*' \) -exec cp -Lt gathered {} +
}

# Puts a mimalloc 3 in $downloads, and prints the folder of libmimalloc.so.3 and of preload.so,
# which makes it a program's malloc. BUILD is conda-VERSION, or a Debian suite, whose loader and C
# library are then in that folder too.
mimalloc3() (
	folder=${downloads:?}/mimalloc-$1
	if [[ ! -d $folder/lib ]]; then
		rm -rf "$folder" && mkdir -p "$folder" && cd "$folder" || exit
		if [[ $1 == conda-* ]]; then
			micromamba create -q -y -p "$folder/root" -c conda-forge --no-deps "mimalloc=${1#*-}"
			gather_libraries conda
			# shellcheck disable=SC2016 # the loader expands it
			gcc -O2 -shared -fPIC -fno-builtin "$mimalloc_override" gathered/libmimalloc.so.3 \
				-Wl,-rpath,'$ORIGIN' -o gathered/libmimalloc-override.so
			ln -s libmimalloc-override.so gathered/preload.so
		else
			unpack "$1" amd64 libmimalloc3
			gather_libraries "$1"
			ln -s libmimalloc.so.3 gathered/preload.so
		fi
		mv gathered lib
	fi >&2
	echo "$folder/lib"
)

# The same for the Scudo of a release of LLVM. The folder also has its archive.
scudo() (
	declare -A suites=([17]=trixie [18]=trixie [20]=conda [21]=sid [22]=sid [23]=sid)
	folder=${downloads:?}/scudo-$1 suite=${suites[$1]:-bookworm}
	if [[ ! -d $folder/lib ]]; then
		rm -rf "$folder" && mkdir -p "$folder" && cd "$folder" || exit
		if [[ $suite == conda ]]; then
			micromamba create -q -y -p "$folder/root" -c conda-forge --no-deps "compiler-rt_linux-64=$1"
		elif [[ $1 == 15 ]]; then
			unpack "$suite" amd64 libclang-common-15-dev
		else
			unpack "$suite" amd64 "libclang-rt-$1-dev"
		fi
		gather_libraries "$suite"
		ln -s libclang_rt.scudo_standalone-x86_64.so gathered/preload.so
		rm -rf root ./*.deb
		mv gathered lib
	fi >&2
	echo "$folder/lib"
)
