use std::path::{Path, PathBuf};

use clap::Args;
use pulsegate_engine::{BackendName, Error, Kernel, KernelTask, Purpose, Result, Session};

use crate::args::{BackendArgs, InputArgs};
use crate::outcome::{Outcome, print, say};
use crate::side_file::SideFile;
use crate::study_args::SelectionArgs;

/// Print one channel's values, stage by stage, fixed beside float
#[derive(Args)]
#[command(
    mut_arg("summary", |arg| arg.hide(true)),
    after_help = "Examples:\n  pulsegate trace hcal events.raw --conditions conditions --event 7 --detid 1125124098\n  \
        pulsegate trace hcal events.raw --conditions conditions --ieta -3 --iphi 12 --depth 1 --plot fit.svg"
)]
pub struct Trace {
    #[command(flatten)]
    input: InputArgs,
    #[command(flatten)]
    selection: SelectionArgs,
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
    /// Draw the samples, the fitted pulses and the residuals, or the TPC's cells
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Write every value as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Trace {
    pub fn execute(self) -> Result<Outcome> {
        let is_svg = |path: &Path| {
            (path.extension()).is_none_or(|ending| ending.eq_ignore_ascii_case("svg"))
        };
        if !self.plot.as_deref().is_none_or(is_svg) {
            return Err(Error::refused("--plot writes SVG; name a .svg file"));
        }
        if self.vcd.is_some() && self.backend != BackendName::Rtl {
            return Err(Error::refused("--vcd needs --backend rtl"));
        }
        if self.input.summary.is_some() {
            return Err(Error::refused("trace writes no summary"));
        }
        let kernel = self.input.chosen(Some(&self.backend_args.design))?;
        kernel.perform(self)
    }
}

impl KernelTask for Trace {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job =
            self.backend_args
                .apply(self.input.job(), &[self.backend], Purpose::Results)?;
        let selection = self.selection.selection(&K::DETECTOR)?;
        let vcd_path = (self.backend == BackendName::Rtl)
            .then(|| self.vcd.as_deref().unwrap_or(Path::new("trace.vcd")));
        let vcd = match vcd_path.filter(|_| self.vcd.is_none()) {
            Some(usual) => SideFile::create_unnamed(usual, "$scope module pulsegate_", &mut job)?,
            None => SideFile::create(vcd_path, &mut job)?,
        };
        let json = SideFile::create(self.json.as_deref(), &mut job)?;
        let plot = SideFile::create(self.plot.as_deref(), &mut job)?;
        let trace = Session::<K>::open(&job)?.trace(self.backend, &selection)?;
        let image = self.plot.is_some().then(|| trace.plot()).transpose()?;
        plot.write(|| image.unwrap_or_default())?;
        json.write_json(&trace)?;
        vcd.write(|| String::from_utf8_lossy(trace.waveform().unwrap_or_default()).into())?;
        if let Some(path) = vcd_path {
            say(format_args!("The waveform is in {}.", path.display()));
        }
        match self.all {
            _ if self.json.iter().chain(&self.plot).any(|path| path == "-") => Ok(()),
            true => print(format_args!("{trace:#}")),
            false => print(&trace),
        }
        .map(|()| Outcome::Done)
    }
}
