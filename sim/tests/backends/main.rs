//! Every operation, library function and kind of stage, on the CPU model and in each simulator.

mod blocks;
mod interface;
mod iterate;
mod library;
mod opencl;
mod operations;
mod ports;
mod sharing;
mod shifters;
mod support;
mod tables;
mod window;
