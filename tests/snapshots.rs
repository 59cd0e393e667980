//! Texts whose every change should be seen. `INSTA_UPDATE=always scripts/quick.sh snapshots` accepts one.

use std::sync::Arc;

use insta::assert_snapshot;
use pulsegate_hdl::{Builder, Format, Hardware};

use crate::support::{KERNELS, Sample, pulsegate};

#[test]
fn help() {
    let text = |command: &str| {
        let mut help = pulsegate(&format!("{command} --help"));
        help.0.env("COLUMNS", "100");
        help.exits(0).stdout
    };
    let overview = text("");
    let listed = overview.lines().skip_while(|line| *line != "Commands:");
    let commands = (listed.skip(1).take_while(|line| !line.is_empty()))
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !["", "help"].contains(name));
    let pages = Vec::from_iter(commands.map(text));
    assert_snapshot!("help", format!("{overview}\n{}", pages.join("\n")));
}

#[test]
fn data_sheets() {
    for sample in KERNELS.map(Sample::released) {
        let kernel = sample.kernel;
        sample.bare(&format!("generate {kernel} -o ip")).exits(0);
        assert_snapshot!(format!("{kernel}_data_sheet"), sample.text("ip/README.md"));
    }
}

#[test]
fn fixed_results() {
    for (kernel, input) in KERNELS.into_iter().zip(["digis", "hits", "digits"]) {
        let arguments = format!("{input}.csv --backend fixed");
        let sample = Sample::released(kernel);
        let results = sample.command("run", &arguments).exits(0).stdout;
        assert_snapshot!(format!("{kernel}_fixed"), results);
    }
}

#[test]
fn a_tiny_designs_verilog() {
    const SCALED: Format = Format::unsigned(12, 2);
    let graph = Builder::for_items("scale", "product", 1);
    let gain = Format::unsigned(8, 6);
    let gain = graph.column(graph.settings("settings"), "gain", gain, "A factor");
    let sample = graph.input("sample", Format::unsigned(10, 0), "ADC counts");
    let scaled = graph.block("gain", "Applies the gain", || {
        (sample * graph.get(gain)).saturate(SCALED)
    });
    graph.output("scaled", SCALED, "ADC counts", scaled);
    graph.output("imprecise", Format::BIT, "It saturated", graph.take_flags());
    let hardware = Hardware::new(Arc::new(graph.finish().unwrap())).unwrap();
    let mut files = hardware.verilog("scale").unwrap();
    files.retain(|file| {
        ["engine", "product", "tables"]
            .iter()
            .any(|part| file.name.contains(part))
    });
    assert_snapshot!(
        "tiny_verilog",
        String::from_iter(files.into_iter().map(|file| file.text))
    );
}
