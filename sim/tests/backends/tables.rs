//! Rows of tables, which the model reads four words at a time from a copy of its own.

use pulsegate_hdl::{Builder, Contents, Format};

use crate::support::{finish, on_every_backend, operand, random, random_items};

#[test]
fn each_word_keeps_its_sign_and_a_change_shows_in_the_next_run() {
    const ROWS: usize = 8;
    let formats = [
        Format::signed(32, 0),
        Format::unsigned(32, 0),
        Format::unsigned(31, 0),
        Format::signed(40, 0),
        Format::unsigned(1, 0),
        Format::signed(5, 0),
    ];
    let graph = Builder::for_items("rows", "map", 1);
    let (table, row) = (
        graph.table("words", ROWS),
        graph.input("row", Format::unsigned(3, 0), ""),
    );
    let mut columns = Vec::new();
    for (index, format) in formats.into_iter().enumerate() {
        let column = graph.column(table, &format!("word{index}"), format, "");
        graph.output(&format!("read{index}"), format, "", graph.read(column, row));
        columns.push(column);
    }
    let (design, mut random) = (finish(graph), random(5));
    let (mut contents, streams) = (Contents::new(&design), [random_items(&design, 150, 1)]);
    for _ in 0..2 {
        let values = formats.map(|format| [(); ROWS].map(|()| operand(&mut random, format.width)));
        for (&column, values) in columns.iter().zip(&values) {
            assert!((0..ROWS).all(|row| contents.set(column, row, values[row] as f64)));
        }
        let expected = values.map(|values| {
            Vec::from_iter(
                streams[0].columns[0]
                    .iter()
                    .map(|&row| values[row as usize]),
            )
        });
        assert_eq!(on_every_backend(&design, &contents, &streams)[0], expected);
    }
}
