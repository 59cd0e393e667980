//! What the FPGA vendors' offline compilers need.

use itertools::Itertools;

use super::{IDENTITY_KERNEL, Program};
use crate::Family;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Vendor {
    /// Vitis `v++`, for an `.xclbin`.
    Amd,
    /// The FPGA SDK's `aoc`, for an `.aocx`.
    Intel,
}

impl Vendor {
    /// The family that is meant if none is named.
    pub fn family(self) -> Family {
        match self {
            Self::Amd => Family::Xcup,
            Self::Intel => Family::Intel,
        }
    }

    /// They mark a kernel as a single work-item.
    pub(super) fn kernel_attributes(self) -> &'static str {
        match self {
            Self::Amd => "__attribute__((reqd_work_group_size(1, 1, 1)))\n",
            Self::Intel => "__attribute__((max_global_work_dim(0)))\n",
        }
    }

    /// Stands before the loop over items. Intel pipelines every loop that it knows to be independent.
    /// AMD unrolls all loops inside one that it is told to pipeline, and else pipelines those.
    pub(super) fn pipelining(self, has_inner_loops: bool) -> &'static str {
        match self {
            Self::Amd if has_inner_loops => {
                "// Not pipelined, so that the loops inside are not unrolled."
            }
            Self::Amd => "__attribute__((xcl_pipeline_loop(1)))",
            Self::Intel => "#pragma ivdep",
        }
    }
}

pub(super) fn build_script(vendor: Vendor, program: &Program, clock_mhz: f64) -> String {
    let name = program.name();
    let steps = program.steps().map(|step| step.name.as_str());
    let kernels = [IDENTITY_KERNEL].into_iter().chain(steps).join(" ");
    let (binary, usage, commands) = match vendor {
        Vendor::Amd => (
            "xclbin",
            "PLATFORM [hw|hw_emu [OPTION OF THE LINKER]...]",
            format!(
                r#"options=(--platform "$1" --target "${{2:-hw}}" --kernel_frequency {clock_mhz})
objects=()
for kernel in {kernels}; do
    v++ --compile "${{options[@]}}" --kernel "$kernel" --output "$kernel.xo" {name}.cl
    objects+=("$kernel.xo")
done
v++ --link "${{options[@]}}" "${{@:3}}" --output {name}.xclbin "${{objects[@]}}""#
            ),
        ),
        Vendor::Intel => (
            "aocx",
            "BOARD [AOC_OPTION...]",
            format!(
                r#"aoc -board="$1" -clock={clock_mhz}MHz "${{@:2}}" -report -o {name}.aocx {name}.cl"#
            ),
        ),
    };
    format!(
        r#"#!/usr/bin/env bash
# Builds {name}.{binary}, which `pulsegate run --binary` loads.
set -euo pipefail
if (($# == 0)); then
    echo "usage: $0 {usage}" >&2
    exit 2
fi
cd "$(dirname "$0")"
{commands}
"#
    )
}
