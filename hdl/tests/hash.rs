//! Tidying a kernel keeps its hashes, and changing what it computes does not.

use std::collections::HashSet;

use pulsegate_hdl::opencl::Offload;
use pulsegate_hdl::{Builder, Format};

const BYTE: Format = Format::unsigned(8, 0);
const RESULT: Format = Format::signed(20, 0);

#[derive(Clone, Copy)]
struct Recipe {
    /// Of four independent statements, each with a flag.
    order: [usize; 4],
    name: &'static str,
    has_blocks: bool,
    offset: i64,
    last_entry: f64,
    is_reversed: bool,
    rows: usize,
    output: Format,
    interval: u32,
}

const PLAIN: Recipe = Recipe {
    order: [0, 1, 2, 3],
    name: "term",
    has_blocks: false,
    offset: 7,
    last_entry: 300.0,
    is_reversed: false,
    rows: 4,
    output: RESULT,
    interval: 1,
};

/// Of the design, and of its OpenCL program.
fn hashes(recipe: Recipe) -> [u64; 2] {
    let graph = Builder::for_items("test", "map", recipe.interval);
    let gain = graph.column(graph.table("gains", recipe.rows), recipe.name, BYTE, "");
    let (a, b) = (graph.input("a", BYTE, ""), graph.input("b", BYTE, ""));
    let mut terms = [a; 4];
    for n in recipe.order {
        let term = || match n {
            0 => graph.lookup("rising", &[1.0, recipe.last_entry], 0, a.bits(0, 1)),
            1 => graph.lookup("falling", &[400.0, 2.0], 0, b.bits(0, 1)),
            2 => a * graph.read(gain, b.bits(0, 2)),
            _ => b + recipe.offset,
        };
        let term = || term().saturate(BYTE).named(recipe.name);
        terms[n] = match recipe.has_blocks {
            true => graph.block(["even", "odd"][n % 2], "Two terms", term),
            false => term(),
        };
    }
    let (left, right) = (terms[0] * terms[1], terms[2] + terms[3]);
    let result = match recipe.is_reversed {
        true => right - left,
        false => left - right,
    };
    graph.output(recipe.name, recipe.output, recipe.name, result);
    graph.output("imprecise", Format::BIT, "", graph.take_flags());
    let design = graph.finish().unwrap();
    [design.hash(), Offload::new(design.into()).program().hash()]
}

fn hashes_after(edit: impl Fn(&mut Recipe)) -> [u64; 2] {
    let mut recipe = PLAIN;
    edit(&mut recipe);
    hashes(recipe)
}

#[test]
fn tidying_keeps_the_hashes() {
    for order in [[3, 2, 1, 0], [1, 0, 3, 2], [2, 0, 3, 1], [0, 3, 1, 2]] {
        assert_eq!(hashes(Recipe { order, ..PLAIN }), hashes(PLAIN));
    }
    assert_eq!(hashes_after(|recipe| recipe.name = "other"), hashes(PLAIN));
    assert_eq!(
        hashes_after(|recipe| recipe.has_blocks = true),
        hashes(PLAIN)
    );
}

#[test]
fn any_real_change_gives_new_hashes() {
    let edits: [fn(&mut Recipe); 7] = [
        |_| {},
        |recipe| recipe.offset += 1,
        |recipe| recipe.last_entry += 1.0,
        |recipe| recipe.is_reversed = true,
        |recipe| recipe.rows += 1,
        |recipe| recipe.output.width.bits += 1,
        |recipe| recipe.interval += 1,
    ];
    let distinct: HashSet<_> = edits.into_iter().flat_map(hashes_after).collect();
    assert_eq!(distinct.len(), 2 * edits.len());
}
