//! Settings, maps and conditions that several jobs share.

use std::sync::{Arc, Mutex, PoisonError};

use pulsegate_kernels::Kernel;

use crate::{Calendar, Contents, Files, Folder, InputOptions, Opener, Result};

type Calendars<T> = Vec<(Contents, Arc<Calendar<T>>)>;

/// Each table is read once, when a job first needs it. The folder's log hears its warnings.
pub struct Preloaded<K: Kernel> {
    folder: Folder,
    settings: K::Settings,
    opener: Arc<Opener<K::Item>>,
    calendars: Mutex<Calendars<K::Conditions>>,
}

impl<K: Kernel<Detector: Files>> Preloaded<K> {
    pub fn new(folder: Folder, settings: K::Settings, options: &InputOptions) -> Result<Self> {
        Ok(Self {
            opener: Arc::new(K::Detector::opener(
                &folder,
                &K::reading(&settings),
                options,
            )?),
            calendars: Mutex::default(),
            folder,
            settings,
        })
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    pub fn settings(&self) -> &K::Settings {
        &self.settings
    }

    /// Like [`Files::opener`].
    pub fn opener(&self) -> Opener<K::Item> {
        let opener = self.opener.clone();
        Box::new(move |source| opener(source))
    }

    /// Like [`Files::calendar`].
    pub fn calendar(&self, contents: Contents) -> Result<Calendar<K::Conditions>> {
        let mut calendars = (self.calendars.lock()).unwrap_or_else(PoisonError::into_inner);
        let calendar = match calendars.iter().find(|(known, _)| *known == contents) {
            Some((_, calendar)) => calendar.clone(),
            None => {
                let calendar =
                    K::Detector::calendar(&self.folder, &K::reading(&self.settings), contents)?;
                calendars.push_mut((contents, Arc::new(calendar))).1.clone()
            }
        };
        Ok(calendar.share())
    }
}
