#!/usr/bin/env bash
# Prints the GPU figures of docs/performance.md: both OpenCL backends beside the CPU's, the host's share,
# a run from file to file, and calls from C++.
# Usage: scripts/bench-device.sh [NAME_OR_INDEX]
# PULSEGATE names a built command. The calls from C++ need libpulsegate_c.a beside it, and take the default device.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ -n ${PULSEGATE:-} ]] || cargo build --quiet --release --locked --all-features --lib --bin pulsegate
pulsegate=$(realpath "${PULSEGATE:-${CARGO_TARGET_DIR:-target}/release/pulsegate}")
device=(${1:+--device "$1"}) root=$PWD work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
"$pulsegate" devices

measure() {
    local kernel=$1 input=("sample/$2" --conditions sample/conditions --config sample/config.toml "${device[@]}")
    echo "== events $kernel ${*:3}"
    "$pulsegate" events "$kernel" "${@:3}" -o sample 2>/dev/null
    [[ $kernel/$2 != ecal/events.raw ]] || input+=(--event-times sample/events.csv)
    "$pulsegate" bench "$kernel" "${input[@]}" --backend opencl-float float opencl-fixed fixed
    "$pulsegate" bench "$kernel" "${input[@]}" --backend opencl-float float --threads 1 --seconds 0.5
}
measure hcal events.raw --raw-only --count 17 --channels 15840 --occupancy 0.6
measure ecal hits.csv --hits --count 8 --channels all
measure ecal events.raw --raw-only --count 8 --channels all
measure ecal events.raw --raw-only --count 4 --channels all --pileup 60 --set amplitude_method=multifit --set run_timing=false
measure tpc pages.raw --raw-only --count 4 --channels 14560 --occupancy 0.15

"$pulsegate" events hcal --raw-only --count 200 --channels 15840 --occupancy 0.6 -o sample
for backend in opencl-float float opencl-fixed fixed; do
    run=(--backend $backend)
    [[ $backend != opencl-* ]] || run+=("${device[@]}")
    TIMEFORMAT="run hcal, $backend: %R s"
    time "$pulsegate" run hcal sample/events.raw --conditions sample/conditions "${run[@]}" -o hits.parquet
done

"$pulsegate" events hcal --count 100 --channels 15840 --occupancy 0.6 -o sample
"$root/scripts/install-c.sh" prefix "${pulsegate%/*}/libpulsegate_c.a" >/dev/null
g++ -std=c++17 -O2 -Iprefix/include "$root/tests/c/call_time.cpp" prefix/lib/libpulsegate.a -o call_time
for backend in opencl-float opencl-fixed; do
    echo "== from C++, $backend"
    ./call_time hcal sample/digis.csv sample/conditions $backend
done
