//! The largest inputs that are read. Each is far above what the experiments produce.

/// Bytes in an FRD event's payload or a streamer message, unpacked. A whole CMS event has about 2 MB.
pub const EVENT_BYTES: usize = 64 << 20;
/// Bytes in one basket, page or object of a ROOT or Parquet file.
pub const UNPACKED_BYTES: usize = 256 << 20;
/// Words in a table's digi. The longest real one has about 40.
pub const DIGI_WORDS: usize = 256;
/// Bytes in a line of text.
pub const LINE_BYTES: usize = 64 << 10;
/// Rows in a table that is held in memory. The TPC's gain map has 524,160.
pub const TABLE_ROWS: u64 = 1 << 24;
/// Bytes in an XML file. ECAL's pedestals take about 20 MB.
pub const XML_BYTES: usize = 128 << 20;
/// Bytes in a TOML file.
pub const TOML_BYTES: usize = 4 << 20;
/// Samples of one TPC sector in one orbit. That is five for each cell.
pub const ORBIT_SAMPLES: usize = 1 << 25;
/// Digits of one sector in the bins of the noisy-pad check, which are held together.
pub const HELD_DIGITS: usize = 1 << 28;
