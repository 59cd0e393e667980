//! Operators that values take turns on.

use std::array::from_fn;
use std::sync::Arc;

use pulsegate_hdl::{Builder, Contents, Design, Format, Hardware};

use crate::support::{finish, on_every_backend, random_items};

const NUMBER: Format = Format::signed(14, 4);

/// A matrix times three vectors. The rows have different lengths, so that not every sum recurs.
fn design(interval: u32) -> Arc<Design> {
    let graph = Builder::for_items("sharing", "map", interval);
    let input = |name: String| graph.input(&name, NUMBER, "");
    let vectors: [[_; 4]; 3] = from_fn(|v| from_fn(|k| input(format!("x{v}_{k}"))));
    for row in 0..4 {
        let weights = Vec::from_iter((0..=row).map(|k| input(format!("w{row}_{k}"))));
        for (v, vector) in vectors.iter().enumerate() {
            let products = weights.iter().zip(vector).map(|(&w, &x)| w * x);
            let terms = products.map(|term| if row % 2 == 0 { term } else { -term });
            graph.output(
                &format!("y{v}_{row}"),
                NUMBER,
                "",
                graph.sum_into(NUMBER, terms),
            );
        }
    }
    graph.output("imprecise", Format::BIT, "", graph.take_flags());
    finish(graph)
}

#[test]
fn turns_change_no_result_and_leave_no_multiplier_idle() {
    for interval in [2, 3, 4] {
        let design = design(interval);
        on_every_backend(
            &design,
            &Contents::new(&design),
            &[random_items(&design, 100, 1)],
        );
        let multipliers = Hardware::new(design).unwrap().stages()[0].multipliers;
        assert_eq!(multipliers, 30_usize.div_ceil(interval as usize));
    }
}

#[test]
fn an_operand_of_all_turns_is_held_and_not_chosen() {
    let files = Hardware::new(design(3)).unwrap().verilog("top").unwrap();
    let count = |port: &str| -> usize {
        let counts = files.iter().map(|file| file.text.matches(port).count());
        counts.sum()
    };
    // Each of the ten weights is loaded once for its three vectors. The first row has no unit.
    assert_eq!((count("_load("), count("_next(")), (9, 18));
}
