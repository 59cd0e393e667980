//! The pulsegate library: input to backend to results, streaming.
