use std::path::PathBuf;

use clap::{Args, CommandFactory};
use pulsegate_engine::{Error, Output, Result};

use crate::Cli;
use crate::outcome::Outcome;

/// Print the man page, or write one for each command
#[derive(Args)]
#[command(after_help = "Example:\n  pulsegate man -o ~/.local/share/man/man1")]
pub struct Man {
    /// A folder for pulsegate.1 and each command's page [default: the first, to standard output]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Man {
    pub fn execute(self) -> Result<Outcome> {
        if let Some(folder) = self.output {
            std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
                .map_err(|error| Error::io(folder.display(), error))?;
            return Ok(Outcome::Done);
        }
        let (mut page, mut output) = (Vec::new(), Output::create(None)?);
        clap_mangen::Man::new(Cli::command())
            .render(&mut page)
            .map_err(Error::stopped)?;
        output.write(&page)?;
        output.finish().map(|()| Outcome::Done)
    }
}
