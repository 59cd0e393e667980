//! The whole graph, from the input port to the output port.

use pulsegate_hdl::{Builder, Scaled, Value};

use super::Parameters;
use super::fit::fit;
use super::input::{Input, Window};
use super::method0::method0;
use super::output::{Unfitted, output, short_method0};
use super::samples::Samples;
use super::setup::Problem;
use super::tables::Tables;
use super::templates::TemplateTables;
use crate::Status;
use crate::design::{DesignParameters, Identity, status_bit};

pub(super) fn mahi(
    graph: &Builder,
    parameters: &Parameters,
    tables: &Tables,
    template_tables: &TemplateTables,
) {
    let (samples, unfitted, [shape, is_sipm]) = graph.block(
        "front",
        "Measures a digi, and decides whether to fit it",
        || front(graph, parameters, tables),
    );
    let templates = graph.block("templates", "Each pulse's share of each sample", || {
        template_tables.read(graph, shape, is_sipm, &samples.amplitudes)
    });
    let problem = graph.block(
        "dual",
        "The unconstrained amplitudes and their noise",
        || Problem::new(graph, parameters, &samples, &templates),
    );
    let fitted = fit(graph, parameters, &problem, &unfitted);
    let exponent = problem.unconstrained.exponent;
    output(graph, parameters, &unfitted, &fitted, exponent);
}

/// All that reads a channel's tables. On a card it runs once for each digi, and the rest only for those that are fitted.
fn front<'g>(
    graph: &'g Builder,
    parameters: &Parameters,
    tables: &Tables,
) -> (Samples<'g>, Unfitted<'g>, [Value<'g>; 2]) {
    let (input, shared) = (graph.inputs(Input::fields()), tables.shared.get(graph));
    let identity = Identity::new(input.slot, shared.channels, parameters.rows());
    let channel = tables.channel.read(graph, identity.row);
    let window = graph.block("window", "Finds the samples in a digi", || {
        Window::new(graph, input, shared.is_corrected)
    });
    let samples = graph.block(
        "samples",
        "Turns ADC codes into charges and their noise",
        || Samples::new(graph, tables, identity.row, &window),
    );
    let (energy_m0, time_m0) = graph.block(
        "method0",
        "Sums a few samples, and times the largest",
        || method0(graph, &channel, &samples),
    );

    let unusable = [
        (!(identity.exists & window.is_defined), Status::INVALID),
        (!identity.has_conditions, Status::NO_CONDITIONS),
        (window.is_sipm & !channel.reads_sipm, Status::INVALID),
        (
            (window.is_sipm & !channel.knows_sipm) | !channel.knows_shape,
            Status::NO_CONDITIONS,
        ),
        (window.has_readout_error, Status::READOUT_ERROR),
        (!window.has_soi, Status::BAD_SOI),
    ];
    let is_usable = !graph.any(unusable.map(|(applies, _)| applies));
    let not_fitted = channel.is_bad.select(
        i64::from(Status::BAD_CHANNEL.bits()),
        status_bit(!samples.above_threshold, Status::BELOW_THRESHOLD),
    );
    let status = unusable
        .iter()
        .rfold(not_fitted, |later, &(applies, status)| {
            applies.select(i64::from(status.bits()), later)
        });
    graph.flag(channel.out_of_range);
    let imprecise = is_usable & graph.take_flags();

    let method0 = [energy_m0, time_m0].map(|value| is_usable.select(value, 0));
    let unfitted = Unfitted {
        skips: (!status.equals(0)).named("skips"),
        status: (status | status_bit(imprecise, Status::IMPRECISE)).named("unfitted_status"),
        imprecise,
        method0,
        short_method0: short_method0(method0),
        peaks_in_time: samples.peaks_in_time(graph),
        is_corrected: shared.is_corrected,
        gain: Scaled {
            mantissa: channel.fit_gain,
            exponent: channel.gain_exponent,
        },
    };
    (samples, unfitted, [channel.shape, window.is_sipm])
}
