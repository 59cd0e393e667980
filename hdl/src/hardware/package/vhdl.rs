//! The VHDL package, and the entity that joins the design to the links and the IPbus of CMS's EMP framework.

use itertools::Itertools;

use crate::hardware::modules;
use crate::hardware::shell::top_ports;
use crate::names::identifier;
use crate::template::{Blanks, lines};
use crate::{BeatLayout, Hardware, Port, SourceFile, Width};

/// VHDL-2008's reserved words, and the names that the package needs to see.
const TAKEN: &str = "\
    abs access after alias all and architecture array assert assume attribute begin block body buffer bus case \
    component configuration constant context cover default disconnect downto else elsif end entity exit fairness \
    file for force function generate generic group guarded if impure in inertial inout is label library linkage \
    literal loop map mod nand new next nor not null of on open or others out package parameter port postponed \
    procedure process property protected pure range record register reject release rem report restrict return rol \
    ror select sequence severity shared signal sla sll sra srl strong subtype then to transport type unaffected \
    units until use variable vmode vprop vunit wait when while with xnor xor \
    ieee std work natural positive signed unsigned resize std_logic std_logic_vector to_tdata to_input to_output \
    input_t output_t input_beat_t output_beat_t input_bits output_bits input_lanes output_lanes input_links \
    output_links input_user_bits output_user_bits address_bits latency";

const TEMPLATES: [(&str, &str); 2] = [
    ("vhdl/@TOP@_pkg.vhd", include_str!("templates/package.vhd")),
    ("emp/@TOP@_emp.vhd", include_str!("templates/emp.vhd")),
];

/// The bits of an EMP link's word.
const LINK_BITS: u32 = 64;

/// A name as it is, or as an extended identifier if VHDL would not take it.
fn spelt(name: &str) -> String {
    let is_taken = TAKEN
        .split_whitespace()
        .any(|word| word.eq_ignore_ascii_case(name));
    match is_taken || identifier(name) != name {
        true => format!("\\{name}\\"),
        false => name.into(),
    }
}

pub(super) fn files(hardware: &Hardware, top: &str, blanks: &Blanks) -> [SourceFile; 2] {
    let side = |name, layout, ports| Side {
        name,
        layout,
        ports,
    };
    let sides = [
        side("input", hardware.input(), hardware.design().inputs()),
        side("output", hardware.output(), hardware.output_ports()),
    ];
    let ports = top_ports(&hardware.datapath);
    let signal = |own: &modules::Port| format!("    signal {:13} : {};", own.name, kind(own));
    let mapped = |own: &modules::Port| format!("            {0:13} => {0}", own.name);
    let blanks = blanks
        .clone()
        .with("UNIT", identifier(top))
        .with("COMPONENT", spelt(top))
        .with("DECLARATIONS", lines(&sides, Side::declarations))
        .with("CONVERSIONS", lines(&sides, Side::conversions))
        .with("PORTS", ports.iter().map(port).join(";\n"))
        .with("SIGNALS", lines(&ports, signal))
        .with("PORT_MAP", ports.iter().map(mapped).join(",\n"));
    TEMPLATES.map(|template| blanks.file(template))
}

fn kind(port: &modules::Port) -> String {
    match port.bits {
        1 if !port.name.ends_with("tuser") => "std_logic".into(),
        bits => format!("std_logic_vector({} downto 0)", bits - 1),
    }
}

fn port(port: &modules::Port) -> String {
    let way = if port.is_input() { "in " } else { "out" };
    format!("            {:13} : {way} {}", port.name, kind(port))
}

/// The input or the output.
struct Side<'a> {
    name: &'a str,
    layout: &'a BeatLayout,
    ports: &'a [Port],
}

fn number(width: Width) -> &'static str {
    if width.signed { "signed" } else { "unsigned" }
}

impl Side<'_> {
    fn declarations(&self) -> String {
        let (side, upper, layout) = (self.name, self.name.to_uppercase(), self.layout);
        let fields = lines(self.ports, |port| {
            let kind = match port.format.width {
                Width::BIT => "std_logic".into(),
                width => format!("{}({} downto 0)", number(width), width.bits - 1),
            };
            let (name, format, meaning) = (spelt(&port.name), port.format, &port.description);
            format!("        {name} : {kind};  -- {format}: {meaning}")
        });
        format!(
            "\n    constant {upper}_BITS : positive := {};\n    \
             constant {upper}_USER_BITS : natural := {};\n    \
             constant {upper}_LANES : positive := {};\n    \
             constant {upper}_LINKS : positive := {};\n\n    \
             type {side}_t is record\n{fields}\n    end record;\n    \
             type {side}_beat_t is array (0 to {upper}_LANES - 1) of {side}_t;\n\n    \
             function to_tdata(beat : {side}_beat_t) return std_logic_vector;\n    \
             function to_{side}(tdata : std_logic_vector({upper}_BITS - 1 downto 0)) return {side}_beat_t;",
            layout.bits(),
            layout.user_bits(),
            layout.lanes(),
            layout.whole_bits().div_ceil(LINK_BITS)
        )
    }

    fn conversions(&self) -> String {
        let (side, upper, layout) = (self.name, self.name.to_uppercase(), self.layout);
        let stride = layout.bits() / layout.lanes() as u32;
        let (mut puts, mut gets) = (String::new(), String::new());
        for (index, port) in self.ports.iter().enumerate() {
            let (field, low) = (
                format!("beat(n).{}", spelt(&port.name)),
                layout.offset(0, index),
            );
            let bit = |bit: u32| format!("{stride} * n + {bit}");
            let bits = |count: u32| format!("tdata({} downto {})", bit(low + count - 1), bit(low));
            let (put, get) = match (port.format.width, layout.container(index)) {
                (Width::BIT, _) => (
                    format!("tdata({}) := {field}", bit(low)),
                    format!("tdata({})", bit(low)),
                ),
                (width, container) => (
                    format!(
                        "{} := std_logic_vector(resize({field}, {container}))",
                        bits(container)
                    ),
                    format!("{}({})", number(width), bits(width.bits)),
                ),
            };
            puts += &format!("            {put};\n");
            gets += &format!("            {field} := {get};\n");
        }
        format!(
            "\n    function to_tdata(beat : {side}_beat_t) return std_logic_vector is\n        \
             variable tdata : std_logic_vector({upper}_BITS - 1 downto 0) := (others => '0');\n    \
             begin\n        for n in beat'range loop\n{puts}        end loop;\n        return tdata;\n    \
             end function;\n\n    \
             function to_{side}(tdata : std_logic_vector({upper}_BITS - 1 downto 0)) return {side}_beat_t is\n        \
             variable beat : {side}_beat_t;\n    \
             begin\n        for n in beat'range loop\n{gets}        end loop;\n        return beat;\n    \
             end function;"
        )
    }
}
