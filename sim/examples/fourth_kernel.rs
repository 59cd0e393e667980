//! A new kernel, from its graph to Verilog and OpenCL: the energy of a pulse as a weighted sum.
//!
//! `cargo run --example fourth_kernel -- FOLDER`

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pulsegate_hdl::opencl::Offload;
use pulsegate_hdl::{Builder, Column, Contents, Design, Format, Framing, Hardware, Stream};
use pulsegate_sim::{Bench, Model, Simulator};

const CHANNELS: usize = 16;
const WEIGHTS: [f64; 4] = [-0.5, 0.25, 0.875, -0.625];
const ENERGY: Format = Format::signed(20, 8);

/// The host fills these. Their values never change the hardware.
struct Tables {
    weights: [Column; 4],
    gain: Column,
}

fn design() -> Result<(Design, Tables), pulsegate_hdl::Error> {
    let graph = Builder::for_items("filter", "energy", 1);
    let (settings, channels) = (graph.settings("settings"), graph.table("channel", CHANNELS));
    let weight = |n| {
        graph.column(
            settings,
            &format!("weight{n}"),
            Format::signed(18, 16),
            "A weight",
        )
    };
    let tables = Tables {
        weights: std::array::from_fn(weight),
        gain: graph.column(channels, "gain", Format::unsigned(17, 16), "GeV per count"),
    };

    let channel = graph.input("channel", Format::unsigned(4, 0), "The row of its gain");
    let terms = tables.weights.iter().enumerate().map(|(n, &weight)| {
        graph.input(&format!("sample{n}"), Format::unsigned(12, 0), "ADC counts")
            * graph.get(weight)
    });
    let amplitude = graph.sum_to(8, terms).named("amplitude");
    let energy = (amplitude * graph.read(tables.gain, channel)).saturate(ENERGY);
    graph.output("energy", ENERGY, "GeV", energy);
    graph.output("imprecise", Format::BIT, "It saturated", graph.take_flags());
    Ok((graph.finish()?, tables))
}

fn check_and_write(folder: &Path) -> Result<(), Box<dyn Error>> {
    let (design, tables) = design()?;
    let design = Arc::new(design);
    let gain = |channel: usize| 0.25 + channel as f64 / 64.0;
    let mut contents = Contents::new(&design);
    for (column, weight) in tables.weights.into_iter().zip(WEIGHTS) {
        assert!(contents.set(column, 0, weight));
    }
    for channel in 0..CHANNELS {
        assert!(contents.set(tables.gain, channel, gain(channel)));
    }

    let sample = |n: usize, channel: usize| (200 + 37 * n * n * channel % 900) as i64;
    let mut columns = vec![(0..CHANNELS as i64).collect()];
    columns.extend((0..4).map(|n| (0..CHANNELS).map(|channel| sample(n, channel)).collect()));
    let stream = Stream {
        columns,
        framing: Framing::Items(vec![true; CHANNELS]),
    };

    // The model must be close to plain floats, and the hardware equal to the model.
    let results = Model::new(design.clone()).run(&contents, &stream)?;
    for (channel, &energy) in results[0].iter().enumerate() {
        let amplitude: f64 = (0..4).map(|n| WEIGHTS[n] * sample(n, channel) as f64).sum();
        assert!((ENERGY.decode(energy) - amplitude * gain(channel)).abs() < 0.01);
    }
    let hardware = Hardware::new(design.clone())?;
    let mut bench = Bench::new(hardware.clone(), Simulator::Builtin)?;
    bench.load(&contents)?;
    assert_eq!(bench.run(&stream)?, results);

    std::fs::create_dir_all(folder)?;
    let opencl = Offload::new(design).program().files(None);
    for file in hardware.verilog("filter")?.into_iter().chain(opencl) {
        std::fs::write(folder.join(file.name), file.text)?;
    }
    println!("{}: about {}", folder.display(), hardware.estimate());
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).map(PathBuf::from);
    check_and_write(&folder.ok_or("usage: fourth_kernel FOLDER")?)
}

#[test]
fn it_agrees_and_is_written_for_both_targets() {
    let folder = tempfile::tempdir().unwrap();
    check_and_write(folder.path()).unwrap();
    let files = folder
        .path()
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path());
    let endings: Vec<_> = files
        .filter_map(|path| Some(path.extension()?.to_owned()))
        .collect();
    assert!(endings.contains(&"v".into()) && endings.contains(&"cl".into()));
}
