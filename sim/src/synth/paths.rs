//! The paths through one mapped part, so that those through several can be followed bit by bit.

#[derive(Clone, Copy, Debug)]
pub(super) enum Origin {
    /// A bit of the part's input.
    Input(usize),
    Gate(usize),
}

/// A cell that paths go through.
#[derive(Clone, Debug)]
pub(super) struct Gate {
    /// The levels after it on a path that starts there.
    pub least: u32,
    /// Each with the levels that the cell adds to a path from it.
    pub inputs: Vec<(Origin, u32)>,
}

#[derive(Clone, Debug)]
pub(super) struct Paths {
    /// Each comes after those that drive it.
    pub gates: Vec<Gate>,
    /// `None` for a bit that is constant or a register's.
    pub outputs: Vec<Option<Origin>>,
}

impl Paths {
    /// Takes the levels before each input bit. Gives the most after any gate, and those after each output bit.
    pub fn levels(&self, before: &[u32]) -> (u32, Vec<u32>) {
        let after = |origin, gates: &[u32]| match origin {
            Origin::Input(bit) => before[bit],
            Origin::Gate(gate) => gates[gate],
        };
        let mut gates = Vec::new();
        for gate in &self.gates {
            let paths = (gate.inputs.iter()).map(|&(origin, own)| after(origin, &gates) + own);
            gates.push(paths.fold(gate.least, u32::max));
        }
        let output = |origin: &Option<_>| origin.map_or(0, |origin| after(origin, &gates));
        let outputs = self.outputs.iter().map(output).collect();
        (gates.into_iter().max().unwrap_or(0), outputs)
    }
}
