//! The README of a card's folder.

use pulsegate_kernels::design::FixedPointKernel;
use pulsegate_kernels::hcal::card::CardDesign;
use pulsegate_kernels::hcal::card::protocol::{
    DIGI_BYTES, Field, HASH, MOST_DOUBTFUL_WORDS, header, hit, note,
};

use super::Card;

fn table(fields: &[Field]) -> String {
    let mut text = "| field | bits | meaning |\n|---|---|---|".to_owned();
    for field in fields {
        let (name, meaning) = (field.name.to_lowercase(), field.meaning.trim());
        let (high, low) = (field.low + field.bits - 1, field.low);
        text += &format!("\n| `{name}` | {high}:{low} | {meaning} |");
    }
    text
}

pub(crate) fn data_sheet(card: &Card, logic: &CardDesign, top: &str) -> String {
    let (engines, interval) = (card.dies * card.engines, logic.engine.stages()[0].interval);
    format!(
        include_str!("data_sheet.md"),
        top = top,
        title = card.title,
        kernel = CardDesign::KERNEL,
        design = logic.kernel.design().hash(),
        hash = logic.hash(),
        megahertz = logic.engine.target_mhz(),
        tiles = card.dies,
        engines = card.engines,
        hub_die = card.hub_die,
        records = logic.records_in_a_tile(),
        record_bits = logic.record_bits(),
        most_fits = engines as f64 / f64::from(interval),
        link = card.link,
        link_digis = 1e3 * card.link / DIGI_BYTES as f64,
        header = table(header::ALL),
        hit = table(hit::ALL),
        note = table(&[note::ALL, &[HASH]].concat()),
        doubtful = MOST_DOUBTFUL_WORDS,
    )
}
