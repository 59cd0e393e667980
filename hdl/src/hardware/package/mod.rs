//! The hardware as a folder of IP: its Verilog, with all that a firmware project needs around it.

mod data_sheet;
mod header;

use std::fmt::Write;

use data_sheet::data_sheet;
use header::Header;

use super::Hardware;
use crate::design::address_map::{Region, SNAPSHOT, STATE, SWAP, counter_address};
use crate::opencl::vitis::Kernel;
use crate::template::{Blanks, banner, lines};
use crate::{Contents, Error, Layout, SourceFile, Table, names};

/// Far more cycles than the shell or a run of random stalls takes.
const PATIENCE: u64 = 10_000;

// Each file's path in the folder, and its text.
pub(crate) const MAKEFILE: (&str, &str) = ("Makefile", include_str!("templates/Makefile"));
pub(crate) const CONSTRAINTS: (&str, &str) =
    ("constraints/@TOP@.xdc", include_str!("templates/clock.xdc"));
pub(crate) const VIVADO: [(&str, &str); 2] = [
    ("vivado/build.tcl", include_str!("templates/vivado.tcl")),
    ("vivado/sources.tcl", include_str!("templates/sources.tcl")),
];
const TEMPLATES: [(&str, &str); 10] = [
    MAKEFILE,
    ("@TOP@.core", include_str!("templates/fusesoc.core")),
    ("constraints/@TOP@.sdc", include_str!("templates/clock.sdc")),
    CONSTRAINTS,
    ("quartus/@TOP@.qip", include_str!("templates/quartus.qip")),
    ("quartus/build.tcl", include_str!("templates/quartus.tcl")),
    ("tb/@TOP@_tb.v", include_str!("templates/bench.v")),
    ("vivado/package.tcl", include_str!("templates/catalog.tcl")),
    VIVADO[0],
    VIVADO[1],
];

impl Hardware {
    /// The Verilog of the module `top`, with its data sheet, C header, vendor scripts and test bench.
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
        let sources = |line: fn(&str) -> String| lines(&files, |file| line(&file.name));
        let blanks = kernel
            .blanks(self.blanks(top))
            .with("MORE_TARGETS", include_str!("templates/targets.mk"))
            .with("MAKE_SOURCES", sources(|path| format!("RTL += {path}")))
            .with("CORE_SOURCES", sources(|path| format!("      - {path}")))
            .with("QIP_SOURCES", sources(qip_line))
            .with("TCL_SOURCES", sources(|path| format!("    {path}")));
        files.extend(TEMPLATES.map(|template| blanks.file(template)));
        files.push(SourceFile {
            name: "README.md".into(),
            text: data_sheet(self, &blanks),
        });
        files.push(self.header(top));
        files.extend(kernel.rtl(&blanks));
        Ok(files)
    }

    /// [`Self::writes`] as text that `$readmemh` takes: an address and its data on each line.
    pub fn table_image(&self, contents: &Contents) -> String {
        let mut text = format!("// {}\n", banner(self.design()));
        for (address, data) in self.writes(contents) {
            _ = writeln!(text, "{address:08x} {data:08x}");
        }
        text
    }

    pub(crate) fn header(&self, top: &str) -> SourceFile {
        SourceFile {
            name: format!("include/{top}.h"),
            text: Header(self, top).to_string(),
        }
    }

    /// Where a table sits on the control bus. A constant table has no place there.
    pub(crate) fn region(&self, table: usize) -> Option<Region> {
        self.datapath.addresses.regions[table]
    }

    pub(crate) fn blanks(&self, top: &str) -> Blanks {
        let address = |address: u32| format!("{address:x}");
        let [magic, version, ..] = self.identity();
        let drain = match self.design().layout() {
            Layout::Image { beats, .. } => beats * self.design().lookahead_lines(),
            Layout::Items { .. } => 0,
        };
        let silence = self.stage_cycles().1 + (drain + self.slots()) as u64;
        let megahertz = self.target_mhz();
        Blanks::new(self.design(), top)
            .with("FAMILY", self.family.name())
            .with("MEGAHERTZ", megahertz)
            .with("PERIOD", format!("{:.3}", 1000.0 / megahertz))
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
            .with("PATIENCE", PATIENCE + 2 * silence)
    }

    /// The tables that the control port loads.
    fn mapped_tables(&self) -> impl Iterator<Item = (&Table, Region)> {
        let tables = self.design().tables().iter().enumerate();
        tables.filter_map(|(index, table)| Some((table, self.region(index)?)))
    }
}

fn qip_line(path: &str) -> String {
    format!("set_global_assignment -name VERILOG_FILE [file join $::quartus(qip_path) ../{path}]")
}
