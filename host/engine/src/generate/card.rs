//! A card's folder.

use std::fmt::Write;
use std::path::Path;

use pulsegate_formats::card::wiring;
use pulsegate_hdl::rtl::CardFolder;
use pulsegate_kernels::design::{FixedPointKernel, SlotMap};
use pulsegate_kernels::hcal::Settings;
use pulsegate_kernels::hcal::card::CardDesign;
use pulsegate_kernels::hcal::card::protocol::{BEAT_BYTES, DIGI_BYTES};

use super::events::{self, Period};
use super::{DESIGN_FILE, Generation, INPUT_BEATS, Target, files, open};
use crate::card::{self, Card, HcalOnCard};
use crate::design::load_tables;
use crate::{Auditor, Backend, BackendName, Error, Job, Result};

/// Enough for a uHTR on each of four tiles.
const CHANNELS: [usize; 3] = [384, 16, 1];

impl Generation {
    pub(super) fn write_card(&self, job: &Job, folder: &Path) -> Result<String> {
        let mut design = self.design::<HcalOnCard>(job)?;
        if design.target != Some(Target::Verilog) || self.vendor.is_some() || self.device.is_some()
        {
            return Err(Error::refused(
                "a card is Verilog, so --target, --vendor and --device are not for it",
            ));
        }
        let top = self.name_and_bench::<HcalOnCard>(&mut design);
        let (card, logic) = card::lay_out(&design)?;
        let megahertz = logic.engine.target_mhz();
        let tiles = (0..card.dies).map(|die| (format!("tile{die}"), die));
        let place = CardFolder {
            design: logic.kernel.design(),
            top: &top,
            kernel: CardDesign::KERNEL,
            megahertz,
            platform: &card.platform,
            memories: [&card.input_memory, &card.output_memory],
            dies: [("hub".into(), card.hub_die)]
                .into_iter()
                .chain(tiles)
                .collect(),
        };
        let sources = place.files(&logic.top()).map_err(Error::refused)?;
        let mut all = Vec::from_iter(sources.into_iter().map(|file| (file.name, file.text)));
        all.push((DESIGN_FILE.into(), design.text()));
        all.push(("README.md".into(), card::data_sheet(card, &logic, &top)));
        if card.key() == Card::FILE {
            let text = toml::to_string(card).expect("it is plain values");
            all.push((Card::FILE.into(), text));
        }

        let settings = job.settings()?;
        let (periods, origin) = if job.inputs.is_empty() {
            let periods = events::synthetic_of(&CHANNELS, &logic.kernel, &settings)?;
            let origin = "synthetic events, under invented conditions";
            (periods, origin.into())
        } else {
            let beats = design.bench_beats.map_or(INPUT_BEATS, usize::from);
            let most = beats.saturating_mul(BEAT_BYTES) / DIGI_BYTES;
            let (periods, has_more) = events::from_inputs(job, &settings, most)?;
            let names = events::names(job);
            let origin = match has_more {
                true => format!("the first events of {names}; --bench-beats takes more"),
                false => format!("all events of {names}"),
            };
            (periods, origin)
        };
        if job.conditions.is_some() {
            let first = periods.first().filter(|_| !job.inputs.is_empty());
            all.extend(tables(job, &settings, &logic, first)?);
        }
        all.extend(job.pool()?.install(|| vectors(job, &settings, &periods))?);
        all.push(("tb/origin.txt".into(), format!("{origin}\n")));
        files::write(open(folder, "verilog", job, &design)?, all)?;
        Ok(format!(
            "{top} in {}\n  for an {} at {megahertz} MHz: {} tile(s) of {} engine(s), {} channels in each\n  bench: {origin}",
            folder.display(),
            card.title,
            card.dies,
            card.engines,
            logic.records_in_a_tile()
        ))
    }
}

/// A beat on each line, after what `before` gives for its number.
fn hex(bytes: &[u8], before: impl Fn(usize) -> &'static str) -> String {
    let mut text = String::new();
    for (number, beat) in bytes.chunks(BEAT_BYTES).enumerate() {
        text += before(number);
        beat.iter()
            .rev()
            .for_each(|byte| _ = write!(text, "{byte:02x}"));
        text.push('\n');
    }
    text
}

/// The packets that load the job's conditions and map, and the channel of each hit.
fn tables(
    job: &Job,
    settings: &Settings,
    logic: &CardDesign,
    first: Option<&Period<HcalOnCard>>,
) -> Result<[(String, String); 2]> {
    let (conditions, event) = match first {
        Some(first) => (first.conditions.clone(), first.events.spans()[0].0),
        None => (
            events::conditions::<HcalOnCard>(job, settings)?,
            events::chosen(job),
        ),
    };
    let (kernel, log) = (&logic.kernel, &job.log);
    let loaded = load_tables(kernel, settings, &conditions, &SlotMap::EMPTY, log)?;
    let wiring = wiring(&job.folder::<HcalOnCard>()?, &event)?;
    let image = logic.image(&loaded, &wiring).map_err(Error::refused)?;
    let mut map = "channel,detid\n".to_owned();
    for (channel, detid) in image.channels.iter().enumerate() {
        _ = writeln!(map, "{channel},{}", detid.0);
    }
    Ok([
        ("tables/conditions.hex".into(), hex(&image.packets, |_| "")),
        (files::CHANNEL_MAP.into(), map),
    ])
}

/// The card's answers on the built-in simulator, once they are found to be those of `fixed`.
fn vectors(
    job: &Job,
    settings: &Settings,
    periods: &[Period<HcalOnCard>],
) -> Result<[(String, String); 2]> {
    let mut card = card::recording(settings, &job.backend_options, &job.log)?;
    let mut auditor =
        Auditor::<HcalOnCard>::new(BackendName::Rtl, settings, &job.backend_options, &job.log)?;
    for Period { conditions, events } in periods {
        card.load(conditions)?;
        let answers = card.reconstruct(events)?;
        answers
            .iter()
            .for_each(|answer| job.log.absorb(&answer.losses));
        if answers.iter().any(|answer| !answer.hits.is_empty())
            && let Some(mismatch) = auditor.check(conditions, events, &answers)?
        {
            return Err(Error::stopped(format!(
                "the card differs from its model: {}",
                mismatch.detail
            )));
        }
    }
    let (mut input, mut expected) = (String::new(), String::new());
    for (sent, answer) in card.link.launches.into_iter().flatten() {
        input += &hex(&sent, |_| "");
        let is_last = |beat: usize| (beat + 1) * BEAT_BYTES == answer.len();
        expected += &hex(&answer, |beat| if is_last(beat) { "1 " } else { "0 " });
    }
    Ok([
        ("tb/input.hex".into(), input),
        ("tb/expected.hex".into(), expected),
    ])
}
