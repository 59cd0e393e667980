use std::path::PathBuf;

use clap::{Args, Command, CommandFactory};
use pulsegate_engine::{Error, Job, Output, Result};

use crate::Cli;
use crate::outcome::Outcome;
use crate::side_file::SideFile;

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
        let Some(folder) = self.output else {
            let mut output = Output::create(None)?;
            output.write(page(Cli::command())?.as_bytes())?;
            return output.finish().map(|()| Outcome::Done);
        };
        std::fs::create_dir_all(&folder).map_err(|error| Error::io(folder.display(), error))?;
        let (mut top, mut job) = (Cli::command().disable_help_subcommand(true), Job::default());
        top.build();
        let mut pages = Vec::new();
        for command in top.get_subcommands().chain([&top]) {
            let path = folder.join(clap_mangen::Man::new(command.clone()).get_filename());
            let file = SideFile::create_unnamed(&path, ".TH pulsegate", &mut job)?;
            pages.push((file, page(command.clone())?));
        }
        pages
            .into_iter()
            .try_for_each(|(file, text)| file.write(|| text))?;
        Ok(Outcome::Done)
    }
}

fn page(command: Command) -> Result<String> {
    let mut text = Vec::new();
    clap_mangen::Man::new(command)
        .render(&mut text)
        .map_err(Error::stopped)?;
    String::from_utf8(text).map_err(Error::stopped)
}
