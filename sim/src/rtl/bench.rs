//! The test bench: an AXI master for the control port and the input, and a checking sink.

use std::collections::VecDeque;

use pulsegate_hdl::{Columns, Contents, Hardware, InputPins, Layout, OutputPins, Stream};

use super::beats::{Beats, Collector, user_bit};
use super::stalls::{Side, Stalls};
use super::stop::Stop;
use super::{Device, RtlError, Simulator};

/// Far more cycles than the shell or a run of random stalls takes.
const PATIENCE: u64 = 10_000;

/// What a run cost. With stalls these figures say nothing about the design.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cycles {
    /// From the first input beat to the last output beat, summed over runs.
    pub total: u64,
    /// The longest time from a beat's entering to its leaving.
    pub latency_max: u64,
    /// Lines of an image that were clocked through, with those for which the last frame of a run was waited.
    pub lines: u64,
}

/// Hardware in a simulator, reset and ready for its tables.
pub struct Bench {
    hardware: Hardware,
    device: Box<dyn Device>,
    inputs: InputPins,
    outputs: OutputPins,
    contents: Contents,
    /// Which of the two holds them.
    bank: bool,
    stalls: Stalls,
    cycles: Cycles,
    stop: Stop,
}

impl Bench {
    pub fn new(hardware: Hardware, simulator: Simulator) -> Result<Self, RtlError> {
        let device = simulator.start(&hardware)?;
        Self::on(hardware, device)
    }

    pub(super) fn on(hardware: Hardware, device: Box<dyn Device>) -> Result<Self, RtlError> {
        let (inputs, outputs) = hardware.idle_pins();
        let contents = Contents::new(hardware.design());
        let mut bench = Self {
            hardware,
            device,
            inputs,
            outputs,
            contents,
            bank: false,
            stalls: Stalls::new(None),
            cycles: Cycles::default(),
            stop: Stop::of_this_thread(),
        };
        bench.reset()?;
        for (address, expected) in (0..).step_by(4).zip(bench.hardware.identity()) {
            let found = bench.read(address)?;
            if found != Some(expected) {
                return Err(RtlError::Protocol(format!(
                    "reads {found:x?} at {address:#x}, and not {expected:x}"
                )));
            }
        }
        Ok(bench)
    }

    /// From now on the source idles and the sink pushes back at random.
    pub fn stall_at_random(&mut self, seed: u64) {
        self.stalls = Stalls::new(Some(seed));
    }

    pub fn cycles(&self) -> Cycles {
        self.cycles
    }

    /// One cycle of reset, and the wait until the hardware can work.
    pub fn reset(&mut self) -> Result<(), RtlError> {
        self.inputs = self.hardware.idle_pins().0;
        self.inputs.reset = true;
        self.tick()?;
        self.inputs.reset = false;
        (0..self.hardware.slots() + 2).try_for_each(|_| self.tick())
    }

    /// Fills the spare bank, and swaps it in.
    pub fn load(&mut self, contents: &Contents) -> Result<(), RtlError> {
        let mut writes = self.hardware.writes(contents);
        let checksum =
            (self.hardware.design().interface().monitoring).then(|| Hardware::checksum(&writes));
        if checksum.is_some() {
            writes.insert(0, (Hardware::SPARE_CHECKSUM, 1));
        }
        writes.push((Hardware::SWAP, 1));
        let stored = self.write(&writes, 0b1111)?;
        if let Some(refused) = stored.iter().position(|stored| !stored) {
            let (address, data) = writes[refused];
            return Err(RtlError::Protocol(format!(
                "refused {data:#x} at address {address:#x}"
            )));
        }
        self.contents = contents.clone();
        for _ in 0..PATIENCE {
            if self.read(Hardware::SWAP)? != Some(0) {
                continue;
            }
            self.bank = self
                .read(Hardware::STATE)?
                .is_some_and(|state| state & 2 != 0);
            return match checksum.is_none() || self.read(Hardware::CHECKSUM)? == checksum {
                true => Ok(()),
                false => Err(RtlError::Protocol(
                    "has another checksum than its tables".into(),
                )),
            };
        }
        Err(RtlError::Protocol("did not swap its banks".into()))
    }

    /// Each of the hardware's counters, by name.
    pub fn counters(&mut self) -> Result<Vec<(String, u64)>, RtlError> {
        self.write(&[(Hardware::SNAPSHOT, 1)], 0b1111)?;
        let mut counters = Vec::new();
        for (name, address) in self.hardware.clone().counters() {
            let (Some(low), Some(high)) = (self.read(address)?, self.read(address + 4)?) else {
                return Err(RtlError::Protocol(format!("has no counter `{name}`")));
            };
            counters.push((name.into(), u64::from(high) << 32 | u64::from(low)));
        }
        Ok(counters)
    }

    /// Writes (address, data) pairs with these byte strobes, and says of each whether it was stored.
    pub fn write(&mut self, writes: &[(u32, u32)], strobes: u8) -> Result<Vec<bool>, RtlError> {
        let (mut addresses, mut words, mut answers, mut waited) = (0, 0, Vec::new(), 0);
        self.inputs.write_strobes = strobes;
        while answers.len() < writes.len() {
            let [send_address, take_answer, send_data] =
                [Side::Source, Side::Sink, Side::Data].map(|side| self.stalls.goes(side));
            let (inputs, outputs) = (&mut self.inputs, &self.outputs);
            if let Some(&(address, _)) = writes.get(addresses).filter(|_| send_address) {
                (inputs.write_address_valid, inputs.write_address) = (true, address);
            }
            if let Some(&(_, data)) = writes.get(words).filter(|_| send_data) {
                (inputs.write_data_valid, inputs.write_data) = (true, data);
            }
            inputs.write_response_ready = take_answer;
            let address_moves = inputs.write_address_valid && outputs.write_address_ready;
            let data_moves = inputs.write_data_valid && outputs.write_data_ready;
            if take_answer && outputs.write_response_valid {
                answers.push(!outputs.write_failed);
                waited = 0;
            }
            self.tick_patiently(&mut waited, PATIENCE, "answer a write")?;
            self.inputs.write_address_valid &= !address_moves;
            self.inputs.write_data_valid &= !data_moves;
            addresses += usize::from(address_moves);
            words += usize::from(data_moves);
        }
        Ok(answers)
    }

    /// The word at a control address, unless the hardware answers with an error.
    pub fn read(&mut self, address: u32) -> Result<Option<u32>, RtlError> {
        (self.inputs.read_address_valid, self.inputs.read_address) = (true, address);
        let mut waited = 0;
        loop {
            self.inputs.read_data_ready = self.stalls.goes(Side::Sink);
            let before = &self.outputs;
            let (address_moves, is_valid) = (before.read_address_ready, before.read_data_valid);
            let answer = (!before.read_failed).then_some(before.read_data);
            self.tick_patiently(&mut waited, PATIENCE, "answer a read")?;
            if address_moves {
                (self.inputs.read_address_valid, self.inputs.read_address) = (false, !address);
            }
            if is_valid && self.inputs.read_data_ready {
                return Ok(answer);
            }
        }
    }

    /// Streams the input through the hardware, and gives one column for each output port.
    pub fn run(&mut self, stream: &Stream) -> Result<Columns, RtlError> {
        self.run_for(stream, u64::MAX)
    }

    /// As [`Bench::run`], with each stream offered as soon as the one before has been taken.
    pub fn run_all(&mut self, streams: &[&Stream]) -> Result<Vec<Columns>, RtlError> {
        self.exchange(streams, u64::MAX)
    }

    /// As [`Bench::run`], but it walks away after `limit` cycles. Only a reset may follow that.
    pub fn run_for(&mut self, stream: &Stream, limit: u64) -> Result<Columns, RtlError> {
        Ok(self.exchange(&[stream], limit)?.remove(0))
    }

    fn exchange(&mut self, streams: &[&Stream], limit: u64) -> Result<Vec<Columns>, RtlError> {
        let (hardware, contents) = (self.hardware.clone(), self.contents.clone());
        let design = hardware.design();
        let (mut sinks, mut all) = (Vec::new(), Vec::new());
        for &stream in streams {
            stream.check(design, &contents)?;
            sinks.push(Collector::new(&hardware, &contents, stream));
            all.push((stream, Beats::new(design, &contents, stream)));
        }
        let mut source = all
            .iter()
            .flat_map(|(stream, beats)| beats.inputs(&hardware, stream));
        // When each beat in flight entered. The first is this one of the stream `sink`.
        let (mut entered, mut oldest, mut sink) = (VecDeque::new(), 0, 0);
        let (mut now, mut waited, mut pause, mut held) = (0, 0, 0, None);
        let (is_paced, patience) = (design.interface().never_stall, hardware.patience());
        // Gaps would make the results of such a frame late.
        let never_idles = is_paced && matches!(design.layout(), Layout::Image { .. });
        while now < limit {
            while sinks.get(sink).is_some_and(Collector::is_complete) {
                (sink, oldest) = (sink + 1, 0);
            }
            let Some(collector) = sinks.get_mut(sink) else {
                break;
            };
            if !self.inputs.stream_valid
                && pause == 0
                && (never_idles || self.stalls.goes(Side::Source))
                && let Some(beat) = source.next()
            {
                (self.inputs.stream_valid, self.inputs.stream_last) = (true, beat.last);
                self.inputs.stream_data = beat.words;
                pause = if is_paced { hardware.interval() } else { 0 };
            }
            self.inputs.result_ready = is_paced || self.stalls.goes(Side::Sink);

            if self.is_result_taken(&mut held)? {
                let (words, last) = (&self.outputs.result_data, self.outputs.result_last);
                let beat = collector.take(words, last).map_err(RtlError::Protocol)?;
                let Some(&start) = entered.get(beat.saturating_sub(oldest) as usize) else {
                    return Err(RtlError::Protocol("gave more beats than it took".into()));
                };
                // A list may have more results of the same beat.
                let next = beat + u64::from(design.sparse().is_none() || collector.is_complete());
                entered.drain(..next.saturating_sub(oldest) as usize);
                (oldest, waited) = (next, 0);
                self.check_result(beat, now - start)?;
            }
            let moves = self.inputs.stream_valid && self.outputs.stream_ready;
            self.tick_patiently(&mut waited, patience, "give a result")?;
            if moves {
                entered.push_back(now);
                // What is not valid must not matter.
                (self.inputs.stream_valid, waited) = (false, 0);
                self.inputs.stream_last ^= true;
            }
            pause = pause.saturating_sub(1);
            now += u64::from(now > 0 || moves);
        }
        self.cycles.total += now;
        let lines = all.iter().map(|(_, beats)| beats.lines);
        let longest = lines.clone().fold(0, u64::max);
        let held = longest.min(design.held_lines() as u64);
        self.cycles.lines += match lines.sum() {
            0 => 0,
            sent => sent + held + design.lookahead_lines() as u64,
        };
        Ok(sinks.into_iter().map(Collector::finish).collect())
    }

    /// `held` is the result that waited in the last cycle, which must not have changed.
    fn is_result_taken(&self, held: &mut Option<(Vec<u64>, bool)>) -> Result<bool, RtlError> {
        let (pins, is_ready) = (&self.outputs, self.inputs.result_ready);
        let offered = pins
            .result_valid
            .then_some((&pins.result_data, pins.result_last));
        if (held.take()).is_some_and(|(data, last)| offered != Some((&data, last))) {
            return Err(RtlError::Protocol(
                "changed a result while it waited".into(),
            ));
        }
        *held = offered
            .filter(|_| !is_ready)
            .map(|(data, last)| (data.clone(), last));
        Ok(pins.result_valid && is_ready)
    }

    /// Of the result at the port, which belongs to this beat of its stream.
    fn check_result(&mut self, beat: u64, latency: u64) -> Result<(), RtlError> {
        self.cycles.latency_max = self.cycles.latency_max.max(latency);
        let (hardware, interface) = (&self.hardware, self.hardware.design().interface());
        let wanted = (0..interface.tuser_bits).map(|bit| user_bit(beat, bit));
        let mut wanted = wanted
            .chain(interface.tuser_bank.then_some(self.bank))
            .zip(0..);
        if wanted.any(|(is_set, bit)| {
            hardware.output().user_bit(&self.outputs.result_data, bit) != is_set
        }) {
            return Err(RtlError::Protocol(format!(
                "gave the result of beat {beat} the wrong TUSER"
            )));
        }
        if interface.never_stall && latency != hardware.latency(0) {
            let fixed = hardware.latency(0);
            return Err(RtlError::Protocol(format!(
                "answered beat {beat} after {latency} cycles, and not {fixed}"
            )));
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<(), RtlError> {
        if self.stop.is_raised() {
            return Err(RtlError::Stopped);
        }
        self.device.tick(&self.inputs, &mut self.outputs)
    }

    fn tick_patiently(
        &mut self,
        waited: &mut u64,
        patience: u64,
        duty: &str,
    ) -> Result<(), RtlError> {
        *waited += 1;
        if *waited > patience {
            return Err(RtlError::Protocol(format!(
                "did not {duty} in {patience} cycles"
            )));
        }
        self.tick()
    }
}
