# shellcheck shell=bash disable=SC2034,SC2154 # the scripts that source this share variables with it
# The packaged programs that have Google's TCMalloc linked in, and the stored cores made with them.

google_dumps=(google-tcmalloc-{workerd-2026-cpus,workerd-2025-threads,mongodb-8.0-cpus})
declare -A google_hosts=([workerd-2026]=1.20261211.1 [workerd-2025]=1.20250408.0 [mongodb-8.0]=8.0.23)

# Puts one of them in $downloads, and prints the path of its executable.
google_host() (
	folder=$downloads/$1 version=${google_hosts[$1]}
	if [[ ! -e $folder/ready ]]; then
		rm -rf "$folder"
		if [[ $1 == mongodb-* ]]; then
			micromamba create -q -y -p "$folder" -c conda-forge "mongodb=$version"
		else
			mkdir -p "$folder"
			cd "$folder" || exit
			npm pack --silent "@cloudflare/workerd-linux-64@$version"
			tar xf ./*.tgz --strip-components=1 package/bin/workerd
		fi >&2
		touch "$folder/ready"
	fi
	find "$folder/bin" -name mongod -o -name workerd
)

# Prints the offsets of the last word of a host's pool of guarded pages, and of its guarding interval.
guarded_offsets() {
	local symbols pool size interval
	symbols=$(nm -S "$1" | grep -E '22guardedpage_allocator_E$|26guarded_sampling_interval_E$')
	read -r pool size _ < <(grep guardedpage <<<"$symbols")
	read -r interval _ < <(grep interval <<<"$symbols")
	echo "$((0x$pool + 0x$size - 8)),$((0x$interval))"
}

# MongoDB refuses per-CPU caches on kernels from 6.19, so this boots Debian's 6.1.
run_on_debian_kernel() {
	local host=$1 kernel file modules=(virtio virtio_ring virtio_pci_{legacy,modern}_dev virtio_{pci,blk})
	kernel=$(private_apt bookworm amd64 apt-cache depends linux-image-cloud-amd64 |
		sed -n 's/ *Depends: //p')
	unpack bookworm amd64 "$kernel" busybox-static
	mkdir -p disk/{proc,sys,dev,bin,lib,lib64}
	cp guest.so root/bin/busybox disk
	cp "$host" disk/bin/host
	cp /lib64/ld-linux-x86-64.so.2 disk/lib64
	ldd "$host" | awk '/=>/ { print $3 }' | xargs cp -t disk/lib
	for file in "${modules[@]}"; do
		find root -name "$file.ko" -exec cp {} disk \;
	done
	cat >disk/init <<-END
		#!/busybox sh
		/busybox mount -t proc proc /proc
		/busybox mount -t sysfs sysfs /sys
		/busybox mount -t devtmpfs dev /dev
		for module in ${modules[*]}; do /busybox insmod \$module.ko; done
		ulimit -c unlimited
		ulimit -s 256
		/busybox env -i LD_PRELOAD=/guest.so ${*:2} /bin/host 6 quiet 600 >output
		/busybox tar c core output oracle.* >/dev/vda
		/busybox sync
		/busybox poweroff -f
	END
	chmod +x disk/init
	(cd disk && find . | cpio --quiet -o -H newc) >initrd
	truncate -s 2G results.tar
	timeout 600 qemu-system-x86_64 -cpu max -smp 2 -m 2048 -nographic -nic none -no-reboot \
		-kernel root/boot/vmlinuz-* -initrd initrd -drive file=results.tar,format=raw,if=virtio \
		-append 'console=ttyS0 quiet panic=-1' </dev/null >console
	tar xf results.tar
}

# The truth has the oracle's record, and what malloc_stats printed.
make_google_dump() {
	local host per_cpu=GLIBC_TUNABLES=glibc.pthread.rseq=0 sources=$root/corpus/google_tcmalloc
	local settings=(KEPT_MIB=32)
	host=$(google_host "${1%-*}")
	gcc "${flags[@]}" -DSMALL_RECORD -fno-omit-frame-pointer -shared -fPIC -o guest.so \
		"$sources"/{scenes,recorded,guest}.c "-Wl,--version-script=$sources/guest.map"
	[[ $1 != *-cpus ]] ||
		settings+=("$per_cpu" BORG_EXPERIMENTS=TEST_ONLY_TCMALLOC_SHARDED_TRANSFER_CACHE)
	[[ $1 != *-threads ]] || settings+=("GUARDED=$(guarded_offsets "$host")")
	if [[ $1 == mongodb-* ]]; then
		run_on_debian_kernel "$host" "$per_cpu" KEPT_MIB=32
	else
		cp "$host" host
		(ulimit -s 256 && env -i "${settings[@]}" "LD_PRELOAD=$PWD/guest.so" ./host 6 quiet 600 >output) \
			2>/dev/null || true
	fi
	PYTHONPATH=$root/tests/e2e /usr/bin/python3 -BP -c 'import oracle
truth = oracle.read("core")
for block in sorted(truth.live.items()):
    print("live", *block)
for address in sorted(truth.freed):
    print("freed", address)' >truth
	grep '^MALLOC:' output >>truth
}
