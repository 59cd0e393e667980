//! Charge sharing and clusters: their tables and their graph.

use fixed::types::{I10F6, U3F5, U10F6, U12F4};
use pulsegate_hdl::{Builder, Format, Scaled, Stored, Value, record};

use super::peaks::{CHARGE, Verdicts};
use crate::design::Loader;
use crate::tpc::{Cell, Cluster, ClusterFlags, Pad, Peak, Settings, pads_in_row};

/// A unit takes one peak a cycle. The densest events have about one peak in 60 cells.
const LANES_OF_A_UNIT: usize = 24;
/// With so many fraction bits, rounded up, 1/n gives the whole quotient of any charge for n up to 8.
const SHARE_BITS: i32 = 17;
/// The fraction bits of the moments, which keep a sigma near 0 within an eighth of its last bit.
const MOMENT_BITS: i32 = 18;
const OFFSET: Format = Format::signed(9, 6);
const SIGMA: Format = Format::unsigned(7, 5);
const PAD_MEAN: Format = Format::unsigned(14, 6);

record! {
    pub struct Output {
        /// The peak's charge after the gain, ADC counts. Its whole part is the cluster's qmax
        charge: U12F4 = CHARGE,
        /// The peak survives noise suppression
        kept: bool,
        /// It has a cluster. Without one the fields from `flags` on are 0
        is_cluster: bool,
        /// Its row in the sector
        row: u8,
        /// Its pad in that row
        pad: u8,
        /// Bit 0 split in pad, 1 split in time, 2 at the row's edge, 3 on one pad or in one bin
        flags: u8 = Format::unsigned(4, 0),
        /// The cluster's mean pad. Its bits are O2's pad_packed
        pad_mean: U10F6 = PAD_MEAN,
        /// Its mean time bin, less the peak's. O2's time_packed is these bits + 64 x `line`
        time_offset: I10F6 = OFFSET,
        /// Its width, in pads. Its bits are O2's sigma_pad_packed
        sigma_pad: U3F5 = SIGMA,
        /// Its length, in time bins. Its bits are O2's sigma_time_packed
        sigma_time: U3F5 = SIGMA,
        /// Its charge, ADC counts
        qtot: u16 = Format::unsigned(15, 0),
    }

    struct Shared {
        /// cf_inner_threshold
        inner_threshold: u8,
        /// cf_qtot_cutoff
        qtot_cutoff: u8,
        /// cf_qmax_cutoff_single_pad
        single_pad_cutoff: u8,
        /// cf_qmax_cutoff_single_time
        single_time_cutoff: u8,
        /// cf_min_split_num
        fewest_split: u8,
    }

    struct Place {
        /// The pad's row in the sector
        row: u8,
        /// Its number in that row
        pad: u8,
        /// It is one of the row's first two
        is_at_start: bool,
        /// It is one of the row's last two
        is_at_end: bool,
    }
}

impl Output {
    pub fn cluster(&self, peak: &Peak) -> Option<Cluster> {
        let Cell { time, .. } = peak.cell;
        let time_packed = (time << 6).wrapping_add_signed(self.time_offset.to_bits().into());
        self.is_cluster.then(|| Cluster {
            peak: peak.cell,
            pad_packed: self.pad_mean.to_bits(),
            time_packed: time_packed & 0xff_ffff,
            sigma_pad_packed: self.sigma_pad.to_bits(),
            sigma_time_packed: self.sigma_time.to_bits(),
            qmax: peak.charge / 16,
            qtot: self.qtot,
            flags: ClusterFlags::from_bits_truncate(self.flags),
        })
    }
}

pub(super) struct Tables {
    shared: Stored<Shared>,
    place: Stored<Place>,
}

impl Tables {
    pub fn declare(graph: &Builder) -> Self {
        Self {
            shared: graph.columns(graph.settings("cluster"), Shared::fields()),
            place: graph.columns(graph.cell_table("place"), Place::fields()),
        }
    }

    pub fn load_settings(&self, loader: &mut Loader, settings: &Settings) {
        let own = &self.shared;
        let mut set = |column, value| loader.set(column, 0, value);
        set(own.inner_threshold, settings.cf_inner_threshold);
        set(own.qtot_cutoff, settings.cf_qtot_cutoff);
        set(own.single_pad_cutoff, settings.cf_qmax_cutoff_single_pad);
        set(own.single_time_cutoff, settings.cf_qmax_cutoff_single_time);
        set(own.fewest_split, settings.cf_min_split_num);
    }

    pub fn load_pad(&self, loader: &mut Loader, place: usize, pad: Pad) {
        loader.set(self.place.row, place, pad.row() as u32);
        loader.set(self.place.pad, place, pad.pad() as u32);
        loader.set(self.place.is_at_start, place, pad.pad() < 2);
        let is_at_end = pad.pad() + 2 >= pads_in_row(pad.row());
        loader.set(self.place.is_at_end, place, is_at_end);
    }
}

/// The offsets at this distance, each next to the one before.
fn ring(distance: i32) -> Vec<(i32, i32)> {
    let side = (-distance..distance).map(|along| (along, distance));
    let turned = |(pads, bins): (i32, i32), turn| {
        [(pads, bins), (bins, -pads), (-pads, -bins), (-bins, pads)][turn]
    };
    let sides = (0..4).flat_map(|turn: usize| side.clone().map(move |offset| turned(offset, turn)));
    sides.collect()
}

/// What a cell gives each cluster that it belongs to.
struct Share<'g> {
    charge: Value<'g>,
    /// It is a kept peak, or touches one.
    is_near: Value<'g>,
    is_split: Value<'g>,
}

fn share<'g>(graph: &'g Builder, tables: &Tables, cell: &Verdicts<'g>) -> Share<'g> {
    let is_lit = cell.charge.gt(graph.get(tables.shared.inner_threshold)) & !cell.is_noisy;
    let is_active = (cell.is_peak | is_lit).named("is_active");

    graph.window("sharing");
    // Peaks never touch, so two neighbours on a ring hold at most one.
    let count = |distance: i32| {
        let reaches = |&(pads, bins): &(i32, i32)| match distance {
            1 => cell.kept.at(pads, bins),
            _ => cell.kept.at(pads, bins) & is_active.at(pads / 2, bins / 2),
        };
        graph.sum(
            ring(distance)
                .chunks(2)
                .map(|pair| graph.any(pair.iter().map(reaches))),
        )
    };
    let (inner, outer) = (count(1), count(2));
    let is_near = cell.kept | inner.gt(0);
    let peaks = is_near.select(inner, outer).named("sharing_peaks");
    let scale = f64::from(1 << SHARE_BITS);
    let parts =
        Vec::from_iter((0..=8).map(|peaks| (scale / f64::from(peaks.max(1))).ceil() / scale));
    let part = graph.lookup("part", &parts, SHARE_BITS, peaks);
    Share {
        charge: (cell.charge * part)
            .floor(CHARGE.fraction)
            .fit(CHARGE)
            .named("share"),
        is_near: (cell.is_digit & is_near).named("is_near"),
        is_split: (cell.is_digit & peaks.gt(1)).named("is_split"),
    }
}

/// A cell of the 5 x 5 around a peak. One that is no member has no charge and is not split.
struct Member<'g> {
    offset: [i32; 2],
    charge: Value<'g>,
    is_split: Value<'g>,
}

/// A cluster along its pads, or along its time bins.
struct Axis<'g> {
    total: Value<'g>,
    first_moment: Value<'g>,
    second_moment: Value<'g>,
    split_members: Value<'g>,
}

impl<'g> Axis<'g> {
    fn new(graph: &'g Builder, members: &[Member<'g>], axis: usize) -> Self {
        let slices @ [far_low, low, _, high, far_high] = [-2, -1, 0, 1, 2].map(|offset| {
            let slice = members
                .iter()
                .filter(|member| member.offset[axis] == offset);
            graph.sum(slice.map(|member| member.charge))
        });
        let aside = members.iter().filter(|member| member.offset[axis] != 0);
        Self {
            total: graph.sum(slices),
            first_moment: (high - low) + (far_high - far_low) * 2,
            second_moment: (high + low) + (far_high + far_low) * 4,
            split_members: graph.sum(aside.map(|member| member.is_split)),
        }
    }

    /// The mean's offset from the peak, and the sigma, given 1 over the total.
    fn shape(&self, graph: &'g Builder, inverse: Scaled<'g>) -> [Value<'g>; 2] {
        let over_total = |moment: Value<'g>, format| {
            (moment * inverse.mantissa).scale_clipping(inverse.exponent, format)
        };
        let bits = MOMENT_BITS as u32 + 3;
        let mean = over_total(self.first_moment, Format::signed(bits, MOMENT_BITS));
        let square = over_total(self.second_moment, Format::unsigned(bits, MOMENT_BITS));
        let variance = (square - (mean * mean).floor(MOMENT_BITS)).clip(Format::unsigned(15, 12));
        [
            mean.round(OFFSET.fraction).clip(OFFSET),
            square_root(graph, variance)
                .round(SIGMA.fraction)
                .clip(SIGMA),
        ]
    }
}

/// Rounded down, bit by bit, to half of the value's fraction bits.
fn square_root<'g>(graph: &'g Builder, value: Value<'g>) -> Value<'g> {
    let Format { width, fraction } = value.format();
    let (mut rest, mut root) = (value.raw(), graph.integer(0));
    for bit in (0..width.bits.div_ceil(2)).rev() {
        let after = rest - ((root * 2) | (1 << bit)) * (1 << bit);
        let fits = !after.is_negative();
        rest = fits.select(after, rest).wrap(Format { width, fraction: 0 });
        root = root | (fits * (1 << bit));
    }
    root.times_power_of_two(-fraction / 2)
}

pub(super) fn find_clusters<'g>(
    graph: &'g Builder,
    tables: &Tables,
    cell: &Verdicts<'g>,
    lanes: usize,
) {
    let share = share(graph, tables, cell);

    graph.sparse_window("clusters", cell.is_peak, lanes.div_ceil(LANES_OF_A_UNIT));
    let (shared, place) = (tables.shared.get(graph), tables.place.get(graph));
    let member = |(pads, bins): (i32, i32)| {
        let is_joined = || {
            share
                .charge
                .at(pads.signum(), bins.signum())
                .gt(shared.inner_threshold)
        };
        let is_member = match pads.abs().max(bins.abs()) {
            ..2 => graph.integer(1),
            _ => !share.is_near.at(pads, bins) & is_joined(),
        };
        Member {
            offset: [pads, bins],
            charge: is_member.select(share.charge.at(pads, bins), 0),
            is_split: is_member & share.is_split.at(pads, bins),
        }
    };
    // A kept peak's share is its whole charge.
    let offsets = [(0, 0)].into_iter().chain(ring(1)).chain(ring(2));
    let members = Vec::from_iter(offsets.map(member));
    let [pads, bins] = graph.block("sums", "The cluster's charge and moments", || {
        [0, 1].map(|axis| Axis::new(graph, &members, axis))
    });
    let total = pads.total.named("total");
    let [[pad_offset, sigma_pad], [time_offset, sigma_time]] =
        graph.block("shape", "The cluster's means and sigmas", || {
            let inverse = total.reciprocal(MOMENT_BITS + 2);
            [&pads, &bins].map(|axis| axis.shape(graph, inverse))
        });

    let leans_out =
        (place.is_at_start & pad_offset.gt(0)) | (place.is_at_end & pad_offset.is_negative());
    let pad_mean = (place.pad + leans_out.select(0, pad_offset)).clip(PAD_MEAN);
    let [is_one_pad, is_one_bin] = [&pads, &bins].map(|axis| axis.second_moment.equals(0));
    let qtot = total.round(0);
    let is_rejected = qtot.le(shared.qtot_cutoff)
        | (is_one_pad & cell.charge.le(shared.single_pad_cutoff))
        | (is_one_bin & cell.charge.le(shared.single_time_cutoff));
    let is_split = |axis: &Axis<'g>| axis.split_members.ge(shared.fewest_split);
    let flags = [
        (ClusterFlags::SPLIT_PAD, is_split(&pads)),
        (ClusterFlags::SPLIT_TIME, is_split(&bins)),
        (ClusterFlags::EDGE, place.is_at_start | place.is_at_end),
        (ClusterFlags::SINGLE, is_one_pad | is_one_bin),
    ];
    let flags = graph.any(flags.map(|(flag, holds)| holds * i64::from(flag.bits())));

    let kept = cell.is_peak & cell.kept;
    let is_cluster = kept & !is_rejected;
    let of_peak = |value: Value<'g>| cell.is_peak.select(value, 0);
    let of_cluster = |value: Value<'g>| is_cluster.select(value, 0);
    let output = Output {
        charge: of_peak(cell.charge),
        kept,
        is_cluster,
        row: of_peak(place.row),
        pad: of_peak(place.pad),
        flags: of_cluster(flags),
        pad_mean: of_cluster(pad_mean),
        time_offset: of_cluster(time_offset),
        sigma_pad: of_cluster(sigma_pad),
        sigma_time: of_cluster(sigma_time),
        qtot: of_cluster(qtot),
    };
    graph.outputs(Output::fields(), output);
}
