use std::path::PathBuf;

use clap::Args;
use pulsegate_engine::{Crosscheck, Error, Result};

use super::crosscheck::VerdictArgs;
use crate::outcome::Outcome;

/// Join the --json results of several cross-checks into that of one over all their inputs
#[derive(Args)]
#[command(after_help = "Example:\n  pulsegate merge part1.json part2.json --json whole.json")]
pub struct Merge {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    outputs: VerdictArgs,
}

impl Merge {
    pub fn execute(self) -> Result<Outcome> {
        let mut whole = Crosscheck::read(&self.files[0])?;
        for path in &self.files[1..] {
            let named = |error| Error::in_file(path.display(), error);
            whole = whole.merge(Crosscheck::read(path)?).map_err(named)?;
        }
        let mut job = whole.job();
        job.other_files.extend(self.files);
        self.outputs.create(&mut job)?.publish(&whole)
    }
}
