//! The driver on AMD's own runtime. Its `noop` device checks calls, arguments and banks, and runs no kernel.

use crate::support::{Pulsegate, Sample};

fn padded(text: &str, length: usize) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(length, 0);
    bytes
}

/// A program file with this kernel, whose two buffers are in these of four banks.
fn xclbin(kernel_xml: &str, banks: [u32; 2]) -> Vec<u8> {
    let is_kept = |line: &&str| {
        ["<kernel", "<port ", "<arg "]
            .iter()
            .any(|tag| line.contains(tag))
    };
    let kernel = String::from_iter(kernel_xml.lines().filter(is_kept));
    let metadata = format!(
        "<project name='card'><platform><device name='fpga0'><core name='OCL_REGION_0' target='hw_em' type='clc_region'>{kernel}\
         <instance name='hcal_card_1'><addrRemap base='0x1800000' port='s_axi_control'/></instance></kernel></core></device></platform></project>"
    );
    let numbers =
        |numbers: &[u64]| Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes()));
    let layout = [
        numbers(&[1, 1, 0x180_0000]),
        padded("hcal_card:hcal_card_1", 64),
    ]
    .concat();
    let bank = |n: u64| {
        [
            numbers(&[0x101, 1 << 24, n << 34]),
            padded(&format!("bank{n}"), 16),
        ]
        .concat()
    };
    let topology = [numbers(&[4]), (0..4).flat_map(bank).collect()].concat();
    let links = [2, 2, 0, banks[0], 3, 0, banks[1]]
        .map(u32::to_le_bytes)
        .concat();
    let sections = [
        (2, metadata.into_bytes()),
        (8, layout),
        (6, topology.clone()),
        (26, topology),
        (7, links.clone()),
        (27, links),
    ];

    let (start, mut heads, mut bodies) = (456 + 40 * sections.len(), Vec::new(), Vec::new());
    for (kind, body) in &sections {
        heads.extend(numbers(&[
            *kind,
            0,
            0,
            (start + bodies.len()) as u64,
            body.len() as u64,
        ]));
        bodies.extend(body);
        bodies.resize(bodies.len().next_multiple_of(8), 0);
    }
    let header = [
        numbers(&[(start + bodies.len()) as u64, 0, 0, 0x0d02_0000]),
        vec![0; 80],
        vec![7; 16],
        vec![0; 16],
        numbers(&[sections.len() as u64]),
    ];
    [padded("xclbin2", 304), header.concat(), heads, bodies].concat()
}

fn on_xrt(sample: &Sample, binary: &str) -> Pulsegate {
    let mut command = sample.command(
        "run",
        &format!("events.raw --card card.toml --backend opencl-fixed --binary {binary}"),
    );
    command
        .0
        .env("XILINX_XRT", sample.path("xrt"))
        .env("XCL_EMULATION_MODE", "noop")
        .env("OCL_ICD_VENDORS", "libxilinxopencl.so.2");
    command
}

#[test]
fn a_launch_passes_with_one_bank_or_several_and_a_broken_file_is_refused() {
    let sample = Sample::small("hcal");
    sample.write("card.toml", super::SMALL_CARD);
    sample.bare("generate hcal --card card.toml -o ip").exits(0);
    std::fs::create_dir(sample.path("xrt")).unwrap();
    let libraries = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    std::os::unix::fs::symlink(libraries, sample.path("xrt/lib")).unwrap();
    for banks in [[0, 0], [1, 2]] {
        sample.write(
            "card.xclbin",
            xclbin(&sample.text("ip/vitis/kernel.xml"), banks),
        );
        on_xrt(&sample, "card.xclbin")
            .exits(2)
            .says("its hash is 0000000000000000");
    }
    sample.write("cut.xclbin", &sample.bytes("card.xclbin")[..500]);
    for name in ["cut.xclbin", "card.toml"] {
        on_xrt(&sample, name)
            .exits(2)
            .says("it is no xclbin, or is cut short");
    }
}

#[test]
fn a_runtime_that_is_not_set_up_ends_no_run() {
    let sample = Sample::small("hcal");
    let run = |options: &str| {
        let mut command = sample.command(
            "run",
            &format!("digis.csv --backend opencl-float {options}"),
        );
        command
            .0
            .env_remove("XILINX_XRT")
            .env("OCL_ICD_VENDORS", "libxilinxopencl.so.2");
        command
    };
    run("").exits(2).says("XILINX_XRT is not set");
    let on_cpu = sample
        .command("run", "digis.csv --backend float")
        .exits(0)
        .stdout;
    assert!(run("--fallback cpu").exits(0).stdout == on_cpu);
}
