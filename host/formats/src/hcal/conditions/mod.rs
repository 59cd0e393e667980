//! HCAL's calibration tables, in the text format of CMSSW's dumps.

mod write;

use std::collections::BTreeMap;

use pulsegate_kernels::hcal::{
    CAPACITORS, Cell, Channel, Conditions, DetId, Pedestals, PulseShape, QieCoder, SHAPE_BINS,
    Saturation, Subdetector,
};
use pulsegate_kernels::{find_name, name_hint};

use crate::conditions::{Keyed, about};
use crate::text::{Table, each, folded, folds_to};
use crate::{Error, Folder, Result, Source};

pub(super) use write::write;

/// The first field after ieta, iphi, depth and the detector.
const VALUES: usize = 4;

type ByCapacitor = [f32; CAPACITORS];

/// Reads the twelve tables, and `pulse_shapes.csv` if it is there. A channel that is missing from any
/// table is left out.
pub(super) fn read(folder: &Folder) -> Result<Conditions> {
    let coders = Dump::read(folder, "QIEData", &[32], coder)?;
    let qie_types = Dump::read(folder, "QIETypes", &[1], |row| row.integer::<u8>(VALUES))?;
    let pedestals = PedestalDumps::read(folder, "")?;
    let effective = PedestalDumps::read(folder, "Effective")?;
    let gains = Dump::read(folder, "Gains", &[4], |row| numbers(row, VALUES))?;
    let corrections = Dump::read(folder, "RespCorrs", &[1], |row| row.finite::<f32>(VALUES))?;
    let sipms = Dump::read(folder, "SiPMParameters", &[5], |row| {
        let [fc_per_photoelectron, _, _, correlation] = numbers(row, VALUES + 1)?;
        Ok((row.integer(VALUES)?, fc_per_photoelectron, correlation))
    })?;
    let qualities = Dump::read(folder, "ChannelQuality", &[2], quality)?;
    let reco = Dump::read(folder, "RecoParams", &[2, 19], reco_parameters)?;

    let channel = |id: &DetId, &coder: &QieCoder| {
        let (cell, &qie_type) = (id.cell()?, qie_types.rows.get(id)?);
        let &(sipm_type, fc_per_photoelectron, noise_correlation) = sipms.rows.get(id)?;
        let &(samples_to_add, shape_id) = reco.rows.get(id)?;
        let (&gains, &quality) = (gains.rows.get(id)?, qualities.rows.get(id)?);
        let &response_correction = corrections.rows.get(id)?;
        let pedestals = pedestals.in_fc(cell, &coder, qie_type)?;
        let effective = effective.in_fc(cell, &coder, qie_type)?;
        Some(pedestals.and_then(|pedestals| {
            Ok(Channel {
                cell,
                qie_type,
                coder,
                pedestals,
                effective_pedestals: effective?,
                gains,
                response_correction,
                sipm_type,
                fc_per_photoelectron,
                noise_correlation,
                quality,
                samples_to_add,
                shape_id,
            })
        }))
    };
    let channels = coders
        .rows
        .iter()
        .filter_map(|(id, coder)| channel(id, coder));
    let channels = channels.collect::<Result<_>>()?;
    let sipm_types = sipm_types(folder.require("SiPMCharacteristics.txt")?)?;
    let shapes = match folder.find("pulse_shapes.csv")? {
        Some(source) => pulse_shapes(source)?,
        None => PulseShape::built_in(),
    };
    Conditions::new(channels, sipm_types, shapes).map_err(|error| folder.error(error))
}

/// A table with a row for each channel.
struct Dump<V> {
    table: Table,
    rows: Keyed<DetId, V>,
}

impl<V: PartialEq> Dump<V> {
    /// A row has one of these `counts` of values.
    fn read(
        folder: &Folder,
        name: &str,
        counts: &[usize],
        value: impl Fn(&Table) -> Result<V>,
    ) -> Result<Self> {
        let mut table = Table::dump(folder.require(&format!("{name}.txt"))?);
        let mut rows = Keyed::default();
        while table.advance()? {
            let Some(cell) = cell(&table)? else { continue };
            // Else the id that ends a short row could be read as its last value.
            let id = u32::from_str_radix(table.text(table.len() - 1), 16).map(DetId);
            if id.is_ok_and(|id| id.cell() == Some(cell)) {
                table.drop_last();
            }
            let value =
                value(&table).and_then(|value| refuse_surplus(&table, counts).map(|()| value));
            let entered = value.and_then(|value| rows.insert(&table, cell.detid(), value));
            about(cell, entered)?;
        }
        Ok(Self { table, rows })
    }

    fn is_in_adc(&self) -> Result<bool> {
        let refuse = |cause| Error::at_line(self.table.file(), 1, cause);
        let unit = self.table.preamble().iter().find_map(|line| {
            let mut words = line.split(|c: char| c.is_whitespace() || ",;\"".contains(c));
            words
                .find(|word| !word.is_empty())
                .filter(|word| word.eq_ignore_ascii_case("#U"))?;
            words.find(|word| !word.is_empty())
        });
        let unit = unit.ok_or_else(|| refuse("expected `#U ADC` or `#U fC`".to_owned()))?;
        Ok(find_name("unit", unit, &["ADC", "fC"]).map_err(refuse)? == 0)
    }
}

/// Values go by position, so a number too many may have pushed them aside. An id and a remark may follow.
fn refuse_surplus(row: &Table, counts: &[usize]) -> Result<()> {
    if row.len() <= VALUES + counts[0] {
        return Ok(());
    }
    let is_id =
        |column: usize| u32::from_str_radix(row.text(column), 16).is_ok_and(|id| id >> 28 == 4);
    let is_value = |&column: &usize| row.is_number(column) && !is_id(column);
    let count = (VALUES..row.len())
        .rfind(is_value)
        .map_or(0, |last| last + 1 - VALUES);
    let has_point = || (VALUES..row.len()).any(|column| row.text(column).contains('.'));
    if count == 2 * counts[0] && row.has_commas_between_fields() && !has_point() {
        return Err(row.error("its commas may be decimal marks; write numbers like 1234.5"));
    }
    match count <= counts[0] || counts.contains(&count) {
        true => Ok(()),
        false => {
            let expected = Vec::from_iter(counts.iter().map(usize::to_string)).join(" or ");
            Err(row.error(format!("{count} values, where this table has {expected}")))
        }
    }
}

/// `None` for another detector's row.
fn cell(row: &Table) -> Result<Option<Cell>> {
    let subdetector = match row.text(3) {
        _ if row.text(0).eq_ignore_ascii_case("SHAPE") => return Ok(None),
        name if folds_to(name, "hb") => Subdetector::Barrel,
        name if folds_to(name, "he") => Subdetector::Endcap,
        _ => return other_detector(row, 3).map(|()| None),
    };
    let [ieta, iphi, depth] = each(|column| row.integer(column))?;
    let cell = Cell::new(subdetector, ieta, iphi, depth).ok_or_else(|| {
        let place = format!("ieta {ieta}, iphi {iphi}, depth {depth}");
        row.error(format!("{subdetector} has no channel at {place}"))
    });
    cell.map(Some)
}

/// Refuses a field that cannot be a detector's name, or is a slip for one of two letters.
pub(super) fn other_detector(row: &Table, column: usize) -> Result<()> {
    const SHORT: [&str; 7] = ["HO", "HF", "HT", "NA", "NT", "HE", "HB"];
    let name = row.text(column);
    let is_known = SHORT.iter().any(|known| known.eq_ignore_ascii_case(name));
    if is_known || (name.len() > 2 && name.starts_with(char::is_alphabetic)) {
        return Ok(());
    }
    let problem = format!("is not a detector; {}", name_hint(name, &SHORT));
    Err(row.field_error(column, &problem))
}

/// CMSSW parses doubles and then rounds them.
fn numbers<const N: usize>(row: &Table, first: usize) -> Result<[f32; N]> {
    each(|index| Ok(row.finite::<f64>(first + index)? as f32))
}

fn coder(row: &Table) -> Result<QieCoder> {
    let block = |first| each(|capacitor| numbers(row, first + 4 * capacitor));
    let (offsets, slopes) = (block(VALUES)?, block(VALUES + 16)?);
    match slopes.as_flattened().iter().position(|&slope| slope == 0.0) {
        Some(index) => Err(row.field_error(VALUES + 16 + index, "is a slope of zero")),
        None => Ok(QieCoder { offsets, slopes }),
    }
}

/// The square roots of the diagonal of a whole matrix, or of the older lower triangle.
fn widths(row: &Table) -> Result<ByCapacitor> {
    let is_triangle = !(VALUES + 10..row.len()).any(|column| row.is_number(column));
    let diagonal = match is_triangle {
        true => numbers::<10>(row, VALUES).map(|all| [0, 2, 5, 9].map(|at| (at, all[at])))?,
        false => numbers::<16>(row, VALUES).map(|all| [0, 5, 10, 15].map(|at| (at, all[at])))?,
    };
    each(|capacitor| match diagonal[capacitor] {
        (_, variance) if variance >= 0.0 => Ok(variance.sqrt()),
        (at, _) => Err(row.field_error(VALUES + at, "is a negative variance")),
    })
}

fn quality(row: &Table) -> Result<u32> {
    let digits = row.text(VALUES + 1).trim_start_matches("0x");
    match folded(row.text(VALUES)).as_str() {
        "dec" => row.integer(VALUES + 1),
        "hex" => u32::from_str_radix(digits, 16)
            .map_err(|_| row.field_error(VALUES + 1, "is not a 32-bit word in hex")),
        _ => Err(row.field_error(VALUES, "is neither (hex) nor (dec)")),
    }
}

/// The samples to add and the pulse shape's id.
fn reco_parameters(row: &Table) -> Result<(u32, u16)> {
    const SCHEME: usize = 22;
    match row.optional_integer(Some(SCHEME))? {
        Some(1_u32) => {
            let fields: [u32; 2] = [row.integer(11)?, row.integer(12)?];
            if fields[0] > 15 || fields[1] > 511 {
                return Err(row.error("at most 15 samples to add, and shape ids up to 511"));
            }
            Ok((fields[0], fields[1] as u16))
        }
        None | Some(0) => Ok(match each::<u32, 2>(|word| row.integer(VALUES + word))? {
            [0..10, samples] => (samples, 0),
            [packed, _] => (packed >> 14 & 0xf, (packed >> 18 & 0x1ff) as u16),
        }),
        Some(_) => Err(row.field_error(SCHEME, "is not a known packing scheme")),
    }
}

struct PedestalDumps {
    means: Dump<ByCapacitor>,
    widths: Dump<ByCapacitor>,
    /// The means, and the widths.
    in_adc: [bool; 2],
}

impl PedestalDumps {
    fn read(folder: &Folder, prefix: &str) -> Result<Self> {
        let means = Dump::read(folder, &format!("{prefix}Pedestals"), &[4, 8], |row| {
            numbers(row, VALUES)
        })?;
        let name = format!("{prefix}PedestalWidths");
        let widths = Dump::read(folder, &name, &[10, 16], widths)?;
        let in_adc = [means.is_in_adc()?, widths.is_in_adc()?];
        Ok(Self {
            means,
            widths,
            in_adc,
        })
    }

    fn in_fc(&self, cell: Cell, coder: &QieCoder, qie_type: u8) -> Option<Result<Pedestals>> {
        let id = cell.detid();
        let (mut means, mut widths) = (*self.means.rows.get(&id)?, *self.widths.rows.get(&id)?);
        let [has_adc_means, has_adc_widths] = self.in_adc;
        for c in (0..CAPACITORS).filter(|_| has_adc_means || has_adc_widths) {
            let convert = |mean| coder.pedestal_from_adc(qie_type, c, mean, widths[c]);
            let in_fc = match has_adc_means {
                true => convert(means[c]),
                // A width scales with the bin in which its mean lies.
                false => {
                    let bins = (0..).map_while(|code: u16| convert(code.into()));
                    let bin = bins
                        .take_while(|&(edge, _)| edge <= means[c])
                        .last()
                        .or(convert(0.0));
                    bin.map(|(_, width)| (means[c], width))
                }
            };
            let Some((mean, width)) = in_fc else {
                let cause = format!(
                    "a pedestal of {} is off the ADC scale, for {cell}",
                    means[c]
                );
                let line = self.means.rows.line(&id);
                return Some(Err(Error::at_line(self.means.table.file(), line, cause)));
            };
            (means[c], widths[c]) = (mean, if has_adc_widths { width } else { widths[c] });
        }
        Some(Ok(Pedestals { means, widths }))
    }
}

fn sipm_types(source: Source) -> Result<BTreeMap<i32, Saturation>> {
    let types = Keyed::of(&mut Table::dump(source), |row| {
        let [_pixels, c1, c2, c3, _crosstalk, _, _] = numbers(row, 1)?;
        Ok((row.integer(0)?, Saturation { c1, c2, c3 }))
    });
    types.map(Keyed::into_map)
}

fn pulse_shapes(source: Source) -> Result<Vec<PulseShape>> {
    let (file, names) = (source.name().to_owned(), ["shape_id", "bin", "value"]);
    let values = Keyed::read(source, names, |row, [id, bin, value]| {
        let key: (u16, u8) = (row.integer(id)?, row.integer(bin)?);
        Ok((key, row.finite::<f32>(value)?))
    })?;
    let mut ids: Vec<u16> = values.iter().map(|(&(id, _), _)| id).collect();
    ids.dedup();
    let mut shapes = Vec::new();
    for id in ids {
        let missing = |bin| Error::in_file(&file, format!("shape {id} has no bin {bin}"));
        let bin = |bin: usize| values.get(&(id, bin as u8)).ok_or_else(|| missing(bin));
        let bins = each::<f32, SHAPE_BINS>(|index| bin(index).copied())?;
        shapes.push(PulseShape { id, bins });
    }
    Ok(shapes)
}
