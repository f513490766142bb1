# shellcheck shell=bash
# Unpacks a Debian 12 for arm64, which is both what the cross-compiler links against and the guest's root.
# shellcheck disable=SC2154 # From common.sh.

PERFSPY_ARM64_ROOT=$(realpath -m "${PERFSPY_ARM64_ROOT:-${XDG_CACHE_HOME:-$HOME/.cache}/perfspy/arm64}")
export PERFSPY_ARM64_ROOT

cross_packages=(
    "${build_packages[@]}" g++-aarch64-linux-gnu:aarch64-linux-gnu-g++ mmdebstrap:mmdebstrap python3
    qemu-user-static:qemu-aarch64-static
)
guest_packages=(
    base-files base-passwd bash binutils busybox-static coreutils curl dash diffutils findutils gawk grep gzip libc-bin
    file g++ gcc git libc6-dbg linux-image-arm64 mount musl-tools ncurses-base perl-base procps sed sqlite3 strace tar util-linux
    libabsl-dev libbz2-dev libcap-dev libcriterion-dev libssl-dev libstdc++-12-dev
    libjemalloc2 libpython3-dev libtcmalloc-minimal4 python3 python3-anyio python3-gevent python3-uvloop
)

# Nothing of arm64 is run, so this does what the packages' own scripts would have to.
settle_root() {
    cp "$1/usr/share/base-passwd/passwd.master" "$1/etc/passwd"
    cp "$1/usr/share/base-passwd/group.master" "$1/etc/group"
    echo '127.0.0.1 localhost' >"$1/etc/hosts"
    ln -s gawk "$1/usr/bin/awk"
    ln -s gcc "$1/usr/bin/cc"
    find "$1/usr/lib" -type l -lname '/*' -printf '%p\0%l\0' | while read -rd '' link && read -rd '' target; do
        ln -sfnr "$1$target" "$link"
    done
    /usr/bin/python3 -m compileall -qq -j0 -s "$1" -p / "$1"/usr/lib/python3* || true
}

unpack_root() {
    local part=$PERFSPY_ARM64_ROOT.part name packages=("${guest_packages[@]}")
    for name in "${build_packages[@]}"; do
        [[ $name != *-dev || $name == libzydis-dev ]] || packages+=("$name")
    done
    rm -rf "$part"
    mkdir -p "$(dirname "$part")"
    # shellcheck disable=SC2016 # apt expands these.
    apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u |
        mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu --include="${packages[*]}" \
            bookworm "$part" -
    settle_root "$part"
    mv "$part" "$PERFSPY_ARM64_ROOT"
}

prepare_arm64() {
    install_packages "${cross_packages[@]}"
    [[ -d $PERFSPY_ARM64_ROOT ]] || unpack_root
}

# configure_for_arm64 [CMAKE_OPTIONS...]
configure_for_arm64() {
    prepare_arm64
    configure --toolchain cmake/arch/aarch64-toolchain.cmake "$@"
}
