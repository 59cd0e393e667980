//! End-to-end tests of the `pulsegate` command.

mod card;
mod conditions;
mod containers;
mod crosscheck;
mod damage;
mod daq;
mod dumps;
mod events;
mod example;
mod excerpts;
mod exports;
mod faults;
mod firmware;
mod float;
mod generated;
mod guard;
mod hardware;
mod intervals;
mod inventory;
mod limits;
mod multifit;
mod opencl;
mod ordinary;
mod outputs;
mod physics;
mod pieces;
mod real;
mod released;
mod sign_off;
mod snapshots;
mod study;
mod support;
mod tpc_chain;
mod vectors;
mod versions;

/// Every test of results runs on each of these: the arguments that choose a backend.
const BACKENDS: &[&[&str]] = &[
    &["--backend", "reference"],
    &["--backend", "float"],
    &["--backend", "fixed"],
];
