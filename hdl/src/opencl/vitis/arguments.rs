//! The kernel's arguments: one description for its registers and for `kernel.xml`.

use serde::Serialize;

use crate::template::{Blanks, lines};

const CONTROL_PORT: &str = "s_axi_control";

/// A kernel's arguments, each buffer with its port, and the width of those ports.
pub(crate) struct Signature {
    pub arguments: &'static [(&'static str, Option<&'static str>)],
    pub memory_bits: u32,
}

const GMEM: Option<&str> = Some("m_axi_gmem");

/// That of a program's kernels.
pub(super) const PROGRAM: Signature = Signature {
    arguments: &[
        ("count", None),
        ("stride", None),
        ("tables", GMEM),
        ("input", GMEM),
        ("scratch", GMEM),
        ("output", GMEM),
    ],
    memory_bits: 256,
};

struct Register {
    name: &'static str,
    port: Option<&'static str>,
    offset: u32,
    bytes: u32,
}

impl Signature {
    /// They follow XRT's four registers, with a spare word after each, as Vitis HLS lays them out.
    fn registers(&self) -> impl Iterator<Item = Register> {
        self.arguments.iter().scan(0x10, |next, &(name, port)| {
            let (offset, bytes) = (*next, if port.is_some() { 8 } else { 4 });
            *next += bytes + 4;
            Some(Register {
                name,
                port,
                offset,
                bytes,
            })
        })
    }

    /// Adds the registers' number of words, and a wire for each argument.
    pub fn blanks(&self, blanks: Blanks) -> Blanks {
        let wire = |Register {
                        name,
                        offset,
                        bytes,
                        ..
                    }| {
            format!(
                "    wire [{}:0] argument_{name} = registers[8 * 'h{offset:x} +: {}];",
                8 * bytes - 1,
                8 * bytes
            )
        };
        let end = self
            .registers()
            .last()
            .map_or(0, |last| last.offset + last.bytes);
        blanks
            .with("MEMORY_PORTS", self.memory_ports().join(" "))
            .with("REGISTER_WORDS", end / 4)
            .with("ARGUMENTS", lines(self.registers(), wire))
    }

    pub fn memory_ports(&self) -> Vec<&'static str> {
        let mut ports = Vec::from_iter(self.arguments.iter().filter_map(|argument| argument.1));
        ports.dedup();
        ports
    }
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
    port: Vec<Port>,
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

pub(crate) fn kernel_xml(name: &str, signature: &Signature) -> String {
    let port = |name, mode, range, bits| Port {
        name,
        mode,
        range,
        bits,
        kind: "addressable",
        base: "0x0",
    };
    let argument = |(position, register): (usize, Register)| {
        let (is_buffer, size) = (register.port.is_some(), format!("{:#x}", register.bytes));
        Argument {
            name: register.name,
            space: is_buffer.into(),
            position,
            port: register.port.unwrap_or(CONTROL_PORT),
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
    let master = |name| port(name, "master", "0xFFFFFFFFFFFFFFFF", signature.memory_bits);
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
                port: [port(CONTROL_PORT, "slave", "0x1000", 32)]
                    .into_iter()
                    .chain(signature.memory_ports().into_iter().map(master))
                    .collect(),
            },
            args: Arguments {
                arg: signature.registers().enumerate().map(argument).collect(),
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
