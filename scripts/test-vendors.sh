#!/usr/bin/env bash
# Tests the OpenCL backends on vendors' own software, with no GPU and no board. It keeps 2 GB of it in target/vendors.
# Arguments pick among: intel-cpu intel-emulator xrt gpu-compilers
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD tools=$PWD/target/vendors work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
pulsegate=${PULSEGATE:-$root/target/debug/pulsegate}
[[ -n ${PULSEGATE:-} ]] || cargo build --locked --all-features --bin pulsegate
export PULSEGATE_CACHE=$work/cache

fail() {
    echo "FAIL: $*" >&2
    exit 1
}

from_pypi() {
    [[ -d $tools/venv ]] || python3 -m venv "$tools/venv"
    [[ -d $tools/$1/lib ]] || "$tools/venv/bin/pip" install --quiet --disable-pip-version-check --prefix "$tools/$1" "${@:2}"
}

from_debian() {
    dpkg --status "$1" >/dev/null 2>&1 || $( ((EUID == 0)) || echo sudo) apt-get install -y -qq "$1"
}

# Each backend must write the file of its twin on the CPU. With `binary`, the programs are built for an FPGA first.
compare_backends() {
    local device=$1 how=$2 kernel form input run
    "$pulsegate" devices | grep -F "$device" || fail "there is no device of $device"
    for kernel in hcal ecal tpc; do
        "$pulsegate" events $kernel --raw-only --count 2 --channels 1000 -o "$work/$kernel"
        [[ $how != binary ]] || "$pulsegate" generate $kernel --target opencl --vendor intel --device "$device" -o "$work/$kernel-bin"
        for form in fixed float; do
            input=("$work/$kernel"/*.raw --conditions "$work/$kernel/conditions" --config "$work/$kernel/config.toml")
            [[ $kernel != ecal ]] || input+=(--event-times "$work/ecal/events.csv")
            run=(--backend "opencl-$form" --device "$device")
            [[ $how != binary ]] || run+=(--binary "$work/$kernel-bin/${kernel}_$form.bin")
            "$pulsegate" run $kernel "${input[@]}" --backend $form -o "$work/cpu.csv"
            "$pulsegate" run $kernel "${input[@]}" "${run[@]}" -o "$work/device.csv"
            cmp "$work/cpu.csv" "$work/device.csv" || fail "$kernel, opencl-$form on $device"
            echo "$kernel, opencl-$form: the same $(wc -l <"$work/cpu.csv") lines"
        done
    done
}

intel-cpu() {
    from_pypi cpu intel-opencl-rt==2026.2.1 intel-cmplr-lib-rt==2026.2.1
    OCL_ICD_VENDORS=$tools/cpu/lib/libintelocl.so compare_backends "Intel(R) OpenCL" source
}

intel-emulator() {
    from_pypi emulator intel-opencl-fpga-emu-rt==2025.0.5 intel-opencl-rt==2025.0.5 intel-cmplr-lib-rt==2025.0.5
    OCL_ICD_VENDORS=$tools/emulator/lib/libintelocl_emu.so compare_backends "FPGA Emulation" binary
}

xrt() {
    from_debian libxrt1
    cargo test --locked --all-features --test end_to_end xrt::
}

gpu-compilers() {
    from_debian clang-15
    from_pypi gpu nvidia-cuda-nvcc-cu12==12.9.86
    local ptxas=("$tools"/gpu/lib/python*/site-packages/nvidia/cuda_nvcc/bin/ptxas) kernel source
    local clang=(clang-15 -x cl -cl-std=CL1.2 -cl-no-stdinc -include "$root/tests/vendors/builtins.h" -O2 -S -w
        -cl-fp32-correctly-rounded-divide-sqrt)
    for kernel in hcal ecal tpc; do "$pulsegate" generate $kernel --target opencl -o "$work/$kernel-cl"; done
    for source in "$work"/*-cl/*.cl; do
        "${clang[@]}" -O3 -target amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib "$source" -o "$source.s" &
        "${clang[@]}" -target nvptx64-nvidia-nvcl -march=sm_80 -Xclang -target-feature -Xclang +ptx70 "$source" -o "$source.ptx"
        "${ptxas[0]}" -v -arch=sm_90 "$source.ptx" -o "$source.cubin" 2>&1 |
            awk '/Function properties/ { name = $NF } /spill stores/ { spilled = $5 }
                 /Used/ && name != "identity" { print name ", sm_90:", $5, "registers,", spilled, "bytes spilled" }' |
            tee "$source.txt"
        wait $!
        awk '/^ +\.name: / { name = $2 } /\.vgpr_count/ { used = $2 }
             /\.vgpr_spill_count/ && name != "identity" { print name ", gfx90a:", used, "registers,", $2, "spilled" }' "$source.s"
    done
    ! grep -v ' 0 bytes spilled' "$work"/*-cl/*_float.cl.txt || fail "a float kernel spills registers"
}

(($#)) || set -- intel-cpu intel-emulator xrt gpu-compilers
for part in "$@"; do
    [[ $part =~ ^(intel-cpu|intel-emulator|xrt|gpu-compilers)$ ]] || fail "there is no part $part"
    echo "== $part"
    "$part"
done
echo "All pass."
