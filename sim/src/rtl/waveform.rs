//! Records a run of the built-in simulator as a VCD file.

use std::io;
use std::sync::mpsc::{Sender, channel};

use itertools::Itertools;
use pulsegate_hdl::{
    BeatLayout, Circuit, Contents, Hardware, InputPins, OutputPins, Port, Signal, Stream,
};
use vcd::{IdCode, TimescaleUnit, Value, Writer};

use super::{Bench, Device, RtlError};

/// The clock's period in the file. It says nothing about the design.
const PERIOD_NS: u64 = 4;
const HANDSHAKES: [&str; 3] = ["tvalid", "tready", "tlast"];

/// Sends every variable's value after each edge, from the first input beat on.
struct Recorder {
    hardware: Hardware,
    circuit: Circuit,
    signals: Vec<Signal>,
    has_begun: bool,
    cycles: Sender<Vec<i64>>,
}

/// Streams the input through the hardware, and gives the text of a VCD file: both streams field by
/// field, and the kernel's named values by stage.
pub fn waveform(
    hardware: &Hardware,
    contents: &Contents,
    stream: &Stream,
) -> Result<Vec<u8>, RtlError> {
    let (sender, cycles) = channel();
    let recorder = Recorder {
        hardware: hardware.clone(),
        circuit: hardware.circuit(),
        signals: hardware.signals(),
        has_begun: false,
        cycles: sender,
    };
    let mut bench = Bench::on(hardware.clone(), Box::new(recorder))?;
    bench.load(contents)?;
    bench.run(stream)?;
    let text = write(hardware, cycles.try_iter());
    Ok(text.expect("writing into memory cannot fail"))
}

fn streams(hardware: &Hardware) -> [(&str, &BeatLayout, &[Port]); 2] {
    [
        ("s_axis", hardware.input(), hardware.design().inputs()),
        ("m_axis", hardware.output(), hardware.output_ports()),
    ]
}

/// Each field of a beat, as its lane and its port's position.
fn fields(layout: &BeatLayout, ports: &[Port]) -> impl Iterator<Item = (usize, usize)> + use<> {
    (0..layout.lanes()).cartesian_product(0..ports.len())
}

impl Device for Recorder {
    fn tick(&mut self, inputs: &InputPins, outputs: &mut OutputPins) -> Result<(), RtlError> {
        self.has_begun |= inputs.stream_valid;
        if self.has_begun {
            // What this edge samples.
            let handshakes = [
                [
                    inputs.stream_valid,
                    outputs.stream_ready,
                    inputs.stream_last,
                ],
                [
                    outputs.result_valid,
                    inputs.result_ready,
                    outputs.result_last,
                ],
            ];
            let (data, mut values) = ([&inputs.stream_data, &outputs.result_data], Vec::new());
            for (side, (_, layout, ports)) in streams(&self.hardware).into_iter().enumerate() {
                let field = |(lane, port)| layout.get(data[side], lane, port);
                values.extend(handshakes[side].map(i64::from));
                values.extend(fields(layout, ports).map(field));
            }
            values.extend(self.signals.iter().map(|signal| self.circuit.value(signal)));
            self.cycles
                .send(values)
                .expect("the receiver outlives the bench");
        }
        self.circuit.tick(inputs, outputs);
        Ok(())
    }
}

/// Each variable's scope, name and bits, in the recorder's order.
fn variables(hardware: &Hardware) -> Vec<(String, String, u32)> {
    let (design, mut variables) = (hardware.design(), Vec::new());
    for (scope, layout, ports) in streams(hardware) {
        variables.extend(HANDSHAKES.map(|name| (scope.to_owned(), name.to_owned(), 1)));
        for (lane, port) in fields(layout, ports) {
            let Port { name, format, .. } = &ports[port];
            let name = match design.layout().lanes() {
                1 => name.clone(),
                _ => format!("lane{lane}_{name}"),
            };
            variables.push((scope.to_owned(), name, format.width.bits));
        }
    }
    let signals = hardware.signals().into_iter();
    variables.extend(signals.map(|s| (hardware.stages()[s.stage].name.clone(), s.name, s.bits)));
    variables
}

fn write(hardware: &Hardware, cycles: impl Iterator<Item = Vec<i64>>) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    let mut file = Writer::new(&mut text);
    file.timescale(1, TimescaleUnit::NS)?;
    file.add_module(&format!("pulsegate_{}", hardware.design().name()))?;
    let clock = file.add_wire(1, "aclk")?;
    let mut wires: Vec<(IdCode, u32, Option<i64>)> = Vec::new();
    for scope in variables(hardware).chunk_by(|a, b| a.0 == b.0) {
        file.add_module(&scope[0].0)?;
        for (position, (_, name, bits)) in scope.iter().enumerate() {
            // A table's column may be read at several rows.
            let namesakes = scope[..position].iter().filter(|other| other.1 == *name);
            let name = match namesakes.count() {
                0 => name.clone(),
                earlier => format!("{name}_n{earlier}"),
            };
            wires.push((file.add_wire(*bits, &name)?, *bits, None));
        }
        file.upscope()?;
    }
    file.upscope()?;
    file.enddefinitions()?;
    for (cycle, values) in (0..).zip(cycles) {
        file.timestamp(cycle * PERIOD_NS)?;
        file.change_scalar(clock, true)?;
        for ((wire, bits, last), value) in wires.iter_mut().zip(values) {
            let bit = |position: u32| Value::from(value >> position & 1 == 1);
            match *bits {
                _ if last.replace(value) == Some(value) => {}
                1 => file.change_scalar(*wire, bit(0))?,
                bits => file.change_vector(*wire, (0..bits).rev().map(bit))?,
            }
        }
        file.timestamp(cycle * PERIOD_NS + PERIOD_NS / 2)?;
        file.change_scalar(clock, false)?;
    }
    Ok(text)
}
