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
    graph.count_in("y", "odd", "", 1);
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

/// The cycles in which the source starts, and in which the sink stops stalling.
const STARTS: u32 = 80;
const OPENS: u32 = 220;

/// Swaps from the offset 1 to the offset 2 in cycle `asked`, among events of `length` beats. Gives the
/// cycle of the response, and for each beat the cycle in which the port took it and its offset.
fn swap_in_traffic(hardware: &Hardware, length: usize, asked: u32) -> (u32, Vec<(u32, i64)>) {
    let gains = [0x140, 0x144, 0x148].map(|address| (address, 0));
    let tables = |offset| gains.into_iter().chain([(0x100, offset)]);
    let swap = (Hardware::SWAP, 1);
    let mut writes = Vec::from_iter((20..).zip(tables(1).chain([swap])));
    writes.extend((60..).zip(tables(2)).chain([(asked, swap)]));

    let (mut circuit, (idle, mut outputs)) = (hardware.circuit(), hardware.idle_pins());
    let (mut answered, mut taken, mut offsets) = (0, Vec::new(), Vec::new());
    for cycle in 0..OPENS + 200 {
        let mut inputs = idle.clone();
        let write = writes.iter().find(|(due, _)| *due == cycle);
        (inputs.write_address, inputs.write_data) = write.map_or((0, 0), |&(_, write)| write);
        (inputs.write_address_valid, inputs.write_data_valid) = (write.is_some(), write.is_some());
        (inputs.write_strobes, inputs.write_response_ready) = (0b1111, true);
        (inputs.reset, inputs.result_ready) = (cycle == 0, cycle >= OPENS);
        inputs.stream_valid = cycle >= STARTS;
        inputs.stream_last = (taken.len() + 1) % length == 0;
        assert!(!(outputs.write_response_valid && outputs.write_failed));
        assert!(cycle > 25 || !outputs.stream_ready, "there are no tables");
        if outputs.write_response_valid {
            answered = cycle;
        }
        taken.extend((inputs.stream_valid && outputs.stream_ready).then_some(cycle));
        if inputs.result_ready && outputs.result_valid {
            offsets.push(hardware.output().get(&outputs.result_data, 0, 0));
        }
        circuit.tick(&inputs, &mut outputs);
    }
    (answered, taken.into_iter().zip(offsets).collect())
}

#[test]
fn a_swap_overtakes_no_beat_that_the_port_has_taken() {
    for (interval, length) in [(1, 1), (1, 2), (1, 5), (3, 1), (3, 2)] {
        let hardware = Hardware::new(design(interval)).unwrap();
        // While the pipeline is empty, fills, stands full and starts again.
        for asked in (STARTS - 8..STARTS + 50).chain(OPENS - 8..OPENS + 8) {
            let (answered, beats) = swap_in_traffic(&hardware, length, asked);
            let case = format!("interval {interval}, swap in cycle {asked}: {beats:?}");
            assert!(answered > asked && beats.last().unwrap().1 == 2, "{case}");
            assert!(beats.is_sorted_by_key(|&(_, offset)| offset), "{case}");
            for event in beats.chunks(length) {
                let (start, offset) = event[0];
                assert!(event.iter().all(|beat| beat.1 == offset), "{case}");
                assert!(start > asked || offset == 1, "{case}");
                assert!(start < answered || offset == 2, "{case}");
            }
        }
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
