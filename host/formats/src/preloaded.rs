//! Settings, maps and conditions that several jobs share.

use std::sync::{Arc, Mutex, PoisonError};

use crate::{Calendar, Contents, Detector, Folder, InputOptions, Opener, Result};

type Calendars<T> = Vec<(Contents, Arc<Calendar<T>>)>;

/// Each table is read once, when a job first needs it. The folder's log hears its warnings.
pub struct Preloaded<D: Detector> {
    folder: Folder,
    settings: D::Settings,
    opener: Arc<Opener<D::Item>>,
    calendars: Mutex<Calendars<D::Conditions>>,
}

impl<D: Detector> Preloaded<D> {
    pub fn new(folder: Folder, settings: D::Settings, options: &InputOptions) -> Result<Self> {
        Ok(Self {
            opener: Arc::new(D::opener(&folder, &settings, options)?),
            calendars: Mutex::default(),
            folder,
            settings,
        })
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn settings(&self) -> &D::Settings {
        &self.settings
    }

    /// Like [`Detector::opener`].
    pub fn opener(&self) -> Opener<D::Item> {
        let opener = self.opener.clone();
        Box::new(move |source| opener(source))
    }

    /// Like [`Detector::calendar`].
    pub fn calendar(&self, contents: Contents) -> Result<Calendar<D::Conditions>> {
        let mut calendars = (self.calendars.lock()).unwrap_or_else(PoisonError::into_inner);
        let calendar = match calendars.iter().find(|(known, _)| *known == contents) {
            Some((_, calendar)) => calendar.clone(),
            None => {
                let calendar = D::calendar(&self.folder, &self.settings, contents)?;
                calendars.push_mut((contents, Arc::new(calendar))).1.clone()
            }
        };
        let listed = calendar.clone();
        Ok(Calendar {
            varies: calendar.varies(),
            sets: Box::new(move || listed.sets()),
            lookup: Box::new(move |event| calendar.covering(event)),
        })
    }
}
