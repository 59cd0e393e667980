//! Memory follows one event, and what is too large is refused.

use crate::support::{KERNELS, Sample};

#[test]
fn what_is_too_large_is_refused() {
    let sample = Sample::small("tpc");
    let feed = |rows: &str| {
        let input = format!("sector,row,pad,time,charge\n{rows}");
        sample
            .bare("run tpc -")
            .feed(input.as_bytes())
            .with_status(&[2])
    };
    feed(&"7".repeat(70_000)).says("line 2: the line is longer than 65536 bytes");
    feed("0,0,0,16777216,5\n").says("is past the last bin, 16777215");
    feed("0,0,0,0,1024\n").says("not a multiple of 0.25 from 0 to 1023.75");
    sample.write("config.toml", "# padding\n".repeat(500_000));
    sample
        .run("digits.csv")
        .exits(2)
        .says("at most 4194304 bytes");
}

#[test]
fn a_frame_costs_its_digits_and_not_its_length() {
    let input = b"sector,row,pad,time,charge\n35,151,137,16777215,9\n0,0,0,0,5\n";
    let finished = crate::support::pulsegate("run tpc -")
        .feed(input)
        .with_status(&[0]);
    assert_eq!(finished.table().column("time"), ["0", "16777215"]);
}

/// The most memory that a command has held when it writes its last rows, in kB.
#[cfg(target_os = "linux")]
fn peak_memory(mut command: crate::support::Pulsegate) -> u64 {
    use std::io::Read;
    let mut child = command.spawn();
    let (mut output, mut peak) = (child.stdout.take().unwrap(), 0);
    while output.read(&mut [0; 1 << 15]).unwrap() > 0 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak = line.map_or(peak, |line| {
            line.trim_end_matches("kB").trim().parse().unwrap()
        });
    }
    assert!(child.wait().unwrap().success() && peak > 0);
    peak
}

#[cfg(target_os = "linux")]
#[test]
fn ten_times_the_input_takes_little_more_memory() {
    for kernel in KERNELS {
        let count = if kernel == "tpc" { 10 } else { 100 };
        let samples =
            [count, 10 * count].map(|count| Sample::new(kernel, &format!("--raw --count {count}")));
        for input in [samples[0].raw_name(), samples[0].table_name()] {
            let [short, long] = samples
                .each_ref()
                .map(|s| peak_memory(s.run(&format!("{input} --threads 2"))));
            assert!(
                2 * long <= 3 * short,
                "{kernel} {input}: {short} kB, then {long} kB"
            );
        }
    }
}
