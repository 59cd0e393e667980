//! A design's OpenCL text, on PoCL.

use std::num::NonZeroUsize;
use std::sync::Arc;

use pulsegate_device::{Device, Driver, Options};
use pulsegate_hdl::opencl::Offload;
use pulsegate_hdl::{Columns, Contents, Design, Stream};

/// Launches are small, so that streams are cut and joined.
pub fn run(design: &Arc<Design>, contents: &Contents, streams: &[Stream]) -> Vec<Columns> {
    let (mut offload, mut options) = (Offload::new(design.clone()), Options::default());
    options.launch_items = NonZeroUsize::new(100);
    let device = Device::find(Some("portable")).unwrap();
    let mut driver = Driver::open(device, offload.program(), &options, drop)
        .unwrap_or_else(|error| panic!("{error}"));
    let contents = Arc::new(contents.clone());
    let jobs: Vec<_> = streams.iter().map(|stream| (&contents, stream)).collect();
    offload.run(&mut driver, &jobs).unwrap()
}
