use std::path::{Path, PathBuf};

use clap::Args;
use pulsegate_engine::{
    BackendName, Error, Kernel, KernelTask, Purpose, Result, Selection, Session,
};

use crate::args::{BackendArgs, InputArgs};
use crate::outcome::{Outcome, print, say};
use crate::side_file::SideFile;

/// Print one channel's values, stage by stage, fixed beside float
#[derive(Args)]
#[command(
    mut_arg("summary", |arg| arg.hide(true)),
    after_help = "Example:\n  pulsegate trace hcal events.raw --conditions conditions --event 7 --detid 1125124098"
)]
pub struct Trace {
    #[command(flatten)]
    input: InputArgs,
    /// The event, or the TPC's time frame [default: the first that has the channel]
    #[arg(long, value_name = "N", visible_alias = "time-frame")]
    event: Option<u64>,
    /// HCAL and ECAL: the channel, in decimal or as 0x... [default: the event's first]
    #[arg(long, value_name = "ID", value_parser = detid, conflicts_with = "Cell")]
    detid: Option<u32>,
    #[command(flatten)]
    cell: Option<Cell>,
    /// fixed, or rtl or opencl-fixed, which must then give the same result
    #[arg(long, value_name = "NAME", default_value = "fixed")]
    backend: BackendName,
    #[command(flatten)]
    backend_args: BackendArgs,
    /// Also print the named values that only the design has
    #[arg(long)]
    all: bool,
    /// Where the rtl backend's waveform goes [default: trace.vcd]
    #[arg(short = 'o', long, value_name = "FILE", alias = "output")]
    vcd: Option<PathBuf>,
    /// Write every value as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

#[derive(Args)]
#[group(requires_all = ["sector", "row", "pad", "time"])]
struct Cell {
    /// TPC: the cell, with --row, --pad and --time [default: the frame's highest digit]
    #[arg(long, value_name = "N", required = false)]
    sector: u32,
    /// TPC: the cell's pad row
    #[arg(long, value_name = "N", required = false)]
    row: u32,
    /// TPC: the cell's pad
    #[arg(long, value_name = "N", required = false)]
    pad: u32,
    /// TPC: the cell's time bin
    #[arg(long, value_name = "N", required = false)]
    time: u32,
}

fn detid(text: &str) -> Result<u32, std::num::ParseIntError> {
    match text.to_lowercase().strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse(),
    }
}

impl Trace {
    pub fn execute(self) -> Result<Outcome> {
        let is_framed = self.input.kernel.detector.is_framed;
        let misuses = [
            (
                is_framed && self.detid.is_some(),
                "this kernel takes --sector, --row, --pad and --time, not --detid",
            ),
            (
                !is_framed && self.cell.is_some(),
                "this kernel takes --detid, not --sector, --row, --pad and --time",
            ),
            (
                self.vcd.is_some() && self.backend != BackendName::Rtl,
                "--vcd needs --backend rtl",
            ),
            (self.input.summary.is_some(), "trace writes no summary"),
        ];
        match misuses.into_iter().find(|&(applies, _)| applies) {
            Some((_, cause)) => Err(Error::refused(cause)),
            None => self
                .input
                .chosen(Some(&self.backend_args.design))?
                .perform(self),
        }
    }
}

impl KernelTask for Trace {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job =
            self.backend_args
                .apply(self.input.job(), &[self.backend], Purpose::Results)?;
        let mut selection = Selection::default();
        selection.event = self.event;
        selection.place = (self.detid.map(|detid| [detid, 0, 0, 0])).or(self
            .cell
            .map(|cell| [cell.sector, cell.row, cell.pad, cell.time]));
        let vcd_path = (self.backend == BackendName::Rtl)
            .then(|| self.vcd.as_deref().unwrap_or(Path::new("trace.vcd")));
        let vcd = match vcd_path.filter(|_| self.vcd.is_none()) {
            Some(usual) => SideFile::create_unnamed(usual, "$scope module pulsegate_", &mut job)?,
            None => SideFile::create(vcd_path, &mut job)?,
        };
        let json = SideFile::create(self.json.as_deref(), &mut job)?;
        let trace = Session::<K>::open(&job)?.trace(self.backend, &selection)?;
        json.write_json(&trace)?;
        vcd.write(|| String::from_utf8_lossy(trace.waveform().unwrap_or_default()).into())?;
        if let Some(path) = vcd_path {
            say(format_args!("The waveform is in {}.", path.display()));
        }
        match self.all {
            _ if self.json.as_deref() == Some(Path::new("-")) => Ok(()),
            true => print(format_args!("{trace:#}")),
            false => print(&trace),
        }
        .map(|()| Outcome::Done)
    }
}
