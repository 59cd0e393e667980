//! The Verilog and the HLS C++ as Vitis kernels that stand in for a design's OpenCL program: they
//! have its names, arguments, buffers and hash, so the host cannot tell the three apart.
//!
//! Hardware does all stages in one go. So it is the program's last kernel, and any before do nothing.

pub(crate) mod arguments;
mod cpp;
mod launches;
mod verilog;

use super::layout::Buffers;
use super::{IDENTITY_KERNEL, Program, Step, kernels};
use crate::template::{Blanks, lines};
use crate::{Design, Error, Hardware, SourceFile, names};

pub(crate) const PACKAGE: (&str, &str) =
    ("vitis/package.tcl", include_str!("templates/package.tcl"));
pub(crate) const CONTROL: (&str, &str) = (
    "vitis/rtl/@TOP@_kernel_control.v",
    include_str!("templates/control.v"),
);
const SHARED: [(&str, &str); 2] = [
    ("vitis/build.sh", include_str!("templates/build.sh")),
    (
        "vitis/companions.cpp",
        include_str!("templates/companions.cpp"),
    ),
];

/// Some hardware, with the program that it stands in for.
pub(crate) struct Kernel<'a> {
    hardware: &'a Hardware,
    design: &'a Design,
    buffers: Buffers,
    program: Program,
}

impl<'a> Kernel<'a> {
    pub fn new(hardware: &'a Hardware) -> Self {
        let (design, buffers) = (hardware.design(), Buffers::new(hardware.design()));
        Self {
            hardware,
            design,
            program: kernels::program(design, &buffers),
            buffers,
        }
    }

    /// The movers know the usual ports, cells in their own order, and one result for each.
    pub fn is_possible(&self) -> bool {
        let design = self.design;
        !design.interface().changes_ports()
            && design.shuffle().is_none()
            && design.sparse().is_none()
    }

    /// The kernels are linked with the design, and the host finds them by their names.
    pub fn check_top(&self, top: &str) -> Result<(), Error> {
        let (kernel, idle) = self.names();
        let taken = idle.into_iter().chain([kernel, IDENTITY_KERNEL]);
        names::check_free(top, "one of the design's Vitis kernels", taken)
    }

    /// Adds what the kernels' templates need, and a folder's text may name.
    pub fn blanks(&self, blanks: Blanks) -> Blanks {
        let (kernel, idle) = self.names();
        let routine = &self.program.routines()[0];
        let most_beats = self.hardware.line_beats().max(1);
        // A screen that is switched off holds one line back.
        let lines_ahead = self.design.lookahead_lines() + self.design.held_lines().min(1);
        let in_flight = (self.hardware.slots() + lines_ahead * most_beats).next_power_of_two();
        let companions = [&[IDENTITY_KERNEL], &idle[..]].concat().join(" ");
        let idlers = lines(&idle, |name| format!("IDLE_KERNEL({name})"));
        let call = |step: &Step| format!("    STEP({}) \\", step.name);
        let (shift, gap) = self
            .buffers
            .image
            .map_or((0, 0), |own| (own.column_shift, own.gap));
        blanks
            .with("PROGRAM", self.program.name())
            .with("PROGRAM_HASH", format!("{:016x}", self.program.hash()))
            .with("KERNEL", kernel)
            .with("IDENTITY", IDENTITY_KERNEL)
            .with("COMPANIONS", companions)
            .with("IDLE_KERNELS", idlers)
            .with("CALLS", lines(self.program.steps(), call))
            .with("INPUT_WORDS", routine.inputs)
            .with("OUTPUT_WORDS", routine.outputs)
            .with("TABLE_WORDS", self.buffers.table_words)
            .with("COLUMN_SHIFT", shift)
            // What must be in flight, and as much again for the buffers around it.
            .with("IN_FLIGHT", (2 * in_flight).max(16))
            .with("GAP", gap)
            .with("MOST_BEATS", most_beats)
    }

    /// `compile` is the shell command that makes the kernel's object file.
    fn files(&self, blanks: Blanks, compile: &str, own: &[(&str, &str)]) -> Vec<SourceFile> {
        let compile = blanks.fill(compile);
        let blanks = blanks.with("COMPILE", compile);
        let templates = SHARED.iter().chain(own);
        templates.map(|&template| blanks.file(template)).collect()
    }

    /// The kernel that does the work, and those that do nothing.
    fn names(&self) -> (&str, Vec<&str>) {
        let mut names: Vec<_> = self.program.steps().map(|step| &*step.name).collect();
        (names.pop().expect("a design has a stage"), names)
    }
}
