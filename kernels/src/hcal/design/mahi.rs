//! The whole graph, from the input port to the output port.

use pulsegate_hdl::{Builder, Scaled};

use super::Parameters;
use super::fit::fit;
use super::input::{Input, Window};
use super::method0::method0;
use super::output::{Unfitted, output};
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

    let templates = graph.block("templates", "Each pulse's share of each sample", || {
        template_tables.read(graph, channel.shape, window.is_sipm, &samples.amplitudes)
    });
    let problem = graph.block(
        "dual",
        "The unconstrained amplitudes, and the parts of their covariance",
        || Problem::new(graph, parameters, &samples, &templates),
    );
    let unfitted = Unfitted {
        status,
        imprecise,
        energy_m0: is_usable.select(energy_m0, 0),
        time_m0: is_usable.select(time_m0, 0),
        peaks_in_time: samples.peaks_in_time(graph),
        is_corrected: shared.is_corrected,
        gain: Scaled {
            mantissa: channel.fit_gain,
            exponent: channel.gain_exponent,
        },
        amplitude_exponent: problem.unconstrained.exponent,
    };
    let fitted = fit(graph, parameters, &problem, !status.equals(0));
    output(graph, &unfitted, &fitted);
}
