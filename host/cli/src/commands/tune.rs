use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{
    DesignOptions, Error, Kernel, KernelTask, Result, Session, TuneOptions, tolerance,
};

use crate::args::InputArgs;
use crate::outcome::{Outcome, print, say};
use crate::side_file::SideFile;

/// Search for the cheapest design that meets a tolerance on your data
#[derive(Args)]
#[command(
    mut_arg("summary", |arg| arg.hide(true)),
    mut_arg("design", |arg| arg.help("A design file to start from; the keys in it are pinned")),
    after_help = "Example:\n  pulsegate tune hcal events.raw --conditions conditions --tolerance loose.toml -o cheap.toml"
)]
pub struct Tune {
    #[command(flatten)]
    input: InputArgs,
    /// The design file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// default, edge or a TOML file
    #[arg(long, value_name = "NAME|FILE", default_value = "default")]
    tolerance: PathBuf,
    #[command(flatten)]
    design: DesignOptions,
    #[command(flatten)]
    options: TuneOptions,
    /// The page with the plots and every signal's range [default: the design file's name, with .html]
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write the signals' ranges and every design that was tried, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Tune {
    pub fn execute(self) -> Result<Outcome> {
        match self.input.summary {
            Some(_) => Err(Error::refused("tune writes no summary; use --json")),
            None => self.input.chosen(Some(&self.design))?.perform(self),
        }
    }
}

impl KernelTask for Tune {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job = self.input.job();
        job.backend_options.design = self.design;
        let bounds = tolerance::<K>(&self.tolerance)?;
        job.other_files.push(self.tolerance);
        let is_file = self.output != *"-" && !self.output.starts_with("/dev");
        let beside = (is_file && self.report.is_none()).then(|| self.output.with_extension("html"));
        let design = SideFile::create(Some(&self.output), &mut job)?;
        let report = match &beside {
            Some(path) => SideFile::create_unnamed(path, "<title>Tuning of ", &mut job)?,
            None => SideFile::create(self.report.as_deref(), &mut job)?,
        };
        let report_path = self.report.or(beside);
        let json = SideFile::create(self.json.as_deref(), &mut job)?;
        let tuning = Session::<K>::open(&job)?.tune(&bounds, &self.options)?;
        report.write(|| tuning.report())?;
        json.write_json(&tuning)?;
        let text = tuning.design_file();
        if let Some(text) = &text {
            design.write(|| text.clone())?;
        }
        match is_file && self.json.is_none_or(|path| path != *"-") {
            true => print(&tuning)?,
            false => say(&tuning),
        }
        if let Some(path) = report_path {
            say(format_args!(
                "The plots and every signal's range are in {}.",
                path.display()
            ));
        }
        Ok(match text {
            None => Outcome::OutOfTolerance,
            Some(_) if tuning.is_clean() => Outcome::Done,
            Some(_) => Outcome::Damaged,
        })
    }
}
