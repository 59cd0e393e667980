//! Our own Parquet and ROOT files, as input and as expected results.

use crate::support::{KERNELS, Sample, gzip};

#[test]
fn what_unpack_and_run_write_is_read_back() {
    for (sample, ending) in KERNELS
        .into_iter()
        .flat_map(|k| ["parquet", "root"].map(|end| (Sample::small(k), end)))
    {
        let raw = sample.raw_name();
        sample
            .command("unpack", &format!("{raw} -o input.{ending}"))
            .exits(0);
        let expected = sample.run(raw).exits(0).stdout;
        assert_eq!(
            sample.run(&format!("input.{ending}")).exits(0).stdout,
            expected
        );
        let piped = sample
            .run("-")
            .feed(&gzip(&sample.bytes(&format!("input.{ending}"))));
        assert_eq!(piped.with_status(&[0]).stdout, expected);

        sample.run(&format!("{raw} -o results.{ending}")).exits(0);
        let check =
            format!("{raw} --backend reference --tolerance exact --against results.{ending}");
        sample.command("crosscheck", &check).exits(0);
    }
}

#[test]
fn a_root_file_has_its_formats_version_and_no_temporary_path() {
    let sample = Sample::small("tpc");
    let mut command = sample.run("digits.csv -o peaks.root");
    command.0.env("TMPDIR", sample.path(""));
    command.exits(0);
    let mut bytes = sample.bytes("peaks.root");
    let find =
        |bytes: &[u8], text: &[u8]| bytes.windows(text.len()).position(|window| window == text);
    assert_eq!(
        find(&bytes, sample.path("").to_str().unwrap().as_bytes()),
        None
    );
    let at = find(&bytes, b"pulsegate.format=1").unwrap();
    bytes[at + 17] = b'2';
    sample.write("newer.root", bytes);
    let check = sample.command("crosscheck", "digits.csv --against newer.root");
    check
        .exits(2)
        .says("only version 1 is known, and this is 2");
}

#[test]
fn a_cut_table_or_one_with_other_columns_is_refused() {
    let sample = Sample::small("hcal");
    for name in ["hits.parquet", "hits.root"] {
        sample.run(&format!("digis.csv -o {name}")).exits(0);
        sample
            .run(name)
            .exits(2)
            .says(name)
            .says("no column `words`");
        sample.write("cut", &sample.bytes(name)[..900]);
        sample
            .command("crosscheck", "digis.csv --against cut")
            .exits(2)
            .says("cut");
    }
}

#[test]
fn an_empty_raw_file_gives_the_columns_of_a_full_one() {
    for sample in ["hcal", "ecal"].map(Sample::small) {
        for input in ["events.raw", "digis.csv"] {
            let header = sample.run(input).exits(0).table().header;
            sample.write(input, "");
            assert_eq!(sample.run(input).exits(0).table().header, header);
        }
    }
}
