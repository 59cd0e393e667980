//! Cuts an FRD event's payload into fragments, by their lengths alone.

use std::collections::HashMap;

use super::Word;
use super::container::Integrity;
use super::slink::{Piece, ends_fragment, fed_of, last_fragment};

/// Pieces that cover the payload, in order. `is_own` tells the FEDs that are read.
pub(super) fn split(
    payload: &[u8],
    integrity: Integrity,
    is_own: impl Fn(u16) -> bool,
) -> Vec<Piece<'_>> {
    let words = payload.as_chunks().0;
    let tiled = (integrity == Integrity::Verified)
        .then(|| tile(words))
        .flatten();
    let starts = tiled.unwrap_or_else(|| search(words, integrity == Integrity::Cut, is_own));
    let ends = starts.iter().skip(1).copied().chain([words.len()]);
    let piece = |(&start, end): (&usize, usize)| Piece {
        fed: fed_of(&words[start]),
        bytes: words[start..end].as_flattened(),
        offset: 8 * start,
    };
    starts.iter().zip(ends).map(piece).collect()
}

/// Each fragment's start, if the trailers' lengths lead from the end to the very beginning.
fn tile(mut words: &[Word]) -> Option<Vec<usize>> {
    let mut starts = Vec::new();
    while !words.is_empty() {
        words = &words[..*starts.push_mut(last_fragment(words)?)];
    }
    starts.reverse();
    Some(starts)
}

/// The start of each fragment whose length holds, and of each stretch between them.
fn search(words: &[Word], is_cut: bool, is_own: impl Fn(u16) -> bool) -> Vec<usize> {
    // Of two trailers that point at one header, the later has a wrong length.
    let pointing = (1..=words.len())
        .rev()
        .filter_map(|end| Some((last_fragment(&words[..end])?, end)));
    let ends: HashMap<usize, usize> = pointing.collect();
    let follows_trailer = |at: usize| ends_fragment(words[at - 1][7]);
    let (mut starts, mut at) = (Vec::new(), 0);
    // The position in `starts` of another detector's fragment whose end has not come.
    let mut open = None;
    while at < words.len() {
        let start = *starts.push_mut(at);
        if let Some(&end) = ends.get(&start) {
            at = end;
            continue;
        }
        let is_foreign = fed_of(&words[start]).map(|fed| !is_own(fed));
        let begins_own = |at: usize| follows_trailer(at) && fed_of(&words[at]).is_some_and(&is_own);
        let ends_stretch =
            |at: &usize| ends.contains_key(at) || (is_foreign == Some(true) && begins_own(*at));
        at = (start + 1..words.len())
            .find(ends_stretch)
            .unwrap_or(words.len());
        match (is_foreign, follows_trailer(at), open) {
            (Some(true), false, _) => open = open.or(Some(starts.len() - 1)),
            // What lay between its header and its trailer was nested in it.
            (None, true, Some(outer)) => {
                starts.truncate(outer + 1);
                open = None;
            }
            _ => {}
        }
    }
    open.filter(|_| is_cut)
        .inspect(|outer| starts.truncate(outer + 1));
    starts
}
