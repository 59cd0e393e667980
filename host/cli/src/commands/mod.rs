//! One file for each command.

mod bench;
mod completions;
mod crosscheck;
mod demo;
mod devices;
mod doctor;
mod events;
mod generate;
mod man;
mod merge;
mod replay;
mod run;
mod serve;
mod synth;
mod trace;
mod tune;
mod unpack;

use clap::Subcommand;
use pulsegate_engine::Result;

use crate::outcome::Outcome;

#[derive(Subcommand)]
pub enum Command {
    Demo(demo::Demo),
    Run(run::Run),
    Unpack(unpack::Unpack),
    Crosscheck(crosscheck::Crosscheck),
    Generate(generate::Generate),
    Synth(synth::Synth),
    Tune(tune::Tune),
    Trace(trace::Trace),
    Events(events::Events),
    Bench(bench::Bench),
    Devices(devices::Devices),
    Merge(merge::Merge),
    Serve(serve::Serve),
    Replay(Box<replay::Replay>),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
    Man(man::Man),
}

impl Command {
    pub fn execute(self) -> Result<Outcome> {
        match self {
            Self::Demo(command) => command.execute(),
            Self::Generate(command) => command
                .job
                .settings
                .choose(command.kernel, Some(&command.design))?
                .perform(command),
            Self::Synth(command) => command
                .settings
                .choose(command.kernel, Some(&command.design))?
                .perform(command),
            Self::Trace(command) => command.execute(),
            Self::Tune(command) => command.execute(),
            Self::Run(command) => command.execute(),
            Self::Unpack(command) => command.input.kernel.perform(command),
            Self::Crosscheck(command) => command.execute(),
            Self::Events(command) => command
                .settings
                .choose(command.kernel, None)?
                .perform(command),
            Self::Bench(command) => command.execute(),
            Self::Devices(command) => command.execute(),
            Self::Merge(command) => command.execute(),
            Self::Serve(command) => command.execute(),
            Self::Replay(command) => command
                .job
                .settings
                .choose(command.kernel, Some(&command.design))?
                .perform(*command),
            Self::Doctor(command) => command.execute(),
            Self::Completions(command) => command.execute(),
            Self::Man(command) => command.execute(),
        }
    }
}
