#!/usr/bin/env bash
# Builds the C library, and installs it with its headers, pulsegate.pc and CMake package. It needs cc and binutils.
# ARCHIVE is a libpulsegate_c.a that cargo has built already.
set -euo pipefail
if (($# < 1 || $# > 2)) || [[ -z $1 || $1 == -* ]]; then
    echo "usage: $0 PREFIX [ARCHIVE]" >&2
    exit 2
fi
mkdir -p "$1"/{include,lib/pkgconfig,lib/cmake/pulsegate}
prefix=$(cd "$1" && pwd)
archive=${2:+$(realpath "$2")}
cd "$(dirname "$0")/.."
if [[ -z $archive ]]; then
    cargo build --release --locked --package pulsegate-c
    archive=${CARGO_TARGET_DIR:-target}/release/libpulsegate_c.a
fi
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
interface=$(sed -n 's/^#define PULSEGATE_INTERFACE //p' host/c/include/pulsegate.h)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# One object, in which only the header's functions are global. Rust's runtime, zstd and xz cannot clash with a program's own.
grep -v '^ *//' host/c/include/pulsegate.h | grep -o 'pulsegate_[a-z_]*(' | tr -d '(' | sort -u >"$work/symbols"
mapfile -t roots < <(sed 's/^/--require-defined=/' "$work/symbols")
ld --relocatable --gc-sections --force-group-allocation --strip-debug "${roots[@]}" -o "$work/pulsegate.o" "$archive"
objcopy --keep-global-symbols="$work/symbols" --remove-section=.llvmbc --remove-section=.llvmcmd "$work/pulsegate.o"
ar crs "$work/libpulsegate.a" "$work/pulsegate.o"
# It stays loaded, since the threads that called it hold its destructors.
"${CC:-cc}" -shared -Wl,-soname,"libpulsegate.so.$interface",--gc-sections,--no-undefined,-z,nodelete,-z,noexecstack \
    -o "$work/libpulsegate.so.$interface" "$work/pulsegate.o" -pthread -lm -ldl

install -m 644 "$work/libpulsegate.a" "$prefix/lib"
install -m 755 "$work/libpulsegate.so.$interface" "$prefix/lib"
ln -sf "libpulsegate.so.$interface" "$prefix/lib/libpulsegate.so"
install -m 644 host/c/include/* "$prefix/include"
fill() {
    local text
    text=$(sed "s/@VERSION@/$version/; s/@INTERFACE@/$interface/g" "host/c/package/$1")
    printf '%s\n' "${text//@PREFIX@/"$(printf %q "$prefix")"}" >"$prefix/lib/$2/$1"
}
fill pulsegate.pc pkgconfig
fill pulsegateConfig.cmake cmake/pulsegate
fill pulsegateConfigVersion.cmake cmake/pulsegate
echo "Installed. Add $prefix/lib/pkgconfig to PKG_CONFIG_PATH, or $prefix to CMAKE_PREFIX_PATH."
