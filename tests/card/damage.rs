//! A card finds the damage that the host's parser finds, and no input hangs it.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{SMALL_CARD, is_the_hosts};
use crate::containers::write::{self, Event, as_simulated, fed, fragment, relabelled};
use crate::support::{Sample, read_text, shared, subfolders};

/// Where each payload begins and ends, by the descriptors.
fn payloads(bytes: &[u8]) -> Vec<std::ops::Range<usize>> {
    let cards = usize::from(bytes[14] >> 4);
    let span = |end: &mut usize, card: usize| {
        let start = *end;
        *end += 8 * usize::from(u16::from_le_bytes([
            bytes[20 + 8 * card],
            bytes[21 + 8 * card],
        ]));
        Some(start..*end)
    };
    (0..cards).scan(16 + 8 * cards, span).collect()
}

/// One fault, under checksums that are made anew up to some level.
fn spoil(mut bytes: Vec<u8>, random: &mut ChaCha8Rng) -> Vec<u8> {
    let (spans, id) = (payloads(&bytes), fed(&bytes) as u16);
    let card = random.random_range(0..spans.len());
    let (span, descriptor) = (spans[card].clone(), 16 + 8 * card);
    let place = match random.random_range(0..12) {
        0 => 14,
        1 => descriptor + [0, 2, 7][random.random_range(0..3)],
        2 | 3 => descriptor + random.random_range(4..7),
        4 => span.start + random.random_range(0..16),
        5 => bytes.len() - random.random_range(1..17),
        6 => return fragment(id, &bytes[8..8 * random.random_range(1..bytes.len() / 8)]),
        7 => {
            return fragment(
                id,
                &Vec::from_iter((0..8 * random.random_range(0..40)).map(|_| random.random())),
            );
        }
        _ => random.random_range(span.clone()),
    };
    bytes[place] ^= 1 << random.random_range(0..8);
    if random.random_ratio(1, 4) {
        // Channels of any flavour and length.
        random.fill(&mut bytes[span.start + 16..span.end - 8]);
    }
    let level = random.random_range(0..4);
    if level > 1 {
        let crc = crc_fast::checksum(
            crc_fast::CrcAlgorithm::Crc32IsoHdlc,
            &bytes[span.start..span.end - 4],
        ) as u32;
        bytes[span.end - 4..span.end].copy_from_slice(&crc.to_le_bytes());
    }
    if level > 0 {
        relabelled(bytes, id)
    } else {
        bytes
    }
}

#[test]
fn spoiled_fragments_give_the_hosts_hits_and_counts() {
    let sample = Sample::new("hcal", "--raw --count 20 --channels 1400 --occupancy 0.02");
    let (sound, mut random) = (
        write::events(&sample.bytes("events.raw")),
        ChaCha8Rng::seed_from_u64(1),
    );
    let event = |number: u64| {
        let (mut fragments, is_simulated) = (
            sound[number as usize % sound.len()].fragments.clone(),
            number.is_multiple_of(5),
        );
        let which = random.random_range(0..fragments.len());
        if is_simulated {
            fragments = fragments
                .into_iter()
                .map(|bytes| as_simulated("hcal", bytes))
                .collect();
            let place = random.random_range(8..60.min(fragments[which].len()));
            fragments[which][place] ^=
                u8::from(random.random_bool(0.7)) << random.random_range(0..8);
        } else {
            fragments[which] = spoil(fragments[which].clone(), &mut random);
        }
        fragments.extend(random.random_ratio(1, 30).then(|| fragments[0].clone()));
        Event {
            number,
            is_simulated,
            fragments,
        }
    };
    let mut raw = write::frd(&Vec::from_iter((1..600).map(event)));
    for _ in 0..30 {
        let place = random.random_range(0..raw.len());
        raw[place] ^= 4;
    }
    sample.write("spoiled.raw", raw);
    sample.write("card.toml", SMALL_CARD);
    let summary = is_the_hosts(
        &sample,
        "spoiled.raw --conditions conditions --card card.toml",
        "--stalls 1",
        3,
    );
    for cause in [
        "card_checksum",
        "card_length",
        "card_error",
        "fragment_checksum",
        "fragment_length",
        "fragment_twice",
        "channel_twice",
    ] {
        assert!(summary["damaged"][cause].is_number(), "{cause}");
    }
    assert!(
        summary["skipped"]["unmapped_channel"].is_number()
            && summary["skipped"]["other_channel"].is_number()
    );
}

#[test]
fn the_damaged_test_vectors_give_the_hosts_hits_and_counts() {
    let (Some(faults), Some(vectors)) = (shared("faults"), shared("vectors/hcal/raw_run3")) else {
        return;
    };
    let is_raw_hcal = |folder: &std::path::PathBuf| {
        folder.join("expected.csv").exists()
            && read_text(&folder.join("fault.toml"))
                .contains(r#""events.raw", "--conditions", "../../vectors/hcal/raw_run3"#)
    };
    let (sample, mut inputs) = (Sample::copy_of("hcal", &vectors), String::new());
    for (number, folder) in subfolders(&faults)
        .into_iter()
        .filter(is_raw_hcal)
        .enumerate()
    {
        sample.write(
            &format!("{number}.raw"),
            std::fs::read(folder.join("events.raw")).unwrap(),
        );
        inputs += &format!("{number}.raw ");
    }
    assert!(inputs.contains("8.raw"));
    is_the_hosts(
        &sample,
        &format!("{inputs} --conditions conditions --card u250"),
        "",
        3,
    );
}
