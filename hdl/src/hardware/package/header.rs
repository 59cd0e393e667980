//! The C header: the register map as macros, and the beats as structs.

use std::fmt::{Display, Formatter, Result};

use crate::design::address_map::{
    CHECKSUM, SNAPSHOT, SPARE_CHECKSUM, STATE, SWAP, counter_address, counters,
};
use crate::template::banner;
use crate::{BeatLayout, Format, Hardware, Port, TableKind};

/// Some hardware, and the name of its top module.
pub(super) struct Header<'a>(pub &'a Hardware, pub &'a str);

impl Display for Header<'_> {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let Self(hardware, top) = self;
        let (design, guard) = (hardware.design(), top.to_uppercase());
        writeln!(
            out,
            "/* {} Do not edit.\n \
             *\n \
             * Addresses are in bytes. A number is its integer divided by 2 to the power of its\n \
             * FRACTION. The structs match TDATA on a little-endian host. */\n\
             #ifndef {guard}_H\n#define {guard}_H\n\n#include <stdint.h>",
            banner(design)
        )?;
        self.registers(out)?;
        self.tables(out)?;
        self.beat(out, "input", hardware.input(), design.inputs())?;
        self.beat(out, "output", hardware.output(), hardware.output_ports())?;
        writeln!(out, "\n#endif")
    }
}

impl Header<'_> {
    fn define(&self, out: &mut Formatter, name: &str, value: impl Display) -> Result {
        let name = format!("{}_{name}", self.1).to_uppercase();
        writeln!(out, "#define {name} {value}")
    }

    fn word(&self, out: &mut Formatter, name: &str, word: u32) -> Result {
        self.define(out, name, format_args!("{word:#x}u"))
    }

    fn fraction(&self, out: &mut Formatter, name: &str, format: Format) -> Result {
        let fraction = format_args!("({})", format.fraction);
        self.define(out, &format!("{name}_fraction"), fraction)
    }

    fn registers(&self, out: &mut Formatter) -> Result {
        let hardware = self.0;
        writeln!(out, "\n/* What the first four registers must read as. */")?;
        let names = ["magic", "version", "hash_low", "hash_high"];
        for ((name, word), address) in names.iter().zip(hardware.identity()).zip((0..).step_by(4)) {
            self.word(out, name, address)?;
            self.word(out, &format!("{name}_value"), word)?;
        }
        writeln!(
            out,
            "\n/* Write 1 to use the loaded tables. It reads as 1 until then. */"
        )?;
        self.word(out, "swap", SWAP)?;
        writeln!(
            out,
            "/* Write 1 to make the counters' present values readable. */"
        )?;
        self.word(out, "snapshot", SNAPSHOT)?;
        writeln!(
            out,
            "/* Whether any bank was swapped in, and which is in use. */"
        )?;
        self.word(out, "state", STATE)?;
        self.word(out, "state_loaded", 1)?;
        self.word(out, "state_bank", 2)?;
        if hardware.design().interface().monitoring {
            writeln!(
                out,
                "/* The checksums of the two banks. Write 1 to start the spare one's afresh. */"
            )?;
            self.word(out, "checksum", CHECKSUM)?;
            self.word(out, "spare_checksum", SPARE_CHECKSUM)?;
        }
        writeln!(
            out,
            "\n/* The counters' low words. Each high word follows its own. */"
        )?;
        for (index, (name, meaning)) in counters(hardware.design()).enumerate() {
            writeln!(out, "/* {meaning} */")?;
            self.word(out, &format!("counter_{name}"), counter_address(index))?;
        }
        writeln!(out)?;
        self.define(out, "address_bits", hardware.address_bits())?;
        self.define(out, "lanes", hardware.design().layout().lanes())
    }

    fn tables(&self, out: &mut Formatter) -> Result {
        for (table, region) in self.0.mapped_tables() {
            writeln!(out, "\n/* Table {} */", table.name)?;
            let (row, lane) = (1u64 << region.row_shift(), 4 << region.word_bits);
            let (parameters, offset) = match table.kind {
                TableKind::Indexed => ("(row)", format!(" + {row:#x}u * (row)")),
                TableKind::PerCell => (
                    "(beat, lane)",
                    format!(" + {row:#x}u * (beat) + {lane:#x}u * (lane)"),
                ),
                TableKind::Settings | TableKind::Constant => ("", String::new()),
            };
            let rows = table.rows / region.lanes;
            self.define(out, &format!("{}_row_count", table.name), rows)?;
            for (index, word) in table.words.iter().enumerate() {
                let name = format!("{}_{}", table.name, word.name);
                let (whole, base) = (format!("{}_{name}", self.1), region.address(0, index));
                writeln!(out, "/* {}: {} */", word.format, word.description)?;
                let whole = whole.to_uppercase();
                writeln!(out, "#define {whole}{parameters} ({base:#x}u{offset})")?;
                self.fraction(out, &name, word.format)?;
            }
        }
        Ok(())
    }

    fn beat(&self, out: &mut Formatter, side: &str, layout: &BeatLayout, ports: &[Port]) -> Result {
        let (top, lanes) = (self.1, layout.lanes());
        writeln!(
            out,
            "\n/* An {side} beat is {lanes} of these. */\ntypedef struct {{"
        )?;
        for (index, port) in ports.iter().enumerate() {
            let sign = if port.format.width.signed { "" } else { "u" };
            let (bits, name, format) = (layout.container(index), &port.name, port.format);
            let meaning = &port.description;
            writeln!(
                out,
                "    {sign}int{bits}_t {name}; /* {format}: {meaning} */"
            )?;
        }
        writeln!(out, "}} {top}_{side};")?;
        self.define(out, &format!("{side}_beat_bytes"), layout.bits() / 8)?;
        let fraction =
            |port: &Port| self.fraction(out, &format!("{side}_{}", port.name), port.format);
        ports.iter().try_for_each(fraction)
    }
}
