//! One channel's way through a design, beside the float algorithm's.

use pulsegate_hdl::Format;

use crate::Event;

/// What is traced.
pub struct Subject<'a, T> {
    pub event: &'a Event,
    pub item: &'a T,
    /// The detid, or sector, row, pad and time; then zeros.
    pub place: [u32; 4],
}

/// A stage, or one pass of it.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Step {
    pub title: String,
    pub readings: Vec<Reading>,
    /// The flags that it raised, by name.
    pub flags: Vec<String>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Reading {
    pub name: String,
    /// The blocks that it lies in, joined by dots.
    pub block: Option<String>,
    /// `None` for a value that the design never reached.
    pub fixed: Option<f64>,
    /// `None` for a value that follows from others.
    #[serde(skip)]
    pub format: Option<Format>,
    pub float: Option<Twin>,
}

/// The reference's value.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Twin {
    pub value: f64,
    /// A larger difference matters.
    pub margin: f64,
}

/// The absolute and the relative difference that matter; the larger counts.
#[derive(Clone, Copy)]
pub(crate) struct Margin(pub f64, pub f64);

impl Margin {
    pub const NONE: Self = Self(0.0, 0.0);
}

impl Reading {
    pub fn new(name: &str, fixed: f64, format: Format) -> Self {
        Self {
            name: name.into(),
            block: None,
            fixed: Some(fixed),
            format: Some(format),
            float: None,
        }
    }

    /// Whether fixed and float differ by more than rounding should make them.
    pub fn has_parted(&self) -> bool {
        let is_close = |twin: Twin, fixed: f64| (fixed - twin.value).abs() <= twin.margin;
        (self.float).is_some_and(|twin| !self.fixed.is_some_and(|fixed| is_close(twin, fixed)))
    }
}

impl Step {
    pub fn new(title: String) -> Self {
        Self {
            title,
            ..Self::default()
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<f64> {
        let mut readings = self.readings.iter();
        readings.rfind(|reading| reading.name == name)?.fixed
    }

    /// Gives the last reading of this name its twin, if the design has such a value.
    pub(crate) fn pair(&mut self, name: &str, float: impl Into<f64>, margin: Margin) {
        if let Some(reading) = self.readings.iter_mut().rfind(|r| r.name == name) {
            reading.float = Some(twin(float.into(), margin));
        }
    }

    /// Adds a reading that follows from the design's.
    pub(crate) fn derive(
        &mut self,
        name: &str,
        fixed: Option<f64>,
        float: Option<f32>,
        margin: Margin,
    ) {
        self.readings.push(Reading {
            name: name.into(),
            block: None,
            fixed,
            format: None,
            float: float.map(|value| twin(value.into(), margin)),
        });
    }
}

/// An accepted pass ends where an iteration of the reference does, so those are paired in order. Each iteration has
/// its amplitudes and its chi-square, and the margins are for those two.
pub(crate) fn pair_iterations<const N: usize>(
    steps: &mut Vec<Step>,
    iterations: &[([f32; N], f32)],
    [amplitude_margin, chi2_margin]: [Margin; 2],
    amplitude: impl Fn(&Step, usize) -> Option<f64>,
) {
    let (mut iterations, mut count) = (iterations.iter(), 0);
    let pair = |step: &mut Step, float: Option<&([f32; N], f32)>| {
        for j in 0..N {
            let (name, float) = (format!("amplitude{j}"), float.map(|(x, _)| x[j]));
            step.derive(&name, amplitude(step, j), float, amplitude_margin);
        }
        let chi2 = float.map(|&(_, chi2)| chi2);
        step.derive("fit_chi2", step.get("next_chi2"), chi2, chi2_margin);
    };
    for pass in &mut steps[1..] {
        if pass.get("accepted") != Some(1.0) {
            pass.title += ", rejected: it only chooses the pulses to hold at zero";
            continue;
        }
        count += 1;
        let float = iterations.next();
        pass.title += &format!(", iteration {count}");
        pass.title += float.map_or(", after the reference has stopped", |_| "");
        pair(pass, float);
    }
    for (number, float) in (count + 1..).zip(iterations) {
        let title = format!("iteration {number}, after the design has stopped");
        pair(steps.push_mut(Step::new(title)), Some(float));
    }
}

fn twin(value: f64, Margin(absolute, relative): Margin) -> Twin {
    Twin {
        value,
        margin: absolute.max(relative * value.abs()),
    }
}
