//! A design as C++ for high-level synthesis. Without the vendor's headers it is an emulator.

mod loops;
mod stages;
mod tables;

pub(crate) use tables::member;

use crate::opencl::vitis::Kernel;
use crate::template::{Blanks, lines};
use crate::{Error, Hardware, SourceFile, Verdict, names};

/// Each file's path in the folder, and its text.
const TEMPLATES: [(&str, &str); 9] = [
    ("Makefile", include_str!("templates/Makefile")),
    ("README.md", include_str!("templates/README.md")),
    ("include/@TOP@.hpp", include_str!("templates/design.hpp")),
    (
        "include/@TOP@_emulator.hpp",
        include_str!("templates/emulator.hpp"),
    ),
    (
        "include/@TOP@_parts.hpp",
        include_str!("templates/parts.hpp"),
    ),
    ("include/@TOP@_axis.hpp", include_str!("templates/axis.hpp")),
    ("src/@TOP@_stream.cpp", include_str!("templates/stream.cpp")),
    ("tb/stream_tb.cpp", include_str!("templates/stream_tb.cpp")),
    ("vitis/stream.tcl", include_str!("templates/stream.tcl")),
];
const SCREEN: (&str, &str) = (
    "include/@TOP@_screen.hpp",
    include_str!("templates/screen.hpp"),
);

impl Hardware {
    /// The design as C++ in the namespace `top`, with the beats and table addresses of the Verilog,
    /// its scripts and its test benches. Names are paths within one folder. The benches' vectors are
    /// the caller's to add.
    pub fn hls(&self, top: &str) -> Result<Vec<SourceFile>, Error> {
        self.check_hls()?;
        // One name must do for both targets.
        names::check_module(top)?;
        names::check_namespace(top)?;
        names::check_header(top)?;
        names::check_ports(self.design())?;
        let kernel = Kernel::new(self);
        kernel.check_top(top)?;
        let blanks = kernel.blanks(self.hls_blanks(top));
        let mut files: Vec<_> = TEMPLATES.map(|template| blanks.file(template)).into();
        files.push(self.header(top));
        files.extend(self.design().screen().map(|_| blanks.file(SCREEN)));
        files.extend(kernel.cpp(&blanks));
        Ok(files)
    }

    /// The C++ is a function of one event, with one result for each beat.
    fn check_hls(&self) -> Result<(), Error> {
        let (design, interface) = (self.design(), self.design().interface());
        let verdict = design.screen().map(|screen| screen.verdict);
        let lacks = [
            (
                interface.changes_ports(),
                "`tuser_bits`, `tuser_bank` or `never_stall`",
            ),
            (interface.monitoring, "`monitoring`"),
            (
                design.sparse().is_some(),
                "list of results, such as `clusters`",
            ),
            (design.shuffle().is_some(), "`link_order`"),
            (
                verdict == Some(Verdict::NextFrame),
                "verdict from the previous frame",
            ),
        ];
        match lacks.iter().find(|(is_asked, _)| *is_asked) {
            Some((_, what)) => Err(Error::Hardware(format!(
                "the target hls has no {what}; that needs the target verilog"
            ))),
            None => Ok(()),
        }
    }

    fn hls_blanks(&self, top: &str) -> Blanks {
        let design = self.design();
        let stores = lines(design.outputs(), |port| {
            format!("    STORE({});", port.name)
        });
        // The code holds blanks itself.
        let blanks = self.blanks(top);
        let code = blanks.fill(&(stages::functions(design) + "\n" + &loops::run(self)));
        let each = |verb: &str, ports: &[crate::Port]| {
            blanks.fill(&lines(ports, |port| {
                format!("        @MACRO@_{verb}({});", port.name)
            }))
        };
        let takes = each("TAKE", design.inputs());
        let gives = each("GIVE", design.outputs());
        blanks
            .when("SCREEN", design.screen().is_some())
            .with("TAKES", takes)
            .with("GIVES", gives)
            .with("MEMBERS", tables::members(design))
            .with("WRITES", tables::writes(self))
            .with("STORAGE", tables::storage(design))
            .with("STAGES", code)
            .with("STORES", stores)
    }
}
