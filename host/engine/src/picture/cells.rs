//! The pads and time bins around a cell, with their charges and peaks.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use pulsegate_kernels::{Cells, ShownDigit};

use crate::crosscheck::report::plots::{AMBER, Canvas, Drawn, FONT, LABEL, framed, grid};

const KEPT: RGBColor = RGBColor(200, 30, 40);
const KEY_HEIGHT: u32 = 26;

fn square([pad, time]: [i32; 2]) -> [(f64, f64); 2] {
    [-0.5, 0.5].map(|edge| (f64::from(pad) + edge, f64::from(time) + edge))
}

/// A `Rectangle` is always drawn with a thin line.
fn outline<T: Copy>([(x0, y0), (x1, y1)]: [(T, T); 2], style: ShapeStyle) -> PathElement<(T, T)> {
    PathElement::new(
        [(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0), (x1, y0)],
        style,
    )
}

pub(super) fn draw(canvas: &Canvas, cells: &Cells) -> Drawn {
    let (upper, key) = canvas.split_vertically(canvas.dim_in_pixel().1 - KEY_HEIGHT);
    let reach = f64::from(cells.reach) + 0.5;
    let [pads, times] = (cells.centre).map(|at| f64::from(at) - reach..f64::from(at) + reach);
    let mut chart = framed(&upper).build_cartesian_2d(pads, times)?;
    let number = |at: &f64| match *at >= 0.0 && at.fract() == 0.0 {
        true => format!("{}", at + 0.0),
        false => String::new(),
    };
    let mut mesh = grid(&mut chart);
    mesh.disable_mesh();
    mesh.x_desc("pad").y_desc("time bin");
    mesh.x_label_formatter(&number)
        .y_label_formatter(&number)
        .draw()?;

    let highest = (cells.digits.iter()).fold(10.0, |most, digit| digit.charge.max(most));
    let depth = |digit: &ShownDigit| f64::from(digit.charge.ln_1p() / highest.ln_1p());
    chart.draw_series(cells.digits.iter().map(|digit| {
        let shade = HSLColor(0.58, 0.55, 0.97 - 0.62 * depth(digit));
        Rectangle::new(square(digit.cell), shade.filled())
    }))?;
    chart.draw_series(cells.digits.iter().map(|digit| {
        let colour = if depth(digit) > 0.72 { &WHITE } else { &BLACK };
        let font = (FONT, 14).into_font().color(colour);
        let text = format!("{:.*}", usize::from(digit.charge < 100.0), digit.charge);
        let middle = (f64::from(digit.cell[0]), f64::from(digit.cell[1]));
        Text::new(text, middle, font.pos(Pos::new(HPos::Center, VPos::Center)))
    }))?;
    chart.draw_series(cells.digits.iter().filter_map(|digit| {
        let colour = if digit.kept? { KEPT } else { AMBER };
        Some(outline(square(digit.cell), colour.stroke_width(5)))
    }))?;
    chart.draw_series([Rectangle::new(square(cells.centre), BLACK)])?;

    let entries = [
        (70, KEPT.stroke_width(4), "kept peak"),
        (185, AMBER.stroke_width(4), "suppressed peak"),
        (345, BLACK.stroke_width(1), "this cell"),
    ];
    entries.into_iter().try_for_each(|(x, style, name)| {
        key.draw(&outline([(x, 3), (x + 14, 17)], style))?;
        key.draw(&Text::new(name, (x + 21, 4), LABEL))
    })
}
