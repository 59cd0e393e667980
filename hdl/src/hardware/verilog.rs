//! Splits rust-hdl's text into a file for each module, under plain names.

use super::Hardware;
use super::package::banner;
use super::shell::Top;
use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

/// rust-hdl gives a module one process for all its logic, which Verilator takes for a loop, and a
/// wire for every output of a block, used or not.
const SHELL_WAIVERS: [&str; 2] = ["UNOPTFLAT", "UNUSEDSIGNAL"];

/// Of Verilog-2005, and those of SystemVerilog that might be taken for a name.
const KEYWORDS: &str = "always and assign automatic begin buf bufif0 bufif1 case casex casez cell cmos \
    config deassign default defparam design disable edge else end endcase endconfig endfunction \
    endgenerate endmodule endprimitive endspecify endtable endtask event for force forever fork function \
    generate genvar highz0 highz1 if ifnone incdir include initial inout input instance integer join large \
    liblist library localparam macromodule medium module nand negedge nmos nor noshowcancelled not notif0 \
    notif1 or output parameter pmos posedge primitive pull0 pull1 pulldown pullup pulsestyle_ondetect \
    pulsestyle_onevent rcmos real realtime reg release repeat rnmos rpmos rtran rtranif0 rtranif1 scalared \
    showcancelled signed small specify specparam strong0 strong1 supply0 supply1 table task time tran \
    tranif0 tranif1 tri tri0 tri1 triand trior trireg unsigned use uwire vectored wait wand weak0 weak1 \
    while wire wor xnor xor bit byte checker class final int interface logic new package program type";

pub(super) fn files(hardware: &Hardware, top: &str) -> Result<Vec<SourceFile>, Error> {
    let is_legal = top.starts_with(|c: char| c.is_ascii_alphabetic())
        && top.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_legal {
        let rule = "a letter followed by letters, digits and underscores";
        return Err(Error::Hardware(format!(
            "`{top}` is not a module name, which is {rule}"
        )));
    }
    if KEYWORDS.split_whitespace().any(|keyword| keyword == top) {
        return Err(Error::Hardware(format!(
            "`{top}` is a Verilog keyword, and not a module name"
        )));
    }
    let text = without_dollars(&Top::new(hardware.datapath.clone()).verilog(top));
    let banner = banner(&hardware.design);
    let mut files = Vec::new();
    let mut body = String::new();
    for line in text.lines().map(str::trim_end) {
        if line.starts_with("module ") {
            body = line
                .replace('(', " (\n    ")
                .replace(',', ",\n    ")
                .replace(')', "\n)")
                + "\n";
        } else if let Some(module) = line.strip_prefix("endmodule // ") {
            let lint = |switch| {
                SHELL_WAIVERS
                    .map(|rule| format!("/* verilator lint_{switch} {rule} */\n"))
                    .concat()
            };
            let (off, on) = (lint("off"), lint("on"));
            let text = format!(
                "// {banner} Do not edit.\n\
                 `default_nettype none\n{off}\n{body}endmodule\n\n{on}`default_nettype wire\n"
            );
            files.push(SourceFile {
                name: format!("{module}.v"),
                text,
            });
        } else {
            body.extend([line, "\n"]);
        }
    }
    Ok(files)
}

/// A `$` that starts a word is a system function, and stays.
fn without_dollars(text: &str) -> String {
    let mut in_word = false;
    let replace = |c: char| {
        let c = if c == '$' && in_word { '_' } else { c };
        in_word = c.is_ascii_alphanumeric() || c == '_';
        c
    };
    text.chars().map(replace).collect()
}
