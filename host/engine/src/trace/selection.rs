//! Which channel is traced.

use pulsegate_kernels::{Coordinates, Detector, Event, Place, Properties, find_name};

use crate::{Error, Kernel, Result};

/// What is left out matches the first that comes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// The event or the time frame.
    pub event: Option<u64>,
    /// The detid, or sector, row, pad and time; then zeros.
    pub place: Option<Place>,
    /// In place of a detid: all of the channel's coordinates, by name.
    pub coordinates: Vec<(&'static str, i32)>,
    /// With those, for a place that two subdetectors have.
    pub subdetector: Option<String>,
}

impl Selection {
    /// Refuses coordinates that are not the detector's.
    pub(super) fn check(&self, detector: &Properties) -> Result<()> {
        if self.coordinates.is_empty() && self.subdetector.is_none() {
            return Ok(());
        }
        let is_given = |name: &&str| self.coordinates.iter().any(|(given, _)| given == name);
        let is_whole =
            |set: &&[&str]| set.len() == self.coordinates.len() && set.iter().all(is_given);
        let Some(known) = (detector.coordinates).filter(|known| known.sets.iter().any(is_whole))
        else {
            let sets = detector.coordinates.map_or(&[][..], |known| known.sets);
            let sets = sets.iter().chain([&detector.place_columns]);
            let sets = Vec::from_iter(sets.map(|set| format!("--{}", set.join(" --"))));
            return Err(Error::refused(format!(
                "this kernel takes a channel by {}",
                sets.join(", or by ")
            )));
        };
        (self.subdetector.iter())
            .try_for_each(|name| find_name("subdetector", name, known.subdetectors).map(drop))
            .map_err(Error::Refused)
    }

    fn is_at(&self, known: &Coordinates, detid: u32) -> bool {
        (known.locate)(detid).is_some_and(|location| {
            let is_its =
                |name: &String| find_name("subdetector", name, &[location.subdetector]).is_ok();
            self.subdetector.iter().all(is_its)
                && (known.named(location)).all(|named| self.coordinates.contains(&named))
        })
    }

    /// The position of its item among an event's.
    pub(super) fn find<K: Kernel>(
        &self,
        event: &Event,
        items: &[K::Item],
    ) -> Result<Option<usize>> {
        let Some(known) = K::DETECTOR
            .coordinates
            .filter(|_| !self.coordinates.is_empty())
        else {
            return Ok(items.iter().position(|item| match self.place {
                Some(place) => K::Detector::covers(item, place),
                None => K::Detector::place(item).is_some(),
            }));
        };
        let mut found = items.iter().enumerate().filter_map(|(position, item)| {
            let [detid, ..] = K::Detector::place(item)?;
            let subdetector = (known.locate)(detid)?.subdetector;
            self.is_at(known, detid).then_some((position, subdetector))
        });
        let Some((position, first)) = found.next() else {
            return Ok(None);
        };
        match found.find(|&(_, other)| other != first) {
            Some((_, other)) => Err(Error::refused(format!(
                "event {} has {} in both {first} and {other}; choose with --subdetector",
                event.number,
                self.channel(&K::DETECTOR).unwrap_or_default()
            ))),
            None => Ok(Some(position)),
        }
    }

    /// In words, if one is named.
    pub(super) fn channel(&self, detector: &Properties) -> Option<String> {
        let named = self
            .coordinates
            .iter()
            .map(|(name, value)| format!("{name} {value}"));
        let parts = Vec::from_iter(self.subdetector.iter().cloned().chain(named));
        (self.place.map(|place| detector.describe(place)))
            .or((!parts.is_empty()).then(|| parts.join(", ")))
    }
}
