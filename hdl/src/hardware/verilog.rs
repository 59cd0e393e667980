//! Splits rust-hdl's text into a file for each module, under plain names.

use super::Hardware;
use super::shell::Top;
use crate::template::banner;
use crate::{Error, SourceFile, names};

/// rust-hdl gives a module one process for all its logic, which Verilator takes for a loop, and a
/// wire for every output of a block, used or not.
const SHELL_WAIVERS: [&str; 2] = ["UNOPTFLAT", "UNUSEDSIGNAL"];

pub(super) fn files(hardware: &Hardware, top: &str) -> Result<Vec<SourceFile>, Error> {
    names::check_module(top)?;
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
    // Verilator's lint takes a signal with the name of its top module for a fault.
    let own = files.iter().filter(|file| file.name == format!("{top}.v"));
    let signals = own.flat_map(|file| file.text.lines().filter_map(declared_name));
    names::check_free(top, "a signal of the top module", signals)?;
    Ok(files)
}

fn declared_name(line: &str) -> Option<&str> {
    let mut words = line.split(['=', ';']).next()?.split_whitespace();
    let is_declaration = ["input", "output", "wire", "reg", "localparam"].contains(&words.next()?);
    words.next_back().filter(|_| is_declaration)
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
