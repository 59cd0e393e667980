#!/usr/bin/env bash
# Prints the CPU figures of docs/performance.md: kernels, unpacking, the host's share with a device, a call from C++, and a run from file to file.
# PROFILE=dev measures the build of `cargo build`, in place of a release build.
set -euo pipefail
cd "$(dirname "$0")/.."

profile=${PROFILE:-release}
cargo build --quiet --profile "$profile" --locked --all-features --lib --bin pulsegate --example unpack_rate --example card_host_time
built=$(realpath "${CARGO_TARGET_DIR:-target}/${profile/dev/debug}")
root=$PWD work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

measure() {
    local kernel=$1 input=$2
    echo "== events $kernel ${*:3}"
    "$built/pulsegate" events "$kernel" "${@:3}" -o sample 2>/dev/null
    "$built/pulsegate" bench "$kernel" "sample/$input" --conditions sample/conditions --config sample/config.toml \
        --backend float fixed opencl-float --threads 1 --seconds 1 --json bench.json
    grep -m1 -o '"host_ns_per_item": *[0-9.]\+' bench.json
    [[ $input != *.raw ]] || "$built/examples/unpack_rate" "$kernel" sample
}
measure hcal events.raw --raw-only --count 20 --channels all --occupancy 0.7
measure ecal hits.csv --hits --count 10 --channels all
measure ecal digis.csv --count 10 --channels all --set amplitude_method=weights
echo "== events ecal --raw-only --count 10 --channels all"
"$built/pulsegate" events ecal --raw-only --count 10 --channels all -o sample 2>/dev/null
"$built/examples/unpack_rate" ecal sample
for timing in true false; do
    measure ecal digis.csv --count 20 --pileup 60 --set amplitude_method=multifit --set run_timing=$timing
done
measure tpc pages.raw --raw-only --count 4 --channels 14560 --occupancy 0.15
measure tpc pages.raw --raw-only --count 20 --channels 14560

"$built/pulsegate" events hcal --raw-only --count 4 --channels 15840 --occupancy 0.6 -o sample
"$built/pulsegate" generate hcal --card u250 --input sample/events.raw --conditions sample/conditions --bench-beats 100000 -o card
"$built/examples/card_host_time" sample/events.raw sample/conditions card

measure hcal digis.csv --count 20 --channels 15840 --occupancy 0.6
"$root/scripts/install-c.sh" prefix "$built/libpulsegate_c.a" >/dev/null
g++ -std=c++17 -O2 -Iprefix/include "$root/tests/c/call_time.cpp" prefix/lib/libpulsegate.a -o call_time
./call_time hcal sample/digis.csv sample/conditions

"$built/pulsegate" events hcal --raw-only --count 200 --channels 15840 --occupancy 0.6 -o sample
for backend in float reference; do
    TIMEFORMAT="run hcal, $backend: %R s"
    time "$built/pulsegate" run hcal sample/events.raw --conditions sample/conditions --backend $backend --threads 1 -o hits.parquet
done
