use clap::{Args, CommandFactory};
use clap_complete::Shell;
use pulsegate_engine::{Output, Result};

use crate::Cli;
use crate::outcome::Outcome;

/// Print a shell's completion script
#[derive(Args)]
#[command(
    after_help = "Example:\n  pulsegate completions bash > ~/.local/share/bash-completion/completions/pulsegate"
)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Result<Outcome> {
        let (mut script, mut output) = (Vec::new(), Output::create(None)?);
        clap_complete::generate(self.shell, &mut Cli::command(), "pulsegate", &mut script);
        output.write(&script)?;
        output.finish().map(|()| Outcome::Done)
    }
}
