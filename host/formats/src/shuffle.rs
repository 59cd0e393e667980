//! Rearranges 16 bytes in one instruction, which the compiler does not find for an order that varies.

/// The processor's way of doing that.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shuffler {
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "aarch64")]
    Neon(pulp::aarch64::Neon),
    Scalar,
}

/// Runs an inlined closure with the processor's best instructions, so that it knows which its shuffler is. The bound
/// makes it an `FnOnce`: any other kind is called through a shim, which the compiler may build without them.
#[inline(always)]
pub(crate) fn with_shuffler<T>(work: impl FnOnce(Shuffler) -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if let Some(set) = pulp::x86::V3::try_new() {
        return set.vectorize(
            #[inline(always)]
            move || work(Shuffler::Avx2(set)),
        );
    }
    #[cfg(target_arch = "aarch64")]
    if let Some(set) = pulp::aarch64::Neon::try_new() {
        return work(Shuffler::Neon(set));
    }
    work(Shuffler::Scalar)
}

impl Shuffler {
    /// The bytes at these positions, which are below 16.
    #[inline(always)]
    pub fn pick(self, bytes: [u8; 16], positions: [u8; 16]) -> [u8; 16] {
        use pulp::cast;
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(set) => cast(set.ssse3._mm_shuffle_epi8(cast(bytes), cast(positions))),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(set) => cast(set.neon.vqtbl1q_u8(cast(bytes), cast(positions))),
            Self::Scalar => positions.map(|position| bytes[usize::from(position) % 16]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_picked_with_and_without_the_instruction() {
        let positions = [15, 0, 0, 3, 4, 9, 8, 7, 1, 2, 14, 13, 12, 5, 6, 10];
        let pick = |shuffler: Shuffler| shuffler.pick(*b"abcdefghijklmnop", positions);
        assert_eq!(&with_shuffler(pick), b"paadejihbconmfgk");
        assert_eq!(&pick(Shuffler::Scalar), b"paadejihbconmfgk");
    }
}
