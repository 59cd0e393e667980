//! Options, which have the names of the command's.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;

use clap::{CommandFactory, FromArgMatches, Parser};
use pulsegate::args::{BackendArgs, JobArgs, complaint, word};
use pulsegate_engine::embedded::Wishes;
use pulsegate_engine::{BackendName, Error, Job, Purpose, Result};

#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
struct Options {
    #[command(flatten)]
    job: JobArgs,
    #[arg(long, value_name = "NAME", default_value = "float")]
    backend: BackendName,
    #[command(flatten)]
    backend_args: BackendArgs,
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    #[arg(long, value_name = "FILE")]
    event_times: Option<std::path::PathBuf>,
    #[arg(long)]
    all_channels: bool,
    #[arg(long)]
    amplitudes: bool,
    #[arg(long)]
    clusters: bool,
}

pub fn parse(pairs: &[(&OsStr, Option<&OsStr>)]) -> Result<(Job, BackendName, Wishes)> {
    let (command, mut words) = (Options::command(), Vec::<OsString>::new());
    let names = Vec::from_iter(
        command
            .get_arguments()
            .filter_map(|option| option.get_long()),
    );
    for &(name, value) in pairs {
        let name = name
            .to_string_lossy()
            .trim_start_matches('-')
            .replace('_', "-");
        let position =
            pulsegate_kernels::find_name("option", &name, &names).map_err(Error::Refused)?;
        let option = command
            .get_arguments()
            .nth(position)
            .expect("each has a name");
        match (option.get_action().takes_values(), value) {
            (true, Some(value)) => words.push(word(option, value)),
            (true, None) => return Err(Error::refused(format!("{name} needs a value"))),
            (false, Some(value)) if value == "false" => {}
            (false, Some(value)) if value != "true" => {
                return Err(Error::refused(format!("{name} is true or false")));
            }
            (false, _) => words.push(word(option, "".as_ref())),
        }
    }
    let options = command
        .try_get_matches_from(words)
        .and_then(|matches| Options::from_arg_matches(&matches));
    let options = options.map_err(|error| Error::Refused(complaint(&error)))?;
    let mut job = options.backend_args.apply(
        options.job.job(Vec::new()),
        &[options.backend],
        Purpose::Results,
    )?;
    job.input_options.event_times = options.event_times;
    (job.threads, job.input_options.all_channels) = (options.threads, options.all_channels);
    Ok((
        job,
        options.backend,
        Wishes {
            amplitudes: options.amplitudes,
            clusters: options.clusters,
        },
    ))
}
