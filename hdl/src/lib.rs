//! Typed fixed-point graphs, and the pipelined hardware made from them.
