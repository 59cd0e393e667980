//! Runs and judges pulsegate designs: CPU model, cycle simulation, comparison and synthetic events.
