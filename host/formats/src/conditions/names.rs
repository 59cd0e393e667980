//! Which table a file is, by its name.

use crate::text::folded;
use crate::{ecal, hcal, tpc};

const KERNELS: [&Tables; 3] = [&hcal::TABLES, &ecal::TABLES, &tpc::TABLES];
const ENDINGS: [&str; 7] = [".csv", ".tsv", ".txt", ".dat", ".xml", ".root", ".parquet"];
const NOTES: [&str; 7] = [
    "readme",
    "notes",
    "sources",
    "license",
    "licence",
    "changelog",
    "copying",
];
const NOTE_ENDINGS: [&str; 6] = [".md", ".rst", ".pdf", ".log", "thumbs.db", "desktop.ini"];
/// A tag with such a word names something else than the table's values.
const NOT_VALUES: [&str; 8] = [
    "err",
    "error",
    "errors",
    "uncertainty",
    "uncertainties",
    "sigma",
    "rms",
    "width",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// From electronics to channels.
    Map,
    Calibration,
    /// Says which conditions or which time an event has.
    Listing,
}

/// A table that a kernel reads.
#[derive(Debug)]
pub(crate) struct Known {
    pub name: &'static str,
    /// Other names, in lower case and without punctuation. One that ends in `*` may go on in any way, and
    /// one that also begins with it may stand anywhere.
    pub aliases: &'static [&'static str],
    pub role: Role,
    /// It has a row for each channel.
    pub has_channels: bool,
    /// Several files may each give some channels, over what other tables give.
    pub is_partial: bool,
    /// The kernel runs without it, and the summary says so.
    pub is_optional: bool,
}

impl Known {
    pub const fn new(name: &'static str, role: Role, aliases: &'static [&'static str]) -> Self {
        Self {
            name,
            aliases,
            role,
            has_channels: false,
            is_partial: false,
            is_optional: false,
        }
    }

    pub const fn by_channel(
        name: &'static str,
        role: Role,
        aliases: &'static [&'static str],
    ) -> Self {
        Self {
            has_channels: true,
            ..Self::new(name, role, aliases)
        }
    }

    pub const fn partial(self) -> Self {
        Self {
            is_partial: true,
            ..self
        }
    }

    pub const fn optional(self) -> Self {
        Self {
            is_optional: true,
            ..self
        }
    }
}

/// The names of one kernel's tables.
#[derive(Debug)]
pub struct Tables {
    /// What may stand before a table's name. The first is the kernel's own name.
    pub(crate) prefixes: &'static [&'static str],
    pub(crate) read: &'static [Known],
    /// What the experiment also dumps, written like [`Known::aliases`].
    pub(crate) unneeded: &'static [&'static str],
    /// Folders below a conditions folder that are read, each with the table that every file in it is, if any.
    pub(crate) subfolders: &'static [(&'static str, Option<&'static str>)],
}

pub(super) static INTERVALS: Known = Known::new("intervals.toml", Role::Listing, &[]);

#[derive(Clone, Copy, Debug)]
pub(super) enum Meaning {
    Table(&'static Known),
    /// With the reason.
    PassedOver(&'static str),
}

/// A kernel that knows a file's name, and the table if it reads it.
struct Claim {
    kernel: &'static Tables,
    table: Option<&'static Known>,
    /// Of the name that matched, with its prefixes.
    length: usize,
}

/// What follows `word` at the start of `name`, whatever the punctuation.
fn after<'a>(name: &'a str, word: &str) -> Option<&'a str> {
    word.chars().try_fold(name, |rest, letter| {
        rest.trim_start_matches(|c: char| !c.is_alphanumeric())
            .strip_prefix(letter)
    })
}

/// The tag after a whole name.
fn tag<'a>(name: &'a str, pattern: &str) -> Option<&'a str> {
    if let Some(word) = pattern.strip_prefix('*') {
        return name.contains(word.trim_end_matches('*')).then_some(name);
    }
    after(name, &folded(pattern))
        .filter(|tag| pattern.ends_with('*') || !tag.starts_with(char::is_alphabetic))
}

/// In lower case and without its endings. `None` if it has an ending that no table has.
fn stem(file: &str) -> Option<String> {
    let file = file.to_lowercase();
    let mut stem = file.trim_end_matches(".gz");
    let has_known_ending = ENDINGS.iter().any(|ending| stem.ends_with(ending));
    while let Some(shorter) = ENDINGS.iter().find_map(|ending| stem.strip_suffix(ending)) {
        stem = shorter;
    }
    (has_known_ending || !stem.contains(['.', '~'])).then(|| stem.to_owned())
}

impl Tables {
    pub(crate) fn get(&'static self, name: &str) -> &'static Known {
        let mut known = self.read.iter().chain([&INTERVALS]);
        known
            .find(|known| known.name == name)
            .expect("every table that is read is declared")
    }

    fn claim(&'static self, stem: &str) -> Option<Claim> {
        // A dumper's prefix ends in `Dump`.
        let dumped = stem.rfind("dump").map(|at| &stem[at + 4..]);
        let mut starts = Vec::from_iter(
            [stem]
                .into_iter()
                .chain(dumped)
                .chain(after(stem, "dumpcond")),
        );
        for prefix in self.prefixes {
            starts.extend(Vec::from_iter(
                starts.iter().filter_map(|start| after(start, prefix)),
            ));
        }
        let read = self.read.iter().flat_map(|known| {
            let own = known.name.split('.').next();
            own.into_iter()
                .chain(known.aliases.iter().copied())
                .map(move |name| (name, Some(known)))
        });
        let names = read.chain(self.unneeded.iter().map(|&name| (name, None)));
        let claims = names.flat_map(|(name, table)| {
            let tags = starts.iter().filter_map(move |start| tag(start, name));
            let is_values = move |tag: &&str| {
                table.is_none()
                    || !tag
                        .split(|c: char| !c.is_alphabetic())
                        .any(|word| NOT_VALUES.contains(&word))
            };
            let length = move |tag: &str| {
                if name.starts_with('*') {
                    0
                } else {
                    stem.len() - tag.len()
                }
            };
            tags.filter(is_values).map(move |tag| Claim {
                kernel: self,
                table,
                length: length(tag),
            })
        });
        claims.max_by_key(|claim| claim.length)
    }

    /// Whether this kernel alone knows the file.
    fn owns(&'static self, file: &str) -> bool {
        matches!(&best_claims(file)[..], [claim] if std::ptr::eq(claim.kernel, self))
    }

    /// `None` for a file that nobody knows. Where two kernels have a table of one name, the `others` in the
    /// folder tell whose it is.
    pub(super) fn meaning(&'static self, file: &str, others: &[String]) -> Option<Meaning> {
        let lower = file.to_lowercase();
        let plain = lower.trim_end_matches(".gz");
        let is_note = |name: &&str| tag(plain, name).is_some();
        if NOTES.iter().any(is_note) || NOTE_ENDINGS.iter().any(|ending| plain.ends_with(ending)) {
            return Some(Meaning::PassedOver("a note"));
        } else if plain.trim_end_matches(".txt") == INTERVALS.name {
            return Some(Meaning::Table(&INTERVALS));
        }
        let (ours, theirs): (Vec<_>, Vec<_>) = best_claims(file)
            .into_iter()
            .partition(|claim| std::ptr::eq(claim.kernel, self));
        let ending = |name: &str| {
            name.to_lowercase()
                .trim_end_matches(".gz")
                .rsplit('.')
                .next()
                .map(str::to_owned)
        };
        let fellows = |kernel: &'static Tables| {
            others
                .iter()
                .filter(|other| ending(other) == ending(file) && kernel.owns(other))
                .count()
        };
        match (
            ours.first(),
            theirs
                .iter()
                .find(|claim| claim.table.is_some() || ours.is_empty()),
        ) {
            (None, None) => None,
            (Some(own), rival)
                if rival.is_none_or(|rival| fellows(rival.kernel) <= fellows(self)) =>
            {
                Some(own.table.map_or(
                    Meaning::PassedOver("a table that is not needed"),
                    Meaning::Table,
                ))
            }
            _ => Some(Meaning::PassedOver("another kernel's table")),
        }
    }

    /// The table for whose name this one may be a slip.
    pub(super) fn nearest(&self, file: &str) -> Option<&'static str> {
        let stem = folded(&stem(file).unwrap_or(file.to_lowercase()));
        let likeness = |known: &Known| {
            let names = known
                .aliases
                .iter()
                .copied()
                .chain(known.name.split('.').next())
                .map(folded);
            let of_name = |name: String| match stem.contains(&name) {
                true => 0.8 + name.len() as f64 / 200.0,
                false => strsim::jaro_winkler(
                    stem.trim_start_matches("dump")
                        .trim_start_matches(self.prefixes[0]),
                    &name,
                ),
            };
            names.map(of_name).fold(0.0, f64::max)
        };
        let best = self
            .read
            .iter()
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
        (likeness(best) > 0.8).then_some(best.name)
    }
}

/// Those with the longest name.
fn best_claims(file: &str) -> Vec<Claim> {
    let stem = stem(file).unwrap_or_default();
    let mut claims = Vec::from_iter(KERNELS.iter().filter_map(|kernel| kernel.claim(&stem)));
    let longest = claims.iter().map(|claim| claim.length).max();
    claims.retain(|claim| Some(claim.length) == longest);
    claims
}

/// Whether any kernel's conditions have a table of this file's name.
pub fn is_table_name(path: &std::path::Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.eq_ignore_ascii_case(INTERVALS.name) || !best_claims(&name).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(kernel: &'static Tables, file: &str) -> &'static str {
        match kernel.meaning(file, &[]) {
            Some(Meaning::Table(known)) => known.name,
            Some(Meaning::PassedOver(why)) => why,
            None => "unknown",
        }
    }

    #[test]
    fn a_table_is_known_by_its_whole_name_with_any_tag() {
        let [hcal, ecal, tpc] = KERNELS;
        for (kernel, file, expected) in [
            (
                hcal,
                "DumpQIEData_v7.02_offline_Run220500.txt.gz",
                "QIEData.txt",
            ),
            (hcal, "HcalRespCorrs.txt.txt", "RespCorrs.txt"),
            (
                hcal,
                "my_DumpEffectivePedestalWidths_Run1.txt",
                "EffectivePedestalWidths.txt",
            ),
            (hcal, "version_G_emap_all.txt", "ElectronicsMap.txt"),
            (
                hcal,
                "DumpGainWidths_Run1.txt",
                "a table that is not needed",
            ),
            (
                hcal,
                "DumpCastorPedestals_Run1.txt",
                "a table that is not needed",
            ),
            (hcal, "EEMap.txt", "another kernel's table"),
            (hcal, "dump_EcalPedestals.dat", "another kernel's table"),
            (hcal, "hbhe_pedestals.txt", "unknown"),
            (hcal, "Gains.txt.bak", "unknown"),
            (hcal, "Gains.txt~", "unknown"),
            (
                ecal,
                "dump_EcalLaserAPDPNRatiosRef__since_1_till_2.dat",
                "EcalLaserAPDPNRatiosRef",
            ),
            (ecal, "EELaserAlpha_fromFile.txt.gz", "EcalLaserAlphas"),
            (ecal, "channel_status_172409.dat", "EcalChannelStatus"),
            (ecal, "laser_dump.txt", "lava_db2txt"),
            (
                ecal,
                "dump_EcalIntercalibErrors.dat",
                "a table that is not needed",
            ),
            (ecal, "dump_ESPedestals.dat", "a table that is not needed"),
            (ecal, "EcalIntercalibConstants_errors.dat", "unknown"),
            (ecal, "dump_EcalLinearCorr.dat", "unknown"),
            (ecal, "old_intercalib.dat", "unknown"),
            (tpc, "pad_gains2021.tsv", "pad_gain.csv"),
            (tpc, "README.txt", "a note"),
        ] {
            assert_eq!(meaning(kernel, file), expected, "{file}");
        }
        assert_eq!(
            ecal.nearest("dump_EcalLinearCorr.dat"),
            Some("EcalLinearCorrections")
        );
    }

    #[test]
    fn the_other_files_tell_whose_pedestals_these_are() {
        let files = [
            "Pedestals.txt",
            "Gains.txt",
            "pedestals.dat",
            "gain_ratios.dat",
        ]
        .map(String::from);
        let is_read = |kernel: &'static Tables, file| {
            matches!(kernel.meaning(file, &files), Some(Meaning::Table(_)))
        };
        let found =
            [KERNELS[0], KERNELS[1]].map(|kernel| [0, 2].map(|file| is_read(kernel, &files[file])));
        assert_eq!(found, [[true, false], [false, true]]);
    }
}
