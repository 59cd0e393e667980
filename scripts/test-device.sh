#!/usr/bin/env bash
# Checks that both OpenCL backends write, on one device, the files of their twins on the CPU.
# Usage: scripts/test-device.sh [NAME_OR_INDEX]
# PULSEGATE names a built command. VECTORS names the experiments' test vectors, which are left out if they are absent.
set -euo pipefail
cd "$(dirname "$0")/.."
[[ -n ${PULSEGATE:-} ]] || cargo build --locked --all-features --bin pulsegate
pulsegate=$(realpath "${PULSEGATE:-target/debug/pulsegate}") vectors=$(realpath -m "${VECTORS:-../shared/vectors}")
device=(${1:+--device "$1"}) work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
[[ -d $vectors ]] || echo "There is no $vectors, so only simulated events are compared."

# Runs `$kernel` in a folder laid out as `pulsegate events` does it, on `$form` and on its device twin.
# The device runs once more for each further argument, with those options.
compare() (
    cd "$1"
    local input options side out=$work/$program-$form
    for input in events.raw pages.raw hits.csv digis.csv digits.csv; do [[ ! -f $input ]] || break; done
    local run=("$pulsegate" run "$kernel" "$input" --config config.toml "${design[@]}")
    if [[ -d conditions ]]; then run+=(--conditions conditions); else run+=(--conditions ..); fi
    [[ ! -f events.csv ]] || run+=(--event-times events.csv)
    write() {
        side=$1
        case $program in
        hcal | multifit) set -- "$@" --amplitudes ;;
        clusters) set -- "$@" --clusters "$out.$side.clusters.csv" ;;
        esac
        # Status 3 says that some input was damaged, as in the vectors of faults.
        "${run[@]}" "${@:2}" -o "$out.$side.csv" 2>"$out.log" || (($? == 3)) || { cat "$out.log" >&2 && exit 1; }
    }
    write cpu --backend "$form"
    for options in "" "${@:2}"; do
        write device --backend "opencl-$form" "${device[@]}" $options
        for side in "$out".cpu*.csv; do
            cmp "$side" "${side/.cpu./.device.}" || { echo "FAIL: opencl-$form $options on $1" >&2 && exit 1; }
        done
    done
    echo "$program, opencl-$form, ${1##*/}: the same $(wc -l <"$out.cpu.csv") lines"
)

simulated() {
    local folder=$work/$program-$form/$1
    "$pulsegate" events "$kernel" "${@:2}" -o "$folder" 2>/dev/null
    compare "$folder" "--work-group-size 50 --launch-items 3333 --threads 3"
}

check() {
    local program=$1 form=$2 kernel=$1 design=() folder
    case $program in
    hcal)
        simulated whole --raw-only --count 20 --channels all --occupancy 0.7
        # Late pulses take the direct form, which only float has.
        [[ $form == fixed ]] || simulated late --raw-only --count 4 --channels all --pileup 200 --set mean_time=6
        ;;
    ecal)
        simulated digis --raw-only --count 10 --channels all
        simulated hits --hits --count 10 --channels all
        ;;
    multifit)
        kernel=ecal
        simulated pileup --count 20 --pileup 60 --set amplitude_method=multifit
        ;;
    tpc) simulated dense --raw-only --count 2 --channels 14560 --occupancy 0.15 ;;
    clusters)
        kernel=tpc design=(--design "$work/clusters.toml")
        echo 'clusters = true' >"${design[1]}"
        simulated dense --raw-only --count 2 --occupancy 0.15
        ;;
    esac
    for folder in "$vectors/$program"/*/; do
        [[ ! -d $folder ]] || compare "${folder%/}"
    done
}

"$pulsegate" devices
# Side by side, since a runtime builds a program on one thread.
jobs=()
for pair in {hcal,ecal,multifit,tpc}/{float,fixed} clusters/fixed; do
    check "${pair%/*}" "${pair#*/}" &
    jobs+=($!)
done
failed=0
for job in "${jobs[@]}"; do wait "$job" || failed=1; done
((failed == 0)) && echo "All pass."
