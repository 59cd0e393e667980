use std::fmt::Write;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use pulsegate_engine::{
    BackendName, Benchmark, Error, Kernel, KernelTask, Purpose, Result, Session, Synthesis,
};

use crate::args::{BackendArgs, InputArgs};
use crate::outcome::Outcome;
use crate::side_file::SideFile;
use pulsegate_daq::duration::seconds_or_zero;

/// Time backends side by side, on input in memory; without INPUT, on synthetic events
#[derive(Args)]
#[command(
    mut_arg("inputs", |inputs| inputs.required(false)),
    mut_arg("summary", |summary| summary.hide(true).conflicts_with("json")),
    after_help = "Example:\n  pulsegate bench hcal --backend float fixed --threads 1"
)]
pub struct Bench {
    #[command(flatten)]
    pub input: InputArgs,
    /// One or more backends
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',', default_value = "reference,float")]
    backend: Vec<BackendName>,
    #[command(flatten)]
    backend_args: BackendArgs,
    /// How long to time each backend
    #[arg(long, value_name = "S", default_value = "1", value_parser = seconds_or_zero)]
    seconds: Duration,
    /// Write the figures as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Bench {
    pub fn execute(self) -> Result<Outcome> {
        self.input
            .chosen(Some(&self.backend_args.design))?
            .perform_with(&self.backend_args.options(), &self.backend.clone(), self)?
    }
}

impl KernelTask for Bench {
    type Output = Result<Outcome>;

    fn with<K: Kernel>(self) -> Result<Outcome> {
        let mut job = self
            .backend_args
            .apply(self.input.job(), &self.backend, Purpose::Results)?;
        let json = SideFile::create(
            self.json.as_deref().or(self.input.summary.as_deref()),
            &mut job,
        )?;
        let mut synthesis = Synthesis::new(if K::DETECTOR.is_framed { 2 } else { 40 }, 1);
        synthesis.recipe.hits = K::DETECTOR.takes_hits;
        let (session, origin) = match (job.inputs.is_empty(), &job.conditions) {
            (false, _) => (Session::<K>::open(&job)?, ""),
            (true, None) => (synthesis.session(&job)?, " simulated"),
            (true, Some(_)) => return Err(Error::refused("--conditions needs an INPUT")),
        };
        let benchmark = session.bench(&self.backend, self.seconds)?;
        let (items, threads) = (benchmark.items, benchmark.threads);
        let text = format!(
            "{}: {items}{origin} items, {threads} thread(s); ratios are to `reference` on one, at {:.1} ns{}",
            benchmark.kernel,
            benchmark.baseline_ns_per_item,
            table(&benchmark, &self.backend)
        );
        json.publish(&benchmark, text).map(|()| Outcome::Done)
    }
}

fn table(benchmark: &Benchmark, backends: &[BackendName]) -> String {
    let mut text = format!(
        "\n{:<13}{:>10}{:>11}{:>9}  notes",
        "backend", "ns/item", "million/s", "ratio"
    );
    for name in backends {
        let timing = &benchmark.backends[&name.to_string()];
        let ns = timing.ns_per_item;
        let mut notes: Vec<_> = ["simd", "device", "fallback"]
            .iter()
            .filter_map(|&key| Some(format!("{key} {}", timing.details.get(key)?.as_str()?)))
            .collect();
        let alone = timing
            .one_thread_ns_per_item
            .filter(|_| benchmark.threads > 1);
        notes.extend(alone.map(|alone| format!("{:.2}x one thread", alone / ns)));
        if let Some(ns) = timing.kernel_ns_per_item {
            notes.push(format!("{:.2} million/s in the kernels", 1e3 / ns));
        }
        if let Some(ns) = timing.host_ns_per_item {
            notes.push(format!("{ns:.1} ns on the host"));
        }
        for (way, share, rate) in [
            ("up", timing.share_of_link, timing.upload_bytes_per_second),
            (
                "down",
                timing.share_of_download,
                timing.download_bytes_per_second,
            ),
        ] {
            notes.extend(share.zip(rate).map(|(share, rate)| {
                format!("{:.1}% of {:.1} GB/s {way}", 100.0 * share, rate / 1e9)
            }));
        }
        _ = write!(
            text,
            "\n{name:<13}{ns:>10.1}{:>11.2}{:>8.2}x  {}",
            1e3 / ns,
            timing.ratio,
            notes.join("; ")
        );
    }
    text
}
