//! The emitted Verilog, compiled by Verilator into a shared library that is kept in a cache.

use std::ffi::c_void;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use libloading::Library;
use pulsegate_hdl::SourceFile;
use sha2::{Digest, Sha256};

use super::{RtlError, Wrapper};
use crate::tool::{Tool, at, folder_with};

const VERILATOR: Tool = Tool::named("verilator");
const MAKE: Tool = Tool::named("make");
const COMPILER: Tool = Tool::named("g++");

const VERILATE: &str = "--cc --exe --top-module wrapper -o model.so --x-assign unique --x-initial unique \
    --output-split 60000 --output-split-cfuncs 500 -Wno-fatal \
    -CFLAGS -fPIC -CFLAGS -fvisibility=hidden -LDFLAGS -shared";
const COMPILE: &str = "-C obj_dir -f Vwrapper.mk OPT_FAST=-O1 OPT_GLOBAL=-O0 OBJCACHE=";

type Open = unsafe extern "C" fn() -> *mut c_void;
type Tick = unsafe extern "C" fn(*mut c_void, *const u64, *mut u64);
type Close = unsafe extern "C" fn(*mut c_void);

pub(super) struct Verilated {
    model: *mut c_void,
    tick: Tick,
    close: Close,
    /// Of the inputs and the outputs.
    words: [usize; 2],
}

// SAFETY: the model has a context of its own, starts no threads, and is reached only through `&mut`.
#[expect(unsafe_code, reason = "owns a foreign object")]
unsafe impl Send for Verilated {}

impl Verilated {
    #[expect(unsafe_code, reason = "foreign calls")]
    pub fn start(mut sources: Vec<SourceFile>, words: [usize; 2]) -> Result<Self, RtlError> {
        let face = include_str!("verilated.cpp").into();
        sources.push(SourceFile::new("verilated_face.cpp", face));
        let path = cached_library(&sources)?;
        let context = format!(
            "loading {} (delete it to have it built again)",
            path.display()
        );
        let unusable = |error| RtlError::io(&context, io::Error::other(error));
        // SAFETY: the library was built from `verilated.cpp`, which defines these functions with
        // these types. It stays loaded, as Verilator's thread-local destructors may run later.
        unsafe {
            let library = Box::leak(Box::new(Library::new(&path).map_err(unusable)?));
            let open = *library.get::<Open>("pulsegate_open").map_err(unusable)?;
            let tick = *library.get::<Tick>("pulsegate_tick").map_err(unusable)?;
            let close = *library.get::<Close>("pulsegate_close").map_err(unusable)?;
            Ok(Self {
                model: open(),
                tick,
                close,
                words,
            })
        }
    }
}

impl Wrapper for Verilated {
    #[expect(unsafe_code, reason = "a foreign call")]
    fn tick(&mut self, inputs: &[u64], outputs: &mut [u64]) -> Result<(), RtlError> {
        assert_eq!([inputs.len(), outputs.len()], self.words);
        // SAFETY: the model is open, and its wrapper's ports have the sizes of these two vectors.
        unsafe { (self.tick)(self.model, inputs.as_ptr(), outputs.as_mut_ptr()) };
        Ok(())
    }
}

impl Drop for Verilated {
    #[expect(unsafe_code, reason = "a foreign call")]
    fn drop(&mut self) {
        // SAFETY: the model is open, and is not used again.
        unsafe { (self.close)(self.model) };
    }
}

fn cache_folder() -> Result<PathBuf, RtlError> {
    let chosen = std::env::var_os("PULSEGATE_CACHE")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    let root = chosen.or_else(|| Some(dirs::cache_dir()?.join("pulsegate")));
    let homeless = || io::Error::other("there is no home folder; set PULSEGATE_CACHE");
    let root = root.ok_or_else(|| RtlError::io("finding a cache folder", homeless()))?;
    let folder = root.join("verilator");
    fs::create_dir_all(&folder).map_err(at(&folder))?;
    std::path::absolute(&folder).map_err(at(&folder))
}

/// The library for these sources, built unless the cache holds it.
fn cached_library(sources: &[SourceFile]) -> Result<PathBuf, RtlError> {
    let mut digest = Sha256::new();
    digest.update(VERILATOR.version()?);
    digest.update([VERILATE, COMPILE, std::env::consts::ARCH].concat());
    sources.iter().for_each(|file| digest.update(&file.text));
    let key = format!("{:02x}", digest.finalize()[..16].iter().format(""));
    let path = cache_folder()?.join(key).with_extension("so");
    if !path.exists() {
        // Others that need the same model wait here, and then find it.
        let lock_path = path.with_extension("lock");
        let lock = File::create(&lock_path).map_err(at(&lock_path))?;
        lock.lock().map_err(at(&lock_path))?;
        if !path.exists() {
            build(sources, &path)?;
        }
    }
    Ok(path)
}

fn build(sources: &[SourceFile], library: &Path) -> Result<(), RtlError> {
    COMPILER.version()?;
    let folder = folder_with(sources)?;
    let names = sources.iter().map(|file| file.name.as_str());
    VERILATOR.run(folder.path(), VERILATE.split_whitespace().chain(names))?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let arguments = format!("{COMPILE} -j{cores}");
    MAKE.run(folder.path(), arguments.split_whitespace())?;
    let partial = library.with_extension("part");
    fs::copy(folder.path().join("obj_dir/model.so"), &partial).map_err(at(&partial))?;
    fs::rename(&partial, library).map_err(at(library))
}
