//! One channel, value by value, fixed beside float.

mod selection;
mod text;

use pulsegate_formats::EventReader;
use pulsegate_hdl::{Design, Source};
use pulsegate_kernels::Detector;
use pulsegate_kernels::design::{FixedPointKernel, Job, Reading, Step, Subject};
use pulsegate_kernels::{Batch, Event};
use pulsegate_sim::compare::{self, Panel};
use pulsegate_sim::{Model, Probe};
use serde::Serialize;

use crate::backends::interpret;
use crate::design::tool_error;
use crate::{BackendName, Error, Kernel, Result, Session, picture};

pub use selection::Selection;

/// It prints the values that both sides have; with `{:#}`, every named value.
#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    version: u32,
    title: String,
    steps: Vec<Step>,
    /// What the design and the reference made of the samples.
    panels: Vec<Panel>,
    #[serde(skip)]
    waveform: Option<Vec<u8>>,
}

impl<K: Kernel> Session<K> {
    /// The values are the design's. A `backend` other than `fixed` runs the channel too, and must
    /// give the same result; `rtl` also records a waveform.
    pub fn trace(mut self, backend: BackendName, selection: &Selection) -> Result<Trace> {
        if !backend.is_fixed_point() {
            return Err(Error::refused(format!(
                "a trace sets a fixed-point backend beside the reference, and {backend} is not one"
            )));
        }
        selection.check(&K::DETECTOR)?;
        let calendar = self.calendar()?;
        let mut design = self.job.backend_options.design.read::<K>()?;
        K::FixedPoint::suit(&mut design.parameters, &self.settings);
        let mut items = Vec::new();
        while let Some(event) = self.inputs.read_event(&mut items)? {
            let is_chosen = selection.event.is_none_or(|number| number == event.number)
                && self.job.run.is_none_or(|run| Some(run) == event.run);
            let found = match is_chosen {
                true => selection.find::<K>(&event, &items)?,
                false => None,
            };
            let item = found.map(|position| items.swap_remove(position));
            items.clear();
            let Some(item) = item else {
                continue;
            };
            let place = selection
                .place
                .or(K::Detector::place(&item))
                .unwrap_or_default();
            let title = title::<K>(&event, place);
            let uncovered =
                || Error::refused(format!("{title}: no interval of validity covers it"));
            let conditions = calendar.covering(&event)?.ok_or_else(uncovered)?.tables;
            let kernel = K::FixedPoint::new(&design.sized_for::<K::FixedPoint>(&conditions)?)
                .map_err(Error::refused)?;
            let (loaded, _) = kernel
                .load(&self.settings, conditions.clone(), design.channels())
                .map_err(Error::refused)?;
            let subject = Subject {
                event: &event,
                item: &item,
                place,
            };
            let Some((job, row)) = kernel.isolate(&loaded, &subject) else {
                continue;
            };
            let mut steps = steps(kernel.design(), &job, row)?;
            K::FixedPoint::annotate(&loaded, &subject, &mut steps);
            let model = Model::on(kernel.design().clone(), self.job.backend_options.simd);
            let run = |job: &Job| interpret(&model, job);
            let alone = Batch::of_event(event, vec![item.clone()]);
            let fixed =
                kernel.reconstruct(&loaded, &alone, |jobs| jobs.iter().map(run).collect())?;
            let float = K::reference(&self.settings, conditions.clone()).map_err(Error::refused)?(
                &event, &item,
            );
            let sides = [(backend, &fixed[0]), (BackendName::Reference, &float)];
            let panels = Vec::from_iter(sides.into_iter().filter_map(|(name, outcome)| {
                picture::panel::<K>(name, &self.settings, &conditions, &subject, outcome)
            }));
            if backend != BackendName::Fixed {
                let result = |backend| -> Result<Vec<compare::Row>> {
                    let mut backend = self.backend(backend)?;
                    backend.load(&conditions)?;
                    let outcomes = backend.reconstruct(&alone)?;
                    Ok(K::rows(&event, alone.items(), &outcomes))
                };
                if result(backend)? != result(BackendName::Fixed)? {
                    return Err(Error::stopped(format!(
                        "{title}: {backend} and fixed differ"
                    )));
                }
            }
            let waveform = (backend == BackendName::Rtl).then(|| {
                let hardware = design.pipelining().hardware(kernel.design())?;
                pulsegate_sim::waveform(&hardware, &job.contents, &job.stream).map_err(tool_error)
            });
            return Ok(Trace {
                version: 1,
                title,
                steps,
                panels,
                waveform: waveform.transpose()?,
            });
        }
        let wanted = [
            self.job.run.map(|run| format!("run {run}")),
            selection
                .event
                .map(|number| format!("{} {number}", K::DETECTOR.event())),
            selection.channel(&K::DETECTOR),
        ];
        let wanted = Vec::from_iter(wanted.into_iter().flatten()).join(", ");
        Err(Error::refused(match wanted.as_str() {
            "" => "the input holds nothing to trace".to_owned(),
            _ => format!("the input holds nothing at {wanted}"),
        }))
    }
}

fn title<K: Kernel>(event: &Event, place: [u32; 4]) -> String {
    let event = K::DETECTOR.describe_event(event.run, event.number);
    format!("{} {event}, {}", K::NAME, K::DETECTOR.describe_fully(place))
}

/// The named values of one row of a job. The last step ends with the output ports.
fn steps(design: &Design, job: &Job, row: usize) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    let probe = Probe::new(design, &job.contents, &job.stream).map_err(Error::stopped)?;
    probe.run(
        |other| other == row,
        |moment| {
            let name = &design.stages()[moment.stage].name;
            let mut step = Step::new(moment.pass.map_or(name.clone(), |n| format!("{name} {n}")));
            for (id, node) in design.stage_nodes(moment.stage) {
                let name = match node.source {
                    _ if design.results().contains(&id) => continue,
                    Source::Neighbour(at) => {
                        format!("{}[{:+},{:+}]", node.name, at.cells, at.lines)
                    }
                    _ if node.is_named => node.name.clone(),
                    _ => continue,
                };
                let format = node.format();
                let mut reading = Reading::new(&name, format.decode(moment.value(id)), format);
                reading.block = node.block.map(|block| design.block_path(block));
                step.readings.push(reading);
            }
            if moment.stage + 1 == design.stages().len() {
                for (port, &id) in design.outputs().iter().zip(design.results()) {
                    let value = port.format.decode(moment.value(id));
                    step.readings
                        .push(Reading::new(&port.name, value, port.format));
                }
            }
            let raised = design.flags().iter().filter(|flag| {
                design.node(flag.node).stage == moment.stage && moment.value(flag.node) != 0
            });
            step.flags.extend(raised.map(|flag| flag.name.clone()));
            step.flags.dedup();
            steps.push(step);
        },
    );
    Ok(steps)
}

impl Trace {
    /// The text of an SVG file: the samples and what was found in them, fixed beside float.
    pub fn plot(&self) -> Result<String> {
        match self.panels.is_empty() {
            true => Err(Error::in_file(&self.title, "it has no samples to draw")),
            false => Ok(picture::side_by_side(&self.title, &self.panels)),
        }
    }

    /// The text of a VCD file, from the `rtl` backend.
    pub fn waveform(&self) -> Option<&[u8]> {
        self.waveform.as_deref()
    }
}
