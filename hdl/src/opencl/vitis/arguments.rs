//! The kernel's arguments: one description for its registers and for `kernel.xml`.

use serde::Serialize;

const CONTROL_PORT: &str = "s_axi_control";
const MEMORY_PORT: &str = "m_axi_gmem";

/// The width of the memory port.
const MEMORY_BITS: u32 = 256;

/// Each argument of a program's kernels, and whether it is a buffer.
const ARGUMENTS: [(&str, bool); 6] = [
    ("count", false),
    ("stride", false),
    ("tables", true),
    ("input", true),
    ("scratch", true),
    ("output", true),
];

pub(super) struct Register {
    pub name: &'static str,
    pub offset: u32,
    pub bytes: u32,
}

/// They follow XRT's four registers, with a spare word after each, as Vitis HLS lays them out.
pub(super) fn registers() -> impl Iterator<Item = Register> {
    ARGUMENTS.into_iter().scan(0x10, |next, (name, is_buffer)| {
        let (offset, bytes) = (*next, if is_buffer { 8 } else { 4 });
        *next += bytes + 4;
        Some(Register {
            name,
            offset,
            bytes,
        })
    })
}

#[derive(Serialize)]
#[serde(rename = "root")]
struct Root {
    #[serde(rename = "@versionMajor")]
    major: u32,
    #[serde(rename = "@versionMinor")]
    minor: u32,
    kernel: Kernel,
}

#[derive(Serialize)]
struct Kernel {
    #[serde(rename = "@name")]
    name: String,
    #[serde(rename = "@language")]
    language: &'static str,
    #[serde(rename = "@vlnv")]
    vlnv: String,
    #[serde(rename = "@attributes")]
    attributes: &'static str,
    #[serde(rename = "@preferredWorkGroupSizeMultiple")]
    group_multiple: u32,
    #[serde(rename = "@workGroupSize")]
    group_size: u32,
    #[serde(rename = "@interrupt")]
    interrupt: bool,
    #[serde(rename = "@hwControlProtocol")]
    protocol: &'static str,
    ports: Ports,
    args: Arguments,
}

#[derive(Serialize)]
struct Ports {
    port: [Port; 2],
}

#[derive(Serialize)]
struct Port {
    #[serde(rename = "@name")]
    name: &'static str,
    #[serde(rename = "@mode")]
    mode: &'static str,
    #[serde(rename = "@range")]
    range: &'static str,
    #[serde(rename = "@dataWidth")]
    bits: u32,
    #[serde(rename = "@portType")]
    kind: &'static str,
    #[serde(rename = "@base")]
    base: &'static str,
}

#[derive(Serialize)]
struct Arguments {
    arg: Vec<Argument>,
}

#[derive(Serialize)]
struct Argument {
    #[serde(rename = "@name")]
    name: &'static str,
    /// 0 for a number, 1 for global memory.
    #[serde(rename = "@addressQualifier")]
    space: u32,
    #[serde(rename = "@id")]
    position: usize,
    #[serde(rename = "@port")]
    port: &'static str,
    #[serde(rename = "@size")]
    size: String,
    #[serde(rename = "@offset")]
    offset: String,
    #[serde(rename = "@hostOffset")]
    host_offset: &'static str,
    #[serde(rename = "@hostSize")]
    host_size: String,
    #[serde(rename = "@type")]
    kind: &'static str,
}

pub(super) fn kernel_xml(name: &str) -> String {
    let port = |name, mode, range, bits| Port {
        name,
        mode,
        range,
        bits,
        kind: "addressable",
        base: "0x0",
    };
    let argument = |(position, register): (usize, Register)| {
        let (is_buffer, size) = (ARGUMENTS[position].1, format!("{:#x}", register.bytes));
        Argument {
            name: register.name,
            space: is_buffer.into(),
            position,
            port: if is_buffer { MEMORY_PORT } else { CONTROL_PORT },
            offset: format!("{:#x}", register.offset),
            host_offset: "0x0",
            host_size: size.clone(),
            size,
            kind: if is_buffer {
                "unsigned int*"
            } else {
                "unsigned int"
            },
        }
    };
    let root = Root {
        major: 1,
        minor: 6,
        kernel: Kernel {
            name: name.into(),
            language: "ip_c",
            vlnv: format!("pulsegate:kernel:{name}:1.0"),
            attributes: "",
            group_multiple: 0,
            group_size: 1,
            interrupt: true,
            protocol: "ap_ctrl_hs",
            ports: Ports {
                port: [
                    port(CONTROL_PORT, "slave", "0x1000", 32),
                    port(MEMORY_PORT, "master", "0xFFFFFFFFFFFFFFFF", MEMORY_BITS),
                ],
            },
            args: Arguments {
                arg: registers().enumerate().map(argument).collect(),
            },
        },
    };
    let mut text = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    let mut serializer = quick_xml::se::Serializer::new(&mut text);
    serializer.indent(' ', 2);
    root.serialize(serializer)
        .expect("it is plain attributes and elements");
    text + "\n"
}
