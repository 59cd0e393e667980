#!/usr/bin/env bash
# @BANNER@
# Builds @PROGRAM@.xclbin in the current folder, for `pulsegate run --backend opencl-fixed --binary`.
set -euo pipefail
if (($# == 0)); then
    echo "usage: $0 PLATFORM [hw|hw_emu [OPTION OF THE LINKER]...]" >&2
    exit 2
fi
here=$(cd "$(dirname "$0")" && pwd)
options=(--platform "$1" --target "${2:-hw}" --kernel_frequency @MEGAHERTZ@)

@COMPILE@
objects=(@KERNEL@.xo)
companions=(@COMPANIONS@)
for kernel in "${companions[@]}"; do
    v++ --compile "${options[@]}" --kernel "$kernel" --output "$kernel.xo" "$here/companions.cpp"
    objects+=("$kernel.xo")
done
v++ --link "${options[@]}" "${@:3}" --output @PROGRAM@.xclbin "${objects[@]}"
