//! Opening a kernel, and having it work.

use std::ffi::{c_char, c_void};

use crate::errors::{Code, Error, Result, array, call, free, into_raw, make, object, text};
use crate::inputs::Input;
use crate::options::parse;
use crate::results::Answered;
use crate::signals::Handlers;
use crate::typed::{AnyKernel, Open};

/// A kernel with its settings, conditions and backend. Any number of threads may use it at once.
pub struct Kernel(pub Box<dyn AnyKernel>);

/// An option of `pulsegate run` without its dashes, such as {"backend", "fixed"}. A switch needs no value.
#[repr(C)]
pub struct Choice {
    pub name: *const c_char,
    pub value: *const c_char,
}

/// Gets either a result or an error, and must free it. It runs on the library's thread, so it should be brief.
pub type Callback =
    Option<unsafe extern "C" fn(context: *mut c_void, result: *mut Answered, error: *mut Error)>;

/// `name` is "hcal", "ecal" or "tpc". It reads the conditions, and tests a device.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_open(
    name: *const c_char,
    options: *const Choice,
    count: usize,
    kernel: *mut *mut Kernel,
    error: *mut *mut Error,
) -> Code {
    let open = || unsafe {
        let kind = pulsegate_engine::AnyKernel::named(&text(name, "name")?.to_string_lossy())?;
        let pair = |option: &Choice| {
            Ok((
                text(option.name, "an option's name")?,
                text(option.value, "").ok(),
            ))
        };
        let pairs: Vec<_> = array(options, count, "options")?
            .iter()
            .map(pair)
            .collect::<Result<_>>()?;
        let (job, backend, wishes) = parse(&pairs)?;
        let _handlers = backend.uses_device().then(Handlers::save);
        let (options, _pipes) = (
            job.backend_options.clone(),
            pulsegate_engine::PipeMemory::begin(),
        );
        let kind = kind.chosen_by(
            job.config.as_deref(),
            &job.overrides,
            options.design.file.as_deref(),
        )?;
        Ok(Some(Kernel(kind.perform_with(
            &options,
            &[backend],
            Open(job, backend, wishes),
        )??)))
    };
    unsafe { make(kernel, error, open) }
}

/// Waits for all that was submitted, and ends the kernel's threads. Its inputs, files and results stay valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_close(kernel: *mut Kernel) {
    unsafe { free(kernel) }
}

/// Inputs that are made from now on get the conditions in this folder. After a failure the earlier ones stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_change_conditions(
    kernel: *const Kernel,
    folder: *const c_char,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        call(error, || {
            let kernel = &object(kernel, "kernel")?.0;
            let _handlers = kernel.uses_device().then(Handlers::save);
            kernel.change_conditions(text(folder, "folder")?.as_ref())
        })
    }
}

/// `float` and `reference` do the work on the calling thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_reconstruct(
    kernel: *const Kernel,
    input: *const Input,
    result: *mut *mut Answered,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        make(result, error, || {
            object(kernel, "kernel")?
                .0
                .reconstruct(object(input, "input")?.0.clone())
                .map(Some)
        })
    }
}

/// Returns at once, and the input may then be freed. If it gives PULSEGATE_CODE_OK, `done` is called once, and else never.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_submit(
    kernel: *const Kernel,
    input: *const Input,
    done: Callback,
    context: *mut c_void,
    error: *mut *mut Error,
) -> Code {
    let context = context.expose_provenance();
    unsafe {
        call(error, || {
            let done = done.ok_or_else(|| Error::new(Code::Misuse, "`done` is null"))?;
            let finish = move |result: Result<Answered>| {
                let (result, error) =
                    result.map_or_else(|error| (None, Some(error)), |result| (Some(result), None));
                done(
                    std::ptr::with_exposed_provenance_mut(context),
                    into_raw(result),
                    into_raw(error),
                )
            };
            object(kernel, "kernel")?
                .0
                .submit(object(input, "input")?.0.clone(), Box::new(finish))
        })
    }
}
