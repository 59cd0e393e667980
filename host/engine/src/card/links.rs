//! The two ways to a card: a simulator for `rtl`, and a board for `opencl-fixed`.

use pulsegate_device::{CardDriver, Protocol};
use pulsegate_kernels::Kernel as _;
use pulsegate_kernels::hcal::Settings;
use pulsegate_kernels::hcal::card::CardDesign;
use pulsegate_kernels::hcal::card::protocol::{DIGI_BYTES, answer_bytes, before_mark, push_mark};
use pulsegate_sim::{CardBench, Simulator};
use serde_json::{Map, Value};

use super::HcalOnCard;
use super::backend::{Link, OnCard, Reader};
use crate::backends::{DeviceTarget, Guarded, Setup, device_failure, questions};
use crate::design::tool_error;
use crate::{Auditor, Backend, BackendName, BackendOptions, Error, Log, Result};

/// The card drains after each batch, so batches are long.
const SIMULATED_ITEMS: usize = 1 << 20;

pub(super) fn backend(
    name: BackendName,
    setup: &Setup<HcalOnCard>,
) -> Result<Box<dyn Backend<HcalOnCard>>> {
    let options = setup.options;
    if name == BackendName::Rtl {
        return Ok(Box::new(OnCard::new(setup, |logic| {
            Simulation::new(logic, options)
        })?));
    }
    Guarded::create(setup, BackendName::Fixed, |target| {
        let mut card = OnCard::new(setup, |logic| Board::open(target, logic))?;
        for recipe in questions::<HcalOnCard>(None) {
            card.settings = Default::default();
            let mut events = HcalOnCard::synthetic(&mut card.settings, &recipe);
            let (conditions, batch) = (events.conditions().clone(), events.batch(recipe.count));
            card.load(&conditions)?;
            let answers = card
                .reconstruct(&batch)
                .map_err(|_| card.link.target.wrong_answer())?;
            let mut auditor =
                Auditor::<HcalOnCard>::new(name, &card.settings, options, &Log::default())?;
            if auditor.check(&conditions, &batch, &answers)?.is_some() {
                return Err(card.link.target.wrong_answer());
            }
        }
        card.settings = setup.settings.clone();
        Ok(Box::new(card))
    })
}

/// A simulated card that keeps all that it is sent, and its answers.
pub(crate) fn recording(
    settings: &Settings,
    options: &BackendOptions,
    log: &Log,
) -> Result<OnCard<Simulation>> {
    let connect = |logic: &CardDesign| {
        Ok(Simulation {
            launches: Some(Vec::new()),
            ..Simulation::new(logic, options)?
        })
    };
    OnCard::new(&options.setup(settings, log), connect)
}

fn mark() -> Vec<u8> {
    let mut mark = Vec::new();
    push_mark(&mut mark);
    mark
}

pub(crate) struct Simulation {
    bench: CardBench,
    simulator: Simulator,
    /// With events, and with tables. Under stalls they say nothing about the design.
    cycles: Option<[u64; 2]>,
    pub launches: Option<Vec<(Vec<u8>, Vec<u8>)>>,
}

impl Simulation {
    fn new(logic: &CardDesign, options: &BackendOptions) -> Result<Self> {
        Ok(Self {
            bench: CardBench::new(&logic.top(), options.simulator, options.stall_seed)
                .map_err(tool_error)?,
            simulator: options.simulator,
            cycles: options.stall_seed.is_none().then_some([0; 2]),
            launches: None,
        })
    }
}

impl Link for Simulation {
    fn exchange(&mut self, pieces: &[&[u8]], are_tables: bool, read: Reader) -> Result<()> {
        let mark = mark();
        let (output, cycles) = self
            .bench
            .exchange(pieces.iter().copied().chain([&mark[..]]))
            .map_err(Error::stopped)?;
        if let Some(counts) = &mut self.cycles {
            counts[usize::from(are_tables)] += cycles;
        }
        if let Some(launches) = &mut self.launches {
            launches.push(([pieces.concat(), mark].concat(), output.clone()));
        }
        read(pieces.len(), &output)
    }

    fn batch_items(&self) -> usize {
        SIMULATED_ITEMS
    }

    fn summary(&self) -> Map<String, Value> {
        let cycles = ["cycles", "table_cycles"]
            .into_iter()
            .zip(self.cycles.into_iter().flatten());
        let cycles = cycles.map(|(name, count)| (name.into(), count.into()));
        cycles
            .chain([("simulator".into(), self.simulator.name().into())])
            .collect()
    }
}

struct Board {
    target: DeviceTarget,
    driver: CardDriver,
}

impl Board {
    /// Refuses a binary that was made from another design.
    fn open(target: DeviceTarget, logic: &CardDesign) -> Result<Self> {
        let protocol = Protocol {
            kernel: CardDesign::KERNEL,
            mark: mark(),
            answer_bytes,
            item_bytes: DIGI_BYTES,
        };
        let mut driver =
            CardDriver::open(target.device, &target.options, protocol).map_err(device_failure)?;
        let mut found = 0;
        let read = |_, output: &[u8]| found = before_mark(output).map_or(0, |(_, hash)| hash);
        driver.exchange(&[&[]], read).map_err(device_failure)?;
        if found != logic.hash() {
            let binary = target.options.binary.clone().unwrap_or_default();
            return Err(Error::in_file(
                binary.display(),
                format!(
                    "it was built from another design: its hash is {found:016x}, and this card's is {:016x}; \
                     --card, --design, --capacity and the version of pulsegate must all match",
                    logic.hash()
                ),
            ));
        }
        Ok(Self { target, driver })
    }
}

impl Link for Board {
    fn exchange(&mut self, pieces: &[&[u8]], _: bool, read: Reader) -> Result<()> {
        let mut outcome = Ok(());
        let read = |count, output: &[u8]| {
            outcome = std::mem::replace(&mut outcome, Ok(())).and_then(|()| read(count, output))
        };
        self.driver.exchange(pieces, read).map_err(device_failure)?;
        outcome
    }

    fn batch_items(&self) -> usize {
        self.target.batch_items()
    }

    fn summary(&self) -> Map<String, Value> {
        self.target.summary(Some(self.driver.usage))
    }
}
