use std::path::{Path, PathBuf};

use clap::Args;
use pulsegate_engine::{
    Against, AnyKernel, BackendName, Generation, Job, Kernel, KernelTask, Result, Session,
    Synthesis, tolerance,
};

use crate::outcome::{Outcome, print};
use crate::side_file::SideFile;

const SEED: u64 = 1;

/// The whole job for all three kernels on synthetic events: generate, simulate, cross-check
#[derive(Args)]
#[command(after_help = "Example:\n  pulsegate demo -o demo")]
pub struct Demo {
    /// Where the raw data, the Verilog and the reports go
    #[arg(short, long, value_name = "DIR", default_value = "pulsegate-demo")]
    output: PathBuf,
}

impl Demo {
    pub fn execute(self) -> Result<Outcome> {
        let listed = AnyKernel::all().filter(|kernel| kernel.is_listed);
        let passed: Vec<bool> = listed
            .map(|kernel| kernel.perform(&self))
            .collect::<Result<_>>()?;
        print(format_args!(
            "All input was simulated. The files are in {}.",
            self.output.display()
        ))?;
        Ok(if passed.contains(&false) {
            Outcome::OutOfTolerance
        } else {
            Outcome::Done
        })
    }
}

/// Gives whether the cross-check passed.
impl KernelTask for &Demo {
    type Output = Result<bool>;

    fn with<K: Kernel>(self) -> Result<bool> {
        let (events, channels) = if K::DETECTOR.is_framed {
            (1, 1200)
        } else {
            (20, 400)
        };
        print(format_args!("== {}", K::TITLE))?;
        let folder = self.output.join(K::NAME);
        let (input, mut synthesis) = (folder.join("input"), Synthesis::new(events, SEED));
        (synthesis.recipe.raw, synthesis.recipe.channels) = (true, Some(channels));
        synthesis.write::<K>(&Job::default(), &input)?;
        print(Generation::default().write::<K>(&Job::default(), &folder.join("verilog"))?)?;

        let mut job = Job::new([input.join(Synthesis::raw_name::<K>())]);
        job.conditions = Some(input.join("conditions"));
        job.config = Some(input.join("config.toml"));
        job.input_options.event_times =
            Some(input.join("events.csv")).filter(|times| times.exists());
        let against = Against::Backend(BackendName::Reference);
        let tolerance = tolerance::<K>(Path::new("default"))?;
        let mut create = |name, mark| SideFile::create_unnamed(&folder.join(name), mark, &mut job);
        let json = create("crosscheck.json", "\"program\": \"pulsegate")?;
        let report = create("report.html", " rtl against reference")?;
        let result = Session::<K>::open(&job)?.crosscheck(BackendName::Rtl, &against, tolerance)?;
        json.write_json(&result)?;
        report.write(|| result.report())?;
        if let Some(summary) = result.summary() {
            let count = |name: &str| summary.details.get(name).and_then(|count| count.as_u64());
            let (units, unit) =
                count("region_bins").map_or((summary.items, "channel"), |bins| (bins, "time bin"));
            let cycles = count("cycles").unwrap_or(0);
            let latency = count("latency_max").unwrap_or(0);
            let rate = cycles as f64 / units as f64;
            print(format_args!(
                "simulated {cycles} clock cycles: {rate:.2} a {unit}, latency at most {latency}"
            ))?;
        }
        print(format_args!("{result}\n"))?;
        Ok(result.passed() && result.is_clean())
    }
}
