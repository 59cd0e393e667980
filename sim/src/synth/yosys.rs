//! Runs Yosys on a whole design, on its shell, or on its distinct parts.

use std::fmt::Write;
use std::path::Path;

use itertools::Itertools;
use pulsegate_hdl::rtl::Module;
use pulsegate_hdl::{Hardware, Parts, Resources, Shape, SourceFile};
use rayon::prelude::*;
use tempfile::TempDir;

use super::Family;
use super::mapped::{Cone, Mapped, Netlist};
use super::paths::Paths;
use crate::RtlError;
use crate::tool::{Tool, at, folder_with};

pub(super) const TOP: &str = "top";
pub(super) const MAPPED: &str = "mapped.json";
/// The end of the name of a module that is counted by parts.
const DATAPATH: &str = "_datapath";
/// Leaves those modules out.
const HOLLOW: &str = "blackbox *_datapath;";
const YOSYS: Tool = Tool::named("yosys");
/// Input bits of the parts in one run: enough to dwarf its start, and few enough to stay linear.
const BATCH_BITS: u32 = 12_000;

/// The Verilog that `generate` writes, in a folder that then also holds [`MAPPED`].
pub(super) fn whole(hardware: &Hardware, family: Family) -> Result<(Cone, TempDir), RtlError> {
    design(hardware.verilog(TOP)?, TOP, family, "")
}

/// All but the datapath.
pub(super) fn shell(hardware: &Hardware, family: Family) -> Result<Cone, RtlError> {
    Ok(design(hardware.verilog(TOP)?, TOP, family, HOLLOW)?.0)
}

/// As [`whole`], without the datapaths.
pub(super) fn module(module: &Module, family: Family) -> Result<(Cone, TempDir), RtlError> {
    let mut files = module.verilog(TOP, "")?;
    // Reading a datapath's own modules would take longer than all the rest.
    let kind = |file: &SourceFile| Some(format!("{}_", file.name.strip_suffix("_datapath.v")?));
    let kinds = Vec::from_iter(files.iter().filter_map(kind));
    files.retain(|file| {
        file.name.ends_with("_datapath.v") || !kinds.iter().any(|kind| file.name.starts_with(kind))
    });
    design(files, &module.name_under(TOP), family, HOLLOW)
}

fn design(
    files: Vec<SourceFile>,
    top: &str,
    family: Family,
    before: &str,
) -> Result<(Cone, TempDir), RtlError> {
    let folder = folder_with(&files)?;
    let names = files.iter().map(|file| &file.name).join(" ");
    let reading =
        format!("read_verilog {names}; {before} hierarchy -top {top}; rename -top {TOP};");
    let cone = map(folder.path(), &reading, family, |mapped| mapped.whole())?;
    Ok((cone, folder))
}

/// What each shape costs, and the paths through it.
pub(super) fn shapes(parts: &Parts, family: Family) -> Result<Vec<(Resources, Paths)>, RtlError> {
    let shapes = &parts.shapes;
    let total: u32 = shapes.iter().map(|shape| shape.input_bits).sum();
    let batches = total.div_ceil(BATCH_BITS).max(1) as usize;
    let batch = |first: usize| {
        let members: Vec<_> = shapes.iter().skip(first).step_by(batches).collect();
        let text = side_by_side(&members) + &parts.modules;
        let folder = folder_with(&[SourceFile::new("parts.v", text)])?;
        map(folder.path(), "read_verilog parts.v;", family, |mapped| {
            let part = |index| mapped.part(&format!("in{index}"), &format!("out{index}"));
            (0..members.len()).map(part).collect()
        })
    };
    let cones: Vec<Vec<_>> = (0..batches)
        .into_par_iter()
        .map(batch)
        .collect::<Result<_, _>>()?;
    Ok((0..shapes.len())
        .map(|index| cones[index % batches][index / batches].clone())
        .collect())
}

fn side_by_side(shapes: &[&Shape]) -> String {
    let (mut modules, mut ports, mut instances) = (String::new(), String::new(), String::new());
    for (n, shape) in shapes.iter().enumerate() {
        let (input, output) = (shape.input_bits - 1, shape.output_bits - 1);
        _ = writeln!(
            modules,
            "module part{n}(input clock, input reset, input [{input}:0] in_data, output [{output}:0] out_data);\n{}endmodule",
            shape.body
        );
        _ = write!(
            ports,
            ",\n    input [{input}:0] in{n}, output [{output}:0] out{n}"
        );
        _ = writeln!(
            instances,
            "part{n} instance{n}(clock, reset, in{n}, out{n});"
        );
    }
    format!("{modules}module {TOP}(input clock, input reset{ports});\n{instances}endmodule\n")
}

fn command(family: Family) -> String {
    // Yosys has no Arria 10. This family has its logic module, its multipliers and its memories.
    const ARRIA10: &str = "synth_intel_alm -family cyclone10gx -noiopad -noclkbuf";
    match family {
        Family::Ecp5 => "synth_ecp5 -abc9 -nowidelut".into(),
        Family::Intel => "synth_intel_alm -family cyclonev -noiopad -noclkbuf".into(),
        // Its map of an M20K fails on a memory's first contents, which change no count.
        Family::Arria10 => format!(
            "{ARRIA10} -top {TOP} -run :map_bram; memory_bram -rules +/intel_alm/common/bram_m20k.txt; \
             setparam -unset INIT t:__MISTRAL_M20K_SDP; {ARRIA10} -run map_bram:"
        ),
        _ => "synth_xilinx -family xcup -uram -abc9 -flatten -noiopad -noclkbuf".into(),
    }
}

fn map<T>(
    folder: &Path,
    reading: &str,
    family: Family,
    measure: impl FnOnce(&mut Mapped) -> T,
) -> Result<T, RtlError> {
    // Modules that were mapped alone join the rest only to be counted.
    let script = format!(
        "{reading} {} -top {TOP}; setattr -unset keep_hierarchy; flatten; write_json {MAPPED}",
        command(family)
    );
    YOSYS.run(folder, ["-q", "-w", ".*", "-p", &script])?;
    let path = folder.join(MAPPED);
    let netlist: Netlist = serde_json::from_slice(&std::fs::read(&path).map_err(at(&path))?)
        .map_err(|error| YOSYS.error(format!("its netlist cannot be read: {error}")))?;
    let module = netlist
        .modules
        .get(TOP)
        .ok_or_else(|| YOSYS.error("its netlist has no top module".into()))?;
    let unknown = |cell| format!("it mapped to the cell `{cell}`, whose cost is unknown");
    let mut mapped = Mapped::new(module, DATAPATH).map_err(|cell| YOSYS.error(unknown(cell)))?;
    Ok(measure(&mut mapped))
}
