//! Finds a channel's record in one step.

/// In an entry's record: only some kinds of input may use it.
pub(crate) const RESTRICTED: u32 = 1 << 30;
/// In place of a record: the id has no entry. It is above every record, with or without that bit.
pub(crate) const UNKNOWN: u32 = u32::MAX;

/// An id's key is those of its bits that tell a detector's channels apart. No channel has the key 0.
#[derive(Clone, Debug)]
pub(crate) struct Directory<const KEYS: usize> {
    /// By key: an id and its record, or zeros.
    entries: Box<[[u32; 2]; KEYS]>,
}

impl<const KEYS: usize> Directory<KEYS> {
    /// From each channel's key and id, and its record.
    pub fn new(channels: impl Iterator<Item = ((usize, u32), u32)>) -> Self {
        let mut entries: Box<[[u32; 2]; KEYS]> = bytemuck::zeroed_box();
        // The id 0 would match this empty entry.
        entries[0][0] = u32::MAX;
        channels.for_each(|((key, id), record)| entries[key] = [id, record]);
        Self { entries }
    }

    /// Gives the record of a key and an id. In a loop that stores, this spares reading the table's address again.
    #[inline(always)]
    pub fn finder(&self) -> impl Fn((usize, u32)) -> u32 {
        let entries = &*self.entries;
        |(key, id)| {
            let [own_id, record] = entries[key];
            if own_id == id { record } else { UNKNOWN }
        }
    }
}
