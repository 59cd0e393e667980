#!/usr/bin/env bash
# Prints opencl-float's rates on one device: in the kernels, end to end, and as a share of the link.
# Usage: scripts/bench-device.sh [NAME_OR_INDEX]
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked -p pulsegate
pulsegate=${CARGO_TARGET_DIR:-target}/release/pulsegate
"$pulsegate" devices
for kernel in hcal ecal tpc; do
    "$pulsegate" bench "$kernel" --backend opencl-float float --seconds 3 ${1:+--device "$1"}
done
