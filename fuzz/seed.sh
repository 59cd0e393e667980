#!/usr/bin/env bash
# Fills fuzz/corpus with small valid inputs. The argument is the pulsegate binary.
set -euo pipefail
pulsegate=$(realpath "$1")
cd "$(dirname "$0")"
mkdir -p corpus/{hcal_raw,ecal_raw,tpc_raw,tables,conditions,settings,root,parquet,streamer,time_frames,ccdb}
case=$(mktemp -d)
trap 'rm -r "$case"' EXIT

seed() {
    local kernel=$1 name=$1_$2
    "$pulsegate" events "$kernel" --raw -o "$case/$name" "${@:3}" 2>/dev/null
    cp "$case/$name"/*.raw "corpus/${kernel}_raw/$name"
    cp "$case/$name/config.toml" "corpus/settings/$name"
    head -n 9 "$case/$name"/digi*.csv >"corpus/tables/$name"
    for table in "$case/$name"/conditions/*; do
        { echo "$kernel ${table##*/}" && head -n 14 "$table"; } >"corpus/conditions/${kernel}_${table##*/}"
    done
}
for kernel in hcal ecal; do
    seed $kernel one --count 1 --channels 1 --occupancy 1
    seed $kernel few --count 2 --channels 12
done
for version in 1 2 3 4; do
    seed tpc $version --count 2 --channels 1200 --occupancy 0.00005 --set zs_version=$version
done
seed tpc cut --count 1 --channels 600 --occupancy 0.017

table() { printf '%s\n' "${@:2}" >"corpus/$1"; }
table tables/hits "event;time;detid;amplitude;amplitude_error;jitter;chi2;aux;flags" '1;5;838861313;"1,5";1;0;1e2;0x1;0.0'
table tables/results "run,event,detid,energy,chi2,status" "1,1,43103801,1.5,-9999,ok|imprecise"
table conditions/laser "ecal laser_dump.txt" "T 1700000000 1700004000 $(seq -s ' ' 1700001001 1700001092)" "P 838861313 1 1 1"
table conditions/alphas "ecal laser_alphas.dat" "1 1 0 1.52 838926849"
table conditions/scale "ecal adc_to_gev.dat" "EB= 0.04 EE= 0.07"
table conditions/intervals "hcal intervals.toml" "version = 1" "[[interval]]" "first_run = 1" "last_run = 2"
table conditions/cells "ecal EcalIntercalibConstants.xml" '<Top><cell iEta="1" iPhi="1"><Value>1.25</Value></cell>' \
    '<Cell x_index="40" y_index="40" z_index="1" scale_factor="1.5"/></Top>'

# Only the tests can write the experiments' containers.
mkdir "$case/seeds"
(cd .. && PULSEGATE_SEEDS="$case/seeds" cargo test --quiet --test end_to_end -- containers::spoiled as_ccdb_gives)
for file in "$case"/seeds/*; do
    case ${file##*/}:$(head -c 4 "$file" | tr -cd '[:alnum:]') in
        ccdb:*) target=ccdb ;;
        *:root) target=root ;;
        *:PAR1) target=parquet ;;
        *:O2O2) target=time_frames ;;
        *) target=streamer ;;
    esac
    cp "$file" corpus/$target/
done
