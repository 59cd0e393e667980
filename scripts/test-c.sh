#!/usr/bin/env bash
# Installs the C library outside the checkout, and tests it through pkg-config and CMake, and under AddressSanitizer.
set -euo pipefail
cd "$(dirname "$0")/.."
cargo build --locked --all-features --lib --bin pulsegate
root=$PWD work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
pulsegate=$root/target/debug/pulsegate
cd "$work"
"$root/scripts/install-c.sh" prefix "$root/target/debug/libpulsegate_c.a"
fail() {
    echo "FAIL: $*" >&2
    exit 1
}

foreign=$({ nm -D --defined-only prefix/lib/libpulsegate.so && nm -g --defined-only prefix/lib/libpulsegate.a; } |
    awk 'NF == 3 && $3 !~ /^pulsegate_/')
[[ -z $foreign ]] || fail "other symbols are exported: $foreign"

cp -r "$root/examples/cpp" "$root/tests/c" .
read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs pulsegate)
strict=(-Wall -Wextra -Wpedantic -Werror -fsanitize=address,undefined -fno-sanitize-recover=all)
echo 'int main(void) { return pulsegate_interface() != PULSEGATE_INTERFACE; }' |
    cc -std=c99 "${strict[@]}" -include pulsegate.h -x c - "${flags[@]}" -o plain
./plain
g++ -std=c++17 "${strict[@]}" c/library.cpp "${flags[@]}" -o library &
g++ "${strict[@]}" cpp/reconstruct.cpp "${flags[@]}" -o reconstruct
cmake -S cpp -B build -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build build >/dev/null
wait $!

run() { "$pulsegate" run "$1" "$2/$3" --conditions "$2/conditions" --config "$2/config.toml" "${@:4}"; }
for kernel in hcal ecal; do
    "$pulsegate" events $kernel --raw --count 4 --channels 600 -o $kernel
    times=() && [[ $kernel != ecal ]] || times=(--event-times ecal/events.csv)
    for backend in float fixed; do run $kernel $kernel events.raw "${times[@]}" --backend $backend -o $kernel/$backend.csv; done
    run $kernel $kernel digis.csv -o $kernel/table.csv
done
"$pulsegate" events ecal --hits --count 4 -o hits && run ecal hits hits.csv -o hits/table.csv
"$pulsegate" events tpc --raw-only --count 1 -o frame && run tpc frame pages.raw -o frame/float.csv --clusters frame/clusters.csv
cp -r hcal/conditions changed
awk '!/^#/ { $5 *= 2 } 1' hcal/conditions/RespCorrs.txt >changed/RespCorrs.txt
[[ $(./library 2>&1 | tee -a /dev/stderr) == PASS ]] || fail "the library"
# PoCL's compiler keeps its memory until the end, and sets a signal stack of its own.
[[ $(ASAN_OPTIONS=detect_leaks=0:use_sigaltstack=0 ./library device 2>&1 | tee -a /dev/stderr) == PASS ]] || fail "the library on a device"

head -c 9000 hcal/events.raw >hcal/cut.raw
: >hcal/empty.raw
for input in hcal:hcal/{events,cut,empty,missing}.raw ecal:ecal/events.raw tpc:frame/pages.raw; do
    kernel=${input%:*} raw=${input#*:}
    expected=$("$pulsegate" run "$kernel" "$raw" --conditions "${raw%/*}/conditions" 2>/dev/null || echo "status $?")
    for program in ./reconstruct build/reconstruct build/reconstruct_static; do
        found=$("$program" "$kernel" "$raw" "${raw%/*}/conditions" 2>/dev/null || echo "status $?")
        [[ $found == "$expected" ]] || fail "$program differs from the command on $raw"
    done
done
echo "The C library passes."
