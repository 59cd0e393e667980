//! The calorimeters' results are physically right by default, on every backend.

mod ecal;
mod hcal;
mod recorded;
mod timing;

const BACKENDS: [&str; 4] = ["reference", "float", "fixed", "rtl"];
