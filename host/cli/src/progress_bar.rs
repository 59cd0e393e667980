//! A bar on the terminal for runs that take long.

use std::io::{self, IsTerminal};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use pulsegate_engine::Job;

const DELAY: Duration = Duration::from_secs(1);
const REFRESH: Duration = Duration::from_millis(200);
const TEMPLATE: &str = "{wide_bar} {percent:>3}%  {decimal_bytes_per_sec}  {eta} left";

static BAR: OnceLock<ProgressBar> = OnceLock::new();

/// Does the work under a bar, unless an input's size is unknown or rows go to the terminal too.
pub fn during<T>(job: &Job, prints_rows: bool, work: impl FnOnce() -> T) -> T {
    let size =
        |path: &std::path::PathBuf| Some(path.metadata().ok().filter(|file| file.is_file())?.len());
    let is_seen = io::stderr().is_terminal() && !(prints_rows && io::stdout().is_terminal());
    let Some(total) = job
        .inputs
        .iter()
        .map(size)
        .sum::<Option<u64>>()
        .filter(|_| is_seen)
    else {
        return work();
    };
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            let mut pause = DELAY;
            while ended.recv_timeout(std::mem::replace(&mut pause, REFRESH))
                == Err(RecvTimeoutError::Timeout)
            {
                let start = || {
                    let style =
                        ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
                    let bar = ProgressBar::new(total)
                        .with_style(style)
                        .with_position(job.progress.bytes());
                    bar.reset_eta();
                    bar
                };
                BAR.get_or_init(start).set_position(job.progress.bytes());
            }
            BAR.get().inspect(|bar| bar.finish_and_clear());
        });
        work()
    })
}

/// Takes the bar off the terminal while something else is written there.
pub fn aside(write: impl FnOnce()) {
    match BAR.get() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}
