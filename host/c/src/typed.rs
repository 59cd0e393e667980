//! Hides which kernel the engine's objects are for.

use std::any::Any;
use std::path::Path;
use std::sync::Arc;

use pulsegate_engine::embedded::{Answer, Embedded, Input, Wishes};
use pulsegate_engine::{BackendName, Error as Cause, Job, Kernel, KernelTask};
use pulsegate_formats::Handed;
use pulsegate_kernels::ecal::UncalibratedHit;
use pulsegate_kernels::{Detector, Event};

use crate::errors::{Code, Error, Result, caught};
use crate::inputs::Hit;
use crate::results::Answered;

pub type AnyInput = Arc<dyn Any + Send + Sync>;
pub type Inputs = Box<dyn FnMut() -> Result<Option<AnyInput>> + Send>;
pub type Done = Box<dyn FnOnce(Result<Answered>) + Send>;

/// What a caller has of one event.
pub enum Data<'a> {
    Fragments(Handed),
    Pages(Handed),
    Digis {
        event: Event,
        detids: &'a [u32],
        words: &'a [u16],
        length: usize,
        stride: usize,
        presamples: Option<u8>,
    },
    Hits(Event, &'a [Hit]),
}

pub trait AnyKernel: Send + Sync {
    fn uses_device(&self) -> bool;
    fn change_conditions(&self, folder: &Path) -> Result<()>;
    fn input(&self, data: Data) -> Result<AnyInput>;
    fn read(&self, path: &Path) -> Result<Inputs>;
    fn reconstruct(&self, input: AnyInput) -> Result<Answered>;
    fn submit(&self, input: AnyInput, done: Done) -> Result<()>;
}

pub struct Open(pub Job, pub BackendName, pub Wishes);

impl KernelTask for Open {
    type Output = Result<Box<dyn AnyKernel>>;

    fn with<K: Kernel>(self) -> Self::Output {
        Ok(Box::new(Embedded::<K>::open(self.0, self.1, self.2)?))
    }
}

fn own<K: Kernel>(input: AnyInput) -> Result<Arc<Input<K>>> {
    input
        .downcast()
        .map_err(|_| Error::new(Code::Misuse, "the input was made by another kind of kernel"))
}

impl<K: Kernel> AnyKernel for Embedded<K> {
    fn uses_device(&self) -> bool {
        self.backend().uses_device()
    }

    fn change_conditions(&self, folder: &Path) -> Result<()> {
        Ok(self.change_conditions(folder)?)
    }

    fn input(&self, data: Data) -> Result<AnyInput> {
        let refuse =
            |what: &str| Cause::refused(format!("{} takes no {what} with these options", K::NAME));
        let input = match data {
            Data::Fragments(_) if K::DETECTOR.is_framed => Err(refuse("fragments")),
            Data::Pages(_) if !K::DETECTOR.is_framed => Err(refuse("pages")),
            Data::Fragments(handed) | Data::Pages(handed) => self.unpack(handed),
            Data::Digis {
                event,
                detids,
                words,
                length,
                stride,
                presamples,
            } => {
                let rows = (0..detids.len()).map(|index| &words[index * stride..][..length]);
                let digis = K::Detector::digis(detids, rows, presamples);
                self.input(event, digis.ok_or_else(|| refuse("digis"))?, false)
            }
            Data::Hits(event, hits) => {
                let mut items = Vec::with_capacity(hits.len());
                for hit in hits {
                    let own = UncalibratedHit {
                        amplitude: hit.amplitude,
                        amplitude_error: hit.amplitude_error,
                        jitter: hit.jitter,
                        chi2: hit.chi2,
                        aux: hit.aux,
                        flags: hit.flags,
                    };
                    items.push(K::Detector::hit(hit.detid, own).ok_or_else(|| refuse("hits"))?);
                }
                self.input(event, items, true)
            }
        };
        Ok(Arc::new(input?))
    }

    fn read(&self, path: &Path) -> Result<Inputs> {
        let mut file = self.read(path)?;
        Ok(Box::new(move || {
            Ok(file.next_input()?.map(|input| Arc::new(input) as AnyInput))
        }))
    }

    fn reconstruct(&self, input: AnyInput) -> Result<Answered> {
        Ok(Answered::new(self.reconstruct(own(input)?)?))
    }

    fn submit(&self, input: AnyInput, done: Done) -> Result<()> {
        let finish = |answer: pulsegate_engine::Result<Answer<K>>| {
            done(caught(|| Ok(Answered::new(answer?))))
        };
        Ok(self.submit(own(input)?, finish)?)
    }
}
