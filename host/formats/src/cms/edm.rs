//! EDM files: the ROOT files in which CMSSW stores events.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use super::container::{Container, RawEvent};
use super::products::{auxiliary, collection};
use crate::root::{Branch, Branches, Key, Listed, RootFile, Scan};
use crate::text::excerpt;
use crate::{Contents, Log, Part, Result, Survey};

const TREE: &str = "Events";
const AUXILIARY: &str = "EventAuxiliary";
const COLLECTION: &str = "FEDRawDataCollection_";

/// The baskets that matter, by branch.
#[derive(Default)]
pub(super) struct Index {
    baskets: BTreeMap<String, Vec<Listed>>,
    tree: Option<Key>,
    has_provenance: bool,
}

impl Index {
    pub fn note(&mut self, key: &Key) {
        let is_wanted = key.name == AUXILIARY || key.name.starts_with(COLLECTION);
        match (Listed::of(key), key.class.as_str(), key.name.as_str()) {
            (Some(basket), ..) if key.title == TREE && is_wanted => {
                self.baskets
                    .entry(key.name.clone())
                    .or_default()
                    .push(basket);
            }
            (_, "TTree", TREE) => self.tree = Some(key.clone()),
            (_, "TTree", "ParameterSets") => self.has_provenance = true,
            _ => {}
        }
    }

    pub fn is_edm(&self) -> bool {
        self.has_provenance || !self.baskets.is_empty()
    }

    pub fn open(
        mut self,
        file: RootFile,
        scan: Scan,
        chosen: Option<&str>,
        part: Part,
        log: &Log,
    ) -> Result<Edm> {
        let mut branches = Vec::new();
        if !self.has_no_events(&file)? {
            let stem = self.choose(chosen).map_err(|cause| match &scan.cut {
                Some(cut) => file
                    .file
                    .error(format!("the ROOT file is cut ({cut}), and {cause}")),
                None => file.file.error(cause),
            })?;
            let present = format!("{COLLECTION}{stem}.present");
            let present = Some(present).filter(|name| self.baskets.contains_key(name));
            let names = [format!("{COLLECTION}{stem}.obj"), AUXILIARY.to_owned()];
            for name in names.into_iter().chain(present) {
                let baskets = self.baskets.remove(&name).unwrap_or_default();
                branches.push(Branch { name, baskets });
            }
        }
        let branches = Branches::new(file, branches, scan, part, log)?;
        Ok(Edm(branches, log.clone()))
    }

    /// Then only the tree itself shows that the file is one of raw data.
    fn has_no_events(&self, file: &RootFile) -> Result<bool> {
        let Some(key) = self.tree.as_ref().filter(|_| self.baskets.is_empty()) else {
            return Ok(false);
        };
        Ok(memchr::memmem::find(&file.object(key)?, COLLECTION.as_bytes()).is_some())
    }

    /// The collection's `label_instance_process`.
    fn choose(&self, chosen: Option<&str>) -> Result<String, String> {
        let stems = self.baskets.keys().filter_map(|name| {
            let (stem, member) = name.strip_prefix(COLLECTION)?.split_once('.')?;
            matches!(member, "obj" | "obj.data_").then_some(stem)
        });
        let mut stems = Vec::from_iter(stems);
        stems.dedup();
        let listed = |stems: &[&str]| {
            Vec::from_iter(stems.iter().map(|stem| excerpt(&stem.replace('_', ":")))).join(", ")
        };
        let is_unsplit = |stem| {
            self.baskets
                .contains_key(&format!("{COLLECTION}{stem}.obj"))
        };
        let is_chosen = |stem: &&str| chosen.is_none_or(|tag| is_named_by(stem, tag));
        match Vec::from_iter(stems.iter().copied().filter(is_chosen))[..] {
            _ if stems.is_empty() => Err(
                "it is an EDM file with no FEDRawDataCollection; give a file \
                of the RAW or GEN-SIM-RAW tier"
                    .to_owned(),
            ),
            [] => {
                let tag = excerpt(chosen.unwrap_or_default());
                Err(format!(
                    "it has no raw collection {tag}, only {}",
                    listed(&stems)
                ))
            }
            [stem] if is_unsplit(stem) => Ok(stem.to_owned()),
            [_] => Err(
                "its raw collection is split into `.obj.data_`, which is not read; have CMSSW \
                copy the file with splitLevel = 1"
                    .to_owned(),
            ),
            ref several => Err(format!(
                "it has several raw collections; choose one with --collection: {}",
                listed(several)
            )),
        }
    }
}

/// `tag` is `label`, `label:instance:process` with parts left empty at will, or the branch's name.
fn is_named_by(stem: &str, tag: &str) -> bool {
    let tag = tag.strip_prefix(COLLECTION).unwrap_or(tag);
    let (tag, mut own) = (tag.split('.').next().unwrap_or_default(), stem.split('_'));
    let mut parts = tag.split([':', '_']);
    parts.all(|part| own.next().is_some_and(|own| part.is_empty() || part == own))
}

pub(super) struct Edm(Branches, Log);

impl Edm {
    /// The current entry, or a clause about what is wrong with it.
    fn event(&self) -> Result<RawEvent<'_>, &'static str> {
        let mut entries = self.0.entries();
        let [fragments, identity, present] = [(); 3].map(|()| entries.next());
        let (_, (event, is_simulated)) =
            auxiliary(identity.unwrap_or_default()).or(Err("its EventAuxiliary is broken"))?;
        let pieces = match collection(fragments.unwrap_or_default()) {
            _ if present == Some(&[0]) => Vec::new(),
            Ok((_, pieces)) => pieces,
            Err(_) => return Err("its collection of fragments is broken"),
        };
        Ok(RawEvent::apart(event, is_simulated, pieces, self.0.place()))
    }
}

impl Container for Edm {
    fn next(&mut self) -> Result<Option<RawEvent<'_>>> {
        while self.0.advance()? {
            match self.event() {
                Ok(_) => {
                    let is_absent = self.0.entries().nth(2) == Some(&[0]);
                    self.1.skip("absent_collection", is_absent.into());
                    return Ok(self.event().ok());
                }
                Err(why) => self.0.drop_entry(why),
            }
        }
        Ok(None)
    }

    fn survey(&mut self, contents: Contents, part_bytes: NonZeroU64) -> Result<Survey> {
        Ok(self.0.survey(contents, part_bytes))
    }
}
