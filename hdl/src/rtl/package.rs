//! A card's top module as a folder: a Vitis RTL kernel, with its link settings, placement and bench.

use itertools::chain;

use super::Module;
use crate::hardware::package::{CONSTRAINTS, MAKEFILE, VIVADO};
use crate::opencl::vitis::arguments::Signature;
use crate::opencl::vitis::{CONTROL, PACKAGE};
use crate::template::{Blanks, banner, lines};
use crate::{Design, Error, SourceFile, names};

const SIGNATURE: Signature = Signature {
    arguments: &[
        ("input_beats", None),
        ("output_beats", None),
        ("input", Some("m_axi_input")),
        ("output", Some("m_axi_output")),
    ],
    memory_bits: 512,
};

const TEMPLATES: [(&str, &str); 5] = [
    ("tb/@TOP@_tb.v", include_str!("templates/bench.v")),
    ("vitis/build.sh", include_str!("templates/build.sh")),
    ("vitis/link.cfg", include_str!("templates/link.cfg")),
    (
        "vitis/placement.tcl",
        include_str!("templates/placement.tcl"),
    ),
    ("vitis/rtl/@KERNEL@.v", include_str!("templates/kernel.v")),
];

/// Each channel of an AXI4 port that a master drives, with its width, and then those that it takes.
const AXI: [&[(&str, u32)]; 2] = [
    &[
        ("awvalid", 1),
        ("awid", 1),
        ("awaddr", 64),
        ("awlen", 8),
        ("awsize", 3),
        ("awburst", 2),
        ("wvalid", 1),
        ("wdata", 512),
        ("wstrb", 64),
        ("wlast", 1),
        ("bready", 1),
        ("arvalid", 1),
        ("arid", 1),
        ("araddr", 64),
        ("arlen", 8),
        ("arsize", 3),
        ("arburst", 2),
        ("rready", 1),
    ],
    &[
        ("awready", 1),
        ("wready", 1),
        ("bvalid", 1),
        ("bid", 1),
        ("bresp", 2),
        ("arready", 1),
        ("rvalid", 1),
        ("rid", 1),
        ("rdata", 512),
        ("rresp", 2),
        ("rlast", 1),
    ],
];

/// Where a top module with two streams of 512 bits goes. All texts are plain enough for a script.
pub struct CardFolder<'a> {
    pub design: &'a Design,
    pub top: &'a str,
    pub kernel: &'a str,
    pub megahertz: f64,
    pub platform: &'a str,
    /// Of the input and of the output.
    pub memories: [&'a str; 2],
    /// Each instance in the top module, with its die.
    pub dies: Vec<(String, usize)>,
}

impl CardFolder<'_> {
    /// Names are paths within one folder. The data sheet and the bench's vectors are the caller's to add.
    pub fn files(&self, module: &Module) -> Result<Vec<SourceFile>, Error> {
        names::check_free(self.top, "the card's Vitis kernel", [self.kernel])?;
        let mut files = module.verilog(self.top, &banner(self.design))?;
        files
            .iter_mut()
            .for_each(|file| file.name.insert_str(0, "rtl/"));
        let mut ports = Vec::new();
        for port in SIGNATURE.memory_ports() {
            for (way, signals) in ["output", "input "].into_iter().zip(AXI) {
                for (name, bits) in signals {
                    let range = format!("[{}:0]", bits - 1);
                    ports.push(format!("    {way} wire {range:8} {port}_{name},"));
                }
            }
        }
        let die = |(instance, die): &_| format!("    {instance}_inst {die}");
        let blanks = SIGNATURE
            .blanks(Blanks::new(self.design, self.top))
            .with("KERNEL", self.kernel)
            .with_clock(self.megahertz)
            .with("PLATFORM", self.platform)
            .with("INPUT_MEMORY", self.memories[0])
            .with("OUTPUT_MEMORY", self.memories[1])
            .with("DIES", lines(&self.dies, die))
            .with("AXI_PORTS", ports.join("\n"))
            .when("VITIS", true)
            .with("MORE_TARGETS", "")
            .with_sources(&files);
        let shared = [MAKEFILE, CONSTRAINTS, CONTROL, PACKAGE];
        files.extend(chain!(shared, VIVADO, TEMPLATES).map(|template| blanks.file(template)));
        files.push(SIGNATURE.kernel_xml(self.kernel));
        Ok(files)
    }
}
