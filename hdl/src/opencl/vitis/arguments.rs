//! The kernel's arguments: one description for its registers and for `kernel.xml`.

use std::io;

use quick_xml::Writer;

use crate::SourceFile;
use crate::template::{Blanks, lines};

type Xml = Writer<Vec<u8>>;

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
        let wire = |register: Register| {
            let (name, offset, bits) = (register.name, register.offset, 8 * register.bytes);
            let top = bits - 1;
            format!("    wire [{top}:0] argument_{name} = registers[8 * 'h{offset:x} +: {bits}];")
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

    pub fn kernel_xml(&self, name: &str) -> SourceFile {
        let vlnv = format!("pulsegate:kernel:{name}:1.0");
        let kernel = |xml: &mut Xml| {
            let element = xml.create_element("kernel").with_attributes([
                ("name", name),
                ("language", "ip_c"),
                ("vlnv", &vlnv),
                ("attributes", ""),
                ("preferredWorkGroupSizeMultiple", "0"),
                ("workGroupSize", "1"),
                ("interrupt", "true"),
                ("hwControlProtocol", "ap_ctrl_hs"),
            ]);
            element.write_inner_content(|xml| {
                xml.create_element("ports")
                    .write_inner_content(|xml| self.ports(xml))?;
                xml.create_element("args")
                    .write_inner_content(|xml| self.args(xml))?;
                Ok(())
            })?;
            Ok(())
        };
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        xml.create_element("root")
            .with_attributes([("versionMajor", "1"), ("versionMinor", "6")])
            .write_inner_content(kernel)
            .expect("writing into memory cannot fail");
        let root = String::from_utf8_lossy(xml.get_ref());
        let text = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{root}\n");
        SourceFile::new("vitis/kernel.xml", text)
    }

    fn ports(&self, xml: &mut Xml) -> io::Result<()> {
        let control = (CONTROL_PORT, "slave", "0x1000", 32);
        let master = |name| (name, "master", "0xFFFFFFFFFFFFFFFF", self.memory_bits);
        let masters = self.memory_ports().into_iter().map(master);
        for (name, mode, range, bits) in [control].into_iter().chain(masters) {
            let element = xml.create_element("port").with_attributes([
                ("name", name),
                ("mode", mode),
                ("range", range),
                ("dataWidth", &bits.to_string()),
                ("portType", "addressable"),
                ("base", "0x0"),
            ]);
            element.write_empty()?;
        }
        Ok(())
    }

    fn args(&self, xml: &mut Xml) -> io::Result<()> {
        for (position, register) in self.registers().enumerate() {
            // Address space 0 is for a number, and 1 is global memory.
            let (space, kind) = match register.port {
                None => ("0", "unsigned int"),
                Some(_) => ("1", "unsigned int*"),
            };
            let size = format!("{:#x}", register.bytes);
            let element = xml.create_element("arg").with_attributes([
                ("name", register.name),
                ("addressQualifier", space),
                ("id", &position.to_string()),
                ("port", register.port.unwrap_or(CONTROL_PORT)),
                ("size", &size),
                ("offset", &format!("{:#x}", register.offset)),
                ("hostOffset", "0x0"),
                ("hostSize", &size),
                ("type", kind),
            ]);
            element.write_empty()?;
        }
        Ok(())
    }
}
