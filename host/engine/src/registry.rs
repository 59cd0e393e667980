//! Every kernel that the command, the service and Python know.

use std::path::Path;
use std::sync::LazyLock;

use pulsegate_formats::stated_text;
use pulsegate_kernels::{Kernel as _, Outline, Variant, find_name};

use crate::card::{self, HcalOnCard};
use crate::{BackendName, BackendOptions, Error, Kernel, Result};

/// Work that can be done with any kernel.
pub trait KernelTask {
    type Output;

    fn with<K: Kernel>(self) -> Self::Output;
}

/// A kernel that is chosen at run time.
#[derive(Clone, Copy, Debug, derive_more::Deref)]
#[deref(forward)]
pub struct AnyKernel(&'static Outline);

macro_rules! register {
    ($($(#[$condition:meta])* $kernel:ty,)*) => {
        static KERNELS: LazyLock<Vec<Outline>> = LazyLock::new(|| vec![$($(#[$condition])* Outline::of::<$kernel>(),)*]);

        $($(#[$condition])* impl Kernel for $kernel {})*

        impl AnyKernel {
            pub fn perform<T: KernelTask>(self, task: T) -> T::Output {
                $($(#[$condition])* if (self.name, self.variant) == (<$kernel>::NAME, <$kernel>::VARIANT) {
                    return task.with::<$kernel>();
                })*
                unreachable!("{} is not registered", self.name)
            }
        }
    };
}

register! {
    pulsegate_kernels::hcal::Hcal,
    pulsegate_kernels::ecal::Ecal,
    pulsegate_kernels::multifit::Multifit,
    pulsegate_kernels::tpc::Tpc,
    #[cfg(feature = "example")] pulsegate_kernels::example::Example,
}

impl AnyKernel {
    /// One for each name.
    pub fn all() -> impl Iterator<Item = Self> {
        KERNELS
            .iter()
            .filter(|kernel| kernel.variant.is_none())
            .map(Self)
    }

    /// The other kernels of its name, each with the setting that chooses it.
    pub fn variants(self) -> impl Iterator<Item = (Self, Variant)> {
        KERNELS
            .iter()
            .filter(move |other| other.name == self.name)
            .filter_map(|other| Some((Self(other), other.variant?)))
    }

    /// The kernel of this name that the settings or the design file ask for. Keep a `PipeMemory` until they are read.
    pub fn chosen_by(
        self,
        config: Option<&Path>,
        overrides: &[String],
        design: Option<&Path>,
    ) -> Result<Self> {
        for (kernel, Variant { key, value }) in self.variants() {
            let asks = |text: String| {
                find_name(key, text.trim_matches([' ', '"', '\'']), &[value]).is_ok()
            };
            let in_settings = stated_text(config, overrides, key).map(asks);
            let in_design = stated_text(design, &[], key).map(asks);
            match [in_settings, in_design] {
                [Some(false), Some(true)] => {
                    let cause = format!("its {key} is `{value}`, and that of the settings is not");
                    let file = design.unwrap_or("".as_ref()).display();
                    return Err(Error::in_file(file, cause));
                }
                [Some(true), _] | [None, Some(true)] => return Ok(kernel),
                _ => {}
            }
        }
        Ok(self)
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
        let names = Vec::from_iter(Self::all().map(|kernel| kernel.name));
        let position = find_name("kernel", name, &names).map_err(Error::Refused)?;
        Ok(Vec::from_iter(Self::all())[position])
    }

    /// The names of those that have a property.
    pub fn names(has: impl Fn(&Outline) -> bool, separator: &str) -> String {
        let name = |kernel: &Outline| match kernel.variant {
            None => Some(kernel.name.to_owned()),
            Some(_) if Self::all().any(|usual| usual.name == kernel.name && has(&usual)) => None,
            Some(variant) => Some(format!("{}'s {}", kernel.name, variant.value)),
        };
        let kernels = KERNELS.iter().filter(|own| own.is_listed && has(own));
        Vec::from_iter(kernels.filter_map(name)).join(separator)
    }
}

/// Refuses an option that is given to a kernel which does not take it, and names those that do.
pub fn require_for<K: Kernel>(
    option: &str,
    is_given: bool,
    takes: impl Fn(&Outline) -> bool,
) -> Result<()> {
    if !is_given || takes(&K::outline()) {
        return Ok(());
    }
    Err(Error::Refused(match K::VARIANT {
        Some(variant) if takes(&*AnyKernel::named(K::NAME)?) => {
            format!("{option} is not for the {}", variant.value)
        }
        _ => format!("{option} is for {}", AnyKernel::names(takes, " and ")),
    }))
}
