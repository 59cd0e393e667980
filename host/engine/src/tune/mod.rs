//! Searches for the cheapest design that meets a tolerance on the user's data.

mod knobs;
mod report;
mod sample;
mod text;
mod trial;

use std::num::NonZeroUsize;

use pulsegate_sim::SignalRange;
use pulsegate_sim::compare::Tolerance;
use pulsegate_sim::search::{Choice, Search, Verdict};
use serde::Serialize;

use crate::{Kernel, Result, Session};
use knobs::Knobs;
use trial::{Judge, Trial};

/// The search keeps within this share of each error bound, so that other events meet the bound too.
const MARGIN: f64 = 0.6;

/// The keys of the job's design file are pinned too.
#[derive(Clone, Debug, clap::Args)]
pub struct TuneOptions {
    /// Keep one key of the design at this value; may be repeated
    #[arg(long = "pin", value_name = "KEY=VALUE")]
    pub pins: Vec<String>,
    /// Read about this many digis, hits or digits; half of them validate the result
    #[arg(long, value_name = "N", default_value_t = Self::ITEMS)]
    pub items: NonZeroUsize,
}

impl TuneOptions {
    pub const ITEMS: NonZeroUsize = NonZeroUsize::new(100_000).unwrap();
}

/// It prints as the signals' ranges, by family, and the designs before and after.
#[derive(Clone, Debug, Serialize)]
pub struct Tuning {
    version: u32,
    kernel: String,
    /// Rows that the search saw, and rows of other events that checked its result.
    tuning_rows: u64,
    validation_rows: u64,
    pinned: Vec<String>,
    /// Under the design that the search starts from.
    signals: Vec<SignalRange>,
    start: Trial,
    /// As it did on the validation events. `None` if no design meets the tolerance.
    chosen: Option<Trial>,
    /// Its design file, but for the heading.
    #[serde(skip)]
    chosen_keys: Option<String>,
    /// Cheaper designs that met the tolerance on the tuning events alone.
    failed_validation: usize,
    trials: Vec<Trial>,
    is_clean: bool,
}

impl<K: Kernel> Session<K> {
    /// Every other event is for the search, and the rest validate its result. Both are judged
    /// against `reference`.
    pub fn tune(self, tolerance: &Tolerance, options: &TuneOptions) -> Result<Tuning> {
        let (job, settings) = (self.job.clone(), self.settings.clone());
        let knobs = Knobs::<K>::new(&job.backend_options.design, &options.pins)?;
        let ([tuning, validation], is_clean) = sample::read(self, options.items.get())?;
        let mut judge = Judge::<K>::new(&job, &settings, &knobs.start, [&tuning, &validation]);
        job.pool()?.install(|| {
            let signals = judge.profile(&knobs.start.parameters, &tuning)?;
            let start = judge.trial(&knobs.start.parameters, &tuning, tolerance)?;
            judge.keep_the_rate_of(&start);
            let mut passing = Vec::new();
            let mut trials = Vec::new();
            // A tolerance may be so tight that no design has room for the margin.
            for bounds in [tolerance.narrowed(&K::outline(), MARGIN), tolerance.clone()] {
                let try_out =
                    |choice: &Choice| judge.trial(&knobs.apply(choice)?, &tuning, &bounds).ok();
                let mut search = Search::new(knobs.limits(), try_out);
                search.run(knobs.first_choice());
                trials.clear();
                for (choice, trial) in search.into_verdicts() {
                    passing.extend(trial.cost().map(|cost| (cost, choice)));
                    trials.extend(trial);
                }
                if !passing.is_empty() {
                    break;
                }
            }
            passing.extend(start.cost().map(|cost| (cost, knobs.first_choice())));
            passing.sort();
            let validate = |(position, (_, choice)): (usize, &(u64, Choice))| {
                let parameters = knobs.apply(choice)?;
                let trial = judge.trial(&parameters, &validation, tolerance).ok()?;
                trial
                    .passed
                    .then(|| (position, trial, knobs.text(&parameters)))
            };
            let (failed_validation, chosen, chosen_keys) =
                match passing.iter().enumerate().find_map(validate) {
                    Some((position, trial, keys)) => (position, Some(trial), Some(keys)),
                    None => (passing.len(), None, None),
                };
            Ok(Tuning {
                version: 1,
                kernel: K::NAME.to_owned(),
                tuning_rows: sample::rows(&tuning),
                validation_rows: sample::rows(&validation),
                pinned: knobs.pinned.clone(),
                signals,
                start,
                failed_validation,
                chosen_keys,
                chosen,
                trials,
                is_clean,
            })
        })
    }
}

impl Tuning {
    /// Whether nothing that was read was damaged, `invalid` or without conditions.
    pub fn is_clean(&self) -> bool {
        self.is_clean
    }
}
