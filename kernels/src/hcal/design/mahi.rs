//! The whole graph, from the input port to the output port.

use pulsegate_hdl::{Builder, Scaled};

use super::Parameters;
use super::fit::fit;
use super::input::Window;
use super::method0::method0;
use super::output::{Unfitted, output};
use super::samples::Samples;
use super::setup::Problem;
use super::tables::Tables;
use super::templates::TemplateTables;
use crate::Status;
use crate::design::{Identity, status_bit};

pub(super) fn mahi(
    graph: &Builder,
    parameters: &Parameters,
    tables: &Tables,
    template_tables: &TemplateTables,
) {
    let identity = Identity::input(graph, tables.channels, parameters.rows());
    let is_corrected = graph.get(tables.is_corrected);
    let window = graph.block(
        "window",
        "Finds the eight samples in a digi's words",
        || Window::input(graph, is_corrected),
    );
    let channel = |column| graph.read(column, identity.row);
    let samples = graph.block(
        "samples",
        "Turns ADC codes into charges and their noise",
        || Samples::new(graph, tables, identity.row, &window),
    );
    let (energy_m0, time_m0) = graph.block(
        "method0",
        "Sums a few samples, and times the largest",
        || method0(graph, tables, identity.row, &samples),
    );

    let lacks = |column| window.is_sipm & !channel(column);
    let unusable = [
        (!(identity.exists & window.is_defined), Status::INVALID),
        (!identity.has_conditions, Status::NO_CONDITIONS),
        (lacks(tables.reads_sipm), Status::INVALID),
        (
            lacks(tables.knows_sipm) | !channel(tables.knows_shape),
            Status::NO_CONDITIONS,
        ),
        (window.has_readout_error, Status::READOUT_ERROR),
        (!window.has_soi, Status::BAD_SOI),
    ];
    let is_usable = !graph.any(unusable.map(|(applies, _)| applies));
    let not_fitted = channel(tables.is_bad).select(
        i64::from(Status::BAD_CHANNEL.bits()),
        status_bit(!samples.above_threshold, Status::BELOW_THRESHOLD),
    );
    let status = unusable
        .iter()
        .rfold(not_fitted, |later, &(applies, status)| {
            applies.select(i64::from(status.bits()), later)
        });
    graph.flag(channel(tables.out_of_range));
    let imprecise = is_usable & graph.take_flags();

    let templates = graph.block("templates", "Each pulse's share of each sample", || {
        template_tables.read(
            graph,
            channel(tables.shape),
            window.is_sipm,
            &samples.amplitudes,
        )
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
        is_corrected,
        gain: Scaled {
            mantissa: channel(tables.fit_gain),
            exponent: channel(tables.gain_exponent),
        },
        amplitude_exponent: problem.exponent,
    };
    let fitted = fit(graph, parameters, &problem, !status.equals(0));
    output(graph, &unfitted, &fitted);
}
