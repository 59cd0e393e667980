//! The output port, and the hits that the host reads from it.

use std::array::from_fn;

use fixed::types::{I40F24, U8F0, U32F0};
use pulsegate_hdl::{Builder, Format, Value};

use crate::design::{Outputs, output_status};
use crate::ecal::{Amplitude, Hit, Input, Signal};
use crate::{Real, Status};

pub(super) struct Results<'g> {
    pub status: Value<'g>,
    pub flag_bits: Value<'g>,
    /// The next two count only if this holds.
    pub is_kept: Value<'g>,
    pub energy: Value<'g>,
    pub extra: Value<'g>,
    pub has_time: Value<'g>,
    pub time: Value<'g>,
    /// The rest count only if this holds.
    pub is_digi: Value<'g>,
    pub flags: Value<'g>,
    pub amplitude: Value<'g>,
    pub pedestal: Value<'g>,
    pub jitter: Value<'g>,
}

pub(super) fn output<'g>(graph: &'g Builder, results: &Results<'g>) {
    let (real, word, byte) = (
        Format::of::<I40F24>(),
        Format::of::<U32F0>(),
        Format::of::<U8F0>(),
    );
    let if_kept = |name, format, text, value: Value<'g>, otherwise: i64| {
        graph.output(name, format, text, results.is_kept.select(value, otherwise));
    };
    if_kept("energy", real, "GeV; -1 if dropped", results.energy, -1);
    let time = results.has_time.select(results.time, 0);
    graph.output("time", real, "ns; 0 without `is_timed`", time);
    graph.output("flag_bits", word, "CMSSW's flags", results.flag_bits);
    let text = "Chi-square, energy error and time error";
    if_kept("extra", word, text, results.extra, 0);
    let text = "Bit 3 dropped, 4 no_conditions, 5 invalid, 6 imprecise";
    output_status(graph, text, results.status);
    let if_digi = |name, format, text, value: Value<'g>| {
        graph.output(name, format, text, results.is_digi.select(value, 0));
    };
    if_digi("flags", byte, "A digi's flags", results.flags);
    let text = "The hit is kept, and its time was measured";
    graph.output("is_timed", Format::BIT, text, results.has_time);
    let text = "A digi's amplitude, ADC counts";
    if_digi("amplitude", real, text, results.amplitude);
    let text = "A digi's pedestal, ADC counts";
    if_digi("pedestal", real, text, results.pedestal);
    if_digi("jitter", real, "A digi's jitter", results.jitter);
}

pub(super) fn decode(outputs: &Outputs, inputs: &[Input]) -> Vec<Hit> {
    let hit = |row: usize| {
        let [
            energy,
            time,
            flag_bits,
            extra,
            status,
            flags,
            is_timed,
            amplitude,
            pedestal,
            jitter,
        ] = from_fn(|port| outputs.number(port, row));
        let status = Status::from_bits_truncate(status as u8);
        let is_usable = !status.intersects(Status::INVALID | Status::NO_CONDITIONS);
        let is_digi = matches!(inputs[row].signal, Signal::Digi(_));
        Hit {
            energy: energy.into(),
            time: (is_timed != 0.0).then_some(Real::from(time)),
            flag_bits: flag_bits as u32,
            extra: extra as u32,
            status,
            amplitude: (is_usable && is_digi).then(|| Amplitude {
                amplitude: amplitude.into(),
                pedestal: pedestal.into(),
                jitter: jitter.into(),
                flags: flags as u32,
            }),
        }
    };
    outputs.map_rows(Hit::dropped(Status::INVALID), hit)
}
