//! A loadable permutation of each line of an image, from the order of its input to that of its rows.
//!
//! A line is stored as it comes, with a memory for each lane. In each of as many turns as it has beats,
//! every memory gives one cell to another lane's second memory, from which the line leaves in order.
//! The lanes must all differ within a turn, so the turns are a colouring of a bipartite graph's edges.

use crate::{Column, Contents, Design};

/// [`crate::Builder::shuffle`] makes one. Row `turn * lanes + lane` of its columns is a lane's work in a turn.
#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub(crate) lanes: usize,
    pub(crate) give_beat: Column,
    pub(crate) take_lane: Column,
    pub(crate) put_beat: Column,
}

impl Shuffle {
    /// The lines between a beat's entering and its leaving.
    pub(crate) const LINES: usize = 2;

    /// `sources` has, for each place of a line, where its cell lies in the input. Each must occur once.
    pub fn load(&self, contents: &mut Contents, sources: &[usize]) {
        let lanes = self.lanes;
        let ends = |place: usize| [sources[place] % lanes, place % lanes];
        for (row, place) in turns(sources.len(), lanes, ends).into_iter().enumerate() {
            let (turn, [from, to]) = (row / lanes, ends(place));
            let beat = sources[place] / lanes;
            contents.put(self.give_beat, turn * lanes + from, beat as i64);
            contents.put(self.take_lane, turn * lanes + to, from as i64);
            contents.put(self.put_beat, turn * lanes + to, (place / lanes) as i64);
        }
    }
}

/// For each turn and each giving lane, the place that moves. `ends` gives a place's two lanes.
fn turns(places: usize, lanes: usize, ends: impl Fn(usize) -> [usize; 2]) -> Vec<usize> {
    let mut sides = [vec![None; places], vec![None; places]];
    let enter = |sides: &mut [Vec<_>; 2], place: usize, turn: usize, entry: Option<usize>| {
        for (side, lane) in sides.iter_mut().zip(ends(place)) {
            side[turn * lanes + lane] = entry;
        }
    };
    for place in 0..places {
        let free = [0, 1].map(|side| {
            let mut own = sides[side].iter().skip(ends(place)[side]).step_by(lanes);
            own.position(Option::is_none).unwrap_or(0)
        });
        // Exchanging the two turns along this path frees the giver's turn at the taker too.
        let (mut path, mut side, mut lane) = (Vec::new(), 1, ends(place)[1]);
        while let Some(other) = sides[side][free[1 - side] * lanes + lane] {
            path.push((other, 1 - side));
            (side, lane) = (1 - side, ends(other)[1 - side]);
        }
        for &(other, turn) in &path {
            enter(&mut sides, other, free[turn], None);
        }
        for &(other, turn) in &path {
            enter(&mut sides, other, free[1 - turn], Some(other));
        }
        enter(&mut sides, place, free[0], Some(place));
    }
    sides[0].iter().flatten().copied().collect()
}

impl Design {
    pub fn shuffle(&self) -> Option<&Shuffle> {
        self.shuffle.as_ref()
    }

    /// For each place of an image's line, where its cell lies in the input under these tables.
    pub fn sources(&self, contents: &Contents) -> Vec<usize> {
        let lanes = self.layout.lanes();
        let mut sources = Vec::from_iter(0..contents.row_starts().len() * lanes);
        if let Some(own) = &self.shuffle {
            let at = |column, row: usize| contents.column(column)[row] as usize;
            for row in 0..sources.len() {
                let (lane, from) = (row % lanes, at(own.take_lane, row));
                sources[at(own.put_beat, row) * lanes + lane] =
                    at(own.give_beat, row - lane + from) * lanes + from;
            }
        }
        sources
    }
}
