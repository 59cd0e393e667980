//! The `float` backend, clusters and `bench`.

mod command;
mod properties;
