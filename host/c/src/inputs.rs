//! Events from the caller's memory, and from files.

use std::ffi::{c_char, c_void};
use std::sync::{Mutex, PoisonError};

use pulsegate_formats::Handed;

use crate::errors::{Code, Error, Result, array, free, make, object, text};
use crate::kernel::Kernel;
use crate::typed::{AnyInput, Data, Inputs};

/// One event, unpacked, with the conditions that were in use. It keeps none of the caller's memory.
pub struct Input(pub AnyInput);

/// Any file that `pulsegate run` reads.
pub struct File(Mutex<Inputs>);

/// What is known of an event or a time frame. A run, lumi or time of 0 is not known.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Event {
    pub number: u64,
    /// For ECAL: Unix seconds times 2^32, plus microseconds.
    pub time: u64,
    pub run: u32,
    /// The luminosity section.
    pub lumi: u32,
}

/// The data of one FED. One of no bytes is passed over.
#[repr(C)]
pub struct Fragment {
    pub data: *const c_void,
    pub size: usize,
    pub fed: u16,
}

/// Whole TPC pages, back to back.
#[repr(C)]
pub struct Pages {
    pub data: *const c_void,
    pub size: usize,
}

/// Digis of one length, as CMSSW's collections hold them.
#[repr(C)]
pub struct Digis {
    pub count: usize,
    pub detids: *const u32,
    /// Digi i has `length` words from `i * stride` on. For HCAL they are the header and the samples.
    pub words: *const u16,
    pub length: usize,
    pub stride: usize,
    /// For HCAL's flavour 5: the index of the sample of interest.
    pub presamples: u8,
}

/// An uncalibrated hit of ECAL.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Hit {
    pub detid: u32,
    pub amplitude: f32,
    pub amplitude_error: f32,
    pub jitter: f32,
    pub chi2: f32,
    pub aux: u32,
    pub flags: u32,
}

impl From<Event> for pulsegate_kernels::Event {
    fn from(event: Event) -> Self {
        let known = |number: u32| (number != 0).then_some(number);
        Self {
            number: event.number,
            time: (event.time != 0).then_some(event.time),
            run: known(event.run),
            lumi: known(event.lumi),
        }
    }
}

impl From<pulsegate_kernels::Event> for Event {
    fn from(event: pulsegate_kernels::Event) -> Self {
        Self {
            number: event.number,
            time: event.time.unwrap_or(0),
            run: event.run.unwrap_or(0),
            lumi: event.lumi.unwrap_or(0),
        }
    }
}

unsafe fn made_of<'a>(
    (kernel, event): (*const Kernel, *const Event),
    (input, error): (*mut *mut Input, *mut *mut Error),
    data: impl FnOnce(Handed) -> Result<Data<'a>>,
) -> Code {
    unsafe {
        make(input, error, || {
            let mut handed = Handed::default();
            handed.event = (*object(event, "event")?).into();
            Ok(Some(Input(
                object(kernel, "kernel")?.0.input(data(handed)?)?,
            )))
        })
    }
}

/// Checks and unpacks an event of HCAL or ECAL. Simulation may have left out the checksums.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_input_of_fragments(
    kernel: *const Kernel,
    event: *const Event,
    fragments: *const Fragment,
    count: usize,
    is_simulated: bool,
    input: *mut *mut Input,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        made_of((kernel, event), (input, error), |mut handed| {
            handed.is_simulated = is_simulated;
            for fragment in array(fragments, count, "fragments")? {
                handed.add_fragment(
                    fragment.fed,
                    array(fragment.data.cast(), fragment.size, "a fragment's data")?,
                );
            }
            Ok(Data::Fragments(handed))
        })
    }
}

/// Checks and unpacks a time frame of the TPC. If `first_orbit` is null, the settings or the pages give it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_input_of_pages(
    kernel: *const Kernel,
    event: *const Event,
    pages: *const Pages,
    count: usize,
    first_orbit: *const u32,
    input: *mut *mut Input,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        made_of((kernel, event), (input, error), |mut handed| {
            handed.first_orbit = first_orbit.as_ref().copied();
            for block in array(pages, count, "pages")? {
                handed.add_pages(array(block.data.cast(), block.size, "the pages' data")?);
            }
            Ok(Data::Pages(handed))
        })
    }
}

/// The results come in the order of the digis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_input_of_digis(
    kernel: *const Kernel,
    event: *const Event,
    digis: *const Digis,
    input: *mut *mut Input,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        made_of((kernel, event), (input, error), |handed| {
            let &Digis {
                count,
                detids,
                words,
                length,
                stride,
                presamples,
            } = object(digis, "digis")?;
            if length > stride {
                return Err(Error::new(
                    Code::Misuse,
                    format!("digis of {length} words cannot have a stride of {stride}"),
                ));
            }
            let span = count
                .checked_sub(1)
                .map_or(0, |last| last.saturating_mul(stride).saturating_add(length));
            let (detids, words) = (
                array(detids, count, "detids")?,
                array(words, span, "words")?,
            );
            Ok(Data::Digis {
                event: handed.event,
                detids,
                words,
                length,
                stride,
                presamples: Some(presamples),
            })
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_input_of_hits(
    kernel: *const Kernel,
    event: *const Event,
    hits: *const Hit,
    count: usize,
    input: *mut *mut Input,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        made_of((kernel, event), (input, error), |handed| {
            Ok(Data::Hits(handed.event, array(hits, count, "hits")?))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_input_free(input: *mut Input) {
    unsafe { free(input) }
}

/// All its events get the conditions that are in use now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_file_open(
    kernel: *const Kernel,
    path: *const c_char,
    file: *mut *mut File,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        make(file, error, || {
            Ok(Some(File(
                object(kernel, "kernel")?
                    .0
                    .read(text(path, "path")?.as_ref())?
                    .into(),
            )))
        })
    }
}

/// Gives the next event, or a piece of a long time frame, and null after the last input. That one has no event,
/// and carries the damage that came after the others.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_file_next(
    file: *mut File,
    input: *mut *mut Input,
    error: *mut *mut Error,
) -> Code {
    unsafe {
        make(input, error, || {
            Ok(object(file, "file")?
                .0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)()?
            .map(Input))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_file_close(file: *mut File) {
    unsafe { free(file) }
}
