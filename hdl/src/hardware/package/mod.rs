//! The hardware as a folder of IP: its Verilog, with all that a firmware project needs around it.

mod data_sheet;
mod designer;
mod header;
mod ipbus;
mod timing;
mod vhdl;

use std::fmt::Write;

use data_sheet::data_sheet;
use header::Header;

use super::Hardware;
use crate::design::address_map::{Region, SNAPSHOT, STATE, SWAP, counter_address};
use crate::opencl::vitis::Kernel;
use crate::template::{Blanks, banner, lines};
use crate::{BeatLayout, Contents, Error, SourceFile, Table, names};

// Each file's path in the folder, and its text.
pub(crate) const MAKEFILE: (&str, &str) = ("Makefile", include_str!("templates/Makefile"));
pub(crate) const CONSTRAINTS: (&str, &str) =
    ("constraints/@TOP@.xdc", include_str!("templates/clock.xdc"));
pub(crate) const VIVADO: [(&str, &str); 2] = [
    ("vivado/build.tcl", include_str!("templates/vivado.tcl")),
    ("vivado/sources.tcl", include_str!("templates/sources.tcl")),
];
const TEMPLATES: [(&str, &str); 11] = [
    MAKEFILE,
    ("@TOP@.core", include_str!("templates/fusesoc.core")),
    ("constraints/@TOP@.sdc", include_str!("templates/clock.sdc")),
    CONSTRAINTS,
    ("include/@TOP@_load.h", include_str!("templates/load.h")),
    ("quartus/@TOP@.qip", include_str!("templates/quartus.qip")),
    ("quartus/build.tcl", include_str!("templates/quartus.tcl")),
    ("tb/@TOP@_tb.v", include_str!("templates/bench.v")),
    ("vivado/package.tcl", include_str!("templates/catalog.tcl")),
    VIVADO[0],
    VIVADO[1],
];

impl Hardware {
    /// The Verilog of the module `top`, with its data sheet, C header, vendor scripts, test bench
    /// and what joins it to a firmware project.
    /// Names are paths within one folder. The bench's vectors are the caller's to add.
    pub fn package(&self, top: &str) -> Result<Vec<SourceFile>, Error> {
        let kernel = Kernel::new(self);
        kernel.check_top(top)?;
        names::check_header(top)?;
        names::check_ports(self.design())?;
        let mut files = self.verilog(top)?;
        for file in &mut files {
            file.name.insert_str(0, "rtl/");
        }
        let paths = Vec::from_iter(files.iter().map(|file| file.name.clone()));
        let blanks = kernel
            .blanks(self.blanks(top))
            .when("VITIS", kernel.is_possible())
            .with("MORE_TARGETS", include_str!("templates/targets.mk"))
            .with_sources(&files);
        files.extend(TEMPLATES.map(|template| blanks.file(template)));
        files.push(SourceFile::new("README.md", data_sheet(self, &blanks)));
        files.push(self.header(top));
        files.push(ipbus::address_table(self, top));
        files.extend(vhdl::files(self, top, &blanks));
        files.extend(designer::files(self, top, &blanks, &paths));
        if kernel.is_possible() {
            files.extend(kernel.rtl(&blanks));
        }
        Ok(files)
    }

    /// [`Self::writes`] as text that `$readmemh` takes: an address and its data on each line.
    pub fn table_image(&self, contents: &Contents) -> String {
        let writes = self.writes(contents);
        let (words, checksum) = (writes.len(), Self::checksum(&writes));
        let mut text = format!(
            "// {} {words} words, checksum {checksum:08x}.\n",
            banner(self.design())
        );
        for (address, data) in writes {
            _ = writeln!(text, "{address:08x} {data:08x}");
        }
        text
    }

    pub(crate) fn header(&self, top: &str) -> SourceFile {
        SourceFile::new(format!("include/{top}.h"), Header(self, top).to_string())
    }

    /// Where a table sits on the control bus. A constant table has no place there.
    pub(crate) fn region(&self, table: usize) -> Option<Region> {
        self.datapath.addresses.regions[table]
    }

    pub(crate) fn blanks(&self, top: &str) -> Blanks {
        let address = |address: u32| format!("{address:x}");
        let [magic, version, ..] = self.identity();
        let (design, input, output) = (self.design(), self.input(), self.output());
        let interface = design.interface();
        Blanks::new(design, top)
            .when("PACED", interface.never_stall)
            .when("MONITORING", interface.monitoring)
            .when("SPARSE", design.sparse().is_some())
            .when("IMAGE", self.line_beats() > 0)
            .when("INPUT_USER", input.user_bits() > 0)
            .when("OUTPUT_USER", output.user_bits() > 0)
            .with("INPUT_USER_BITS", input.user_bits())
            .with("OUTPUT_USER_BITS", output.user_bits())
            .with("INPUT_USER_OFFSET", input.user_offset())
            .with("OUTPUT_USER_OFFSET", output.user_offset())
            .with("INPUT_LINE_BITS", line_bits(input))
            .with("OUTPUT_LINE_BITS", line_bits(output))
            .with("LATENCY", self.latency(self.line_beats()))
            .with("INTERVAL", self.interval())
            .with("FAMILY", self.family.name())
            .with_clock(self.target_mhz())
            .with("INPUT_BITS", self.input().bits())
            .with("OUTPUT_BITS", self.output().bits())
            .with("ADDRESS_BITS", self.address_bits())
            .with("LANES", self.design().layout().lanes())
            .with("SLOTS", self.slots())
            .with("MAGIC", format!("{magic:08x}"))
            .with("VERSION", version)
            .with("SWAP", address(SWAP))
            .with("SNAPSHOT", address(SNAPSHOT))
            .with("STATE", address(STATE))
            .with("BEATS", address(counter_address(0)))
            .with("EVENTS", address(counter_address(1)))
            .with("PATIENCE", self.patience())
    }

    /// The tables that the control port loads.
    fn mapped_tables(&self) -> impl Iterator<Item = (&Table, Region)> {
        let tables = self.design().tables().iter().enumerate();
        tables.filter_map(|(index, table)| Some((table, self.region(index)?)))
    }
}

impl Blanks {
    pub fn with_clock(self, megahertz: f64) -> Self {
        self.with("MEGAHERTZ", megahertz)
            .with("PERIOD", format!("{:.3}", 1000.0 / megahertz))
    }

    /// Lists the Verilog's files for each tool.
    pub fn with_sources(self, files: &[SourceFile]) -> Self {
        let sources = |line: fn(&str) -> String| lines(files, |file| line(&file.name));
        self.with("MAKE_SOURCES", sources(|path| format!("RTL += {path}")))
            .with("CORE_SOURCES", sources(|path| format!("      - {path}")))
            .with("QIP_SOURCES", sources(qip_line))
            .with("TCL_SOURCES", sources(|path| format!("    {path}")))
    }
}

fn qip_line(path: &str) -> String {
    format!("set_global_assignment -name VERILOG_FILE [file join $::quartus(qip_path) ../{path}]")
}

/// Of a beat in the bench's files, which is a whole number of digits.
fn line_bits(layout: &BeatLayout) -> u32 {
    layout.whole_bits().next_multiple_of(4)
}
