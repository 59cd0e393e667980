#!/usr/bin/env bash
# @BANNER@
# Builds @KERNEL@.xclbin in the current folder, for `pulsegate run --card --backend opencl-fixed --binary`.
# usage: build.sh [PLATFORM [hw|hw_emu [OPTION OF THE LINKER]...]]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

vivado -mode batch -source "$here/package.tcl"
v++ --link --platform "${1:-@PLATFORM@}" --target "${2:-hw}" --kernel_frequency @MEGAHERTZ@ \
    --config "$here/link.cfg" --vivado.prop "run.impl_1.STEPS.OPT_DESIGN.TCL.PRE=$here/placement.tcl" \
    "${@:3}" --output @KERNEL@.xclbin @KERNEL@.xo
