//! The noisy-pad check as a screen. A charge rises with its sample, so each pad's gain moves into two thresholds.

use pulsegate_hdl::{Builder, Contents, Screen, Verdict};

use super::parameters::MOST_BINS;
use super::peaks::SAMPLE;
use super::{NoisyPads, Parameters};
use crate::design::DesignError;
use crate::tpc::noisy::limits;
use crate::tpc::{GainCode, MAX_ADC, Settings};

const EXACT: &str = "\
The design finds noisy pads as O2 does, so it gives O2's peaks with the tables that it ships with. It looks at the first
`fragment_length` - 8 time bins of each frame, and holds the frame back until then, since the verdict covers those bins too.
The pads of `noisy_pads.csv` are masked as well. The design keys `noisy_pads = \"previous\"` and `\"mask\"` need no such delay.";
const PREVIOUS: &str = "\
The design looks for noisy pads as O2 does, in the first `fragment_length` - 8 time bins of each frame, and masks them in the
next frame. O2 masks them in the same frame. So a pad that turns noisy gives false peaks for one frame, and one that recovers
loses its peaks for one; `noisy_changes` counts both. The first frame after a reset or a swap has only the mask of `noisy_pads.csv`.";
const MASK: &str = "\
The design masks only the pads of `noisy_pads.csv`. O2 also finds noisy pads in each frame, so any other pad that is noisy
gives peaks here that O2 does not have.";

pub(super) fn declare(graph: &Builder, parameters: &Parameters) {
    let (verdict, text) = match parameters.noisy_pads {
        NoisyPads::Exact => (Some(Verdict::SameFrame), EXACT),
        NoisyPads::Previous => (Some(Verdict::NextFrame), PREVIOUS),
        NoisyPads::Mask => (None, MASK),
    };
    graph.note("Noisy pads", text);
    if let Some(verdict) = verdict {
        graph.screen(verdict, parameters.bins(), SAMPLE.width.bits);
    }
}

/// The time bins that these settings look at.
pub(super) fn bins(settings: &Settings) -> usize {
    (limits(settings).0 as usize).min(MOST_BINS)
}

pub(super) fn load_settings(
    screen: &Screen,
    contents: &mut Contents,
    settings: &Settings,
) -> Result<(), DesignError> {
    let (bins, (_, count, run)) = (bins(settings), limits(settings));
    if screen.load_limits(contents, bins, count, run.into()) {
        return Ok(());
    }
    Err(DesignError::Refused(format!(
        "the {bins} time bins of the noisy-pad check at `fragment_length` {}: `noisy_bins` is {} in its design file",
        settings.fragment_length, screen.lines
    )))
}

/// The least sample that has a charge, and the least that is a very large signal.
pub(super) fn levels(gain: GainCode, settings: &Settings) -> [Option<u32>; 2] {
    let least = |charge: u32| {
        let reaches = |adc: u16| u32::from(gain.apply(adc)) >= charge;
        let higher = |below: u16, bit: u32| {
            Some(below | 1 << bit)
                .filter(|&adc| !reaches(adc))
                .unwrap_or(below)
        };
        let below = (0..SAMPLE.width.bits).rev().fold(0, higher);
        (charge > 0 && below < MAX_ADC).then_some(u32::from(below) + 1)
    };
    [1, 16 * u32::from(settings.noisy_pad_saturation_threshold)].map(least)
}
