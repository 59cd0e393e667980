//! Writes the experiments' containers from their descriptions, without the code under test.

use std::io::Write;

pub const RUN: u32 = 380_000;
/// Beyond the 32 bits of an FRD header.
pub const FIRST_NUMBER: u64 = 5 << 32;
pub const TIME: u64 = 1_700_000_000 << 32 | 250_000;
pub const RAW: &str = "FEDRawDataCollection_rawDataCollector__LHC";

#[derive(Clone)]
pub struct Event {
    pub number: u64,
    pub is_simulated: bool,
    pub fragments: Vec<Vec<u8>>,
}

pub fn fed(fragment: &[u8]) -> usize {
    usize::from(u16::from_le_bytes([fragment[1], fragment[2]]) & 0xfff)
}

/// The events of an intact FRD file, as recorded ones numbered from [`FIRST_NUMBER`].
pub fn events(mut raw: &[u8]) -> Vec<Event> {
    let word = |bytes: &[u8], at: usize| u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap());
    let mut events = Vec::new();
    while !raw.is_empty() {
        let event = raw.split_off(..24 + word(raw, 16) as usize).unwrap();
        let (mut payload, mut fragments) = (&event[24..], Vec::new());
        while !payload.is_empty() {
            let length = 8 * (word(payload, payload.len() - 4) & 0xff_ffff) as usize;
            fragments.insert(
                0,
                payload
                    .split_off(payload.len() - length..)
                    .unwrap()
                    .to_vec(),
            );
        }
        let number = FIRST_NUMBER + u64::from(word(event, 12));
        events.push(Event {
            number,
            is_simulated: false,
            fragments,
        });
    }
    events
}

fn crc(algorithm: crc_fast::CrcAlgorithm, bytes: &[u8]) -> u64 {
    crc_fast::checksum(algorithm, bytes)
}

/// A header and a trailer with the right length around these bytes, and a CRC of 0.
pub fn fragment(fed: u16, body: &[u8]) -> Vec<u8> {
    let trailer = 0xa << 60 | (body.len() as u64 / 8 + 2) << 32;
    [
        &(0x51 << 56 | u64::from(fed) << 8).to_le_bytes(),
        body,
        &trailer.to_le_bytes(),
    ]
    .concat()
}

pub fn with_crc16(mut fragment: Vec<u8>) -> Vec<u8> {
    let at = fragment.len() - 6;
    fragment[at..at + 2].fill(0);
    let reversed = Vec::from_iter(
        fragment
            .chunks(8)
            .flat_map(|word| word.iter().rev().copied()),
    );
    let checksum = crc(crc_fast::CrcAlgorithm::Crc16Cms, &reversed) as u16;
    fragment[at..at + 2].copy_from_slice(&checksum.to_le_bytes());
    fragment
}

/// An HCAL fragment under another FED id, with both outer checksums made anew.
pub fn relabelled(mut fragment: Vec<u8>, fed: u16) -> Vec<u8> {
    fragment[1] = fed as u8;
    fragment[2] = fragment[2] & 0xf0 | (fed >> 8) as u8;
    let at = fragment.len() - 12;
    let checksum = crc(crc_fast::CrcAlgorithm::Crc32IsoHdlc, &fragment[..at]) as u32;
    fragment[at..at + 4].copy_from_slice(&checksum.to_le_bytes());
    with_crc16(fragment)
}

pub fn frd(events: &[Event]) -> Vec<u8> {
    let event = |event: &Event| {
        let payload = event.fragments.concat();
        let checksum = crc(crc_fast::CrcAlgorithm::Crc32Iscsi, &payload) as u32;
        let version = 6 | u32::from(event.is_simulated) << 16;
        let header = [
            version,
            RUN,
            7,
            event.number as u32,
            payload.len() as u32,
            checksum,
        ];
        [header.map(u32::to_le_bytes).as_flattened(), &payload].concat()
    };
    events.iter().flat_map(event).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packing {
    Plain,
    Zlib,
    Xz,
    Zstandard,
}

impl Packing {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Zlib, Self::Xz, Self::Zstandard];

    fn pack(self, bytes: &[u8]) -> (&'static [u8], Vec<u8>) {
        match self {
            Self::Plain => (b"", bytes.to_vec()),
            Self::Zlib => {
                let mut encoder =
                    flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(bytes).unwrap();
                (b"ZL", encoder.finish().unwrap())
            }
            Self::Xz => {
                let mut encoder = xz2::write::XzEncoder::new(Vec::new(), 0);
                encoder.write_all(bytes).unwrap();
                (b"XZ", encoder.finish().unwrap())
            }
            Self::Zstandard => (b"ZS", zstd::encode_all(bytes, 1).unwrap()),
        }
    }
}

pub fn record(version: u16, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    let count = 0x4000_0000 | (body.len() as u32 + 2);
    [&count.to_be_bytes()[..], &version.to_be_bytes(), &body].concat()
}

fn auxiliary(event: &Event) -> Vec<u8> {
    let id = record(
        11,
        &[
            &RUN.to_be_bytes(),
            &7_u32.to_be_bytes(),
            &event.number.to_be_bytes(),
        ],
    );
    let time = record(
        0,
        &[
            &[9; 4],
            &(TIME as u32).to_be_bytes(),
            &((TIME >> 32) as u32).to_be_bytes(),
        ],
    );
    let flag = [0, 0, 0, 7, u8::from(!event.is_simulated), 0, 0];
    [
        &record(10, &[b"history"])[..],
        &id,
        &record(9, &[b"guid"]),
        &time,
        &flag,
    ]
    .concat()
}

fn collection(event: &Event) -> Vec<u8> {
    let mut data = Vec::new();
    for id in 0..2048 {
        let bytes = event.fragments.iter().find(|fragment| fed(fragment) == id);
        data.extend((bytes.map_or(0, Vec::len) as u32).to_be_bytes());
        data.extend(bytes.into_iter().flatten());
    }
    let vector = record(
        0x4009,
        &[
            &[0, 0, 1, 2, 3, 4],
            &2048_u32.to_be_bytes(),
            &record(9, &[&data]),
        ],
    );
    record(11, &[&record(0, &[&[5; 4]]), &vector])
}

/// A ROOT file of keys alone.
pub struct RootFile {
    bytes: Vec<u8>,
    packing: Packing,
    /// Each key's name, and where its key and its data begin.
    pub keys: Vec<(String, usize, usize)>,
}

impl RootFile {
    pub fn new(packing: Packing) -> Self {
        let mut bytes = [
            &b"root"[..],
            &1_062_000_u32.to_be_bytes(),
            &100_u32.to_be_bytes(),
        ]
        .concat();
        bytes.resize(100, 0);
        Self {
            bytes,
            packing,
            keys: Vec::new(),
        }
    }

    /// `tail` makes the end of the key from the key's length.
    fn key(&mut self, names: [&str; 3], data: &[u8], tail: impl Fn(usize) -> Vec<u8>) {
        let blocks = data.chunks(5000).map(|chunk| {
            let (letters, packed) = self.packing.pack(chunk);
            let sizes = [packed.len(), chunk.len()].map(|size| (size as u32).to_le_bytes());
            [letters, &[1], &sizes[0][..3], &sizes[1][..3], &packed].concat()
        });
        let packed = Vec::from_iter(blocks.flatten());
        let stored = if packed.len() < data.len() {
            &packed
        } else {
            data
        };
        let texts = names
            .map(|name| [&[name.len() as u8], name.as_bytes()].concat())
            .concat();
        let (at, length) = (self.bytes.len(), 34 + texts.len() + tail(0).len());
        let cycle = self
            .keys
            .iter()
            .filter(|(name, ..)| name == names[1])
            .count();
        let cycle = if names[1] == "fChunk" {
            1
        } else {
            cycle as u16
        };
        self.bytes.extend(
            [
                &((length + stored.len()) as u32).to_be_bytes()[..],
                &1004_u16.to_be_bytes(),
                &(data.len() as u32).to_be_bytes(),
                &[0; 4],
                &(length as u16).to_be_bytes(),
                &cycle.to_be_bytes(),
                &(at as u64).to_be_bytes(),
                &100_u64.to_be_bytes(),
                &texts,
                &tail(length),
                stored,
            ]
            .concat(),
        );
        self.keys.push((names[1].to_owned(), at, at + length));
    }

    pub fn object(&mut self, class: &str, name: &str, data: &[u8]) {
        self.key([class, name, ""], data, |_| Vec::new());
    }

    pub fn basket(&mut self, tree: &str, branch: &str, entries: &[Vec<u8>]) {
        let (length, mut data) = (34 + 10 + tree.len() + branch.len() + 19, entries.concat());
        let filled = data.len();
        if entries.iter().any(|entry| entry.len() > 8) {
            data.extend((entries.len() as u32 + 1).to_be_bytes());
            let starts = entries.iter().scan(length, |at, entry| {
                Some(std::mem::replace(at, *at + entry.len()))
            });
            data.extend(
                starts
                    .chain([0])
                    .flat_map(|start| (start as u32).to_be_bytes()),
            );
        }
        self.key(["TBasket", branch, tree], &data, |length| {
            let counts = [entries.len(), length + filled].map(|count| (count as u32).to_be_bytes());
            [&[0; 10], counts.as_flattened(), &[0]].concat()
        });
    }

    pub fn gap(&mut self, bytes: usize) {
        self.bytes.extend((-(bytes as i32)).to_be_bytes());
        self.bytes.extend(vec![0xaa; bytes - 4]);
    }

    /// Where the key and the data of a branch's basket begin.
    pub fn find(&self, name: &str, position: usize) -> (usize, usize) {
        let mut keys = self.keys.iter().filter(|(known, ..)| known.ends_with(name));
        keys.nth(position)
            .map(|&(_, key, data)| (key, data))
            .unwrap()
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        bytes[12..20].copy_from_slice(&(self.bytes.len() as u64).to_be_bytes());
        bytes
    }

    /// Two events to a basket.
    pub fn raw_collection(&mut self, name: &str, events: &[Event]) {
        for pair in events.chunks(2) {
            self.basket(
                "Events",
                &format!("{name}.obj"),
                &Vec::from_iter(pair.iter().map(collection)),
            );
        }
        self.basket(
            "Events",
            &format!("{name}.present"),
            &vec![vec![1]; events.len()],
        );
    }

    /// Three events to a basket.
    pub fn auxiliaries(&mut self, events: &[Event]) {
        for three in events.chunks(3) {
            self.basket(
                "Events",
                "EventAuxiliary",
                &Vec::from_iter(three.iter().map(auxiliary)),
            );
        }
    }
}

pub fn edm(events: &[Event], packing: Packing) -> RootFile {
    let mut file = RootFile::new(packing);
    file.auxiliaries(events);
    file.gap(40);
    file.raw_collection(RAW, events);
    file.basket("Runs", "RunAuxiliary", &[vec![1; 20]]);
    file
}

/// Every event must have the same FEDs.
pub fn local_run(events: &[Event]) -> RootFile {
    let mut file = RootFile::new(Packing::Zlib);
    for pair in events.chunks(2) {
        for position in 0..pair[0].fragments.len() {
            let entry = |event: &Event| {
                let words = event.fragments[position]
                    .chunks(8)
                    .flat_map(|word| word.iter().rev());
                Vec::from_iter([1].into_iter().chain(words.copied()))
            };
            file.basket("CMSRAW", "fChunk", &Vec::from_iter(pair.iter().map(entry)));
        }
    }
    file.basket(
        "CMSRAW",
        "fRunNumber",
        &vec![RUN.to_be_bytes().to_vec(); events.len()],
    );
    let numbers = events
        .iter()
        .map(|event| event.number.to_be_bytes().to_vec());
    file.basket("CMSRAW", "fEventNumber", &Vec::from_iter(numbers));
    file
}

/// One event's message, with a collection for each of `products`.
pub fn message(event: &Event, products: &[&Event], packing: Packing) -> Vec<u8> {
    let mut body = record(1, &[&auxiliary(event)]);
    let mut class = [&[0xff; 4][..], b"edm::Wrapper<FEDRawDataCollection>\0"].concat();
    // It counts from 2 before the data, whose first 29 bytes come before the body.
    let pointer = 0x8000_0000 | (2 + 29 + body.len() as u32);
    for product in products {
        body.extend(std::mem::replace(
            &mut class,
            pointer.to_be_bytes().to_vec(),
        ));
        body.extend(record(4, &[&record(1, &[]), &collection(product), &[1]]));
    }
    let plain = [&[0; 8][..], b"edm::SendEvent\0", &record(12, &[&body])].concat();
    let (letters, packed) = packing.pack(&plain);
    let data = match packing {
        Packing::Plain | Packing::Zlib => packed,
        _ => [letters, &[0, 0], &packed].concat(),
    };
    let unpacked = if packing == Packing::Plain {
        0
    } else {
        plain.len() as u32
    };
    let rest = [
        &[11][..],
        &RUN.to_le_bytes(),
        &event.number.to_le_bytes(),
        [7, unpacked, 0, 0, 9].map(u32::to_le_bytes).as_flattened(),
        &[0xff, 1, 5, 0, 0, 0, 0x55, 1],
        &simd_adler32::adler32(&&data[..]).to_le_bytes(),
        b"\x04host",
        &(data.len() as u32).to_le_bytes(),
        &data,
    ]
    .concat();
    [&[2][..], &(5 + rest.len() as u32).to_le_bytes(), &rest].concat()
}

/// The opening message, and one for each event.
pub fn streamer(events: &[Event], packing: Packing) -> Vec<Vec<u8>> {
    let opening = [&[1, 40, 0, 0, 0, 11][..], &[3; 34]].concat();
    let messages = events.iter().map(|event| message(event, &[event], packing));
    [opening].into_iter().chain(messages).collect()
}

/// The pages of an intact file.
pub fn pages(mut raw: &[u8]) -> Vec<Vec<u8>> {
    let next = || {
        Some(
            raw.split_off(..u16::from_le_bytes([*raw.get(8)?, raw[9]]).into())?
                .to_vec(),
        )
    };
    std::iter::from_fn(next).collect()
}

pub fn orbit(page: &[u8]) -> u32 {
    u32::from_le_bytes(page[20..24].try_into().unwrap())
}

/// One time frame of a `.tf` file, with a block for each page. Every other one has a second header.
pub fn time_frame(counter: u32, first_orbit: u32, pages: &[Vec<u8>]) -> Vec<u8> {
    let block = |description: &str, origin: &str, part: u32, has_more: bool, payload: &[u8]| {
        let mut header = [0; 96];
        let mut put = |at: usize, field: &[u8]| header[at..at + field.len()].copy_from_slice(field);
        put(0, b"O2O2");
        put(
            4,
            [96, has_more.into(), 3]
                .map(u32::to_le_bytes)
                .as_flattened(),
        );
        put(16, b"DataHead");
        put(32, description.as_bytes());
        put(48, origin.as_bytes());
        put(64, &part.to_le_bytes());
        put(72, &(payload.len() as u64).to_le_bytes());
        if !description.starts_with("FILE") {
            put(
                80,
                [first_orbit, counter, RUN]
                    .map(u32::to_le_bytes)
                    .as_flattened(),
            );
        }
        let second = [&b"O2O2\x30\0\0\0"[..], &[0; 40]].concat();
        [
            &header[..],
            &second[..if has_more { 48 } else { 0 }],
            payload,
        ]
        .concat()
    };
    let mut blocks = block("FILE_STF_INDEX", "***", 0, false, &[0; 48]);
    // Neither may be read, though both hold a page.
    for (origin, part) in [("ITS", 0), ("TPC", 0xdead_beef)] {
        blocks.extend(block(
            "RAWDATA",
            origin,
            part,
            false,
            pages.first().map_or(&[], |page| page),
        ));
    }
    for (index, page) in pages.iter().enumerate() {
        blocks.extend(block("RAWDATA", "TPC", 1, index % 2 == 1, page));
    }
    let meta = [1, 120 + blocks.len() as u64, 0].map(u64::to_le_bytes);
    [
        block("FILE_STF_META", "FLP", 0, false, meta.as_flattened()),
        blocks,
    ]
    .concat()
}

/// As CMSSW's packers leave a fragment.
pub fn as_simulated(kernel: &str, mut bytes: Vec<u8>) -> Vec<u8> {
    if kernel == "hcal" {
        let (cards, mut end) = (usize::from(bytes[14] >> 4), 0);
        for card in 0..cards {
            end += 8 * usize::from(u16::from_le_bytes([
                bytes[20 + 8 * card],
                bytes[21 + 8 * card],
            ]));
            bytes[16 + 8 * cards + end - 4..][..4].fill(0);
        }
        return fragment(fed(&bytes) as u16, &bytes[8..bytes.len() - 24]);
    }
    let at = bytes.len() - 6;
    bytes[at..at + 2].fill(0);
    bytes
}
