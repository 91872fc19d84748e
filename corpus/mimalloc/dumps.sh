# shellcheck shell=bash disable=SC2034,SC2154 # scripts/make-dumps sources this, and shares variables
# The stored cores of mimalloc and of the allocators that coreheap only names.
# $MIMALLOC_GIT and $TCMALLOC_GIT may name local copies of those repositories.

allocator_dumps=(
	mimalloc-{2.0.0,2.0.7,2.0.9-secure,2.1.2,2.1.2-debug,2.1.7,2.2.4-secure,2.2.4-aarch64,2.4.1}
	unsupported-{mimalloc-1.9.4,mimalloc-3.0.3,mimalloc-3.4.3,mimalloc-2.2.4-i386}
	unsupported-{jemalloc-4.5,musl-oldmalloc,google-tcmalloc}
	unsupported-{clang-{address,leak,memory,thread,scudo},gcc-address}
)

# Unpacks a revision of a repository into ./source.
check_out() {
	local copy=$neutral/git-$1
	[[ -d $copy ]] || git clone -q --bare --shared "$2" "$copy"
	mkdir source
	git -C "$copy" archive "$3" | tar x -C source
}

# Links VERSION[-VARIANT] into ./scenes and strips it. The other arguments go to the compiler.
link_mimalloc() {
	local compiler=gcc options=(-DNDEBUG)
	case $1 in
	*-secure) options+=(-DMI_SECURE=4) ;;
	*-debug) options=(-DMI_DEBUG=2) ;;
	*-aarch64) compiler=aarch64-linux-gnu-gcc ;;
	*-i386)
		compiler=i686-linux-gnu-gcc
		options+=(-static)
		;;
	esac
	check_out mimalloc "${MIMALLOC_GIT:-https://github.com/microsoft/mimalloc}" "v${1%-*}"
	"$compiler" "${flags[@]}" -O1 -g0 -s "${options[@]}" -Isource/include source/src/static.c \
		"${@:2}" -o scenes
}

# This revision is as old as Debian 12's Abseil, and so builds with it.
link_google_tcmalloc() {
	check_out tcmalloc "${TCMALLOC_GIT:-https://github.com/google/tcmalloc}" \
		256838de02a828aece1a41f99c8bfd2d3def3176
	unpack bookworm amd64 libabsl-dev
	printf '%s\n' source/tcmalloc/{,internal/}*.cc source/tcmalloc/internal/percpu_rseq_asm.S |
		grep -vE '_test|benchmark|fuzz|mock_|want_|profile_(builder|marsh)|_helper|libc_over' |
		grep -vE 'affinity|fake_|new_extension|noruntime|proto' |
		xargs -P "$(nproc)" -n 1 g++ -std=c++17 -w -DNDEBUG -Isource -Iroot/usr/include -c
	g++ -s -pthread -x c "$1" -x none ./*.o -Wl,--start-group root/usr/lib/*/*.a -Wl,--end-group \
		-o scenes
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
	case $1 in
	mimalloc-*) link_mimalloc "${1#*-}" "$root/corpus/mimalloc/scenes.c" ;;
	unsupported-mimalloc-*)
		link_mimalloc "${1#*-mimalloc-}" -DGLIBC_TOO -DBY_MI_NAMES "$plain"
		;;
	unsupported-jemalloc-*)
		micromamba create -q -y -p "$PWD/conda" -c conda-forge "jemalloc=${1##*-}"
		gcc -s -pthread -DGLIBC_TOO "$plain" conda/lib/libjemalloc_pic.a -o scenes
		;;
	unsupported-musl-oldmalloc) link_old_musl "$plain" ;;
	unsupported-google-tcmalloc) link_google_tcmalloc "$plain" ;;
	unsupported-clang-* | unsupported-gcc-*)
		local compiler=${1#*-}
		"${compiler%-*}" -s "-fsanitize=${1##*-}" "$plain" -o scenes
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
