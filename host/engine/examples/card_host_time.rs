//! The host's time for each digi with a card that takes none, against that of `float`, on one thread.
//!
//! `card_host_time RAW CONDITIONS FOLDER`, where `generate hcal --card --input RAW` wrote the folder
//! with all of RAW's events. Its bench has the card's answers.

use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use pulsegate_formats::card::{CardReadout, Collector};
use pulsegate_formats::{Exceptions, Files, Folder, InMemory, InputOptions, Log, Source};
use pulsegate_kernels::hcal::card::protocol::{answer_bytes, before_mark};
use pulsegate_kernels::hcal::{DetId, Float, Readout, Settings};
use pulsegate_kernels::{FloatKernel, Simd};

const ROUNDS: usize = 50;

/// The last launch's.
fn answer(folder: &Path) -> Result<Vec<u8>, Box<dyn Error>> {
    let text = std::fs::read_to_string(folder.join("tb/expected.hex"))?;
    let earlier = text
        .trim_end()
        .rsplit_once('\n')
        .and_then(|(before, _)| before.rfind("1 "))
        .ok_or("it has no tables")?;
    let digits = text[earlier..]
        .lines()
        .skip(1)
        .flat_map(|line| line.as_bytes()[2..].rchunks(2));
    digits
        .map(|pair| Ok(u8::from_str_radix(str::from_utf8(pair)?, 16)?))
        .collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let paths = Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from));
    let [raw, conditions, generated] = &paths[..] else {
        return Err("usage: card_host_time RAW CONDITIONS FOLDER".into());
    };
    let (settings, options, bytes) = (
        Settings::default(),
        InputOptions::default(),
        InMemory::Bytes(std::fs::read(raw)?.into()),
    );
    let folder = Folder::open(
        Some(conditions),
        Readout::TABLES,
        &Exceptions::default(),
        &Log::default(),
    )?;
    let (cut, unpack) = (
        CardReadout::opener(&folder, &settings, &options)?,
        Readout::opener(&folder, &settings, &options)?,
    );
    let source = || Source::in_memory("raw", &bytes);
    let mut reader = unpack(source()?)?;
    let (calendar, digis) = (
        Readout::calendar(&folder, &settings, reader.contents())?,
        reader.read_all()?,
    );
    let set = calendar
        .covering(&digis.spans()[0].0)?
        .ok_or("it has no conditions")?;
    let float = Float::new(&settings, set.tables, Simd::default())?;
    let table = std::fs::read_to_string(generated.join("tables/channels.csv"))?;
    let channels = Vec::from_iter(
        table
            .lines()
            .filter_map(|line| line.split_once(',')?.1.parse().ok())
            .map(DetId),
    );
    let (output, mut staged, mut best) = (answer(generated)?, Vec::new(), [f64::MAX; 4]);

    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread()
        .build()?;
    for _ in 0..ROUNDS {
        let (mut start, mut laps) = (Instant::now(), best.iter_mut());
        let mut lap = || {
            let seconds = std::mem::replace(&mut start, Instant::now())
                .elapsed()
                .as_secs_f64();
            laps.next()
                .map(|best| *best = best.min(1e9 * seconds / digis.items().len() as f64))
        };
        let events = cut(source()?)?.read_all()?;
        lap();
        staged.clear();
        events
            .items()
            .iter()
            .for_each(|event| staged.extend_from_slice(event.packets()));
        let whole = answer_bytes(&output).and_then(|length| before_mark(&output[..length]));
        let (mut entries, mut collector) = (
            whole.ok_or("the answer has no end")?.0,
            Collector::new(&channels),
        );
        for event in events.items() {
            black_box(
                collector
                    .collect(event, &mut entries)
                    .ok_or("the answers are of other events")?,
            );
        }
        lap();
        let digis = unpack(source()?)?.read_all()?;
        lap();
        black_box(pool.install(|| float.reconstruct(&digis)));
        lap();
    }
    let [cutting, driving, unpacking, fitting] = best;
    println!("card:  {cutting:.1} ns to read and cut, and {driving:.1} to send and to collect");
    println!("float: {unpacking:.1} ns to read and unpack, and {fitting:.1} to fit");
    println!(
        "1/{:.1} from raw bytes to hits; 1/{:.1} in the backends alone",
        (unpacking + fitting) / (cutting + driving),
        fitting / driving
    );
    Ok(())
}
