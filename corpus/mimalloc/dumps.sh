# shellcheck shell=bash disable=SC2034,SC2154 # scripts/make-dumps sources this, and shares variables
# The stored cores of mimalloc and of the allocators that coreheap only names.

allocator_dumps=(
	mimalloc-{2.0.9-secure,2.1.2-python,2.1.9,2.1.9-{secure,debug,aarch64},arrow-{12.0.1,21.0.0}}
	mimalloc-3.{0.1,1.5,2.8,3.2,4.1,6.0}
	unsupported-mimalloc-{arrow-8.0.1,2.0.9-i386}
	unsupported-{jemalloc-4.5,musl-oldmalloc}
	unsupported-{clang-{address,leak,memory,thread,scudo},gcc-address}
)

# The Debian suite and the source package that hold each version of mimalloc.
declare -A mimalloc_sources=(
	[2.0.9]="bookworm mimalloc" [2.1.2]="trixie python3.13" [2.1.9]="trixie mold"
)

# CPython's copy calls into the interpreter, where these do nothing unless it has no global lock.
python_hooks=(
	'-D_PyMem_mi_'{page_clear_qsbr,page_reclaimed,heap_collect_qsbr}'(x)='
	'-D_PyMem_mi_page_is_safe_to_free(page)=true'
	'-D_PyMem_mi_page_maybe_free(...)=(_mi_page_free(__VA_ARGS__), true)'
)

# Links VERSION[-VARIANT] into ./scenes and strips it. The other arguments go to the compiler.
link_mimalloc() {
	local version=${1%-*} compiler=gcc options=(-DNDEBUG) suite package header
	case $1 in
	*-secure) options+=(-DMI_SECURE=4) ;;
	*-debug) options=(-DMI_DEBUG=2) ;;
	*-python) options+=("${python_hooks[@]}") ;;
	*-aarch64) compiler=aarch64-linux-gnu-gcc ;;
	*-i386)
		compiler=i686-linux-gnu-gcc
		options+=(-static -Wno-psabi)
		;;
	esac
	read -r suite package <<<"${mimalloc_sources[$version]}"
	private_apt "$suite" amd64 apt-get -qq source --tar-only "$package"
	mkdir source
	tar xf ./*.orig.tar.xz -C source --wildcards '*mimalloc*'
	header=$(grep -rl --include=mimalloc.h "define MI_MALLOC_VERSION ${version//./}\b" source)
	"$compiler" "${flags[@]}" -O1 -g0 -s "${options[@]}" "-I${header%/*}" \
		"$(find source -name static.c)" "${@:2}" -o scenes
}

# Links ./scenes against a packaged mimalloc 3. The C library comes first, so malloc stays glibc's.
link_mimalloc3() {
	local -A suites=([3.0.1]=trixie [3.6.0]=sid)
	local folder loader=()
	folder=$(mimalloc3 "${suites[$1]:-conda-$1}")
	cp -r "$folder" lib
	[[ ! -v suites[$1] ]] || loader=("-Wl,--dynamic-linker=$PWD/lib/ld-linux-x86-64.so.2")
	[[ $1 == 3.[01].* ]] || loader+=(-Dmi_heap_get_default=mi_heap_main)
	gcc "${flags[@]}" -s "$2" -Wl,--no-as-needed,--allow-shlib-undefined -lc lib/libmimalloc.so.3 \
		"-Wl,--disable-new-dtags,-rpath,$PWD/lib" "${loader[@]}" -o scenes
}

# Makes ./scenes call the mimalloc in a version of Apache Arrow. The other arguments go to gcc.
link_arrow() {
	local package=libarrow library=$PWD/conda/lib/libarrow.so
	((${1%%.*} >= 10)) || package=arrow-cpp
	micromamba create -q -y -p "$PWD/conda" -c conda-forge "$package=$1"
	echo "const char arrow_path[] = \"$library\";" >offsets.c
	nm "$library" | sed -nE 's/(.*) t (mi_\w+)$/const unsigned long offset_of_\2 = 0x\1;/p' |
		sort -u -k 4,4 >>offsets.c
	gcc "${flags[@]}" -s -DNO_HEAPS offsets.c "$root/corpus/mimalloc/arrow.c" "${@:2}" -o scenes
}

# musl still carries its old allocator, which takes the place of the new one in the C library.
link_old_musl() {
	private_apt bookworm amd64 apt-get -qq source --download-only musl
	tar xf musl_*.orig.tar.gz --strip-components=1
	musl-gcc -O1 -w -c -D_XOPEN_SOURCE=700 -Iarch/x86_64 -Isrc/include -Isrc/internal -Iinclude \
		src/malloc/oldmalloc/malloc.c
	musl-gcc -s -static "$1" malloc.o -o scenes
}

make_allocator_dump() {
	local plain=$root/corpus/mimalloc/plain.c scenes=(all)
	local by_names=(-DGLIBC_TOO -DBY_MI_NAMES "$plain")
	case $1 in
	mimalloc-arrow-*) link_arrow "${1##*-}" "$root/corpus/mimalloc/scenes.c" ;;
	mimalloc-3.*) link_mimalloc3 "${1#*-}" "$root/corpus/mimalloc/scenes.c" ;;
	mimalloc-*) link_mimalloc "${1#*-}" "$root/corpus/mimalloc/scenes.c" ;;
	unsupported-mimalloc-arrow-*) link_arrow "${1##*-}" "${by_names[@]}" ;;
	unsupported-mimalloc-*) link_mimalloc "${1#*-mimalloc-}" "${by_names[@]}" ;;
	unsupported-jemalloc-*)
		micromamba create -q -y -p "$PWD/conda" -c conda-forge "jemalloc=${1##*-}"
		gcc -s -pthread -DGLIBC_TOO "$plain" conda/lib/libjemalloc_pic.a -o scenes
		;;
	unsupported-musl-oldmalloc) link_old_musl "$plain" ;;
	unsupported-clang-* | unsupported-gcc-*)
		local compiler=${1#*-}
		cp "$plain" . # gcc's sanitizer keeps the source's path, whatever the prefix map
		"${compiler%-*}" -s "-fsanitize=${1##*-}" plain.c -o scenes
		run {A,L,M,T}SAN_OPTIONS=disable_coredump=0:handle_abort=0
		return
		;;
	esac
	# The usual arena of 1 GiB would only make the core slow to unpack.
	if [[ $1 == *-aarch64 ]]; then
		run_in_qemu MIMALLOC_ARENA_RESERVE=128MiB
	else
		run MIMALLOC_ARENA_RESERVE=128MiB
	fi
}
