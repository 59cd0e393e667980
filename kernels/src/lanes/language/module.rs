//! A kernel's functions, and the Rust module that is made of them.

use std::array::from_fn;
use std::fmt::Write;

use super::U32;
use super::graph::{self, Id, Kind, Node};
use super::operations::Target;
use super::phases::{Phase, Phases};
use super::printer;
use super::schedule::scheduled;

/// How many vectors take their turns in a phase. With fewer, the first one's decoding counts too much.
const TURNS: usize = 8;

/// An instruction set: its variant of `lanes::Set`, `pulp`'s proof that the processor has it, and
/// the features that the proof covers.
struct Set {
    target: Target,
    architecture: Option<&'static str>,
    variant: &'static str,
    proof: &'static str,
    features: &'static str,
    vector: &'static str,
}

const SETS: [Set; 4] = [
    Set {
        target: Target::Avx512,
        architecture: Some("x86_64"),
        variant: "Avx512",
        proof: "pulp::x86::V4",
        features: "avx2,fma,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl",
        vector: "__m512i",
    },
    Set {
        target: Target::Avx2,
        architecture: Some("x86_64"),
        variant: "Avx2",
        proof: "pulp::x86::V3",
        features: "avx2,fma,bmi1,bmi2,lzcnt,popcnt",
        vector: "__m256i",
    },
    Set {
        target: Target::Neon,
        architecture: Some("aarch64"),
        variant: "Neon",
        proof: "pulp::aarch64::Neon",
        features: "neon",
        vector: "uint32x4_t",
    },
    Set {
        target: Target::Scalar,
        architecture: None,
        variant: "Scalar",
        proof: "pulp::Scalar",
        features: "",
        vector: "u32",
    },
];

struct Function {
    name: &'static str,
    inputs: usize,
    outputs: usize,
    nodes: Vec<(Id, Node)>,
    /// How many the CPU takes at a time.
    vectors: usize,
}

#[derive(Default)]
pub struct Functions {
    cpu: Vec<Function>,
    device: Vec<Function>,
}

impl Functions {
    /// The CPU takes two vectors at a time in the functions so far. That suits long chains of arithmetic,
    /// which leave a processor waiting. None may have a loop.
    pub fn in_pairs(mut self) -> Self {
        for function in &mut self.cpu {
            assert!(
                function
                    .nodes
                    .iter()
                    .all(|(_, node)| node.kind != Kind::While)
            );
            function.vectors = 2;
        }
        self
    }

    /// Becomes `name(simd, tables, source, input_columns, output_rows)`. `OUT` is 1 or a multiple of 4.
    pub fn for_cpu<const IN: usize, const OUT: usize>(
        mut self,
        name: &'static str,
        function: impl FnOnce([U32; IN]) -> [U32; OUT],
    ) -> Self {
        self.cpu.push(Function::record(name, function));
        self
    }

    /// Becomes the `Snippet` `NAME`.
    pub fn for_device<const IN: usize, const OUT: usize>(
        mut self,
        name: &'static str,
        function: impl FnOnce([U32; IN]) -> [U32; OUT],
    ) -> Self {
        self.device.push(Function::record(name, function));
        self
    }

    pub fn for_both<const IN: usize, const OUT: usize>(
        self,
        name: &'static str,
        function: fn([U32; IN]) -> [U32; OUT],
    ) -> Self {
        self.for_cpu(name, function).for_device(name, function)
    }

    pub fn module(&self, architecture: &str) -> String {
        let exists = |set: &&Set| set.architecture.is_none_or(|own| own == architecture);
        let sets: Vec<_> = SETS.iter().filter(exists).collect();
        let mut text = String::from(
            "use crate::lanes::{Quad, Rows, Set, Simd, Snippet, Sums, in_whole_vectors, load, store, word_at};\n",
        );
        for Function {
            name,
            inputs,
            outputs,
            nodes,
            ..
        } in &self.device
        {
            let (name, body) = (name.to_uppercase(), printer::opencl(nodes));
            _ = writeln!(
                text,
                "pub const {name}: Snippet<{inputs}, {outputs}> = Snippet(\"\\\n{body}\");"
            );
        }
        for function in &self.cpu {
            text += &function.dispatcher(&sets);
            // The compiler takes modules in parallel, and one that has not changed from its cache.
            sets.iter().for_each(|set| text += &function.in_module(set));
        }
        text
    }
}

impl Function {
    fn record<const IN: usize, const OUT: usize>(
        name: &'static str,
        function: impl FnOnce([U32; IN]) -> [U32; OUT],
    ) -> Self {
        let nodes = graph::record(|| {
            let outputs = function(from_fn(|index| U32(graph::value(Kind::Input(index), &[]))));
            for (index, word) in outputs.into_iter().enumerate() {
                graph::statement(Kind::Output(index), &[word.0]);
            }
        });
        Self {
            name,
            inputs: IN,
            outputs: OUT,
            nodes,
            vectors: 1,
        }
    }

    /// The statements for this many vectors, taking turns, with each vector's ports after the last one's.
    fn interleaved(&self, vectors: usize) -> Vec<(Id, Node)> {
        let copy = |(id, node): &(Id, Node), vector: usize| {
            let kind = match node.kind {
                Kind::Input(index) => Kind::Input(vector * self.inputs + index),
                Kind::Output(index) => Kind::Output(vector * self.outputs + index),
                kind => kind,
            };
            let operands = node
                .operands
                .iter()
                .map(|id| id * vectors + vector)
                .collect();
            (id * vectors + vector, Node { kind, operands })
        };
        let copies = |node| (0..vectors).map(move |vector| copy(node, vector));
        self.nodes.iter().flat_map(copies).collect()
    }

    fn parameters(&self) -> String {
        let Self {
            inputs, outputs, ..
        } = self;
        format!(
            "tables: &[Quad], source: &[u16], columns: [&[u32]; {inputs}], rows: &mut [[u32; {outputs}]]"
        )
    }

    fn dispatcher(&self, sets: &[&Set]) -> String {
        let arms = sets.iter().map(|set| {
            let module = format!("{}_{}", self.name, set.variant.to_lowercase());
            format!(
                "Set::{}(set) => in_whole_vectors::<{{ {module}::LANES }}, _, _>(columns, rows, \
                 |columns, rows| unsafe {{ {module}::run(set, tables, source, columns, rows) }}),\n",
                set.variant
            )
        });
        format!(
            "pub fn {}(simd: Simd, {}) {{\n\
             // SAFETY: `set` exists only if the processor has the features that `run` enables.\n\
             match simd.set() {{\n{}}}\n}}\n",
            self.name,
            self.parameters(),
            arms.collect::<String>(),
        )
    }

    /// A loop over the turns.
    fn phase(&self, phase: Phase, target: Target, vectors: usize) -> String {
        // AVX2 has too few registers for the order to help once a function holds many values.
        let is_scheduled = match target {
            Target::Avx2 => vectors > 1 || phase.has_chains,
            target => target == Target::Avx512,
        };
        let nodes = match is_scheduled {
            true => scheduled(phase.statements),
            false => phase.statements,
        };
        let mut text = String::from(
            "for (first, kept) in (first..rows.len()).step_by(STRIDE).zip(&mut *kept) {\n",
        );
        for n in 0..vectors {
            // At the end a vector does some rows again, since only a whole one is loaded quickly.
            _ = writeln!(text, "let first{n} = (first + {n} * LANES).min(last);");
        }
        text + &printer::rust(&nodes, [self.inputs, self.outputs], target, is_scheduled) + "}\n"
    }

    fn in_module(&self, set: &Set) -> String {
        let Set {
            proof,
            features,
            vector,
            ..
        } = set;
        let prelude = set.architecture.map_or(String::new(), |architecture| {
            format!(
                "use std::arch::{architecture}::*;\n#[target_feature(enable = \"{features}\")]\n"
            )
        });
        let uniform = |(_, node): &(Id, Node)| {
            if let Kind::Uniform(word) = node.kind {
                word + 1
            } else {
                0
            }
        };
        let shared = self.nodes.iter().map(uniform).max().unwrap_or(0);
        let vectors = if set.target == Target::Scalar {
            1
        } else {
            self.vectors
        };
        let nodes = self.interleaved(vectors);
        // AVX-512 needs far fewer instructions, and its values would overflow the cache.
        let Phases { phases, slots } = match set.target {
            Target::Avx2 => Phases::of(nodes, vectors),
            _ => Phases::single(nodes),
        };
        let turns = if phases.len() > 1 { TURNS } else { 1 };
        let phases: String = (phases.into_iter())
            .map(|phase| self.phase(phase, set.target, vectors))
            .collect();
        format!(
            "mod {}_{} {{\nuse super::*;\ntype Vector = {vector};\n\
             pub const LANES: usize = size_of::<Vector>() / 4;\n\
             {prelude}pub fn run(set: {proof}, {}) {{\n\
             const STRIDE: usize = {vectors} * LANES;\n\
             // A caller's stack may be too small for this.\n\
             let kept = Box::<[[std::mem::MaybeUninit<Vector>; {slots}]; {turns}]>::new_uninit();\n\
             // SAFETY: a slot may hold anything.\n\
             let mut kept = unsafe {{ kept.assume_init() }};\n\
             let shared = &tables.as_flattened()[..{shared}];\n\
             // Said once, this need not be checked for each column.\n\
             let mut columns = columns;\nfor column in &mut columns {{ *column = &column[..rows.len()]; }}\n\
             let last = rows.len().checked_sub(LANES).expect(\"the rows fill a vector\");\n\
             // Clippy would take many minutes over this.\n#[cfg(not(clippy))]\n\
             for first in (0..rows.len()).step_by({turns} * STRIDE) {{\n{phases}}}\n}}\n}}\n",
            self.name,
            set.variant.to_lowercase(),
            self.parameters(),
        )
    }
}
