//! A shifter's rows as wires. Each wide row is a module that tools must map alone: given the whole
//! shifter, Yosys spends half as many look-up tables again, in twice the levels.

use std::ops::Range;

use super::expressions::{Scope, literal};
use super::names::Named;
use crate::hardware::modules::{Library, declaration, source_line};
use crate::hardware::netlist::NetId;
use crate::hardware::shifter::{Row, Shifter};

const ROW_MODULE: &str = "#(
    parameter BITS = 1 // Of each choice
) (
    input  wire [1:0]      by,
    input  wire [BITS-1:0] in0,
    input  wire [BITS-1:0] in1,
    input  wire [BITS-1:0] in2,
    input  wire [BITS-1:0] in3,
    output wire [BITS-1:0] out
);

    assign out = by[1] ? (by[0] ? in3 : in2) : (by[0] ? in1 : in0);";

/// What a row's choices are taken from: the row before it with its name, or else the value.
type Source<'a> = Option<(&'a Row, &'a str)>;

impl Scope<'_> {
    /// The lines that declare the rows, and the expression of the net.
    pub fn shifter(
        &self,
        net: NetId,
        shifter: &Shifter,
        library: &mut Library,
    ) -> (Vec<String>, String) {
        let rows = shifter.rows(self.netlist, self.demand[net.0]);
        let (mut lines, mut source) = (Vec::new(), None);
        for row in &rows {
            let name = self.names[&Named::Row(net, row.chosen_by.start)].as_str();
            if !row.built.is_empty() {
                lines.extend(self.row(shifter, (row, name), source, library));
            }
            source = Some((row, name));
        }
        let whole = 0..self.netlist.width(net).bits as i32;
        (lines, self.taken(shifter, source, whole))
    }

    fn row(
        &self,
        shifter: &Shifter,
        (row, name): (&Row, &str),
        source: Source,
        library: &mut Library,
    ) -> Vec<String> {
        let (Range { start, end }, bits) = (row.built.clone(), row.built.len() as u32);
        let choice = |offset| self.taken(shifter, source, start + offset..end + offset);
        let choices = Vec::from_iter(row.offsets.iter().map(choice));
        let (low, count) = (row.chosen_by.start, row.chosen_by.len() as u32);
        let by = self.bits(shifter.amount, low, count);
        let wire = declaration("wire", bits, name);
        if let [stays, moves] = &choices[..] {
            return vec![format!("{wire} = {by} ? {moves} : {stays};")];
        }
        let header = format!(
            "One row of a shifter: a look-up table for each bit.\n{}",
            source_line(file!())
        );
        let module = library.add_generic("shifter_row", &header, ROW_MODULE);
        let input = |(n, choice)| format!(".in{n}({choice})");
        let inputs = Vec::from_iter(choices.iter().enumerate().map(input)).join(", ");
        vec![
            format!("{wire};"),
            format!("(* keep_hierarchy = \"yes\" *) {module} #(.BITS({bits})) {name}_inst ("),
            format!("    .by({by}), {inputs}, .out({name}));"),
        ]
    }

    /// These bits of a source. Those that were not built are never needed, and are given as 0.
    fn taken(&self, shifter: &Shifter, source: Source, wanted: Range<i32>) -> String {
        let (known, sign_from) = match source {
            Some((row, _)) if !row.built.is_empty() => (row.built.clone(), row.varying.end),
            Some((row, _)) => (row.varying.end..row.varying.end, row.varying.end),
            None => (0..i32::MAX, i32::MAX),
        };
        let [low, high, sign_from] =
            [known.start, known.end, sign_from].map(|bit| bit.clamp(wanted.start, wanted.end));
        let zeros = |count: i32| (count > 0).then(|| literal(0, count as u32));
        let signs = match wanted.end - sign_from {
            count if count > 0 && self.netlist.width(shifter.value).signed => {
                let sign = self.bits(shifter.value, u64::BITS, 1);
                Some(if count == 1 {
                    sign
                } else {
                    format!("{{{count}{{{sign}}}}}")
                })
            }
            count => zeros(count),
        };
        let own = (low < high).then(|| match source {
            None => self.bits(shifter.value, low as u32, (high - low) as u32),
            Some((_, name)) if (low..high) == known => name.into(),
            Some((_, name)) => format!("{name}[{}:{}]", high - known.start - 1, low - known.start),
        });
        let pieces = [
            signs,
            zeros(sign_from - high),
            own,
            zeros(low - wanted.start),
        ];
        match &Vec::from_iter(pieces.into_iter().flatten())[..] {
            [only] => only.clone(),
            pieces => format!("{{{}}}", pieces.join(", ")),
        }
    }
}
