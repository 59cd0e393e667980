#!/usr/bin/env bash
# Installs whatever tools are missing, then runs the format check, the lints and every test.
set -euo pipefail
cd "$(dirname "$0")/.."

missing=()
for pair in verilator:verilator iverilog:iverilog g++:g++ make:make yosys:yosys tclsh:tcl oclgrind:oclgrind \
    chromium:chromium cmake:cmake pkg-config:pkg-config ghdl:ghdl; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair##*:}")
done
python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv python3-dev)
[[ -e /etc/OpenCL/vendors/pocl.icd ]] || missing+=(pocl-opencl-icd ocl-icd-libopencl1)
compgen -G "/usr/lib/*/libxilinxopencl.so.2" >/dev/null || missing+=(libxrt1)
if ((${#missing[@]})); then
    if ! command -v apt-get >/dev/null; then
        echo "Install these with your package manager, then run this again: ${missing[*]}" >&2
        exit 2
    fi
    as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
fi
cargo fmt --version >/dev/null 2>&1 || rustup component add rustfmt
cargo clippy --version >/dev/null 2>&1 || rustup component add clippy

cargo fmt --check
# The Python extension adds features to shared crates, so it is on throughout and they compile once.
cargo clippy --locked --all-features --all-targets -- -D warnings
cargo fmt --check --manifest-path fuzz/Cargo.toml
cp Cargo.lock fuzz/
cargo check --manifest-path fuzz/Cargo.toml --target-dir target
RUSTDOCFLAGS="-D warnings" cargo doc --locked --all-features --no-deps
cargo test --locked --all-features --no-fail-fast
scripts/test-c.sh
scripts/test-ip.sh
scripts/test-python.sh
