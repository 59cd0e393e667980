use std::io::Write;

use super::*;

fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<(u32, f32)>> {
    let names = ["pad_id", "gain"];
    let mut table = Table::with_header(Source::of(bytes), &names)?;
    let [pad, gain] = table.columns(names)?;
    let mut rows = Vec::new();
    while table.advance()? {
        rows.push((table.integer(pad)?, table.finite(gain)?));
    }
    Ok(rows)
}

const CLEAN: &str = "pad_id,gain\n12,1.5\n13,2\n";

fn zipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn saved_and_typed_forms_read_like_the_clean_one() {
    let expected = Ok(vec![(12, 1.5), (13, 2.0)]);
    for text in [
        CLEAN,
        "\u{feff}pad_id,gain\r\n12,1.5\r\n\r\n13,2",
        "pad_id,gain\r12,1.5\r13,2\r",
        "sep=;\nPad ID;GAIN;\n12,0;1,5;\n;;\n0xD;2;\n",
        "The gain of each pad\n\ngain\tnote\tpad_id\n1.5\t\t12.0\n2e0\t5\" disk\t13\n",
        "\"pad_id\", \"gain\",note\n\"12\", \"1.5\",\"two\nlines, \"\"quoted\"\"\"\n13,2,a, b\n",
        "# pad_id gain\n 12   1.5\n# left out\n13 2\n",
        "```\npad_id,gain\n12,1.5\n\u{feff}pad_id,gain\n13,2\n```\n",
    ] {
        assert_eq!(read(text), expected, "{text:?}");
    }
    let utf16 = "\u{feff}".encode_utf16().chain(CLEAN.encode_utf16());
    let utf16: Vec<u8> = utf16.flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16), expected);
    assert_eq!(read(zipped(CLEAN)), expected);
    assert_eq!(read(" \n"), Ok(Vec::new()));
}

#[test]
fn what_is_ambiguous_is_refused_with_its_line() {
    for (text, message) in [
        ("pad_id,gain\n12,\n", "line 2: gain is empty"),
        (
            "pad_id,gain\n\n12\n",
            "line 3: 1 fields, but the header has 2",
        ),
        ("pad_id,gain,x\n12,1,5,7\n", "line 2: 4 fields"),
        ("pad_id,gain\n12,nan\n", "`nan` is not a finite number"),
        ("pad_id,gain\n#N/A,1\n", "`#N/A` is not a whole number"),
        ("pad_id,gain\n-1,1\n", "pad_id `-1` is out of range"),
        ("pad_id\tgain\n1\t1,234\n", "may be thousands or a fraction"),
        ("pad_id;gain\n1.000;1\n", "may be thousands or a fraction"),
        (
            "pad_id;gain\n1;1,5\n2;1.234\n",
            "line 3: gain `1.234` is ambig",
        ),
        (
            "pad_id,gian\n1,1\n",
            "line 1: no column `gain`; is `gian` meant",
        ),
        ("pad_id,gain,Gain\n", "two columns are named `gain`"),
        ("1,1\npad_id,gain\n", "line 1: a row of data stands above"),
        (
            "pad_id,gain,x\n1,1,\"a\n2,2,b\n",
            "line 2: a quote is never closed",
        ),
        ("1,1\n", "found no header with the columns pad_id, gain"),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text:?}: {error}");
    }
}

#[test]
fn a_cut_gzip_stream_is_never_taken_for_a_shorter_table() {
    let whole = zipped(CLEAN);
    for length in 3..whole.len() {
        assert!(
            matches!(read(&whole[..length]), Err(Error::Refused(_))),
            "{length}"
        );
    }
}

#[test]
fn an_endless_line_is_refused_at_the_limit() {
    let source = Source::new("endless", std::io::repeat(b'7')).unwrap();
    let error = Table::dump(source).advance().unwrap_err();
    assert_eq!(
        error.to_string(),
        "endless, line 1: the line is longer than 65536 bytes"
    );
}

fn first_fields(text: &str) -> Result<Vec<String>> {
    let (mut table, mut fields) = (Table::dump(Source::of(text)), Vec::new());
    while table.advance()? {
        fields.push(table.text(0).to_owned());
    }
    Ok(fields)
}

#[test]
fn a_dumps_titles_are_told_from_its_rows() {
    let text = "Run 284928\neta phi dep det\n-11 1 3 HB (hex) 8000a 43302C01\n4;1;3;HB;0,5 # new\n";
    assert_eq!(first_fields(text).unwrap(), ["-11", "4"]);
    assert_eq!(first_fields("first 20 1 u 0 0 0 0 NA").unwrap(), ["first"]);
}

#[test]
fn an_empty_cell_between_tabs_does_not_shift_a_dumps_row() {
    assert!(first_fields("1\t\t2\t3\n4\t\t5\t6\n").is_ok());
    for text in ["1\t2\t3\n4\t\t6\n", "1\t\t3\n4\t5\t6\n"] {
        assert!(
            first_fields(text)
                .unwrap_err()
                .to_string()
                .contains("line 2: this row")
        );
    }
}

#[test]
fn only_comments_may_make_a_dump_without_rows() {
    assert_eq!(first_fields("#U fC\n# eta phi dep det\n"), Ok(Vec::new()));
    for (text, message) in [
        (
            "# gains\nexport failed\n",
            "line 2: `export failed` is no row",
        ),
        (" \n\n", ": is empty"),
    ] {
        let error = first_fields(text).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
