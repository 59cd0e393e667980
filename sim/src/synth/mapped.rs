//! Reads the netlist that Yosys mapped: what each group of outputs costs, and how deep it is.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::Resources;
use super::cells::{Role, classify, is_write_port};
use super::paths::{Gate, Origin, Paths};

#[derive(Deserialize)]
pub(super) struct Netlist {
    pub modules: BTreeMap<String, Module>,
}

#[derive(Deserialize)]
pub(super) struct Module {
    ports: BTreeMap<String, Port>,
    cells: BTreeMap<String, Cell>,
}

#[derive(Deserialize)]
struct Port {
    bits: Vec<Bit>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    port_directions: BTreeMap<String, String>,
    connections: BTreeMap<String, Vec<Bit>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Bit {
    Wire(u32),
    Constant(serde::de::IgnoredAny),
}

/// What lies behind some outputs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cone {
    pub resources: Resources,
    /// The most levels before one of the outputs, or before anything inside.
    pub levels: u32,
}

pub(super) struct Mapped<'a> {
    module: &'a Module,
    listed: Vec<&'a Cell>,
    cells: Vec<(Resources, Role)>,
    /// For each cell, the cells that drive it, and whether a path goes on from each to its outputs.
    drivers: Vec<Vec<(usize, bool)>>,
    driver_of_wire: HashMap<u32, usize>,
    /// After each cell's output.
    levels: Vec<Option<u32>>,
    is_counted: Vec<bool>,
}

/// Lists the cells behind a wire, each after those that drive it.
struct Tracer<'m, 'a> {
    mapped: &'m Mapped<'a>,
    /// The input's bit that each of its wires carries.
    inputs: HashMap<u32, usize>,
    /// `None` for a cell at which paths start.
    gate_of_cell: HashMap<usize, Option<usize>>,
    gates: Vec<Gate>,
    /// Wires at which paths end, and that are still to be traced.
    ends: Vec<u32>,
}

impl Tracer<'_, '_> {
    fn origin(&mut self, wire: u32) -> Option<Origin> {
        let mapped = self.mapped;
        let Some(&cell) = mapped.driver_of_wire.get(&wire) else {
            return self.inputs.get(&wire).copied().map(Origin::Input);
        };
        if let Some(gate) = self.gate_of_cell.get(&cell) {
            return gate.map(Origin::Gate);
        }
        self.gate_of_cell.insert(cell, None);
        let (own, is_register) = (mapped.listed[cell], mapped.cells[cell].1 == Role::Register);
        let mut inputs = Vec::new();
        for (port, wire) in own.wires("input") {
            if is_register || is_write_port(&own.kind, port) {
                self.ends.push(wire);
            } else if let Some(origin) = self.origin(wire) {
                let driver = mapped.driver_of_wire.get(&wire).copied();
                inputs.push((origin, mapped.step(cell, driver)));
            }
        }
        if is_register {
            return None;
        }
        let (least, gate) = (mapped.step(cell, None), self.gates.len());
        self.gates.push(Gate { least, inputs });
        self.gate_of_cell.insert(cell, Some(gate));
        Some(Origin::Gate(gate))
    }
}

impl Bit {
    fn wire(&self) -> Option<u32> {
        match self {
            Self::Wire(wire) => Some(*wire),
            Self::Constant(_) => None,
        }
    }
}

fn wires(bits: &[Bit]) -> impl Iterator<Item = u32> {
    bits.iter().filter_map(Bit::wire)
}

impl Cell {
    fn wires(&self, direction: &str) -> impl Iterator<Item = (&str, u32)> {
        let has_direction = move |port: &String| {
            self.port_directions
                .get(port)
                .is_some_and(|own| own == direction)
        };
        self.connections
            .iter()
            .filter(move |(port, _)| has_direction(port))
            .flat_map(|(port, bits)| wires(bits).map(|wire| (port.as_str(), wire)))
    }
}

impl<'a> Mapped<'a> {
    /// Cells whose type ends with `hole` are counted elsewhere. The error is the type of an unknown cell.
    pub fn new(module: &'a Module, hole: &str) -> Result<Self, &'a str> {
        let classify = |cell: &'a Cell| match cell.kind.ends_with(hole) {
            true => Ok((Resources::default(), Role::Register)),
            false => classify(&cell.kind).ok_or(cell.kind.as_str()),
        };
        let cells: Vec<_> = module
            .cells
            .values()
            .map(classify)
            .collect::<Result<_, _>>()?;
        let outputs = module
            .cells
            .values()
            .enumerate()
            .flat_map(|(index, cell)| cell.wires("output").map(move |(_, wire)| (wire, index)));
        let driver_of_wire: HashMap<_, _> = outputs.collect();
        let drivers = |cell: &Cell| {
            cell.wires("input")
                .filter_map(|(port, wire)| {
                    Some((
                        *driver_of_wire.get(&wire)?,
                        !is_write_port(&cell.kind, port),
                    ))
                })
                .collect()
        };
        Ok(Self {
            module,
            listed: module.cells.values().collect(),
            drivers: module.cells.values().map(drivers).collect(),
            driver_of_wire,
            levels: vec![None; cells.len()],
            is_counted: vec![false; cells.len()],
            cells,
        })
    }

    /// Counts the cells behind the ports that `is_wanted`, apart from those counted before.
    pub fn cone(&mut self, is_wanted: impl Fn(&str) -> bool) -> Cone {
        let ports = self.module.ports.iter().filter(|(name, _)| is_wanted(name));
        let mut open: Vec<_> = ports
            .flat_map(|(_, port)| wires(&port.bits))
            .filter_map(|wire| self.driver_of_wire.get(&wire).copied())
            .collect();
        let mut cone = Cone::default();
        while let Some(cell) = open.pop() {
            if !std::mem::replace(&mut self.is_counted[cell], true) {
                cone.resources += self.cells[cell].0;
                cone.levels = cone.levels.max(self.levels_after(cell));
                open.extend(self.drivers[cell].iter().map(|&(driver, _)| driver));
            }
        }
        cone
    }

    /// The logic behind the port `output`, in terms of the bits of the port `input`.
    pub fn paths(&self, input: &str, output: &str) -> Paths {
        let bits = |port: &str| self.module.ports[port].bits.iter().map(Bit::wire);
        let inputs = (bits(input).enumerate()).filter_map(|(bit, wire)| Some((wire?, bit)));
        let mut tracer = Tracer {
            mapped: self,
            inputs: inputs.collect(),
            gate_of_cell: HashMap::new(),
            gates: Vec::new(),
            ends: Vec::new(),
        };
        let outputs = bits(output).map(|wire| tracer.origin(wire?)).collect();
        while let Some(wire) = tracer.ends.pop() {
            tracer.origin(wire);
        }
        Paths {
            gates: tracer.gates,
            outputs,
        }
    }

    /// The levels that a cell adds to a path. `driver` is the cell that the path comes from.
    fn step(&self, cell: usize, driver: Option<usize>) -> u32 {
        match (
            self.cells[cell].1,
            driver.map(|driver| self.cells[driver].1),
        ) {
            (Role::Free | Role::Register, _) | (Role::Carry, Some(Role::Carry)) => 0,
            _ => 1,
        }
    }

    fn levels_after(&mut self, cell: usize) -> u32 {
        let role = self.cells[cell].1;
        if let Some(levels) = self.levels[cell].or((role == Role::Register).then_some(0)) {
            return levels;
        }
        // Ends the search in a netlist with a loop.
        self.levels[cell] = Some(0);
        let mut most = self.step(cell, None);
        for index in 0..self.drivers[cell].len() {
            let (driver, true) = self.drivers[cell][index] else {
                continue;
            };
            most = most.max(self.levels_after(driver) + self.step(cell, Some(driver)));
        }
        self.levels[cell] = Some(most);
        most
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cell(kind: &str, port: &str, from: u32) -> serde_json::Value {
        json!({
            "type": kind,
            "port_directions": {port: "input", "O": "output"},
            "connections": {port: [from], "O": [from + 1]},
        })
    }

    #[test]
    fn a_carry_chain_is_one_level_and_a_write_port_ends_a_path() {
        for (port, levels) in [("ADDRA", 4), ("DIA", 2)] {
            let module = json!({
                "ports": {"out": {"bits": [6]}},
                "cells": {
                    "a": cell("LUT2", "I0", 1),
                    "b": cell("CARRY4", "S", 2),
                    "c": cell("CARRY4", "CI", 3),
                    "d": cell("RAM64M8", port, 4),
                    "e": cell("LUT6", "I0", 5),
                },
            });
            let module = serde_json::from_value(module).unwrap();
            let cone = Mapped::new(&module, "hole").unwrap().cone(|_| true);
            assert_eq!((cone.levels, cone.resources.lut), (levels, 2), "{port}");
        }
    }

    #[test]
    fn a_late_input_delays_only_what_it_reaches() {
        let module = json!({
            "ports": {"in": {"bits": [1, 10, 20]}, "out": {"bits": [3, 11, 20, "0"]}},
            "cells": {
                "a": cell("LUT2", "I0", 1),
                "b": cell("LUT2", "I0", 2),
                "c": cell("FDRE", "D", 10),
            },
        });
        let module = serde_json::from_value(module).unwrap();
        let paths = Mapped::new(&module, "hole").unwrap().paths("in", "out");
        assert_eq!(paths.levels(&[0, 0, 0]), (2, vec![2, 0, 0, 0]));
        assert_eq!(paths.levels(&[3, 0, 1]), (5, vec![5, 0, 1, 0]));
        assert_eq!(paths.levels(&[0, 4, 0]).1, [2, 0, 0, 0]);
    }
}
