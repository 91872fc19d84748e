#!/usr/bin/env bash
# Fetches packages of other releases without installing them. Set $downloads to a scratch folder.

# Prints the Debian mirror that apt uses.
debian_mirror() {
	# shellcheck disable=SC2016 # apt expands it
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p | grep . || {
		echo "apt knows no Debian mirror: run apt-get update" >&2
		return 1
	}
}

# Runs an apt command against one suite and architecture, and leaves the system's own lists alone.
private_apt() {
	local suite=$1 architecture=$2 mirror
	local apt=${downloads:?}/apt-$suite-$architecture
	shift 2
	if [[ ! -d $apt ]]; then
		mirror=$(debian_mirror) || return
		mkdir -p "$apt"/{lists/partial,cache/archives/partial,empty}
		touch "$apt/status"
		printf '%s [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s\n' \
			deb "$mirror $suite main" deb-src "$mirror $suite main" >"$apt/sources.list"
		cat >"$apt/apt.conf" <<-END
			Dir::Etc::SourceList "$apt/sources.list"; Dir::Etc::SourceParts "$apt/empty";
			Dir::State::Lists "$apt/lists"; Dir::State::status "$apt/status"; Dir::Cache "$apt/cache";
			APT::Architecture "$architecture"; APT::Architectures { "$architecture"; };
			APT::Sandbox::User "$(id -un)"; Acquire::Languages "none";
		END
		APT_CONFIG=$apt/apt.conf apt-get -qq update >&2
	fi
	APT_CONFIG=$apt/apt.conf "$@"
}

# Unpacks packages of a suite and architecture into ./root.
unpack() {
	private_apt "$1" "$2" apt-get -qq download "${@:3}"
	for deb in ./*.deb; do
		dpkg -x "$deb" root
	done
}

# Puts a build of gperftools in $downloads/gperftools-BUILD, and prints the folder of its libraries.
# BUILD is conda-VERSION, a Debian suite, or SUITE-VARIANT for that suite's source, where VARIANT is
# a page's bits (12 to 18), or `small` for the three-level page map.
gperftools() (
	folder=$downloads/gperftools-$1 suite=${1%-*} variant=${1#*-}
	if [[ ! -e $folder/ready ]]; then
		rm -rf "$folder"
		mkdir -p "$folder"
		cd "$folder" || exit
		case $1 in
		conda-*) micromamba create -q -y -p "$folder/root" -c conda-forge "gperftools=$variant" ;;
		*-small) build_gperftools "$suite" -DTCMALLOC_SMALL_BUT_SLOW ;;
		*-*) build_gperftools "$suite" "-DTCMALLOC_PAGE_SIZE_SHIFT=$variant" ;;
		*) unpack_gperftools "$suite" ;;
		esac >&2
		touch ready
	fi
	dirname "$(find "$folder/root" -name libtcmalloc_minimal.so.4)"
)

# The library of a newer suite needs that suite's C and C++ libraries. Those of an older one
# would not run the programs that are built here.
unpack_gperftools() {
	local libraries
	libraries=$(private_apt "$1" amd64 apt-cache depends libgoogle-perftools-dev |
		awk '/Depends: lib(tcmalloc|google)/ { print $2 }')
	[[ $1 == bullseye ]] || libraries+=" libc6 libgcc-s1 libstdc++6"
	# shellcheck disable=SC2086 # a list of names
	unpack "$1" amd64 libgoogle-perftools-dev $libraries
}

build_gperftools() {
	private_apt "$1" amd64 apt-get -qq source google-perftools
	cmake -G Ninja -S google-perftools-*/ -B build -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF \
		-Dgperftools_build_minimal=ON "-DCMAKE_CXX_FLAGS=-O1 -w -DNDEBUG $2" >cmake.log
	ninja -C build tcmalloc_minimal >ninja.log
	mkdir root
	strip build/libtcmalloc_minimal.so -o root/libtcmalloc_minimal.so.4
}
