//! Runs a card's top module clock by clock: beats of 64 bytes in, and beats out up to `tlast`.

use pulsegate_hdl::rtl::{Machine, Module};

use super::pins::TOP;
use super::stalls::{Side, Stalls};
use super::stop::Stop;
use super::{RtlError, Simulator, Wrapper};

const BEAT_BYTES: usize = 64;
/// A word of flags, and a beat.
const WORDS: usize = 1 + BEAT_BYTES / 8;
const RESET_CYCLES: usize = 16;
/// Far more cycles than a fit of the most passes takes.
const PATIENCE: u64 = 1 << 20;

/// The flags going in: `aresetn`, valid, ready. Coming out: ready, valid, last.
const FLAGS: [[&str; 3]; 2] = [
    ["aresetn", "s_axis_tvalid", "m_axis_tready"],
    ["s_axis_tready", "m_axis_tvalid", "m_axis_tlast"],
];
const DATA: [&str; 2] = ["s_axis_tdata", "m_axis_tdata"];

pub struct CardBench {
    device: Box<dyn Wrapper>,
    outputs: [u64; WORDS],
    stalls: Stalls,
    stop: Stop,
}

impl CardBench {
    /// With a seed, the source idles and the sink pushes back at random.
    pub fn new(
        top: &Module,
        simulator: Simulator,
        stall_seed: Option<u64>,
    ) -> Result<Self, RtlError> {
        let mut device = match simulator {
            Simulator::Builtin => Box::new(Builtin::new(top)),
            _ => simulator.wrap(top.verilog(TOP, "")?, wrapper(), [WORDS; 2])?,
        };
        let mut outputs = [0; WORDS];
        (0..RESET_CYCLES).try_for_each(|_| device.tick(&[0; WORDS], &mut outputs))?;
        Ok(Self {
            device,
            outputs,
            stalls: Stalls::new(stall_seed),
            stop: Stop::of_this_thread(),
        })
    }

    /// Sends whole beats that end with a mark, and gives the answer and the cycles that it took.
    pub fn exchange<'a>(
        &mut self,
        pieces: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<(Vec<u8>, u64), RtlError> {
        let mut beats = pieces
            .into_iter()
            .flat_map(|piece| piece.as_chunks::<BEAT_BYTES>().0);
        let (mut answer, mut offered, mut silence) = (Vec::new(), None, 0);
        for cycle in 1.. {
            if self.stop.is_raised() {
                return Err(RtlError::Stopped);
            }
            offered = offered.or_else(|| self.stalls.goes(Side::Source).then(|| beats.next())?);
            let (is_taking, before) = (self.stalls.goes(Side::Sink), self.outputs);
            let mut inputs =
                [1 | u64::from(offered.is_some()) << 1 | u64::from(is_taking) << 2; WORDS];
            let data = offered.map_or(&[][..], |beat| beat.as_chunks().0);
            for (word, bytes) in inputs[1..].iter_mut().zip(data) {
                *word = u64::from_le_bytes(*bytes);
            }
            self.device.tick(&inputs, &mut self.outputs)?;

            let [is_ready, is_valid, is_last] = [0, 1, 2].map(|bit| before[0] >> bit & 1 == 1);
            let has_entered = offered.take_if(|_| is_ready).is_some();
            let has_left = is_valid && is_taking;
            silence = if has_entered || has_left {
                0
            } else {
                silence + 1
            };
            if silence > PATIENCE {
                return Err(RtlError::Protocol(format!(
                    "has moved nothing for {PATIENCE} cycles"
                )));
            }
            if is_valid
                && !is_taking
                && (before[0] >> 1, &before[1..]) != (self.outputs[0] >> 1, &self.outputs[1..])
            {
                return Err(RtlError::Protocol(
                    "changed a beat that was not yet taken".into(),
                ));
            }
            if has_left {
                answer.extend(before[1..].iter().flat_map(|word| word.to_le_bytes()));
                if is_last && offered.or_else(|| beats.next()).is_some() {
                    return Err(RtlError::Protocol(
                        "answered a mark that it was not sent".into(),
                    ));
                } else if is_last {
                    return Ok((answer, cycle));
                }
            }
        }
        unreachable!("cycles do not run out")
    }
}

/// What is not valid reads as 0, and so does all under a reset, so nothing is ever unknown.
fn wrapper() -> String {
    format!(
        "module wrapper (input wire clock, input wire [575:0] i, output wire [575:0] o);
    wire ready, valid, last;
    wire [511:0] data;
    {TOP} top (
        .aclk(clock), .aresetn(i[0]),
        .s_axis_tvalid(i[1]), .s_axis_tdata(i[575:64]), .s_axis_tready(ready),
        .m_axis_tready(i[2]), .m_axis_tvalid(valid), .m_axis_tlast(last), .m_axis_tdata(data)
    );
    assign o = i[0] ? {{valid ? data : 512'd0, 61'd0, valid & last, valid, ready}} : 576'd0;
endmodule
"
    )
}

struct Builtin {
    machine: Machine,
    flags: [[usize; 3]; 2],
    data: [usize; 2],
}

impl Builtin {
    fn new(top: &Module) -> Self {
        let machine = Machine::new(top);
        let port = |name| machine.port(name);
        Self {
            flags: FLAGS.map(|names| names.map(port)),
            data: DATA.map(port),
            machine,
        }
    }
}

impl Wrapper for Builtin {
    fn tick(&mut self, inputs: &[u64], outputs: &mut [u64]) -> Result<(), RtlError> {
        let machine = &mut self.machine;
        for (bit, port) in self.flags[0].into_iter().enumerate() {
            machine.set(port, &[inputs[0] >> bit & 1]);
        }
        machine.set(self.data[0], &inputs[1..]);
        machine.tick();
        outputs[0] = self.flags[1]
            .iter()
            .rfold(0, |word, &port| word << 1 | machine.get(port)[0]);
        outputs[1..].copy_from_slice(machine.get(self.data[1]));
        Ok(())
    }
}
