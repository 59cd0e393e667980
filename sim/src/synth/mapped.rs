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
    cells: Vec<(&'a Cell, Resources, Role)>,
    driver_of_wire: HashMap<u32, usize>,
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
        let (own, _, role) = mapped.cells[cell];
        let is_register = role == Role::Register;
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

impl Cell {
    fn wires(&self, direction: &str) -> impl Iterator<Item = (&str, u32)> {
        let ports = self
            .port_directions
            .iter()
            .filter(move |(_, own)| *own == direction);
        ports.flat_map(|(port, _)| {
            let bits = self.connections.get(port).into_iter().flatten();
            bits.filter_map(|bit| Some((port.as_str(), bit.wire()?)))
        })
    }
}

impl<'a> Mapped<'a> {
    /// Cells whose type ends with `hole` are counted elsewhere. The error is the type of an unknown cell.
    pub fn new(module: &'a Module, hole: &str) -> Result<Self, &'a str> {
        let (mut cells, mut driver_of_wire) = (Vec::new(), HashMap::new());
        for (index, cell) in module.cells.values().enumerate() {
            let (cost, role) = match cell.kind.ends_with(hole) {
                true => (Resources::default(), Role::Register),
                false => classify(&cell.kind).ok_or(cell.kind.as_str())?,
            };
            cells.push((cell, cost, role));
            driver_of_wire.extend(cell.wires("output").map(|(_, wire)| (wire, index)));
        }
        Ok(Self {
            module,
            driver_of_wire,
            is_counted: vec![false; cells.len()],
            cells,
        })
    }

    /// What lies behind all ports.
    pub fn whole(&mut self) -> Cone {
        let bits = self.module.ports.values().flat_map(|port| &port.bits);
        let (resources, paths) = self.trace(&[], bits);
        let (levels, _) = paths.levels(&[]);
        Cone { resources, levels }
    }

    /// The logic behind the port `output`, in terms of the bits of the port `input`.
    pub fn part(&mut self, input: &str, output: &str) -> (Resources, Paths) {
        let ports = &self.module.ports;
        self.trace(&ports[input].bits, ports[output].bits.iter())
    }

    /// Cells that were counted before cost nothing.
    fn trace(
        &mut self,
        inputs: &[Bit],
        outputs: impl Iterator<Item = &'a Bit>,
    ) -> (Resources, Paths) {
        let inputs = inputs
            .iter()
            .enumerate()
            .filter_map(|(at, bit)| Some((bit.wire()?, at)));
        let mut tracer = Tracer {
            mapped: self,
            inputs: inputs.collect(),
            gate_of_cell: HashMap::new(),
            gates: Vec::new(),
            ends: Vec::new(),
        };
        let outputs = outputs.map(|bit| tracer.origin(bit.wire()?)).collect();
        while let Some(wire) = tracer.ends.pop() {
            tracer.origin(wire);
        }
        let (gates, reached) = (tracer.gates, tracer.gate_of_cell.into_keys());
        let fresh = reached.filter(|&cell| !std::mem::replace(&mut self.is_counted[cell], true));
        let resources = fresh.map(|cell| self.cells[cell].1).sum();
        (resources, Paths { gates, outputs })
    }

    /// The levels that a cell adds to a path. `driver` is the cell that the path comes from.
    fn step(&self, cell: usize, driver: Option<usize>) -> u32 {
        let role = |cell: usize| self.cells[cell].2;
        match (role(cell), driver.map(role)) {
            (Role::Free | Role::Register, _) | (Role::Carry, Some(Role::Carry)) => 0,
            _ => 1,
        }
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
            let cone = Mapped::new(&module, "hole").unwrap().whole();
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
        let (_, paths) = Mapped::new(&module, "hole").unwrap().part("in", "out");
        assert_eq!(paths.levels(&[0, 0, 0]), (2, vec![2, 0, 0, 0]));
        assert_eq!(paths.levels(&[3, 0, 1]), (5, vec![5, 0, 1, 0]));
        assert_eq!(paths.levels(&[0, 4, 0]).1, [2, 0, 0, 0]);
    }
}
