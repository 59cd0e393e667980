//! What a generated folder holds besides its sources: the design file, table images and test vectors.

use pulsegate_formats::emp::{Frame, write_pattern};
use pulsegate_hdl::Hardware;
use pulsegate_kernels::design::{FixedPointKernel, SlotMap};
use pulsegate_sim::{Beat, Vectors};

use super::events::{self, Period};
use super::{DESIGN_FILE, INPUT_BEATS, Target, slots, tables};
use crate::design::{DesignFile, Parameters, load_tables};
use crate::{Error, Job, Kernel, Result};

const SYNTHETIC_BEATS: usize = 1_000;

pub(super) struct Material {
    pub hardware: Hardware,
    /// What the bench's data is.
    pub origin: String,
    pub advice: Option<String>,
    pub files: Vec<(String, String)>,
}

impl Material {
    /// Completes `design` with its capacity and its slots.
    pub fn gather<K: Kernel>(job: &Job, design: &mut DesignFile<Parameters<K>>) -> Result<Self> {
        let settings = job.settings()?;
        let has_input = !job.inputs.is_empty();
        let usual_beats = if has_input {
            INPUT_BEATS
        } else {
            SYNTHETIC_BEATS
        };
        let most = design.bench_beats.map_or(usual_beats, usize::from);
        let (mut periods, has_more) = match has_input {
            true => events::from_inputs::<K>(job, &settings, most)?,
            false => (Vec::new(), false),
        };
        let conditions = match (periods.first(), &job.conditions) {
            (Some(first), _) => Some(first.conditions.clone()),
            (None, Some(_)) => Some(events::conditions::<K>(job, &settings)?),
            (None, None) => None,
        };
        let in_use = periods
            .iter()
            .map(|period| &period.conditions)
            .chain(&conditions);
        slots::pin::<K>(job, design, in_use, "Raise --capacity, or free")?;
        K::FixedPoint::suit(&mut design.parameters, &settings);
        let options = &job.backend_options.design;
        let (kernel, _, hardware) = options.build::<K>(design, &design.parameters)?;
        design.pin_latency(hardware.latency(0) as u32);

        let mut files = vec![(DESIGN_FILE.into(), design.text())];
        if let Some(conditions) = &conditions {
            let loaded = load_tables(&kernel, &settings, conditions, design.channels(), &job.log)?;
            files.extend(tables::files(&kernel, &hardware, &loaded));
        }

        let mut pinned = design.channels().clone();
        if !has_input {
            // Invented channels need none of the real ones' slots.
            (periods, pinned) = (events::synthetic::<K>(&kernel, &settings)?, SlotMap::EMPTY);
        }
        let mut jobs = Vec::new();
        for Period { conditions, events } in &periods {
            let (loaded, _) = kernel
                .load(&settings, conditions.clone(), &pinned)
                .map_err(Error::refused)?;
            jobs.extend(kernel.jobs(&loaded, events));
        }
        let vectors = Vectors::new(&hardware, &jobs, most).map_err(Error::refused)?;
        let beats = vectors.beats;
        let origin = match (has_input, has_more || vectors.is_shortened) {
            (false, _) => format!("{beats} beats of synthetic events, under invented conditions"),
            (true, false) => format!("all {beats} beats of {}", events::names(job)),
            (true, true) => format!(
                "{beats} beats from the start of {}; --bench-beats takes more",
                events::names(job)
            ),
        };
        if design.target == Some(Target::Hls) {
            files.push(("tb/launches.hex".into(), vectors.launches(&hardware)));
        } else if let Some((contents, [input, expected])) = &vectors.first_set {
            let id = design.name.as_deref().unwrap_or(K::NAME);
            files.extend([
                ("emp/tables.hex".into(), hardware.table_image(contents)),
                ("emp/input.txt".into(), pattern(&hardware, id, input)),
                ("emp/expected.txt".into(), pattern(&hardware, id, expected)),
            ]);
        }
        files.extend([
            ("tb/control.hex".into(), vectors.control),
            ("tb/input.hex".into(), vectors.input),
            ("tb/expected.hex".into(), vectors.expected),
            ("tb/origin.txt".into(), format!("{origin}\n")),
        ]);
        Ok(Self {
            hardware,
            origin,
            advice: kernel.advice(),
            files,
        })
    }
}

/// The beats as an EMP pattern file, at a rate that the design can take.
fn pattern(hardware: &Hardware, id: &str, beats: &[Beat]) -> String {
    let spacing = match hardware.design().interface().never_stall {
        true => hardware.interval() as usize,
        false => 1,
    };
    let frame = |(index, beat): (usize, &Beat)| Frame {
        number: index * spacing,
        words: beat.words.clone(),
        ends_packet: beat.last,
    };
    write_pattern(id, &Vec::from_iter(beats.iter().enumerate().map(frame)))
}
