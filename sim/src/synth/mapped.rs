//! Reads the netlist that Yosys mapped: what each group of outputs costs, and how deep it is.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::Resources;
use super::cells::{Role, classify, is_write_port};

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
    /// The most levels before one of the outputs, and before anything inside.
    pub output_levels: u32,
    pub levels: u32,
}

pub(super) struct Mapped<'a> {
    module: &'a Module,
    cells: Vec<(Resources, Role)>,
    /// For each cell, the cells that drive it, and whether a path goes on from each to its outputs.
    drivers: Vec<Vec<(usize, bool)>>,
    driver_of_wire: HashMap<u32, usize>,
    /// After each cell's output.
    levels: Vec<Option<u32>>,
    is_counted: Vec<bool>,
}

fn wires(bits: &[Bit]) -> impl Iterator<Item = u32> {
    bits.iter().filter_map(|bit| match bit {
        Bit::Wire(wire) => Some(*wire),
        Bit::Constant(_) => None,
    })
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
        let output_levels = open
            .iter()
            .map(|&cell| self.levels_after(cell))
            .max()
            .unwrap_or(0);
        let mut cone = Cone {
            output_levels,
            ..Cone::default()
        };
        while let Some(cell) = open.pop() {
            if !std::mem::replace(&mut self.is_counted[cell], true) {
                cone.resources += self.cells[cell].0;
                cone.levels = cone.levels.max(self.levels_after(cell));
                open.extend(self.drivers[cell].iter().map(|&(driver, _)| driver));
            }
        }
        cone
    }

    fn levels_after(&mut self, cell: usize) -> u32 {
        let role = self.cells[cell].1;
        if let Some(levels) = self.levels[cell].or((role == Role::Register).then_some(0)) {
            return levels;
        }
        // Ends the search in a netlist with a loop.
        self.levels[cell] = Some(0);
        let mut most = u32::from(role != Role::Free);
        for index in 0..self.drivers[cell].len() {
            let (driver, true) = self.drivers[cell][index] else {
                continue;
            };
            let is_chained = role == Role::Carry && self.cells[driver].1 == Role::Carry;
            most =
                most.max(self.levels_after(driver) + u32::from(role != Role::Free && !is_chained));
        }
        self.levels[cell] = Some(most);
        most
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_carry_chain_is_one_level_and_a_write_port_ends_a_path() {
        let cell = |kind: &str, port: &str, from: u32| {
            json!({
                "type": kind,
                "port_directions": {port: "input", "O": "output"},
                "connections": {port: [from], "O": [from + 1]},
            })
        };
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
}
