//! One result of any kernel, in the form in which it is compared.

use pulsegate_kernels::{Event, Real, Status, ecal, hcal, tpc};
use serde::{Deserialize, Serialize};

/// The most values that a row has.
pub const VALUES: usize = 8;

/// Samples in the longest digi.
const PULSE: usize = ecal::PHASE2_SAMPLES;

/// Whose results are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Subject {
    Hcal,
    Ecal,
    Tpc,
}

impl Subject {
    /// The names of a row's values, as in results files.
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Hcal => &["energy", "chi2", "energy_m0", "time_m0"],
            Self::Ecal => &[
                "energy",
                "time",
                "flag_bits",
                "extra",
                "amplitude",
                "pedestal",
                "jitter",
                "flags",
            ],
            Self::Tpc => &["charge", "kept"],
        }
    }

    /// What its events are called.
    #[doc(hidden)]
    pub fn event(self) -> &'static str {
        match self {
            Self::Hcal | Self::Ecal => "event",
            Self::Tpc => "time frame",
        }
    }

    /// A place in words.
    #[doc(hidden)]
    pub fn describe(self, [first, row, pad, time]: [u32; 4]) -> String {
        match self {
            Self::Hcal | Self::Ecal => format!("detid {first}"),
            Self::Tpc => format!("sector {first}, row {row}, pad {pad}, time {time}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub run: Option<u32>,
    /// The event or the time frame.
    pub event: u64,
    /// The detid, or sector, row, pad and time; then zeros.
    pub place: [u32; 4],
    /// In the order of [`Subject::columns`].
    pub values: [Option<f64>; VALUES],
    status: Option<u8>,
    /// Its values are singles, so their text says no more than that.
    pub(super) is_single: bool,
    pub(super) iterations: Option<u32>,
    /// The first ADC codes of its digi.
    pub(super) pulse: [Option<u16>; PULSE],
}

impl Row {
    /// A row of a results file.
    pub fn new(
        run: Option<u32>,
        event: u64,
        place: [u32; 4],
        status: Option<Status>,
        values: [Option<f64>; VALUES],
    ) -> Self {
        Self {
            run,
            event,
            place,
            values,
            status: status.map(|status| status.bits()),
            is_single: false,
            iterations: None,
            pulse: [None; PULSE],
        }
    }

    fn of_hit(event: &Event, detid: u32, status: Status, reals: &[Option<Real>]) -> Self {
        let values = std::array::from_fn(|i| Some(reals.get(i).copied()??.to_f64()));
        Self {
            is_single: reals.iter().flatten().all(|real| real.as_f32().is_some()),
            ..Self::new(
                event.run,
                event.number,
                [detid, 0, 0, 0],
                Some(status),
                values,
            )
        }
    }

    pub fn hcal(event: &Event, digi: &hcal::Digi, hit: &hcal::Hit) -> Self {
        let reals = [hit.energy, hit.chi2, hit.energy_m0, hit.time_m0].map(Some);
        let data = digi.words.get(1..).unwrap_or_default();
        let code = |sample: usize| match digi.flavor() {
            Some(5) => Some(data.get(sample / 2)? >> (8 * (sample % 2)) & 0x7f),
            _ => Some(data.get(sample)? & 0xff),
        };
        Self {
            iterations: hit.fit.map(|fit| fit.iterations),
            pulse: std::array::from_fn(code),
            ..Self::of_hit(event, digi.detid.0, hit.status, &reals)
        }
    }

    pub fn ecal(event: &Event, input: &ecal::Input, hit: &ecal::Hit) -> Self {
        let weighed = hit.amplitude.map(|a| [a.amplitude, a.pedestal, a.jitter]);
        let [amplitude, pedestal, jitter] = weighed.map_or([None; 3], |reals| reals.map(Some));
        let reals = [
            Some(hit.energy),
            hit.time,
            None,
            None,
            amplitude,
            pedestal,
            jitter,
        ];
        let mut row = Self::of_hit(event, input.detid.0, hit.status, &reals);
        if let ecal::Signal::Digi(samples) = &input.signal {
            row.pulse = std::array::from_fn(|sample| Some(samples.get(sample)? & 0xfff));
        }
        row.values[2] = Some(hit.flag_bits.into());
        row.values[3] = Some(hit.extra.into());
        row.values[7] = hit.amplitude.map(|a| a.flags.into());
        row
    }

    pub fn tpc(event: &Event, peak: &tpc::Peak) -> Self {
        let (pad, mut values) = (peak.cell.pad, [None; VALUES]);
        values[0] = Some(f64::from(peak.charge) / 16.0);
        values[1] = Some(u8::from(peak.kept).into());
        let place = [
            pad.sector() as u32,
            pad.row() as u32,
            pad.pad() as u32,
            peak.cell.time,
        ];
        Self::new(event.run, event.number, place, None, values)
    }

    pub fn status(&self) -> Option<Status> {
        self.status.map(Status::from_bits_truncate)
    }

    pub(super) fn is_imprecise(&self) -> bool {
        self.status()
            .is_some_and(|status| status.contains(Status::IMPRECISE))
    }

    /// The energy, or a peak's charge.
    pub(super) fn size(&self) -> f64 {
        self.values[0].unwrap_or(f64::NAN)
    }
}
