//! Writes conditions as CMSSW's dumps.

use std::path::Path;

use pulsegate_kernels::hcal::{Channel, Conditions, Pedestals};

use crate::{Result, TableWriter, write_file};

fn joined(values: &[f32]) -> String {
    Vec::from_iter(values.iter().map(f32::to_string)).join(" ")
}

/// The whole covariance matrix, in doubles so that its square roots are the widths again.
fn covariances(pedestals: &Pedestals) -> String {
    let variance = |entry: usize| match entry % 5 {
        0 => f64::from(pedestals.widths[entry / 5]).powi(2).to_string(),
        _ => "0".to_owned(),
    };
    Vec::from_iter((0..16).map(variance)).join(" ")
}

pub(in crate::hcal) fn write(conditions: &Conditions, folder: &Path) -> Result<()> {
    type Values = fn(&Channel) -> String;
    let tables: [(&str, &str, Values); 11] = [
        ("Pedestals", "means", |c| joined(&c.pedestals.means)),
        ("PedestalWidths", "covariances", |c| {
            covariances(&c.pedestals)
        }),
        ("EffectivePedestals", "means", |c| {
            joined(&c.effective_pedestals.means)
        }),
        ("EffectivePedestalWidths", "covariances", |c| {
            covariances(&c.effective_pedestals)
        }),
        ("Gains", "gains", |c| joined(&c.gains)),
        ("RespCorrs", "value", |c| c.response_correction.to_string()),
        ("QIEData", "offsets slopes", |c| {
            joined(
                [c.coder.offsets, c.coder.slopes]
                    .as_flattened()
                    .as_flattened(),
            )
        }),
        ("QIETypes", "value", |c| c.qie_type.to_string()),
        (
            "SiPMParameters",
            "type fcByPE darkCurrent auxi1 auxi2",
            |c| {
                let values = [c.fc_per_photoelectron, 0.0, 0.0, c.noise_correlation];
                format!("{} {}", c.sipm_type, joined(&values))
            },
        ),
        ("ChannelQuality", "(base) value", |c| {
            format!("(hex) {:x}", c.quality)
        }),
        ("RecoParams", "param1 param2", |c| {
            format!("{} 0", u32::from(c.shape_id) << 18 | c.samples_to_add << 14)
        }),
    ];
    for (name, columns, values) in tables {
        let unit = if name.contains("Pedestal") {
            "#U fC\n"
        } else {
            ""
        };
        let mut text = format!("{unit}# eta phi dep det {columns}\n");
        for channel in conditions.channels() {
            let cell = channel.cell;
            let (ieta, iphi, depth) = (cell.ieta(), cell.iphi(), cell.depth());
            text += &format!(
                "{ieta} {iphi} {depth} {} {}\n",
                cell.subdetector(),
                values(channel)
            );
        }
        write_file(&folder.join(format!("{name}.txt")), text.as_bytes())?;
    }
    let mut text = "# type pixels parLin1 parLin2 parLin3 crossTalk auxi1 auxi2\n".to_owned();
    for (id, curve) in conditions.sipm_types() {
        text += &format!("{id} 0 {} 0 0 0\n", joined(&[curve.c1, curve.c2, curve.c3]));
    }
    write_file(&folder.join("SiPMCharacteristics.txt"), text.as_bytes())?;

    let mut csv = TableWriter::plain(
        &folder.join("pulse_shapes.csv"),
        &["shape_id", "bin", "value"],
    )?;
    for shape in conditions.shapes() {
        for (bin, &value) in shape.bins.iter().enumerate() {
            csv.integer(shape.id).integer(bin).real(value).end_row()?;
        }
    }
    csv.finish()
}
