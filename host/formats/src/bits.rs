//! Bit masks.

/// The positions of a mask's set bits, lowest first. Its length is known, so a vector takes it in one go.
#[inline]
pub(crate) fn set_bits(mask: impl Into<u64>) -> impl ExactSizeIterator<Item = usize> {
    let mut rest = mask.into();
    (0..rest.count_ones()).map(move |_| {
        let bit = rest.trailing_zeros() as usize;
        rest &= rest.wrapping_sub(1);
        bit
    })
}

/// Likewise, for a mask of up to 128 bits.
pub(crate) fn set_bits_of_wide(mask: u128) -> impl Iterator<Item = usize> {
    set_bits(mask as u64).chain(set_bits((mask >> 64) as u64).map(|bit| 64 + bit))
}
