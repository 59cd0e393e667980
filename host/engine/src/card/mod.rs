//! HCAL on an accelerator card, which takes raw fragments and gives hits.

mod backend;
mod data_sheet;
mod description;
mod kernel;
mod links;
mod on_host;

pub(crate) use data_sheet::data_sheet;
pub(crate) use description::Card;
pub use kernel::HcalOnCard;
pub(crate) use links::recording;
use pulsegate_kernels::hcal::Parameters;
use pulsegate_kernels::hcal::card::CardDesign;

use crate::design::DesignFile;
use crate::{BackendName, BackendOptions, Error, Result};

/// Whether this backend is the card itself, or simulates it. The others only share its arithmetic.
pub(crate) fn is_hardware(name: BackendName, options: &BackendOptions) -> bool {
    let binary = options.device.binary.as_deref();
    name == BackendName::Rtl
        || (name == BackendName::OpenclFixed && binary.is_some_and(pulsegate_device::is_xclbin))
}

/// The card of a design, and its logic.
pub(crate) fn lay_out(design: &DesignFile<Parameters>) -> Result<(&Card, CardDesign)> {
    let card = design
        .card()
        .ok_or_else(|| Error::refused("no card is named"))?;
    let hardware = |half: &_| design.pipelining().hardware(half);
    let logic = CardDesign::new(&design.parameters, card.floor(), hardware, Error::refused)?;
    Ok((card, logic))
}
