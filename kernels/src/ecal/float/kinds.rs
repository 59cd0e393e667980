//! The three kinds of input, as the words that go into and come out of the lanes.

use super::generated;
use super::layout::{NO_TIME, STATUS_SHIFT};
use crate::ecal::{Amplitude, Hit, PHASE1_SAMPLES, PHASE2_SAMPLES, Signal};
use crate::lanes::{Quad, Snippet};
use crate::{Real, Simd, Status};

pub type Function<const IN: usize, const OUT: usize> =
    fn(Simd, &[Quad], &[u16], [&[u32]; IN], &mut [[u32; OUT]]);

pub trait Kind<const IN: usize, const OUT: usize> {
    const NAME: &str;
    /// Its position in the program.
    const ROUTINE: usize;
    const CPU: Function<IN, OUT>;
    const DEVICE: Snippet<IN, OUT>;

    /// Says false, and may leave `words` as they are, for a signal of another kind.
    fn pack(signal: &Signal, words: &mut [u32]) -> bool;
}

pub struct Hits;

impl Kind<8, 4> for Hits {
    const NAME: &str = "ecal_hits";
    const ROUTINE: usize = 0;
    const CPU: Function<8, 4> = generated::hits;
    const DEVICE: Snippet<8, 4> = generated::HITS;

    #[inline(always)]
    fn pack(signal: &Signal, words: &mut [u32]) -> bool {
        let Signal::Hit(hit) = signal else {
            return false;
        };
        let numbers = [hit.amplitude, hit.amplitude_error, hit.jitter, hit.chi2];
        words[0] = hit.flags & 0xff | hit.aux << 24;
        words[1..].copy_from_slice(&numbers.map(f32::to_bits));
        true
    }
}

pub struct Phase1Digis;

impl Kind<8, 8> for Phase1Digis {
    const NAME: &str = "ecal_phase1_digis";
    const ROUTINE: usize = 1;
    const CPU: Function<8, 8> = generated::phase1_digis;
    const DEVICE: Snippet<8, 8> = generated::PHASE1_DIGIS;

    #[inline(always)]
    fn pack(signal: &Signal, words: &mut [u32]) -> bool {
        pack_samples::<PHASE1_SAMPLES>(signal, words)
    }
}

pub struct Phase2Digis;

impl Kind<11, 8> for Phase2Digis {
    const NAME: &str = "ecal_phase2_digis";
    const ROUTINE: usize = 2;
    const CPU: Function<11, 8> = generated::phase2_digis;
    const DEVICE: Snippet<11, 8> = generated::PHASE2_DIGIS;

    #[inline(always)]
    fn pack(signal: &Signal, words: &mut [u32]) -> bool {
        pack_samples::<PHASE2_SAMPLES>(signal, words)
    }
}

#[inline(always)]
fn pack_samples<const N: usize>(signal: &Signal, words: &mut [u32]) -> bool {
    let Signal::Digi(samples) = signal else {
        return false;
    };
    let Ok(samples) = <&[u16; N]>::try_from(&samples[..]) else {
        return false;
    };
    for (word, &[low, high]) in words.iter_mut().zip(samples.as_chunks().0) {
        *word = u32::from(low) | u32::from(high) << 16;
    }
    true
}

#[inline(always)]
pub fn hit<const OUT: usize>(words: &[u32; OUT]) -> Hit {
    let real = |word: u32| Real::single(f32::from_bits(word));
    let status = Status::from_bits_retain((words[2] >> STATUS_SHIFT) as u8);
    let is_rejected = status.intersects(Status::INVALID | Status::NO_CONDITIONS);
    let amplitude = match words[4..] {
        [amplitude, pedestal, jitter, flags] if !is_rejected => Some(Amplitude {
            amplitude: real(amplitude),
            pedestal: real(pedestal),
            jitter: real(jitter),
            flags,
        }),
        _ => None,
    };
    Hit {
        energy: real(words[0]),
        time: (words[2] & NO_TIME == 0).then_some(real(words[1])),
        flag_bits: words[2] & (NO_TIME - 1),
        extra: words[3],
        status,
        amplitude,
    }
}
