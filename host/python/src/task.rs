//! A job that runs without the GIL, and stops on Ctrl-C.

use std::any::Any;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use pulsegate_engine::embedded::Notes;
use pulsegate_engine::{Job, Kernel, Result, Session};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::errors::OrRaise;
use crate::options::Options;

/// How often Python's signal handlers get to run.
const POLL: Duration = Duration::from_millis(50);
/// How long a cancelled job is waited for. One that is inside a compiler ends later, unheard.
const GRACE: Duration = Duration::from_millis(500);

/// Calls `$function` with the kernel that the options name.
macro_rules! with_kernel {
    ($options:expr, $function:ident -> $output:ty $(, on $backends:expr)?) => {{
        struct Call<'a, 'py>(&'a Options<'py>);
        impl pulsegate_engine::KernelTask for Call<'_, '_> {
            type Output = PyResult<$output>;

            fn with<K: Kernel>(self) -> Self::Output {
                $function::<K>(self.0)
            }
        }
        let kernel = pulsegate_engine::AnyKernel::named(&$options.require::<String>("kernel")?);
        let (settings, _pipes) = ($options.group::<pulsegate::args::SettingsArgs>()?, pulsegate_engine::PipeMemory::begin());
        let kernel = settings.choose(kernel.or_raise()?, Some(&$options.group()?));
        with_kernel!(@perform kernel.or_raise()?, Call(&$options), $options $(, $backends)?)
    }};
    (@perform $kernel:expr, $call:expr, $options:expr) => {
        $kernel.perform($call)
    };
    (@perform $kernel:expr, $call:expr, $options:expr, $backends:expr) => {{
        let options = $options.group::<pulsegate::args::BackendArgs>()?.options();
        $kernel.perform_with(&options, $backends, $call).or_raise()?
    }};
}
pub(crate) use with_kernel;

/// One kernel's settings and conditions, for many jobs.
#[pyclass(frozen, from_py_object, module = "pulsegate._native")]
#[derive(Clone)]
pub struct Preloaded {
    tables: Arc<dyn Any + Send + Sync>,
    /// They wait here, as the threads that meet them must not touch Python.
    warnings: Notes,
}

#[pymethods]
impl Preloaded {
    #[new]
    fn new(options: Options) -> PyResult<Self> {
        with_kernel!(options, preload -> Preloaded)
    }
}

fn preload<K: Kernel>(options: &Options) -> PyResult<Preloaded> {
    let (mut job, warnings) = (options.job()?, Notes::default());
    job.log = warnings.log.clone();
    let tables = Arc::new(
        options
            .py()
            .detach(|| Session::<K>::preload(&job))
            .or_raise()?,
    );
    Ok(Preloaded { tables, warnings })
}

pub struct Task {
    pub job: Job,
    preloaded: Option<Preloaded>,
}

impl Task {
    pub fn open<K: Kernel>(&self) -> Result<Session<K>> {
        let Some(preloaded) = &self.preloaded else {
            return Session::open(&self.job);
        };
        let tables = preloaded.tables.downcast_ref();
        Session::open_preloaded(&self.job, tables.expect("they are of the job's kernel"))
    }

    /// Does `work` on a thread of its own. Its warnings are added to the list `options["warnings"]`.
    pub fn perform<T: Send + 'static>(
        options: &Options,
        mut job: Job,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let told: Bound<PyList> = options.require("warnings")?;
        let (warnings, py) = (Notes::default(), told.py());
        job.log = warnings.log.clone();
        let preloaded: Option<Preloaded> = options.get("preloaded")?;
        let earlier = preloaded.as_ref().map(|tables| tables.warnings.clone());
        let (progress, task) = (job.progress.clone(), Self { job, preloaded });

        // The channel carries nothing, and closes when the work ends in any way.
        let (alive, ended) = mpsc::channel::<()>();
        let worker = std::thread::Builder::new()
            .stack_size(8 << 20)
            .spawn(move || {
                let _alive = alive;
                work(&task)
            })?;
        py.detach(move || {
            while ended.recv_timeout(POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                if let Err(signal) = Python::attach(|py| py.check_signals()) {
                    progress.cancel();
                    _ = ended.recv_timeout(GRACE);
                    return Err(signal);
                }
            }
            Ok(())
        })?;
        let result = (worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        for message in earlier.iter().chain([&warnings]).flat_map(Notes::list) {
            told.append(message)?;
        }
        result.or_raise()
    }
}
