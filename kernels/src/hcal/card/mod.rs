//! HCAL on a card: raw fragments in, hits out. `docs/card.md` has the picture.

mod checksums;
mod intake;
mod merger;
pub mod protocol;
mod streamer;
mod tables;
mod tile;
mod unpacker;
mod walker;

use std::sync::Arc;

use pulsegate_hdl::rtl::{Module, Sketch};
use pulsegate_hdl::{Cut, Design, Hardware};
pub use tables::{Image, Loaded, Uhtr, Wiring, fitted_flavors};

use super::{FixedPoint, Parameters};
use crate::design::{DesignError, DesignParameters, FixedPointKernel};

/// Raise it when the packets or the entries change.
const REVISION: u64 = 1;
const BEAT: u32 = 8 * protocol::BEAT_BYTES as u32;
/// A beat's place in the stream. It wraps, and is wide enough to tell which of two is earlier.
const POINTER: u32 = 24;
const TILE_BITS: u32 = 3;
/// A uHTR's number among those of its tile.
const LOCAL_BITS: u32 = 6;
/// The rows of an UltraRAM, and so of each long queue.
const DEEP: u64 = 4096;
/// Registers on each side of a border between two dies.
const BORDER: u32 = 2;

/// How the logic is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Floor {
    pub tiles: usize,
    /// In each tile.
    pub engines: usize,
}

pub struct CardDesign {
    pub kernel: FixedPoint,
    pub floor: Floor,
    pub front: Hardware,
    pub engine: Hardware,
    cut: Cut,
    /// Of a tile's records.
    row_bits: u32,
}

impl CardDesign {
    pub const MOST_TILES: usize = 1 << TILE_BITS;

    /// The name of its Vitis kernel.
    pub const KERNEL: &str = "hcal_card";

    /// `pipeline` schedules the front end and the engine.
    pub fn new<E>(
        parameters: &Parameters,
        floor: Floor,
        pipeline: impl Fn(&Arc<Design>) -> Result<Hardware, E>,
        refuse: impl Fn(DesignError) -> E,
    ) -> Result<Self, E> {
        let kernel = FixedPoint::new(parameters).map_err(refuse)?;
        let cut = kernel.design().cut(
            "front",
            &["coder", "capacitor", "channel"],
            parameters.rows(),
        );
        let [front, engine] =
            [&cut.front, &cut.engine].map(|half| pipeline(&half.design.clone().into()));
        let row_bits = parameters
            .rows()
            .div_ceil(floor.tiles)
            .next_power_of_two()
            .max(2)
            .ilog2();
        Ok(Self {
            kernel,
            floor,
            front: front?,
            engine: engine?,
            cut,
            row_bits,
        })
    }

    /// What the card answers a mark with.
    pub fn hash(&self) -> u64 {
        let layout = [REVISION, self.floor.tiles as u64, self.floor.engines as u64];
        self.kernel.design().hash() ^ layout.into_iter().fold(0, |all, part| all << 16 | part)
    }

    pub fn top(&self) -> Module {
        let m = Sketch::new(
            "",
            "The top module: packets in and entries out, on AXI4-Stream",
        );
        let reset = (!m.input("aresetn", 1)).delayed("is_reset");
        let hub = m.instance("hub", &self.hub()).drive("reset", reset);
        for (inner, outer, bits) in [
            ("in_valid", "s_axis_tvalid", 1),
            ("in_data", "s_axis_tdata", BEAT),
            ("out_ready", "m_axis_tready", 1),
        ] {
            hub.drive(inner, m.input(outer, bits));
        }
        for (inner, outer) in [
            ("in_ready", "s_axis_tready"),
            ("out_valid", "m_axis_tvalid"),
            ("out_data", "m_axis_tdata"),
            ("out_last", "m_axis_tlast"),
        ] {
            m.output(outer, hub.get(inner));
        }
        let tile = self.tile();
        for n in 0..self.floor.tiles {
            let placed = m
                .instance(&format!("tile{n}"), &tile)
                .drive("reset", hub.get(&format!("reset{n}")));
            placed.drive("order", hub.get(&format!("order{n}")));
            hub.drive(&format!("report{n}"), placed.get("report"));
        }
        m.finish()
    }

    pub fn tile(&self) -> Module {
        tile::tile(self)
    }

    /// The modules that every byte or hit passes. The merger's long queues have 512 rows here.
    pub fn control_blocks(&self) -> [(&'static str, Module); 3] {
        [
            (
                "unpacker",
                unpacker::unpacker(self.row_bits, pulsegate_hdl::rtl::Storage::Block),
            ),
            ("splitter", intake::splitter(self.hash())),
            ("merger", merger::merger(self.floor.tiles, 512)),
        ]
    }

    /// Only `order` and `report` cross to a tile's die, each between registers.
    pub fn hub(&self) -> Module {
        let m = Sketch::new(
            "hub",
            "The splitter, the merger, and this side of each tile's border",
        );
        let splitter = m.instance("splitter", &intake::splitter(self.hash()));
        let merger = m.instance("merger", &merger::merger(self.floor.tiles, DEEP));
        splitter
            .drive("in_valid", m.input("in_valid", 1))
            .drive("in_data", m.input("in_data", BEAT));
        merger
            .drive("out_ready", m.input("out_ready", 1))
            .take_from(splitter, &["note_valid", "note"]);
        m.output("in_ready", splitter.get("in_ready"));
        ["out_valid", "out_data", "out_last"]
            .into_iter()
            .for_each(|port| m.output(port, merger.get(port)));
        let mut have_room = merger.get("note_room");
        for n in 0..self.floor.tiles {
            let [pushes, loads] = ["pushes", "loads"].map(|port| splitter.get(port).bit(n as u32));
            let control = m
                .join([pushes, loads, merger.get(&format!("room{n}"))])
                .valid_after(BORDER, &format!("control{n}"));
            m.output(
                &format!("order{n}"),
                m.join([
                    control,
                    splitter.get("piece").after(BORDER, &format!("piece{n}")),
                ]),
            );
            m.output(
                &format!("reset{n}"),
                m.reset().after(BORDER, &format!("reset{n}")),
            );
            let [control, hits] = m
                .input(&format!("report{n}"), 2 + merger::HITS)
                .split([2, merger::HITS]);
            let control = control.valid_after(BORDER, &format!("answer{n}"));
            merger
                .drive(&format!("valid{n}"), control.bit(0))
                .drive(&format!("hits{n}"), hits.after(BORDER, &format!("hits{n}")));
            have_room = have_room & control.bit(1);
        }
        splitter
            .drive("room", have_room.followed("have_room"))
            .take_from(merger, &["retires"]);
        m.finish()
    }
}
