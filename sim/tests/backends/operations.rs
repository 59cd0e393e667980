//! The graph's operations, against 128-bit arithmetic.

use pulsegate_hdl::{Builder, Contents, Format, Value, Width};

use crate::support::{finish, on_every_backend, random_items};

const WIDEST: Format = Format::signed(64, 0);
const SIGNED: Format = Format::signed(9, 0);
const UNSIGNED: Format = Format::unsigned(5, 0);

/// Operands `a` and `b`, and a shift amount `n`.
type OnGraph = for<'g> fn(Value<'g>, Value<'g>, Value<'g>) -> Value<'g>;
type Exact = fn(i128, i128, u32) -> i128;

fn signed_bits(value: i128, bits: u32) -> i128 {
    let half = 1 << (bits - 1);
    (value.rem_euclid(2 * half) + half) % (2 * half) - half
}

/// These never widen, so they take operands of any width.
const BOUNDED: &[(&str, OnGraph, Exact)] = &[
    ("and", |a, b, _| a & b, |a, b, _| a & b),
    ("or", |a, b, _| a | b, |a, b, _| a | b),
    ("xor", |a, b, _| a ^ b, |a, b, _| a ^ b),
    ("less", |a, b, _| a.lt(b), |a, b, _| (a < b).into()),
    ("at_least", |a, _, _| a.ge(1), |a, _, _| (a >= 1).into()),
    ("equal", |a, b, _| a.equals(b), |a, b, _| (a == b).into()),
    (
        "negative",
        |a, _, _| a.is_negative(),
        |a, _, _| (a < 0).into(),
    ),
    (
        "select",
        |a, b, n| n.bits(0, 1).select(a, b),
        |a, b, n| if n % 2 == 1 { a } else { b },
    ),
    ("min", |a, b, _| a.min(b), |a, b, _| a.min(b)),
    ("max", |a, b, _| a.max(b), |a, b, _| a.max(b)),
    ("positive", |a, _, _| a.positive_part(), |a, _, _| a.max(0)),
    (
        "right",
        |a, _, n| a.shift_right(n),
        |a, _, n| a.div_euclid(1 << n),
    ),
    (
        "right_3",
        |a, _, _| a.floor(-3).raw(),
        |a, _, _| a.div_euclid(8),
    ),
    (
        "left",
        |a, _, n| a.shift_left_wrapping(n, Width::signed(41)),
        |a, _, n| signed_bits(a << n, 41),
    ),
    (
        "left_unsigned",
        |_, b, n| b.shift_left_wrapping(n, Width::unsigned(37)),
        |_, b, n| (b << n).rem_euclid(1 << 37),
    ),
    (
        "length",
        |a, _, _| a.exponent(),
        |a, _, _| (0..).find(|n| -1 << n <= a && a < 1 << n).unwrap(),
    ),
    (
        "slice",
        |a, _, _| a.bits(2, 7),
        |a, _, _| a.div_euclid(4).rem_euclid(128),
    ),
    (
        "wrap",
        |a, _, _| a.wrap(SIGNED),
        |a, _, _| signed_bits(a, 9),
    ),
    (
        "clip",
        |a, _, _| a.clip(SIGNED),
        |a, _, _| a.clamp(-256, 255),
    ),
    (
        "clip_unsigned",
        |a, _, _| a.clip(UNSIGNED),
        |a, _, _| a.clamp(0, 31),
    ),
    (
        "overflows",
        |a, _, _| a.overflows(SIGNED),
        |a, _, _| (a != a.clamp(-256, 255)).into(),
    ),
    (
        "overflows_unsigned",
        |a, _, _| a.overflows(UNSIGNED),
        |a, _, _| (a != a.clamp(0, 31)).into(),
    ),
];

const WIDENING: &[(&str, OnGraph, Exact)] = &[
    ("add", |a, b, _| a + b, |a, b, _| a + b),
    ("subtract", |a, b, _| a - b, |a, b, _| a - b),
    ("negate", |a, _, _| -a, |a, _, _| -a),
    ("abs", |a, _, _| a.abs(), |a, _, _| a.abs()),
    ("multiply", |a, b, _| a * b, |a, b, _| a * b),
    ("square", |_, b, _| b * b, |_, b, _| b * b),
    ("times_constant", |a, _, _| a * -1001, |a, _, _| a * -1001),
    ("times_8", |a, _, _| a * 8, |a, _, _| a * 8),
    (
        "concatenate",
        |a, _, n| a.concatenate(n, 6),
        |a, _, n| a * 64 + i128::from(n),
    ),
    (
        "mixed_points",
        |a, b, _| (a.times_power_of_two(-2) + b).raw(),
        |a, b, _| a + 4 * b,
    ),
];

fn check_at_interval(interval: u32) {
    let (signed, unsigned) = (Width::signed, Width::unsigned);
    let pairs = [
        (unsigned(1), signed(1)),
        (signed(7), unsigned(12)),
        (signed(27), signed(18)),
        (unsigned(32), unsigned(31)),
        (signed(44), signed(19)),
        (signed(64), unsigned(63)),
        (unsigned(63), signed(64)),
    ];
    let graph = Builder::for_items("operations", "map", interval);
    let places = graph.input("n", Format::unsigned(6, 0), "");
    let mut checks = Vec::new();
    for (pair, widths) in pairs.into_iter().enumerate() {
        let input = |name: &str, width| {
            graph.input(&format!("{name}{pair}"), Format { width, fraction: 0 }, "")
        };
        let (a, b) = (input("a", widths.0), input("b", widths.1));
        for &(name, on_graph, exact) in BOUNDED
            .iter()
            .chain(WIDENING.iter().filter(|_| widths.0.bits < 63))
        {
            graph.output(&format!("{name}{pair}"), WIDEST, "", on_graph(a, b, places));
            checks.push((pair, exact));
        }
    }
    let design = finish(graph);
    let streams = [random_items(&design, 60, 1), random_items(&design, 1500, 2)];
    let results = on_every_backend(&design, &Contents::new(&design), &streams);
    let inputs = &streams[1].columns;
    for ((port, column), (pair, exact)) in design.outputs().iter().zip(&results[1]).zip(checks) {
        for (row, &found) in column.iter().enumerate() {
            let (a, b, n) = (
                inputs[1 + 2 * pair][row],
                inputs[2 + 2 * pair][row],
                inputs[0][row],
            );
            assert_eq!(
                i128::from(found),
                exact(a.into(), b.into(), n as u32),
                "{} of {a}, {b}, {n}",
                port.name
            );
        }
    }
}

#[test]
fn each_with_an_operator_of_its_own() {
    check_at_interval(1);
}

#[test]
fn taking_turns_on_shared_operators() {
    check_at_interval(3);
}
