//! The QIE chips' non-linear code scales.

use std::sync::LazyLock;

use super::CAPACITORS;

const RANGES: usize = 4;

/// A chip's code scale: four ranges of bins that widen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum QieBins {
    Qie8,
    Qie11,
}

/// `runs` gives the number and the width of range 0's bins; each further range is `factor` times coarser.
fn bin_centres(runs: &[(usize, f32)], factor: f32, lower_edges: [f32; RANGES]) -> Vec<f32> {
    let mut centres = Vec::new();
    let mut scale = 1.0;
    for mut edge in lower_edges {
        for width in runs
            .iter()
            .flat_map(|&(count, width)| std::iter::repeat_n(width, count))
        {
            centres.push(edge + 0.5 * width * scale);
            edge += width * scale;
        }
        scale *= factor;
    }
    centres
}

static QIE8: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let runs = [(15, 1.0), (7, 2.0), (4, 3.0), (3, 4.0), (3, 5.0)];
    bin_centres(&runs, 5.0, [-1.0, 57.0, 347.0, 1797.0])
});

static QIE11: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let runs = [(16, 1.0), (20, 2.0), (21, 4.0), (7, 8.0)];
    let mut centres = bin_centres(&runs, 8.0, [-0.5, 171.5, 1547.5, 12555.5]);
    // CMSSW's table has its last edges rounded up.
    centres[252..].copy_from_slice(&[98571.75, 102668.0, 106764.0, 110860.0]);
    centres
});

impl QieBins {
    /// The scale that the fit uses for a `QIETypes` entry.
    pub fn of_type(qie_type: u8) -> Self {
        if qie_type == 0 {
            Self::Qie8
        } else {
            Self::Qie11
        }
    }

    /// Each code's bin centre, in units of the narrowest bin: 128 codes for QIE8, 256 for QIE11.
    pub fn centres(self) -> &'static [f32] {
        match self {
            Self::Qie8 => &QIE8,
            Self::Qie11 => &QIE11,
        }
    }

    /// The range, 0 to 3, of a code of this scale.
    pub fn range(self, code: usize) -> usize {
        match self {
            Self::Qie8 => code >> 5,
            Self::Qie11 => code >> 6,
        }
    }
}

/// A channel's calibration from bin centre to charge: `(centre - offset) / slope`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QieCoder {
    /// By capacitor, then range.
    pub offsets: [[f32; RANGES]; CAPACITORS],
    /// By capacitor, then range.
    pub slopes: [[f32; RANGES]; CAPACITORS],
}

impl QieCoder {
    /// A pedestal's mean and width in fC, from ADC counts. `None` if the mean is off the code scale.
    pub fn pedestal_from_adc(
        &self,
        qie_type: u8,
        capacitor: usize,
        mean: f32,
        width: f32,
    ) -> Option<(f32, f32)> {
        // Unlike the fit, CMSSW's conversion gives QIE10 the QIE8 bins.
        let bins = if qie_type > 1 {
            QieBins::Qie11
        } else {
            QieBins::Qie8
        };
        if !(0.0..(bins.centres().len() - 1) as f32).contains(&mean) {
            return None;
        }
        let charge = |code: usize| {
            let range = bins.range(code);
            (bins.centres()[code] - self.offsets[capacitor][range]) / self.slopes[capacitor][range]
        };
        let (low, high) = (charge(mean as usize), charge(mean as usize + 1));
        Some((
            (high - low) * (mean - mean.floor()) + low,
            (high - low) * width,
        ))
    }
}
