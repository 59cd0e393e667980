//! The `float` backend, clusters and `bench`.

mod command;
mod ecal_edges;
mod properties;
