//! The library functions, against floating point.

use pulsegate_hdl::{Builder, Contents, Format, Scaled, Value};

use crate::support::{finish, on_every_backend, random_items};

const NARROW: Format = Format::signed(18, 6);
const WIDE: Format = Format::signed(50, 20);

struct Inputs<T> {
    x: T,
    y: T,
    positive: T,
    exponent: T,
    float: T,
}

/// What a function must give: a value, the error allowed, and whether the flag is raised.
struct Expected(f64, f64, bool);

type OnGraph = for<'g> fn(&'g Builder, &Inputs<Value<'g>>) -> Scaled<'g>;
type Oracle = fn(&Inputs<f64>) -> Option<Expected>;

fn plain<'g>(graph: &'g Builder, mantissa: Value<'g>) -> Scaled<'g> {
    Scaled {
        mantissa,
        exponent: graph.integer(0),
    }
}

fn exactly(value: f64) -> Option<Expected> {
    Some(Expected(value, 0.0, false))
}

fn relative(value: f64, bits: i32) -> Option<Expected> {
    value
        .is_finite()
        .then(|| Expected(value, 1.5 * value.abs() / 2f64.powi(bits), false))
}

/// `value` in `format`, after adding `bias` of a step and rounding down.
fn limited(value: f64, format: Format, bias: f64) -> Option<Expected> {
    let steps = value * 2f64.powi(format.fraction);
    let steps =
        steps.floor() + f64::from(u8::from(bias > 0.0 && steps >= steps.floor() + 1.0 - bias));
    let kept = steps.clamp(format.width.min() as f64, format.width.max() as f64);
    Some(Expected(format.decode(kept as i64), 0.0, kept != steps))
}

/// `a - b` in `NARROW`, unless the difference is so near a limit that rounding decides.
fn wrapped(a: f64, b: f64) -> Option<Expected> {
    let steps = ((a - b) * 64.0).round() as i64;
    let kept = NARROW.width.wrap(steps);
    let is_clear = (NARROW.width.min() + 2..NARROW.width.max() - 2).contains(&kept);
    let value = a - b + NARROW.decode(kept - steps);
    is_clear.then_some(Expected(value, 0.7 / 64.0, kept != steps))
}

fn exponent_of(value: f64) -> f64 {
    (-12..)
        .find(|&e| -(2f64.powi(e)) <= value && value < 2f64.powi(e))
        .unwrap()
        .into()
}

const FUNCTIONS: &[(&str, OnGraph, Oracle)] = &[
    (
        "round",
        |g, i| plain(g, i.x.round(3)),
        |i| exactly((i.x * 8.0 + 0.5).floor() / 8.0),
    ),
    (
        "saturate",
        |g, i| plain(g, i.x.saturate(NARROW)),
        |i| limited(i.x, NARROW, 0.5),
    ),
    (
        "scale",
        |g, i| plain(g, i.x.scale(i.exponent, NARROW)),
        |i| limited(i.x * i.exponent.exp2(), NARROW, 0.5),
    ),
    (
        "scale_wide",
        |g, i| plain(g, i.x.scale(i.exponent, WIDE)),
        |i| limited(i.x * i.exponent.exp2(), WIDE, 0.5),
    ),
    (
        "scale_unsigned",
        |g, i| plain(g, i.y.scale(i.exponent, Format::unsigned(40, 9))),
        |i| limited(i.y * i.exponent.exp2(), Format::unsigned(40, 9), 0.5),
    ),
    (
        "scale_down",
        |g, i| plain(g, i.x.scale_down_to(i.exponent, NARROW)),
        |i| limited(i.x * i.exponent.exp2(), NARROW, 0.0),
    ),
    (
        "scale_down_wide",
        |g, i| plain(g, i.x.scale_down_to(i.exponent, WIDE)),
        |i| limited(i.x * i.exponent.exp2(), WIDE, 0.0),
    ),
    (
        "sum",
        |g, i| plain(g, g.sum([-i.x, i.y, -i.exponent, i.positive])),
        |i| exactly(i.y - i.x - i.exponent + i.positive),
    ),
    (
        "sum_of_negatives",
        |g, i| plain(g, g.sum([-i.x, -i.y])),
        |i| exactly(-i.x - i.y),
    ),
    (
        "sum_into",
        |g, i| plain(g, g.sum_into(NARROW, [i.x, -i.y])),
        |i| wrapped(i.x, i.y),
    ),
    (
        "expect",
        |g, i| plain(g, i.x.expect(NARROW)),
        |i| {
            let steps = (i.x * 64.0 + 0.5).floor() as i64;
            let kept = NARROW.width.wrap(steps);
            Some(Expected(NARROW.decode(kept), 0.0, kept != steps))
        },
    ),
    (
        "sum_of_products",
        |g, i| plain(g, g.sum_to(4, [i.y * i.y, -(i.y * i.exponent), i.x])),
        |i| {
            Some(Expected(
                i.y * i.y - i.y * i.exponent + i.x,
                0.8 / 16.0,
                false,
            ))
        },
    ),
    (
        "scale_fitting",
        |g, i| plain(g, i.y.scale_fitting(i.exponent.min(9), 9, WIDE)),
        |i| limited(i.y * i.exponent.min(9.0).exp2(), WIDE, 0.0),
    ),
    (
        "limit",
        |g, i| {
            plain(
                g,
                Scaled {
                    mantissa: i.y,
                    exponent: i.exponent,
                }
                .limit(WIDE),
            )
        },
        |i| {
            let Expected(value, ..) = limited(i.y * i.exponent.min(18.0).exp2(), WIDE, 0.0)?;
            Some(Expected(value, 0.0, i.exponent > 18.0))
        },
    ),
    (
        "log2_from",
        |g, i| plain(g, i.positive.normalise_from(-3, 22).log2(19)),
        |i| (i.positive >= 0.125).then(|| Expected(i.positive.log2(), 1.5 / 2f64.powi(19), false)),
    ),
    (
        "maximum",
        |g, i| plain(g, g.maximum([i.x, i.y, i.exponent])),
        |i| exactly(i.x.max(i.y).max(i.exponent)),
    ),
    (
        "any",
        |g, i| plain(g, g.any([i.x.lt(0), i.y.gt(1), i.exponent.le(-9)])),
        |i| exactly(u8::from(i.x < 0.0 || i.y > 1.0 || i.exponent <= -9.0).into()),
    ),
    (
        "all",
        |g, i| plain(g, g.all([i.x.lt(0), i.y.gt(1), i.exponent.le(9)])),
        |i| exactly(u8::from(i.x < 0.0 && i.y > 1.0 && i.exponent <= 9.0).into()),
    ),
    (
        "common_exponent",
        |g, i| plain(g, g.common_exponent([i.x, i.y])),
        |i| exactly(exponent_of(i.x).max(exponent_of(i.y))),
    ),
    ("normalise", |_, i| i.x.normalise(20), |i| relative(i.x, 19)),
    (
        "normal_exponent",
        |g, i| plain(g, i.x.normalise(20).exponent),
        |i| exactly(exponent_of(i.x)),
    ),
    (
        "times",
        |_, i| i.x.normalise(24).times(i.y.normalise(24), 20),
        |i| relative(i.x * i.y, 19),
    ),
    (
        "from_f32",
        |_, i| Scaled::from_f32_bits(i.float),
        |i| relative(f32::from_bits(i.float as u32).into(), 60),
    ),
    (
        "reciprocal",
        |_, i| i.positive.reciprocal(16),
        |i| relative(i.positive.recip(), 16),
    ),
    (
        "fine_reciprocal",
        |_, i| i.positive.reciprocal(21),
        |i| relative(i.positive.recip(), 21),
    ),
    (
        "inverse_sqrt",
        |_, i| i.positive.inverse_sqrt(16),
        |i| relative(i.positive.sqrt().recip(), 16),
    ),
    (
        "inverse_sqrt_odd",
        |_, i| i.positive.times_power_of_two(1).inverse_sqrt(17),
        |i| relative((2.0 * i.positive).sqrt().recip(), 17),
    ),
    (
        "log2",
        |g, i| plain(g, i.positive.log2(19)),
        |i| (i.positive > 0.0).then(|| Expected(i.positive.log2(), 1.5 / 2f64.powi(19), false)),
    ),
    (
        "exp2",
        |_, i| i.x.times_power_of_two(-22).exp2(19),
        |i| relative((i.x / 2f64.powi(22)).exp2(), 19),
    ),
    (
        "lookup",
        |g, i| {
            plain(
                g,
                g.lookup(
                    "thirds",
                    &[-1.0 / 3.0, 0.0, 1.0 / 3.0, 2.0 / 3.0],
                    10,
                    i.float.bits(0, 2),
                ),
            )
        },
        |i| Some(Expected((i.float % 4.0 - 1.0) / 3.0, 0.5 / 1024.0, false)),
    ),
];

#[test]
fn each_is_within_its_stated_error() {
    let graph = Builder::for_items("library", "map", 2);
    let inputs = Inputs {
        x: graph.input("x", Format::signed(40, 12), ""),
        y: graph.input("y", Format::signed(24, 12), ""),
        positive: graph.input("positive", Format::unsigned(37, 14), ""),
        exponent: graph.input("exponent", Format::signed(8, 0), ""),
        float: graph.input("float", Format::unsigned(32, 0), ""),
    };
    for (name, on_graph, _) in FUNCTIONS {
        let Scaled { mantissa, exponent } = on_graph(&graph, &inputs);
        graph.output(name, mantissa.format(), "", mantissa);
        graph.output(
            &format!("{name}_exponent"),
            Format::signed(16, 0),
            "",
            exponent,
        );
        graph.output(&format!("{name}_flag"), Format::BIT, "", graph.take_flags());
    }
    let design = finish(graph);
    let streams = [random_items(&design, 60, 3), random_items(&design, 6000, 4)];
    let results = &on_every_backend(&design, &Contents::new(&design), &streams)[1];
    for row in 0..streams[1].len() {
        let values = [0, 1, 2, 3, 4].map(|port| {
            design.inputs()[port]
                .format
                .decode(streams[1].columns[port][row])
        });
        let [x, y, positive, exponent, float] = values;
        let outputs: Vec<_> = results.iter().map(|column| column[row]).collect();
        for (index, (name, _, oracle)) in FUNCTIONS.iter().enumerate() {
            let Some(Expected(value, error, flag)) = oracle(&Inputs {
                x,
                y,
                positive,
                exponent,
                float,
            }) else {
                continue;
            };
            let [mantissa, power, flagged] = [0, 1, 2].map(|part| outputs[3 * index + part]);
            let found =
                design.outputs()[3 * index].format.decode(mantissa) * 2f64.powi(power as i32);
            assert!(
                (found - value).abs() <= error,
                "{name} of {values:?} is {found}, not {value}"
            );
            assert_eq!(flagged == 1, flag, "the flag of {name} of {values:?}");
        }
    }
}
