//! A component for Intel's Platform Designer.

use itertools::Itertools;

use crate::hardware::modules::{Library, Module, Port, instance};
use crate::hardware::shell::top_ports;
use crate::template::{Blanks, banner, lines};
use crate::{Hardware, SourceFile};

const SCRIPT: (&str, &str) = (
    "quartus/@TOP@_hw.tcl",
    include_str!("templates/component.tcl"),
);

/// `sources` are the paths of the Verilog.
pub(super) fn files(
    hardware: &Hardware,
    top: &str,
    blanks: &Blanks,
    sources: &[String],
) -> Vec<SourceFile> {
    let mut ports = top_ports(&hardware.datapath);
    let connections = Vec::from_iter(ports.iter().map(Port::passed_on));
    ports.extend(["s_axi_awprot", "s_axi_arprot"].map(|name| Port::input(name, 3)));
    // The clock and the reset have no bus.
    let of_bus = |port @ Port { name, bits, .. }: &Port| {
        let (bus, role) = name.rsplit_once('_')?;
        let way = if port.is_input() { "Input" } else { "Output" };
        Some(format!(
            "add_interface_port {bus} {name} {role} {way} {bits}"
        ))
    };
    let source =
        |path: &String| format!("    add_fileset_file [file tail {path}] VERILOG PATH ../{path}");
    let blanks = (blanks.clone())
        .with("BUS_PORTS", ports.iter().filter_map(of_bus).join("\n"))
        .with("FILES", lines(sources, source));
    let mut library = Library::new(top, banner(hardware.design()));
    library.add(Module {
        name: "component".into(),
        header:
            "The top module with the `prot` inputs, which Platform Designer demands of AXI4-Lite."
                .into(),
        ports,
        body: instance(top, "ip", &connections),
    });
    let mut files = library.files;
    files
        .iter_mut()
        .for_each(|file| file.name.insert_str(0, "quartus/"));
    files.push(blanks.file(SCRIPT));
    files
}
