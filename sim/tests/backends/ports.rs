//! The control port's answers, the stream's rate, and what both backends refuse.

use std::sync::Arc;

use pulsegate_hdl::{Builder, Contents, Design, Format, Framing, Hardware, Stream};
use pulsegate_sim::{Bench, Model, Simulator};

use crate::support::{finish, random_items};

/// The setting is at 0x100, and the table's three rows of three words follow from 0x140.
fn design(interval: u32) -> Arc<Design> {
    let graph = Builder::for_items("ports", "map", interval);
    let offset = graph.column(
        graph.settings("settings"),
        "offset",
        Format::signed(12, 0),
        "",
    );
    let table = graph.table("gains", 3);
    let gains = ["a", "b", "c"].map(|name| graph.column(table, name, Format::unsigned(8, 0), ""));
    let x = graph.input("x", Format::signed(16, 0), "");
    let terms = gains.map(|gain| x * graph.read(gain, x.bits(0, 1)));
    graph.output(
        "y",
        Format::signed(32, 0),
        "",
        graph.sum(terms) + graph.get(offset),
    );
    graph.count("odd", "", 1);
    finish(graph)
}

#[test]
fn a_swap_waits_for_the_end_of_the_event_and_counters_count() {
    let design = design(2);
    let items = |x: Vec<i64>, ends| Stream {
        columns: vec![x],
        framing: Framing::Items(ends),
    };
    for &simulator in Simulator::ALL {
        let mut bench = Bench::new(Hardware::new(design.clone()).unwrap(), simulator).unwrap();
        bench.load(&Contents::new(&design)).unwrap();
        let zeros = bench.run(&items(vec![2, 4], vec![true, false])).unwrap();
        // The gains of row 0 become 1, 0 and 0, and the offset 7. After the swap nothing may change.
        let writes = [
            (0x100, 7),
            (0x140, 1),
            (0x144, 0),
            (0x148, 0),
            (Hardware::SWAP, 1),
            (0x100, 9),
        ];
        let stored = bench.write(&writes, 0b1111).unwrap();
        assert_eq!(stored, [true, true, true, true, true, false], "{simulator}");
        assert_eq!(bench.read(Hardware::SWAP).unwrap(), Some(1), "{simulator}");
        let across = bench
            .run(&items(vec![2, 4, 6, 8], vec![false, true, false, true]))
            .unwrap();
        assert_eq!(
            [zeros, across],
            [[vec![0, 0]], [vec![0, 0, 13, 15]]],
            "{simulator}"
        );
        assert_eq!(bench.read(Hardware::SWAP).unwrap(), Some(0), "{simulator}");
        let counts = [("beats", 6), ("events", 3), ("odd", 2)]
            .map(|(name, count)| (name.to_string(), count));
        assert_eq!(bench.counters().unwrap(), counts, "{simulator}");

        bench.reset().unwrap();
        assert_eq!(
            bench.run(&items(vec![2], vec![true])).unwrap(),
            [[9]],
            "{simulator}"
        );
        assert_eq!(bench.counters().unwrap()[0].1, 1, "{simulator}");
    }
}

#[test]
fn a_write_that_cannot_be_stored_is_answered_with_an_error() {
    for &simulator in Simulator::ALL {
        let mut bench = Bench::new(Hardware::new(design(1)).unwrap(), simulator).unwrap();
        bench.stall_at_random(1);
        let writes = [
            ((0x100, -2048i32 as u32), true),
            ((0x100, 2048), false),
            ((0x101, 1), false),
            ((0x104, 1), false),
            ((0x000, 1), false),
            ((0x168, 255), true),
            ((0x168, 256), false),
            ((0x16c, 1), false),
            ((0x170, 1), false),
        ];
        let stored = bench
            .write(&writes.map(|(write, _)| write), 0b1111)
            .unwrap();
        assert_eq!(stored, writes.map(|(_, stored)| stored), "{simulator}");
        assert_eq!(
            bench.write(&[(0x100, 1)], 0b0111).unwrap(),
            [false],
            "{simulator}"
        );
        assert_eq!(
            bench.read(0x100).unwrap(),
            Some(-2048i32 as u32),
            "{simulator}"
        );
        assert_eq!(bench.read(0x168).unwrap(), None, "{simulator}");
    }
}

#[test]
fn sharing_trades_rate_for_multipliers() {
    for (interval, multipliers) in [(1, 3), (2, 2), (3, 1)] {
        let design = design(interval);
        let hardware = Hardware::new(design.clone()).unwrap();
        assert_eq!(hardware.stages()[0].multipliers, multipliers);
        let mut bench = Bench::new(hardware, Simulator::Builtin).unwrap();
        bench.load(&Contents::new(&design)).unwrap();
        bench.run(&random_items(&design, 1000, 1)).unwrap();
        let beyond_latency = bench.cycles().total - bench.cycles().latency_max;
        assert!(
            beyond_latency.abs_diff(1000 * u64::from(interval)) < 10,
            "{:?}",
            bench.cycles()
        );
    }
}

#[test]
fn a_value_beyond_its_port_is_refused() {
    let design = design(1);
    let mut stream = random_items(&design, 5, 1);
    stream.columns[0][3] = 32768;
    let message = "input of ports: 32768 in row 3 does not fit `x`, I16F0";
    assert_eq!(
        Model::new(design.clone())
            .run(&Contents::new(&design), &stream)
            .unwrap_err()
            .to_string(),
        message
    );
    let mut bench = Bench::new(Hardware::new(design).unwrap(), Simulator::Builtin).unwrap();
    assert_eq!(bench.run(&stream).unwrap_err().to_string(), message);
}

#[test]
fn generating_twice_gives_the_same_text() {
    let verilog = |name| Hardware::new(design(2)).unwrap().verilog(name);
    assert_eq!(verilog("twice"), verilog("twice"));
    assert!(
        verilog("twice")
            .unwrap()
            .iter()
            .all(|file| file.name.starts_with("twice"))
    );
    assert!(verilog("2fast").is_err());
}
