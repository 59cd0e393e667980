//! The test bench: an AXI master for the control port and the input, and a checking sink.

use std::collections::VecDeque;

use pulsegate_hdl::{Columns, Contents, Hardware, InputPins, OutputPins, Stream};

use super::beats::Beats;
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
    /// Lines of an image that were clocked through, with the empty ones that drain each frame.
    pub lines: u64,
}

/// Hardware in a simulator, reset and ready for its tables.
pub struct Bench {
    hardware: Hardware,
    device: Box<dyn Device>,
    inputs: InputPins,
    outputs: OutputPins,
    contents: Contents,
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
        writes.push((Hardware::SWAP, 1));
        if let Some(refused) = self
            .write(&writes, 0b1111)?
            .iter()
            .position(|stored| !stored)
        {
            let (address, data) = writes[refused];
            return Err(RtlError::Protocol(format!(
                "refused {data:#x} at address {address:#x}"
            )));
        }
        self.contents = contents.clone();
        for _ in 0..PATIENCE {
            if self.read(Hardware::SWAP)? == Some(0) {
                return Ok(());
            }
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
            let OutputPins {
                read_address_ready,
                read_data_valid,
                read_data,
                read_failed,
                ..
            } = self.outputs;
            self.tick_patiently(&mut waited, PATIENCE, "answer a read")?;
            if read_address_ready {
                (self.inputs.read_address_valid, self.inputs.read_address) = (false, !address);
            }
            if read_data_valid && self.inputs.read_data_ready {
                return Ok((!read_failed).then_some(read_data));
            }
        }
    }

    /// Streams the input through the hardware, and gives one column for each output port.
    pub fn run(&mut self, stream: &Stream) -> Result<Columns, RtlError> {
        self.run_for(stream, u64::MAX)
    }

    /// As [`Bench::run`], but it walks away after `limit` cycles. Only a reset may follow that.
    pub fn run_for(&mut self, stream: &Stream, limit: u64) -> Result<Columns, RtlError> {
        let hardware = self.hardware.clone();
        stream.check(hardware.design(), &self.contents)?;
        let beats = Beats::new(hardware.design(), &self.contents, stream);
        let patience = PATIENCE + longest_silence(&hardware);
        let mut results = vec![Vec::with_capacity(stream.len()); hardware.design().outputs().len()];
        let (mut sent, mut sent_rows, mut received, mut waited) = (0, 0, 0, 0);
        let mut entered = VecDeque::new();
        let mut held: Option<(Vec<u64>, bool)> = None;
        let mut now = 0;
        while received < beats.count && now < limit {
            if sent < beats.count && !self.inputs.stream_valid && self.stalls.goes(Side::Source) {
                self.inputs.stream_data.fill(0);
                for row in beats.rows(sent, sent_rows) {
                    for (port, column) in stream.columns.iter().enumerate() {
                        hardware.input().put(
                            &mut self.inputs.stream_data,
                            beats.lane(row),
                            port,
                            column[row],
                        );
                    }
                    sent_rows += 1;
                }
                (self.inputs.stream_valid, self.inputs.stream_last) = (true, beats.is_last(sent));
            }
            self.inputs.result_ready = self.stalls.goes(Side::Sink);

            let OutputPins {
                stream_ready,
                result_valid,
                ref result_data,
                result_last,
                ..
            } = self.outputs;
            if held.take().is_some_and(|(data, last)| {
                !result_valid || data != *result_data || last != result_last
            }) {
                return Err(RtlError::Protocol(format!(
                    "changed result beat {received} while it waited"
                )));
            }
            if result_valid && self.inputs.result_ready {
                let Some(start) = entered.pop_front() else {
                    return Err(RtlError::Protocol("gave more beats than it took".into()));
                };
                self.cycles.latency_max = self.cycles.latency_max.max(now - start);
                self.collect(&beats, received, &mut results)?;
                (received, waited) = (received + 1, 0);
            } else if result_valid {
                held = Some((result_data.clone(), result_last));
            }
            let moves = self.inputs.stream_valid && stream_ready;
            self.tick_patiently(&mut waited, patience, "give a result")?;
            if moves {
                entered.push_back(now);
                sent += 1;
                // What is not valid must not matter.
                self.inputs.stream_valid = false;
                self.inputs.stream_last ^= true;
            }
            now += u64::from(sent > 0);
        }
        self.cycles.total += now;
        self.cycles.lines += beats.lines;
        Ok(results)
    }

    /// Takes the rows of one result beat. Every other lane is empty, and must hold 0.
    fn collect(&self, beats: &Beats, beat: u64, results: &mut Columns) -> Result<(), RtlError> {
        if self.outputs.result_last != beats.is_last(beat) {
            return Err(RtlError::Protocol(format!(
                "gave result beat {beat} the wrong TLAST"
            )));
        }
        let layout = self.hardware.output();
        let mut rest = self.outputs.result_data.clone();
        for row in beats.rows(beat, results[0].len()) {
            for (port, column) in results.iter_mut().enumerate() {
                column.push(layout.get(&rest, beats.lane(row), port));
                layout.put(&mut rest, beats.lane(row), port, 0);
            }
        }
        if rest.iter().any(|&word| word != 0) {
            return Err(RtlError::Protocol(format!(
                "set bits of an empty cell or a gap in result beat {beat}"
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

/// A generous bound on the cycles between two results.
fn longest_silence(hardware: &Hardware) -> u64 {
    let (_, longest) = hardware.stage_cycles();
    longest + 100 * hardware.slots() as u64
}
