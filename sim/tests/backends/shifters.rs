//! Shifters, which are built in rows and only as wide as their users need.

use pulsegate_hdl::{Builder, Contents, Family, Format, Hardware, Width};
use pulsegate_sim::synth::{Method, TIME_LIMIT, synthesise};

use crate::support::{finish, on_every_backend, random_items};

#[test]
fn any_slice_of_any_shift_is_right() {
    let graph = Builder::for_items("shifters", "map", 1);
    let values = [Format::signed(21, 0), Format::unsigned(9, 0)];
    let values = [0, 1].map(|n| graph.input(&format!("x{n}"), values[n], ""));
    let mut shifts = Vec::new();
    for bits in 1..=6 {
        for (low, count) in [(0, 30), (3, 8), (19, 11)] {
            let places = graph.input(&format!("n{bits}_{low}"), Format::unsigned(bits, 0), "");
            for value in values.into_iter().flat_map(|x| [x, x.floor(13).raw()]) {
                let left = value.shift_left_wrapping(places, Width::signed(40));
                shifts.extend([left, value.shift_right(places)].map(|x| x.bits(low, count)));
            }
        }
    }
    for (n, shift) in shifts.into_iter().enumerate() {
        graph.output(&format!("y{n}"), Format::unsigned(30, 0), "", shift);
    }
    let design = finish(graph);
    let streams = [random_items(&design, 20, 1), random_items(&design, 500, 2)];
    on_every_backend(&design, &Contents::new(&design), &streams);
}

#[test]
fn two_bits_of_the_amount_take_one_level_and_a_table_for_each_bit() {
    let format = Format::unsigned(40, 0);
    let graph = Builder::for_items("shifter", "map", 1);
    let value = graph.input("x", format, "");
    let places = graph.input("n", Format::unsigned(6, 0), "");
    let shifted = value.shift_right(places);
    graph.output("y", format, "", shifted);
    let hardware = Hardware::new(finish(graph)).unwrap();
    let report = synthesise(&hardware, Family::Xcup, Method::Parts, TIME_LIMIT).unwrap();
    let own = &report.stages[0];
    assert_eq!((own.resources.lut, own.logic_levels), (3 * 40, 3));
}
