//! Verilog modules as files. One that equals an earlier one is not written again.

use std::collections::HashMap;

use crate::SourceFile;
use crate::template::{indent, lines};

/// Of a module's body, before it is indented.
const COLUMNS: usize = 116;

pub(crate) struct Port {
    /// Such as `input  wire`.
    pub kind: &'static str,
    pub bits: u32,
    pub name: String,
    pub comment: String,
}

impl Port {
    const INPUT: &str = "input  wire";

    pub fn new(kind: &'static str, name: &str, bits: u32) -> Self {
        Self {
            kind,
            bits,
            name: name.into(),
            comment: String::new(),
        }
    }

    pub fn input(name: &str, bits: u32) -> Self {
        Self::new(Self::INPUT, name, bits)
    }

    pub fn output(name: &str, bits: u32) -> Self {
        Self::new("output wire", name, bits)
    }

    pub fn is_input(&self) -> bool {
        self.kind == Self::INPUT
    }

    /// Its connection to a net of its own name, for [`instance`].
    pub fn passed_on(&self) -> (String, String) {
        (self.name.clone(), self.name.clone())
    }
}

pub(crate) struct Module {
    /// What follows the top module's name in its own. The top module has none.
    pub name: String,
    /// The comment above it.
    pub header: String,
    pub ports: Vec<Port>,
    pub body: String,
}

#[derive(Default)]
pub(crate) struct Library {
    top: String,
    banner: String,
    /// Each module's name, by its ports and body.
    known: HashMap<String, String>,
    /// What [`Self::once`] has given, by its kind.
    kinds: HashMap<String, String>,
    pub files: Vec<SourceFile>,
}

impl Library {
    pub fn new(top: &str, banner: String) -> Self {
        Self {
            top: top.into(),
            banner,
            ..Self::default()
        }
    }

    /// The name that `write` gave the first time. The names of the modules that it adds start with `kind`.
    pub fn once(&mut self, kind: &str, write: impl FnOnce(&mut Self) -> String) -> String {
        if !self.kinds.contains_key(kind) {
            let top = self.top.clone();
            self.top = format!("{top}_{kind}");
            let name = write(self);
            self.kinds.insert(kind.into(), name);
            self.top = top;
        }
        self.kinds[kind].clone()
    }

    /// Gives the name under which to instantiate it.
    pub fn add(&mut self, module: Module) -> String {
        let port = |port: &Port| declaration(port.kind, port.bits, &port.name);
        let code = lines(&module.ports, port) + &module.body;
        self.add_code(code, &module.name, &module.header, || module.text())
    }

    /// A module with parameters. `code` is all between its name and its end.
    pub fn add_generic(&mut self, own: &str, header: &str, code: &str) -> String {
        self.add_code(code.into(), own, header, || code.into())
    }

    /// `text` gives what follows the module's name, unless `code` is known.
    fn add_code(
        &mut self,
        code: String,
        own: &str,
        header: &str,
        text: impl FnOnce() -> String,
    ) -> String {
        if let Some(name) = self.known.get(&code) {
            return name.clone();
        }
        let plain = match own {
            "" => self.top.clone(),
            own => format!("{}_{own}", self.top),
        };
        let mut name = plain.clone();
        for variant in 2.. {
            if !self.known.values().any(|other| *other == name) {
                break;
            }
            name = format!("{plain}_{variant}");
        }
        let text = self.file(&name, header, &text());
        self.files.push(SourceFile::new(format!("{name}.v"), text));
        self.known.insert(code, name.clone());
        name
    }

    fn file(&self, name: &str, header: &str, code: &str) -> String {
        format!(
            "// {} Do not edit.\n//\n{}\n\n\
             `default_nettype none\n\
             // Rounding drops bits on purpose, and not every output of a module is needed.\n\
             /* verilator lint_off UNUSEDSIGNAL */\n\n\
             module {name} {code}\n\nendmodule\n\n\
             /* verilator lint_on UNUSEDSIGNAL */\n\
             `default_nettype wire\n",
            self.banner,
            lines(header.lines(), |line| format!("// {line}")),
        )
    }
}

impl Module {
    /// All between its name and its end.
    fn text(&self) -> String {
        let ports = lines(self.ports.iter().zip(1..), |(port, number)| {
            let comma = if number < self.ports.len() { "," } else { "" };
            let (kind, range, name) = (port.kind, range(port.bits), &port.name);
            let text = format!("{kind:11} {range:8} {name}{comma}");
            match port.comment.as_str() {
                "" => text,
                comment => format!("{text:52} // {comment}"),
            }
        });
        let body = indent(self.body.trim_matches('\n'));
        format!("(\n{}\n);\n\n{body}", indent(&ports))
    }
}

fn range(bits: u32) -> String {
    match bits {
        1 => String::new(),
        _ => format!("[{}:0] ", bits - 1),
    }
}

/// Without its semicolon.
pub(crate) fn declaration(kind: &str, bits: u32, name: &str) -> String {
    format!("{kind:4} {}{name}", range(bits))
}

/// Adds a declaration. It joins the last line if that declares the same.
pub(crate) fn declare(lines: &mut Vec<String>, kind: &str, bits: u32, name: &str) {
    let start = declaration(kind, bits, "");
    let is_alike =
        |line: &&mut String| (line.strip_prefix(&start)).is_some_and(|names| !names.contains('['));
    match lines.last_mut().filter(is_alike) {
        Some(line) => line.insert_str(line.len() - 1, &format!(", {name}")),
        None => lines.push(format!("{start}{name};")),
    }
}

/// `connections` are each port's name, and what is on it. Many of them share their lines.
pub(crate) fn instance(module: &str, name: &str, connections: &[(String, String)]) -> String {
    const MOST_ON_LINES_OF_THEIR_OWN: usize = 40;
    let mut rows: Vec<String> = Vec::new();
    for (port, net) in connections {
        let text = format!(".{port}({net})");
        let has_room = |row: &&mut String| {
            connections.len() > MOST_ON_LINES_OF_THEIR_OWN && row.len() + text.len() + 3 <= COLUMNS
        };
        match rows.last_mut().filter(has_room) {
            Some(row) => *row += &format!(", {text}"),
            None => rows.push(format!("    {text}")),
        }
    }
    let rows = lines(rows.join(",\n").lines(), wrapped);
    format!("{module} {name}_inst (\n{rows}\n);")
}

/// Breaks a long line of code after an operator or a comma, inside as few brackets as it can.
pub(crate) fn wrapped(line: &str) -> String {
    let (mut depth, mut breaks) = (0, Vec::new());
    for (at, pair) in line.as_bytes().windows(2).enumerate() {
        depth += i32::from(b"({".contains(&pair[0])) - i32::from(b")}".contains(&pair[0]));
        breaks.extend(
            (pair[1] == b' ' && b",?:&|^+-*>".contains(&pair[0])).then_some((at + 1, depth)),
        );
    }
    let margin = line.len() - line.trim_start().len() + 4;
    let (mut text, mut start, mut end) = (String::new(), 0, COLUMNS);
    while line.len() > end {
        let near = breaks
            .iter()
            .filter(|(at, _)| (start + COLUMNS / 3..=end).contains(at));
        let Some(&(at, _)) = near.max_by_key(|(at, depth)| (-depth, *at)) else {
            break;
        };
        text += &format!("{}\n{:margin$}", &line[start..at], "");
        (start, end) = (at + 1, at + 1 + COLUMNS - margin);
    }
    text + &line[start..]
}

/// The line of a header that names the Rust file behind a module, from its crate's folder on.
pub(crate) fn source_line(file: &str) -> String {
    let in_crate = file.rfind("/src/").unwrap_or(0);
    let start = file[..in_crate].rfind('/').map_or(0, |slash| slash + 1);
    format!("Source: {}", &file[start..])
}
