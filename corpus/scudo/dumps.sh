# shellcheck shell=bash disable=SC2034,SC2154 # scripts/make-dumps sources this, and shares variables
# The stored cores of Scudo: one for each layout, linked in and stripped. All have a quarantine, and
# send one allocation in 50 to GWP-ASan.

scudo_dumps=(scudo-{16,17,19,22} scudo-14-aarch64)

make_scudo_dump() {
	local scenes=(all) compiler=gcc options=GWP_ASAN_SampleRate=50:quarantine_size_kb=64 folder
	options+=:thread_local_quarantine_size_kb=16:quarantine_max_chunk_size=512
	if [[ $1 == *-aarch64 ]]; then
		compiler=aarch64-linux-gnu-gcc
		unpack bookworm arm64 "libclang-rt-${1%-*}-dev"
		folder=root
	else
		folder=$(scudo "$1")
	fi
	# The archive of a newer suite calls a function that only its own C library has.
	echo 'long strtol(); long __isoc23_strtol(char *s, char **e, int b) { return strtol(s, e, b); }' >c23.c
	$compiler "${flags[@]}" -s c23.c "$root/corpus/scudo/scenes.c" -Wl,--whole-archive \
		"$(find "$folder" -name "libclang_rt.scudo_standalone-$($compiler -dumpmachine | cut -d- -f1).a")" \
		-Wl,--no-whole-archive -lstdc++ -o scenes
	if [[ $1 == *-aarch64 ]]; then
		# With the memory tags of qemu's default CPU, Scudo aborts.
		run_in_qemu QEMU_CPU=cortex-a57 "SCUDO_OPTIONS=$options"
	else
		run "SCUDO_OPTIONS=$options"
	fi
}
