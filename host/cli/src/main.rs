//! LHC reconstruction kernels as fixed-point hardware: generate, simulate and cross-check.

fn main() {}
