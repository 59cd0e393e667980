//! The example in fixed point.

use fixed::types::{I12F4, I16F16};
use pulsegate_hdl::{Builder, Columns, Format, Record, Stored, record};

use super::{Hit, Settings, gain, reference, samples};
use crate::design::{
    ChannelDesign, DesignError, DesignParameters, Identity, Loader, Margin, Setting, Step, Subject,
    design_keys, status_bit,
};
use crate::ecal::{self, Conditions, DetId};
use crate::{Event, Status};

design_keys! {
    /// Crystals in the tables
    capacity = 2048, at most 1 << 17, of |detid| DetId(detid).position().is_some();
    keys {
        /// The fraction bits of a gain
        gain_bits: u32 = 24, within 8..=30, tuned [8, 30];
    }
}

record! {
    pub struct Input {
        /// The crystal's row in the tables
        slot: u32 = Identity::FORMAT,
        /// It is a Phase 1 digi
        is_digi: bool,
        /// The first sample, and the peak's
        sample: [u16; 2] = Format::unsigned(12, 0),
    }

    pub struct Output {
        /// GeV
        energy: I16F16,
        /// Bit 4 no_conditions, 5 invalid, 6 imprecise
        status: u8,
    }

    struct Shared {
        /// Crystals loaded
        channels: u32 = Identity::FORMAT,
        /// offset
        offset: I12F4,
    }

    struct Crystal(bits: u32) {
        /// GeV for each ADC count
        gain: i64 = Format::spanning(bits + 1, 0),
        /// The gain is known
        is_calibrated: bool,
        /// The gain did not fit
        out_of_range: bool,
    }
}

pub struct Tables {
    shared: Stored<Shared>,
    crystal: Stored<Crystal>,
}

impl ChannelDesign for Tables {
    type Parameters = Parameters;
    type Settings = Settings;
    type Conditions = Conditions;
    type Item = ecal::Input;
    type Outcome = Hit;
    type Input = Input;

    fn build(parameters: &Parameters) -> (Builder, Self) {
        let graph = Builder::for_items("example", "energy", 1);
        let tables = Self {
            shared: graph.columns(graph.settings("settings"), Shared::fields()),
            crystal: graph.columns(
                graph.table("crystal", parameters.rows()),
                Crystal::fields(parameters.gain_bits),
            ),
        };
        let (input, shared) = (graph.inputs(Input::fields()), tables.shared.get(&graph));
        let identity = Identity::new(input.slot, shared.channels, parameters.rows());
        let crystal = tables.crystal.read(&graph, identity.row);

        let amplitude = input.sample[1] - input.sample[0] + shared.offset;
        let energy = (amplitude * crystal.gain).saturate(Format::of::<I16F16>());
        graph.flag(crystal.out_of_range);
        let is_valid = identity.exists & input.is_digi;
        let is_usable = is_valid & identity.has_conditions & crystal.is_calibrated;
        let status = graph.any([
            status_bit(!is_valid, Status::INVALID),
            status_bit(is_valid & !is_usable, Status::NO_CONDITIONS),
            status_bit(is_usable & graph.take_flags(), Status::IMPRECISE),
        ]);
        graph.outputs(
            Output::fields(),
            Output {
                energy: is_usable.select(energy, 0),
                status,
            },
        );
        (graph, tables)
    }

    fn detids(conditions: &Conditions) -> Vec<u32> {
        conditions.detids()
    }

    fn fill(
        &self,
        loader: &mut Loader,
        Setting {
            settings,
            conditions,
            placement,
        }: &Setting<Settings, Conditions>,
    ) -> Result<(), DesignError> {
        loader.set(self.shared.channels, 0, placement.rows() as u32);
        loader.set(self.shared.offset, 0, settings.offset);
        loader.refuse_misfit("these settings")?;
        for (slot, crystal) in placement.slots().zip(conditions.crystals()) {
            let gain = gain(conditions, crystal);
            loader.set(self.crystal.gain, slot, gain.unwrap_or(0.0));
            loader.set(self.crystal.is_calibrated, slot, gain.is_some());
            let misfit = loader.warn_of_misfit(crystal.position);
            loader.set(self.crystal.out_of_range, slot, misfit);
        }
        Ok(())
    }

    fn encode(
        Setting {
            conditions,
            placement,
            ..
        }: &Setting<Settings, Conditions>,
        _: &Event,
        input: &ecal::Input,
    ) -> Input {
        let slot = input
            .detid
            .position()
            .map(|at| placement.slot(conditions.slot(at), at.detid().0));
        let samples = samples(input);
        Input {
            slot: Identity::encode(slot),
            is_digi: samples.is_some(),
            sample: samples.unwrap_or_default(),
        }
    }

    fn decode(&self, outputs: &Columns, row: usize, _: &ecal::Input) -> Hit {
        let output = Output::read(outputs, row);
        Hit {
            energy: f64::from(output.energy).into(),
            status: Status::from_bits_truncate(output.status),
        }
    }

    fn annotate(
        setting: &Setting<Settings, Conditions>,
        subject: &Subject<ecal::Input>,
        steps: &mut Vec<Step>,
    ) {
        let hit = reference(&setting.settings, &setting.conditions, subject.item);
        steps[0].pair("energy", hit.energy.to_f64(), Margin(1e-3, 1e-3));
    }
}
