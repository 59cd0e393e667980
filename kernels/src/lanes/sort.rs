//! A vector runs until its slowest lane is done, so items of like effort go together.

/// Lists the rows by group in `order`, and notes each row's rank in that list. Gives where each group starts.
#[inline(always)]
pub(crate) fn sort_by_group<const GROUPS: usize>(
    groups: impl Iterator<Item = u32> + Clone,
    order: &mut [u32],
    ranks: &mut [u32],
) -> [u32; GROUPS] {
    let groups = groups.map(|group| group as usize % GROUPS);
    let mut starts = [0; GROUPS];
    for (group, rank) in groups.clone().zip(&mut *ranks) {
        *rank = starts[group];
        starts[group] += 1;
    }
    let mut total = 0;
    for start in &mut starts {
        total += std::mem::replace(start, total);
    }
    for (row, (group, rank)) in groups.zip(ranks).enumerate() {
        *rank += starts[group];
        order[*rank as usize] = row as u32;
    }
    starts
}
