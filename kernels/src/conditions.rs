//! What the kernels' conditions have in common.

/// A channel's position in its conditions, from 0, in ascending order of detector id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

impl Slot {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Conditions that no backend can use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{subject}: {problem}")]
pub struct ConditionsError {
    /// The channel, crystal, pad or table at fault.
    pub subject: String,
    pub problem: String,
}

impl ConditionsError {
    pub(crate) fn new(subject: impl ToString, problem: impl ToString) -> Self {
        Self {
            subject: subject.to_string(),
            problem: problem.to_string(),
        }
    }
}

/// Refuses the first of the named groups that holds a NaN or an infinity.
pub(crate) fn require_finite(
    subject: impl ToString,
    groups: &[(&str, &[f32])],
) -> Result<(), ConditionsError> {
    for (name, values) in groups {
        if values.iter().any(|value| !value.is_finite()) {
            let problem = format!("{name} is not finite");
            return Err(ConditionsError::new(subject, problem));
        }
    }
    Ok(())
}

/// Finds slots by a detector's dense index.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SlotTable(Vec<u32>);

impl SlotTable {
    const EMPTY: u32 = u32::MAX;

    pub fn new(size: usize) -> Self {
        Self(vec![Self::EMPTY; size])
    }

    /// Returns false if the index already had a slot.
    pub fn insert(&mut self, index: usize, slot: usize) -> bool {
        std::mem::replace(&mut self.0[index], slot as u32) == Self::EMPTY
    }

    pub fn get(&self, index: usize) -> Option<Slot> {
        Some(Slot(self.0[index])).filter(|slot| slot.0 != Self::EMPTY)
    }
}
