//! Evaluates a design node by node, so that every value can be seen. The model keeps none of them.

use std::borrow::Cow;

use pulsegate_hdl::{
    Cell, Contents, Design, Error, Framing, Node, NodeId, Offset, Source, StageKind, Stream,
    TableKind,
};

/// One item or cell at the end of a stage, or of a pass.
pub struct Moment<'a> {
    pub row: usize,
    pub stage: usize,
    /// Counted from 1.
    pub pass: Option<u32>,
    values: &'a [i64],
}

impl Moment<'_> {
    /// The raw value of a node of this stage.
    pub fn value(&self, node: NodeId) -> i64 {
        self.values[node.index()]
    }
}

pub struct Probe<'a> {
    design: &'a Design,
    contents: Cow<'a, Contents>,
    stream: &'a Stream,
    stages: Vec<Vec<(NodeId, &'a Node)>>,
    values: Vec<i64>,
    state: Vec<i64>,
    /// In an image: for each node that a later stage sees, its value in every cell.
    images: Vec<Vec<i64>>,
    /// In an image: the row of each beat of a line.
    rows_of_beats: Vec<u32>,
}

impl<'a> Probe<'a> {
    pub fn new(
        design: &'a Design,
        contents: &'a Contents,
        stream: &'a Stream,
    ) -> Result<Self, Error> {
        stream.check(design, contents)?;
        let constant = |node: &Node| match node.source {
            Source::Constant(value) => value,
            _ => 0,
        };
        let stages = (0..design.stages().len()).map(|stage| design.stage_nodes(stage).collect());
        Ok(Self {
            design,
            contents: (design.screened(contents, stream))
                .map_or(Cow::Borrowed(contents), Cow::Owned),
            stream,
            stages: stages.collect(),
            values: design.nodes().iter().map(constant).collect(),
            state: Vec::new(),
            images: vec![Vec::new(); design.nodes().len()],
            rows_of_beats: Vec::new(),
        })
    }

    /// Shows every moment of the rows that are wanted. Each row's moments come in order.
    pub fn run(mut self, is_wanted: impl Fn(usize) -> bool, mut see: impl FnMut(&Moment)) {
        let rows = 0..self.stream.len();
        if matches!(self.stream.framing, Framing::Items(_)) {
            return (rows.filter(|&row| is_wanted(row))).for_each(|row| self.item(row, &mut see));
        }
        let starts = self.contents.row_starts();
        let count = |row: &mut u32, starts: bool| {
            *row += u32::from(starts);
            Some(*row)
        };
        self.rows_of_beats = starts.scan(0, count).collect();
        let is_shared = self.design.shared_nodes();
        for stage in 0..self.stages.len() {
            for row in rows.clone() {
                self.evaluate(stage, row);
                for (id, _) in self.stages[stage]
                    .iter()
                    .filter(|(id, _)| is_shared[id.index()])
                {
                    self.images[id.index()].push(self.values[id.index()]);
                }
                if is_wanted(row) {
                    see(&self.moment(row, stage, None));
                }
            }
        }
    }

    fn moment(&self, row: usize, stage: usize, pass: Option<u32>) -> Moment<'_> {
        Moment {
            row,
            stage,
            pass,
            values: &self.values,
        }
    }

    fn item(&mut self, row: usize, see: &mut impl FnMut(&Moment)) {
        for (index, stage) in self.design.stages().iter().enumerate() {
            let StageKind::Iterate(body) = &stage.kind else {
                self.evaluate(index, row);
                see(&self.moment(row, index, None));
                continue;
            };
            let (mut state, mut ends) = (&body.initial, body.skip);
            for pass in 1.. {
                self.state = state.iter().map(|id| self.values[id.index()]).collect();
                if self.values[ends.index()] != 0 {
                    break;
                }
                self.evaluate(index, row);
                see(&self.moment(row, index, Some(pass)));
                (state, ends) = (&body.next, body.done);
            }
        }
    }

    fn evaluate(&mut self, stage: usize, row: usize) {
        for &(id, node) in &self.stages[stage] {
            let operand = |n: usize| node.operands.get(n).map_or(0, |id| self.values[id.index()]);
            self.values[id.index()] = match node.source {
                Source::Apply(op) => op.evaluate(operand(0), operand(1), operand(2)),
                Source::Constant(value) => value,
                Source::Input(port) => self.stream.columns[port][row],
                Source::State(index) => self.state[index],
                Source::Read { table, word } => {
                    let address = match self.design.tables()[table].kind {
                        TableKind::PerCell => self.cells()[row].place as usize,
                        _ => operand(0) as usize,
                    };
                    let rows = self.contents.word(table, word);
                    rows.get(address).copied().unwrap_or(0)
                }
                Source::Neighbour(offset) => {
                    let image = &self.images[node.operands[0].index()];
                    self.neighbour(row, offset).map_or(0, |row| image[row])
                }
            };
        }
    }

    fn cells(&self) -> &'a [Cell] {
        match &self.stream.framing {
            Framing::Image(cells) => cells,
            Framing::Items(_) => &[],
        }
    }

    fn neighbour(&self, row: usize, offset: Offset) -> Option<usize> {
        let here = self.cells()[row];
        let there = Cell {
            line: here.line.checked_add_signed(offset.lines)?,
            place: here.place.checked_add_signed(offset.cells)?,
        };
        let lanes = self.design.layout().lanes();
        let row_of = |cell: Cell| self.rows_of_beats.get(cell.place as usize / lanes);
        (self.cells().binary_search(&there).ok()).filter(|_| row_of(here) == row_of(there))
    }
}
