//! Whether a file has arrived whole.
//!
//! One that was renamed in, or given its time afterwards, is its writer's last word. One that is written in
//! place shows its end only by lying still. Neither is taken while a process here has it open to write.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::input::Input;

/// For which a file that is written in place must lie still.
const STILL: Duration = Duration::from_secs(2);
/// The same, if its content shows that more should come.
const STILL_IF_CUT: Duration = Duration::from_secs(15);

struct Sighting {
    since: Instant,
    looks_cut: bool,
}

pub(super) struct Arrivals {
    /// The waiting files, as they were last seen.
    seen: HashMap<Input, Sighting>,
    renames: Renames,
}

impl Arrivals {
    pub fn new(folder: &Path) -> Self {
        Self {
            seen: HashMap::new(),
            renames: Renames::watch(folder),
        }
    }

    /// Keeps those of the waiting files that are whole as far as can be told. Also gives one that a writer
    /// has held without a change for longer than `patience`.
    pub fn sift(&mut self, inputs: &mut Vec<Input>, patience: Duration) -> Option<PathBuf> {
        self.renames.catch_up();
        let mut earlier = std::mem::take(&mut self.seen);
        inputs.retain(|input| {
            let known = earlier.remove(input);
            let wait = match &known {
                None => Duration::MAX,
                Some(_) if self.is_final(input) => Duration::ZERO,
                Some(Sighting {
                    looks_cut: true, ..
                }) => STILL_IF_CUT,
                Some(_) => STILL,
            };
            let sighting = known.unwrap_or(Sighting {
                since: Instant::now(),
                looks_cut: false,
            });
            let is_due = sighting.since.elapsed() >= wait;
            self.seen.insert(input.clone(), sighting);
            is_due
        });
        if inputs.is_empty() {
            return None;
        }
        let open = open_for_writing();
        let is_held = |input: &mut Input| {
            let files = [Some(input.path.clone()), input.times_path()]
                .into_iter()
                .flatten();
            files
                .filter_map(|path| path.canonicalize().ok())
                .any(|path| open.contains(&path))
        };
        let held = Vec::from_iter(inputs.extract_if(.., is_held));
        let stuck = held
            .into_iter()
            .find(|input| self.seen[input].since.elapsed() > patience);
        stuck.map(|input| input.path)
    }

    /// For a file that ends early or cannot be read: whether its writer gets more time.
    pub fn may_yet_grow(&mut self, input: &Input) -> bool {
        let is_final = self.is_final(input);
        self.seen.get_mut(input).is_some_and(|sighting| {
            sighting.looks_cut = true;
            !is_final && sighting.since.elapsed() < STILL_IF_CUT
        })
    }

    fn is_final(&self, input: &Input) -> bool {
        // A write sets both times alike, and a rename or a link only one. Within one tick of the clock
        // that does not show.
        let is_sealed = |file: fs::Metadata| {
            !file.is_file()
                || (file.ctime(), file.ctime_nsec()) != (file.mtime(), file.mtime_nsec())
        };
        input
            .path
            .file_name()
            .is_some_and(|name| self.renames.names.contains(name))
            || input.path.metadata().map_or(true, is_sealed)
    }
}

/// The files that the processes of this machine have open to write, as far as we may see them.
fn open_for_writing() -> HashSet<PathBuf> {
    let entries = |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten();
    let descriptors =
        entries("/proc".into()).flat_map(|process| entries(process.path().join("fd")));
    let writes = |link: &fs::DirEntry| link.metadata().is_ok_and(|link| link.mode() & 0o200 != 0);
    descriptors
        .filter(writes)
        .filter_map(|link| link.path().read_link().ok())
        .collect()
}

/// The names that Linux has reported as renamed into a local folder, and not written since.
#[derive(Default)]
struct Renames {
    names: HashSet<OsString>,
    #[cfg(target_os = "linux")]
    reports: Option<std::os::fd::OwnedFd>,
}

#[cfg(not(target_os = "linux"))]
impl Renames {
    fn watch(_: &Path) -> Self {
        Self::default()
    }

    fn catch_up(&mut self) {}
}

#[cfg(target_os = "linux")]
impl Renames {
    fn watch(folder: &Path) -> Self {
        use rustix::fs::inotify::{CreateFlags, WatchFlags, add_watch, init};
        let kinds = WatchFlags::MOVE | WatchFlags::MODIFY | WatchFlags::DELETE;
        let reports = init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        Self {
            reports: reports.filter(|reports| add_watch(reports, folder, kinds).is_ok()),
            ..Self::default()
        }
    }

    fn catch_up(&mut self) {
        use rustix::fs::inotify::{ReadFlags, Reader};
        use std::os::unix::ffi::OsStringExt;
        let Some(reports) = &self.reports else { return };
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let mut reader = Reader::new(reports, &mut buffer);
        while let Ok(report) = reader.next() {
            match report
                .file_name()
                .map(|name| OsString::from_vec(name.to_bytes().into()))
            {
                Some(name) if report.events().contains(ReadFlags::MOVED_TO) => {
                    _ = self.names.insert(name)
                }
                Some(name) => _ = self.names.remove(&name),
                // Some were lost.
                None => self.names.clear(),
            }
        }
    }
}
