//! TUSER, omitted outputs, monitoring, and the mode that never stalls, on small designs.

use std::collections::VecDeque;
use std::sync::Arc;

use pulsegate_hdl::{
    Builder, Cell, Circuit, Column, Contents, Design, Format, Framing, Hardware, InputPins,
    Interface, Iteration, OutputPins, Pass, Stream,
};
use pulsegate_sim::{Bench, Model, Simulator};

const WORD: Format = Format::unsigned(12, 0);
const STATUSES: [(&str, i64); 3] = [("ok", 0), ("odd", 1), ("large", 2)];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Items(u32),
    Ring,
    Image,
}

/// Each gives its input times a gain. An image adds the cell one line later.
struct Small {
    kind: Kind,
    design: Arc<Design>,
    gain: Column,
}

impl Small {
    const LINE_BEATS: usize = 3;

    fn new(kind: Kind, change: impl FnOnce(&mut Interface)) -> Self {
        let graph = match kind {
            Kind::Items(interval) => Builder::for_items("small", "scale", interval),
            Kind::Ring => Builder::for_items("small", "scale", 1),
            Kind::Image => Builder::for_image("small", "scale", 2, Self::LINE_BEATS),
        };
        let gain = graph.column(graph.settings("settings"), "gain", WORD, "");
        let sample = graph.input("sample", WORD, "");
        let mut scaled = sample * graph.get(gain);
        if kind == Kind::Image {
            graph.window("later");
            scaled = sample.gt(0).select(scaled + scaled.at(0, 1), 0);
        } else if kind == Kind::Ring {
            let iteration = Iteration {
                name: "halve",
                then: "finish",
                interval: 1,
                cap: 12,
                slots: 16,
                state: vec![("rest".into(), WORD, sample)],
                skip: graph.integer(0),
            };
            graph.iterate(iteration, |state| Pass {
                next: vec![state[0].bits(1, 11)],
                done: state[0].bits(0, 1),
            });
        }
        graph.output("scaled", Format::unsigned(25, 0), "", scaled);
        graph.output("square", Format::unsigned(24, 0), "", sample * sample);
        graph.output(
            "status",
            Format::unsigned(2, 0),
            "",
            sample.bits(0, 1) | (sample.gt(99) * 2),
        );
        let mut interface = Interface::default();
        change(&mut interface);
        let design = graph
            .finish()
            .unwrap()
            .with_interface(&interface, &STATUSES);
        Self {
            kind,
            design: design.unwrap().into(),
            gain,
        }
    }

    fn hardware(&self) -> Hardware {
        Hardware::new(self.design.clone()).unwrap()
    }

    fn contents(&self, gain: u32) -> Contents {
        let mut contents = Contents::new(&self.design);
        assert!(contents.set(self.gain, 0, gain));
        if self.kind == Kind::Image {
            contents
                .set_rows(&self.design, &[2 * Self::LINE_BEATS])
                .unwrap();
        }
        contents
    }

    /// The samples 1 to 300.
    fn stream(&self) -> Stream {
        let framing = match self.kind {
            Kind::Image => Framing::Image(
                (0..300)
                    .map(|at| Cell {
                        line: at / 6,
                        place: at % 6,
                    })
                    .collect(),
            ),
            _ => Framing::Items((1..=300).map(|sample| sample % 20 == 0).collect()),
        };
        let columns = vec![(1..=300).collect()];
        Stream { columns, framing }
    }

    /// Runs the stream under two sets of tables. The bench checks TUSER, the bank, the checksum and a fixed latency.
    fn check(&self, simulator: Simulator) -> Bench {
        let mut bench = Bench::new(self.hardware(), simulator).unwrap();
        bench.stall_at_random(3);
        for contents in [3, 5].map(|gain| self.contents(gain)) {
            let expected = Model::new(self.design.clone())
                .run(&contents, &self.stream())
                .unwrap();
            bench.load(&contents).unwrap();
            let results = bench.run_all(&[&self.stream(); 2]).unwrap();
            assert!(
                results == [expected.clone(), expected],
                "{:?} on {simulator}",
                self.kind
            );
        }
        bench
    }
}

#[test]
fn tuser_of_any_width_travels_with_each_beat() {
    for kind in [Kind::Items(1), Kind::Items(3), Kind::Ring, Kind::Image] {
        for (bits, simulator) in [
            (0, Simulator::Builtin),
            (1, Simulator::Icarus),
            (32, Simulator::Builtin),
            (131, Simulator::Icarus),
        ] {
            Small::new(kind, |own| {
                (own.tuser_bits, own.tuser_bank) = (bits, bits != 1)
            })
            .check(simulator);
        }
    }
}

#[test]
fn an_omitted_output_takes_its_logic_along() {
    let [whole, less] = [vec![], vec!["square".into()]]
        .map(|names| Small::new(Kind::Items(1), |own| own.omit = names));
    less.check(Simulator::Builtin);
    let figures = |small: &Small| {
        (
            small.hardware().estimate().dsp,
            small.hardware().output().bits(),
        )
    };
    assert_eq!([&whole, &less].map(figures), [(2, 96), (1, 64)]);
    assert_ne!(whole.design.hash(), less.design.hash());
    assert_eq!(
        whole.hardware().writes(&whole.contents(3)),
        less.hardware().writes(&less.contents(3))
    );
}

#[test]
fn monitoring_counts_each_status_and_the_stalls() {
    for kind in [Kind::Items(1), Kind::Image] {
        let counters = Small::new(kind, |own| own.monitoring = true)
            .check(Simulator::Icarus)
            .counters()
            .unwrap();
        let (names, counts): (Vec<_>, Vec<_>) = counters.into_iter().skip(2).unzip();
        assert_eq!(
            names,
            ["ok", "odd", "large", "input_stalls", "output_stalls"]
        );
        assert_eq!(counts[..3], [4 * 49, 4 * 150, 4 * 201]);
        assert!(counts[4] > 0);
    }
}

#[test]
fn the_checksum_is_zlibs_and_follows_only_what_was_stored() {
    // zlib.crc32(b"12345678")
    assert_eq!(
        Hardware::checksum(&[(0x3433_3231, 0x3837_3635)]),
        0x9ae0_daaf
    );
    let small = Small::new(Kind::Items(1), |own| own.monitoring = true);
    let (hardware, contents) = (small.hardware(), small.contents(7));
    let (mut bench, writes) = (
        Bench::new(hardware.clone(), Simulator::Builtin).unwrap(),
        hardware.writes(&contents),
    );
    bench.load(&contents).unwrap();
    let (address, too_large) = (writes[0].0, 1 << 12);
    let more = [
        (address, 1),
        (address, too_large),
        (Hardware::SNAPSHOT, 1),
        (address, 2),
    ];
    assert_eq!(
        bench.write(&more, 0b1111).unwrap(),
        [true, false, true, true]
    );
    let sums = |bench: &mut Bench| {
        [Hardware::CHECKSUM, Hardware::SPARE_CHECKSUM].map(|at| bench.read(at).unwrap().unwrap())
    };
    assert_eq!(
        sums(&mut bench),
        [
            Hardware::checksum(&writes),
            Hardware::checksum(&[more[0], more[3]])
        ]
    );
    bench.reset().unwrap();
    assert_eq!(sums(&mut bench), [Hardware::checksum(&writes), 0]);
}

#[test]
fn without_stalls_every_result_has_the_same_latency() {
    for kind in [Kind::Items(1), Kind::Items(3), Kind::Image] {
        for (latency, simulator) in [(None, Simulator::Icarus), (Some(100), Simulator::Builtin)] {
            let small = Small::new(kind, |own| {
                (own.never_stall, own.latency, own.tuser_bits) = (true, latency, 9)
            });
            let mut bench = small.check(simulator);
            assert_eq!(
                bench.cycles().latency_max,
                latency.map_or(small.hardware().latency(0), u64::from)
            );
            assert_eq!(
                bench.counters().unwrap().pop(),
                Some(("overruns".into(), 0))
            );
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Answer {
    scaled: i64,
    last: bool,
    bank: bool,
    is_overrun: bool,
}

/// A link that cannot be held back, with software that writes beside it.
struct Link {
    small: Small,
    hardware: Hardware,
    circuit: Circuit,
    pins: (InputPins, OutputPins),
    writes: VecDeque<(u32, u32)>,
    /// The cycles in which results are due.
    due: VecDeque<u64>,
    now: u64,
    answers: Vec<Answer>,
}

impl Link {
    fn new(kind: Kind, latency: Option<u32>) -> Self {
        let small = Small::new(kind, |own| {
            (own.never_stall, own.latency, own.tuser_bank) = (true, latency, true)
        });
        let hardware = small.hardware();
        let (mut circuit, mut pins) = (hardware.circuit(), hardware.idle_pins());
        pins.0.reset = true;
        circuit.tick(&pins.0, &mut pins.1);
        (
            pins.0.reset,
            pins.0.result_ready,
            pins.0.write_response_ready,
            pins.0.write_strobes,
        ) = (false, true, true, 15);
        let (writes, due, answers) = Default::default();
        let mut link = Self {
            small,
            hardware,
            circuit,
            pins,
            writes,
            due,
            now: 0,
            answers,
        };
        link.idle(2);
        link
    }

    fn load(&mut self, gain: u32) {
        self.writes
            .extend(self.hardware.writes(&self.small.contents(gain)));
        self.writes.push_back((Hardware::SWAP, 1));
    }

    /// One cycle, perhaps with a beat whose first lane holds 1 and that may end its event.
    fn tick(&mut self, beat: Option<bool>) {
        let (inputs, outputs) = (&mut self.pins.0, &mut self.pins.1);
        (inputs.stream_valid, inputs.stream_last) = (beat.is_some(), beat == Some(true));
        self.hardware.input().put(&mut inputs.stream_data, 0, 0, 1);
        self.due
            .extend(beat.map(|_| self.now + self.hardware.latency(0)));
        if !(inputs.write_address_valid || inputs.write_data_valid)
            && let Some(write) = self.writes.pop_front()
        {
            (inputs.write_address, inputs.write_data) = write;
            (inputs.write_address_valid, inputs.write_data_valid) = (true, true);
        }
        let taken = (outputs.write_address_ready, outputs.write_data_ready);
        assert_eq!(
            outputs.result_valid,
            self.due.pop_front_if(|due| *due == self.now).is_some(),
            "cycle {}",
            self.now
        );
        let (layout, data) = (self.hardware.output(), &outputs.result_data);
        self.answers.extend(outputs.result_valid.then(|| Answer {
            scaled: layout.get(data, 0, 0),
            last: outputs.result_last,
            bank: layout.user_bit(data, 0),
            is_overrun: layout.user_bit(data, 1),
        }));
        self.circuit.tick(inputs, outputs);
        inputs.write_address_valid &= !taken.0;
        inputs.write_data_valid &= !taken.1;
        self.now += 1;
    }

    fn idle(&mut self, cycles: u64) {
        (0..cycles).for_each(|_| self.tick(None));
    }

    /// Events of 12 beats, with `gap` idle cycles after each beat.
    fn send(&mut self, events: usize, gap: u64) {
        for beat in (1..=12).cycle().take(12 * events) {
            self.tick(Some(beat == 12));
            self.idle(gap);
        }
    }

    /// Waits for the answers, and gives them once each has proved to be right or marked. Bank 1 has the gain 3.
    fn finish(&mut self) -> Vec<Answer> {
        self.idle(3 * self.hardware.latency(0));
        for (at, answer) in self.answers.iter().enumerate() {
            let has_later_line = self.small.kind == Kind::Image && at % 12 < 12 - Small::LINE_BEATS;
            let right = if answer.bank { 3 } else { 5 } * (1 + i64::from(has_later_line));
            let wanted = (if answer.is_overrun { 0 } else { right }, at % 12 == 11);
            assert_eq!(
                (answer.scaled, answer.last),
                wanted,
                "{:?}, beat {at}",
                self.small.kind
            );
        }
        std::mem::take(&mut self.answers)
    }

    fn overruns(&mut self) -> u32 {
        self.writes.push_back((Hardware::SNAPSHOT, 1));
        self.idle(12);
        let address = self
            .hardware
            .counters()
            .find(|&(name, _)| name == "overruns")
            .unwrap()
            .1;
        (self.pins.0.read_address_valid, self.pins.0.read_address) = (true, address);
        while !self.pins.1.read_data_valid {
            self.tick(None);
        }
        self.pins.1.read_data
    }
}

fn overruns(answers: &[Answer]) -> usize {
    answers.iter().filter(|answer| answer.is_overrun).count()
}

#[test]
fn a_swap_under_full_traffic_costs_no_result() {
    for (kind, gap) in [(Kind::Items(1), 0), (Kind::Items(3), 2), (Kind::Image, 0)] {
        for lead in 0..14 {
            let mut link = Link::new(kind, None);
            link.load(3);
            link.idle(40 + lead);
            // A pause makes the next frame wait for an empty line.
            link.send(1, gap);
            link.idle(lead);
            link.load(5);
            link.send(30, gap);
            let answers = link.finish();
            let banks = Vec::from_iter(answers.chunk_by(|a, b| a.bank == b.bank).map(<[_]>::len));
            assert!(
                overruns(&answers) == 0 && banks.len() == 2 && banks[0] % 12 == 0,
                "{kind:?} {lead}: {banks:?}"
            );
        }
    }
}

#[test]
fn an_overrun_is_marked_and_counted_and_the_design_recovers() {
    type Trouble = fn(&mut Link);
    let too_many_swaps: Trouble = |link| {
        for gain in [5, 3, 5, 3] {
            link.load(gain);
            link.send(20, 0);
        }
    };
    let cases: [(Kind, u64, Trouble); 5] = [
        (Kind::Items(1), 0, too_many_swaps),
        (Kind::Image, 0, too_many_swaps),
        (Kind::Items(3), 2, |link| link.send(40, 0)),
        (Kind::Items(50), 49, |link| link.send(60, 0)),
        (Kind::Image, 0, |link| link.send(2, 40)),
    ];
    for (kind, gap, trouble) in cases {
        let mut link = Link::new(kind, None);
        link.send(1, gap);
        assert_eq!(overruns(&link.finish()), 12, "there are no tables yet");
        link.load(3);
        link.idle(60);
        trouble(&mut link);
        let lost = overruns(&link.finish());
        link.idle(20_000 * u64::from(gap > 9));
        link.send(5, gap);
        assert!(lost > 0 && overruns(&link.finish()) == 0, "{kind:?}");
        assert_eq!(link.overruns() as usize, 12 + lost);
    }
}

#[test]
fn what_cannot_be_built_is_refused() {
    let refusal = |kind, change: fn(&mut Interface)| {
        let mut interface = Interface::default();
        change(&mut interface);
        let design = Small::new(kind, |_| {})
            .design
            .with_interface(&interface, &[]);
        design
            .and_then(|design| Hardware::new(design.into()))
            .unwrap_err()
            .to_string()
    };
    for (refusal, part) in [
        (
            refusal(Kind::Ring, |own| own.never_stall = true),
            "whose time depends on its data",
        ),
        (
            refusal(Kind::Image, |own| own.latency = Some(99)),
            "needs `never_stall = true`",
        ),
        (
            refusal(Kind::Items(1), |own| {
                (own.never_stall, own.latency) = (true, Some(23))
            }),
            "must be from 24",
        ),
        (
            refusal(Kind::Image, |own| own.omit = vec!["sqare".into()]),
            "fields are scaled, square, status",
        ),
        (
            refusal(Kind::Ring, |own| {
                own.omit = ["scaled", "square", "status"].map(String::from).into()
            }),
            "no output field",
        ),
        (
            refusal(Kind::Ring, |own| own.tuser_bits = 4097),
            "from 0 to 4096, not 4097",
        ),
    ] {
        assert!(refusal.contains(part), "{refusal}");
    }
}
