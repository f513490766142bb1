# shellcheck shell=bash
# shellcheck disable=SC2034 # Each script uses only some of the lists.
# What the scripts share: the Debian packages that each job needs, and how to install and build.
# Sourcing it moves to the root of the project.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

build_dir=${PERFSPY_BUILD_DIR:-build}

# An entry is PACKAGE, or PACKAGE:PROGRAM where having that program from anywhere will do.
build_packages=(
    cmake:cmake gcc:gcc make:make pkg-config:pkg-config clang:clang esbuild:esbuild protobuf-c-compiler:protoc-c libc6-dev
    libbpf-dev libdeflate-dev libdw-dev libelf-dev libiberty-dev libjansson-dev liblzma-dev libncurses-dev
    libprotobuf-c-dev libsqlite3-dev libunistring-dev libunwind-dev libwebsockets-dev libzstd-dev zlib1g-dev
)
[[ $(uname -m) != x86_64 ]] || build_packages+=(libzydis-dev)
test_build_packages=("${build_packages[@]}" g++:g++ libcriterion-dev)
test_packages=(
    "${test_build_packages[@]}"
    default-jdk-headless:javac libabsl-dev
    binutils:ld.gold dwz:dwz musl-tools:musl-gcc libdebuginfod1 lld:ld.lld mold:ld.mold rustc:rustc
    cython3:cython3 libpython3-dev patchelf:patchelf python3 python3-gevent python3-pip python3-pyqt5 python3-pyside2.qtwidgets
    python3-anyio python3-setuptools python3-uvloop python3-venv python3-wheel
    libjemalloc2 libpython3.11-testsuite libtcmalloc-minimal4
    dpkg-dev:dpkg-shlibdeps file:file fish:fish git:git zsh:zsh
    chromium:chromium firefox-esr:firefox-esr nodejs:node npm:npm libxml2-utils:xmllint
    golang-go:go linux-perf:perf protobuf-compiler:protoc sqlite3:sqlite3
    perl-base:perl curl:curl tmux:tmux postgresql procps:pgrep redis-server:redis-server redis-tools:redis-benchmark strace:strace util-linux:setpriv
)
[[ $(uname -m) != x86_64 ]] || test_packages+=(libc6-i386)
lint_packages=(
    "${test_build_packages[@]}"
    clang-format:clang-format clang-tidy:clang-tidy git:git mypy:mypy nodejs:node npm:npm shellcheck:shellcheck
    default-jdk-headless:javac golang-go:go
)
package_packages=(
    "${build_packages[@]}" dpkg-dev:dpkg-shlibdeps file:file libbz2-dev libcap-dev libssl-dev libzycore-dev
)
fuzz_packages=("${test_build_packages[@]}" golang-go:go libclang-rt-dev python3 python3-gevent)
bench_packages=(
    "${test_build_packages[@]}"
    chromium:chromium libdevel-nytprof-perl librados2-dbg linux-perf:perf nodejs:node npm:npm python3:python3 time
    heaptrack:heaptrack libpython3.11-testsuite redis-server:redis-server redis-tools:redis-benchmark
)

has_program() {
    command -v "$1" >/dev/null
}

is_installed() {
    if [[ $1 == *:* ]]; then
        has_program "${1#*:}"
    else
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
    fi
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif has_program sudo; then
        sudo "$@"
    else
        echo "There is no sudo here. Run this as root, and then try again: $*" >&2
        return 1
    fi
}

install_packages() {
    local entry missing=()
    for entry in "$@"; do
        is_installed "$entry" || missing+=("${entry%:*}")
    done
    ((${#missing[@]})) || return 0
    if ! has_program apt-get; then
        echo "There is no apt here. If a later step fails, install the equivalents of: ${missing[*]}" >&2
        return 0
    fi
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq
    # Recommended packages would bring in LLVM's libunwind, which conflicts with the one that we link against.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${missing[@]}"
}

install_node_packages() {
    [[ node_modules/.package-lock.json -nt package-lock.json ]] || npm ci --no-audit --no-fund
}

# configure [CMAKE_OPTIONS...]
configure() {
    cmake -S . -B "$build_dir" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF "$@"
}

# build TARGETS...
build() {
    cmake --build "$build_dir" --parallel "$(nproc)" --target "$@"
}

# count_results LOGS... prints "N passed, N failed, N skipped" for the TAP lines in ctest's logs. A test program that
# ctest failed although it reported no failure, as when it crashes, counts as one.
count_results() {
    awk '
        /^ *ok .*# SKIP/ { skipped++; next }
        /^ *ok /         { passed++ }
        /^ *not ok /     { failed++; is_explained = 1 }
        /^Test Failed/   { failed += !is_explained }
        /^Command: /     { is_explained = 0 }
        END              { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }
    ' "$@"
}
