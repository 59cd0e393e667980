#!/usr/bin/env bash
# The tests that need only Rust: no simulator, no device, no Python and no test vectors.
# An argument picks the tests that have it in their names.
set -euo pipefail
cd "$(dirname "$0")/.."

need_more=(card:: daq:: device:: example:: faults:: hardware:: opencl:: real:: vectors::)
cargo fmt --check
cargo test --locked --workspace --exclude pulsegate-python --exclude pulsegate-c --lib --test end_to_end --no-fail-fast -- \
    --quiet "${need_more[@]/#/--skip=}" "$@"
