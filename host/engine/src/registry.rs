//! Every kernel that the command, the service and Python know.

use std::ops::Deref;
use std::sync::LazyLock;

use pulsegate_kernels::{Kernel as _, Outline, find_name};

use crate::card::{self, HcalOnCard};
use crate::{BackendName, BackendOptions, Error, Kernel, Result};

/// Work that can be done with any kernel.
pub trait KernelTask {
    type Output;

    fn with<K: Kernel>(self) -> Self::Output;
}

/// A kernel that is chosen at run time.
#[derive(Clone, Copy, Debug)]
pub struct AnyKernel(&'static Outline);

macro_rules! register {
    ($($(#[$condition:meta])* $kernel:ty,)*) => {
        static KERNELS: LazyLock<Vec<Outline>> = LazyLock::new(|| vec![$($(#[$condition])* Outline::of::<$kernel>(),)*]);

        $($(#[$condition])* impl Kernel for $kernel {})*

        impl AnyKernel {
            pub fn perform<T: KernelTask>(self, task: T) -> T::Output {
                match self.name {
                    $($(#[$condition])* <$kernel as pulsegate_kernels::Kernel>::NAME => task.with::<$kernel>(),)*
                    other => unreachable!("{other} is not registered"),
                }
            }
        }
    };
}

register! {
    pulsegate_kernels::hcal::Hcal,
    pulsegate_kernels::ecal::Ecal,
    pulsegate_kernels::tpc::Tpc,
    #[cfg(feature = "example")] pulsegate_kernels::example::Example,
}

impl AnyKernel {
    pub fn all() -> impl Iterator<Item = Self> {
        KERNELS.iter().map(Self)
    }

    /// As [`Self::perform`], but with raw events for items if a backend is a card or simulates one.
    pub fn perform_with<T: KernelTask>(
        self,
        options: &BackendOptions,
        backends: &[BackendName],
        task: T,
    ) -> Result<T::Output> {
        let takes_raw = |&name: &BackendName| card::is_hardware(name, options);
        match self.name == HcalOnCard::NAME
            && backends.iter().any(takes_raw)
            && options.design.names_card::<HcalOnCard>()?
        {
            true => Ok(task.with::<HcalOnCard>()),
            false => Ok(self.perform(task)),
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        let names = Vec::from_iter(KERNELS.iter().map(|kernel| kernel.name));
        Ok(Self(
            &KERNELS[find_name("kernel", name, &names).map_err(Error::Refused)?],
        ))
    }

    /// The names of those that have a property.
    pub fn names(has: impl Fn(&Outline) -> bool, separator: &str) -> String {
        let kernels = KERNELS
            .iter()
            .filter(|kernel| kernel.is_listed && has(kernel));
        Vec::from_iter(kernels.map(|kernel| kernel.name)).join(separator)
    }
}

impl Deref for AnyKernel {
    type Target = Outline;

    fn deref(&self) -> &Outline {
        self.0
    }
}

/// Refuses an option that is given to a kernel which does not take it, and names those that do.
pub fn require_for<K: Kernel>(
    option: &str,
    is_given: bool,
    takes: impl Fn(&Outline) -> bool,
) -> Result<()> {
    match is_given && !takes(&K::outline()) {
        true => Err(Error::refused(format!(
            "{option} is for {}",
            AnyKernel::names(takes, " and ")
        ))),
        false => Ok(()),
    }
}
