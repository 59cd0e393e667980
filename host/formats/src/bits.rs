//! Bit masks.

/// The positions of a mask's set bits, lowest first.
#[inline]
pub(crate) fn set_bits(mask: impl Into<u128>) -> impl Iterator<Item = usize> {
    let mut rest = mask.into();
    std::iter::from_fn(move || {
        let bit = (rest != 0).then(|| rest.trailing_zeros() as usize);
        rest &= rest.wrapping_sub(1);
        bit
    })
}
