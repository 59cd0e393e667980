//! Window stages, against a dense image.

use std::collections::BTreeMap;

use pulsegate_hdl::{Builder, Cell, Contents, Format, Framing, Stream};
use rand::RngExt;

use crate::support::{finish, on_every_backend, random};

const LANES: usize = 3;
/// Rows that fill their last beat, and rows that do not.
const ROWS: [usize; 5] = [6, 1, 3, 8, 9];
const FIRST: [(i32, i32); 4] = [(-1, -1), (1, 2), (3, 0), (0, -2)];
const SECOND: [(i32, i32); 3] = [(-3, 0), (2, -3), (1, -1)];

/// By line, row and cell.
type Image = BTreeMap<(i32, usize, i32), i64>;

fn weighted(image: &Image, offsets: &[(i32, i32)]) -> Image {
    let around = |&(line, row, cell): &(i32, usize, i32)| {
        let at = |(&(cells, lines), weight): (&(i32, i32), i64)| {
            weight * image.get(&(line + lines, row, cell + cells)).unwrap_or(&0)
        };
        (
            (line, row, cell),
            1 + offsets.iter().zip(1..).map(at).sum::<i64>(),
        )
    };
    image.keys().map(around).collect()
}

#[test]
fn neighbours_stop_at_the_ends_of_rows_and_frames() {
    let graph = Builder::for_image("windows", "gain", LANES, 12);
    let cells = graph.cell_table("cells");
    let gain = graph.column(cells, "gain", Format::signed(5, 0), "");
    let charge = graph.input("charge", Format::unsigned(4, 0), "");
    let mut value = charge * graph.get(gain);
    for (name, offsets) in [("first", &FIRST[..]), ("second", &SECOND)] {
        graph.window(name);
        let terms = offsets
            .iter()
            .zip(1..)
            .map(|(&(cells, lines), weight): (_, i64)| value.at(cells, lines) * weight);
        value = charge.gt(0).select(graph.sum(terms) + 1, 0);
    }
    graph.output(
        "value",
        Format::signed(32, 0),
        "",
        value + charge * graph.get(gain),
    );
    let design = finish(graph);

    let mut contents = Contents::new(&design);
    let starts = contents.set_rows(&design, &ROWS).unwrap();
    let gain_at = |place: usize| (place % 13) as i32 - 6;
    let pads: Vec<_> = ROWS
        .iter()
        .enumerate()
        .flat_map(|(row, &cells)| (0..cells).map(move |cell| (row, cell)))
        .collect();
    assert!(pads.iter().all(|&(row, cell)| contents.set(
        gain,
        starts[row] + cell,
        gain_at(starts[row] + cell)
    )));

    let mut random = random(10);
    let frames: [Vec<i32>; 5] = [
        (0..6).collect(),
        vec![0],
        (0..90).collect(),
        vec![],
        vec![3, 5, 6, 20, 900_000_000, 900_000_001],
    ];
    let images = frames.map(|lines| -> Image {
        let all = lines.into_iter().flat_map(|line| {
            pads.iter()
                .map(move |&(row, cell)| (line, row, cell as i32))
        });
        all.map(|key| (key, random.random_range(-8..16)))
            .filter(|&(_, charge)| charge > 0)
            .collect()
    });
    let place = |&(_, row, cell): &(i32, usize, i32)| starts[row] + cell as usize;
    let streams = images.each_ref().map(|image| Stream {
        columns: vec![image.values().copied().collect()],
        framing: Framing::Image(
            image
                .keys()
                .map(|key| Cell {
                    line: key.0 as u32,
                    place: place(key) as u32,
                })
                .collect(),
        ),
    });
    for (image, results) in images
        .iter()
        .zip(on_every_backend(&design, &contents, &streams))
    {
        let gained: Image = image
            .iter()
            .map(|(key, charge)| (*key, charge * i64::from(gain_at(place(key)))))
            .collect();
        let second = weighted(&weighted(&gained, &FIRST), &SECOND);
        assert_eq!(
            results[0],
            second
                .values()
                .zip(gained.values())
                .map(|(a, b)| a + b)
                .collect::<Vec<_>>()
        );
    }
}
