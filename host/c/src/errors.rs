//! The boundary: pointers are checked, and errors and panics become a code and a message.

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Once;

/// How a call ended. 2 and 4 are the command's exit statuses.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Code {
    Ok = 0,
    /// Bad options, settings, conditions or input, or a missing device.
    Refused = 2,
    /// An I/O failure or a lost device.
    Stopped = 4,
    /// A null pointer, or an object of another kernel.
    Misuse = 5,
    /// A fault in pulsegate.
    Internal = 6,
}

/// Why a call failed.
pub struct Error {
    code: Code,
    message: CString,
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

impl Error {
    pub fn new(code: Code, message: impl ToString) -> Self {
        Self {
            code,
            message: c_string(&message.to_string()),
        }
    }

    pub fn null(name: &str) -> Self {
        Self::new(Code::Misuse, format!("`{name}` is null"))
    }
}

impl From<pulsegate_engine::Error> for Error {
    fn from(error: pulsegate_engine::Error) -> Self {
        match error.is_refusal() {
            true => Self::new(Code::Refused, error),
            false => Self::new(Code::Stopped, error),
        }
    }
}

pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // The hook is that of the library's own copy of Rust's runtime, which no other code can see.
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| std::panic::set_hook(Box::new(|_| {})));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref().copied());
        Err(Error::new(
            Code::Internal,
            format!("pulsegate failed: {}", text.unwrap_or("no cause is known")),
        ))
    })
}

/// Runs a call, and puts its error where `error` points, unless that is null.
pub unsafe fn call(error: *mut *mut Error, work: impl FnOnce() -> Result<()>) -> Code {
    let failure = caught(work).err();
    let code = failure.as_ref().map_or(Code::Ok, |failure| failure.code);
    // SAFETY: it is null or can be written.
    if !error.is_null() {
        unsafe { error.write(into_raw(failure)) };
    }
    code
}

/// Like [`call`], and puts what was made, or else null, where `made` points.
pub unsafe fn make<T>(
    made: *mut *mut T,
    error: *mut *mut Error,
    work: impl FnOnce() -> Result<Option<T>>,
) -> Code {
    // SAFETY: both are null or can be written.
    unsafe {
        call(error, || {
            if made.is_null() {
                return Err(Error::new(
                    Code::Misuse,
                    "the pointer for what is made is null",
                ));
            }
            made.write(std::ptr::null_mut());
            made.write(into_raw(work()?));
            Ok(())
        })
    }
}

pub fn into_raw<T>(object: Option<T>) -> *mut T {
    object.map_or(std::ptr::null_mut(), |object| {
        Box::into_raw(Box::new(object))
    })
}

pub unsafe fn free<T>(object: *mut T) {
    if !object.is_null() {
        // SAFETY: it came from `into_raw`, and the caller gives it up.
        _ = caught(|| {
            drop(unsafe { Box::from_raw(object) });
            Ok(())
        });
    }
}

pub unsafe fn object<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: it is null or lives for the call.
    unsafe { pointer.as_ref() }.ok_or_else(|| Error::null(name))
}

pub unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if pointer.is_null() => Err(Error::null(name)),
        _ if !pointer.is_aligned() || count > isize::MAX as usize / size_of::<T>() => {
            Err(Error::new(
                Code::Misuse,
                format!("`{name}` is misaligned, or cannot have {count} elements"),
            ))
        }
        // SAFETY: the caller has that many elements there.
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, count) }),
    }
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a OsStr> {
    // SAFETY: it is null or ends with a zero.
    Ok(OsStr::from_bytes(
        unsafe { CStr::from_ptr(object(pointer, name).map(|_| pointer)?) }.to_bytes(),
    ))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_error_code(error: *const Error) -> Code {
    unsafe { error.as_ref() }.map_or(Code::Ok, |error| error.code)
}

/// What the command would print after "error: ".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_error_message(error: *const Error) -> *const c_char {
    unsafe { error.as_ref() }
        .map_or(c"", |error| &error.message)
        .as_ptr()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pulsegate_error_free(error: *mut Error) {
    unsafe { free(error) }
}
